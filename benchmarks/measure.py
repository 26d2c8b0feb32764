"""Runs the measurements that measurements.toml lists, and writes docs/measurements.md from their results.

    python benchmarks/measure.py [NAME ...]

What each command prints is kept in results/, with the commit, the date and the time that it took. With no
name, only the page is written. `$NAME` in a command comes from the environment, and is stored as it stands.
"""

import argparse
import datetime
import json
import os
import shlex
import string
import subprocess
import sys
import time
import tomllib
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
LIST = REPOSITORY / "benchmarks" / "measurements.toml"
RESULTS = REPOSITORY / "benchmarks" / "results"
PAGE = REPOSITORY / "docs" / "measurements.md"


def listed() -> tuple[str, dict[str, dict]]:
    """The page's introduction, and the measurements by name."""
    measurements = tomllib.loads(LIST.read_text(encoding="utf-8"))
    return measurements.pop("introduction"), measurements


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode:
        raise SystemExit(f"{done.stdout}\n{shlex.join(map(str, command))} failed, so nothing was stored.")
    return done.stdout.strip()


def current_commit() -> str:
    results = RESULTS.relative_to(REPOSITORY).as_posix()
    if changed := output_of("git", "diff", "--name-only", "HEAD", "--", f":!{results}", ":!*.md"):
        raise SystemExit(f"A result names its commit, so commit these first:\n{changed}")
    return output_of("git", "rev-parse", "--short", "HEAD")


def measure(name: str, command: str) -> None:
    try:
        _, *arguments = (string.Template(word).substitute(os.environ) for word in shlex.split(command))
    except KeyError as variable:
        raise SystemExit(f"Set {variable} in the environment for: {command}") from None
    result = {"command": command, "commit": current_commit(), "date": datetime.date.today().isoformat()}
    before, start = os.times(), time.monotonic()
    output = output_of(sys.executable, *arguments)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    result |= {"seconds": round(time.monotonic() - start), "cpu_seconds": round(cpu)}
    RESULTS.mkdir(exist_ok=True)
    text = json.dumps(result | {"output": output.replace("\n\n\n", "\n\n").splitlines()}, indent=1)
    (RESULTS / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")
    print(output)


def figures(name: str, command: str) -> list[str]:
    """A result is shown only beside the command that gave it."""
    file = RESULTS / f"{name}.json"
    result = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    if result.get("command") != command:
        return [f"`{command}` has no stored result."]
    return [f"`{command}` ({result['commit']})", "\n".join(result["output"])]


def page() -> str:
    introduction, measurements = listed()
    parts = ["# Measurements", introduction]
    for name, one in measurements.items():
        parts += [f"## {one['title']}"] if "title" in one else []
        parts += [one["about"], *figures(name, one["command"])]
    return "\n\n".join(part.strip() for part in parts) + "\n"


if __name__ == "__main__":
    measurements = listed()[1]
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("names", nargs="*", metavar="NAME", help="\n".join(measurements))
    names = arguments.parse_args().names
    if unknown := [name for name in names if name not in measurements]:
        arguments.error(f"{LIST.name} does not list {', '.join(unknown)}")
    try:
        for name in names:
            measure(name, measurements[name]["command"])
    finally:
        PAGE.write_text(page(), encoding="utf-8")
