"""A whole `rigwatch run`, warm and on first use, against another installation on the same study.

The study uses only keys that every release reads, so both do the same job. A first run has empty numba and
zig caches. The installations take turns, and each time is the least of its repeats. Needs Linux.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL

from printing import print_table

from rigwatch.data.simulation import write_simulated_study

RELEASED_STUDY = Path(__file__).parents[1] / "tests" / "compatibility" / "demo_study_1.toml"


def timed_run(python: str, study: Path, caches: Path) -> tuple[float, float, float]:
    """Seconds on the clock, those of CPU in all its processes, and the megabytes of the largest."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(caches / "numba"),
        "ZIG_GLOBAL_CACHE_DIR": str(caches / "zig"),
        "ZIG_LOCAL_CACHE_DIR": str(caches / "zig"),
    }
    with tempfile.TemporaryDirectory() as work:
        command = [python, "-m", "rigwatch.cli", "run", study, "--out", work]
        start = time.perf_counter()
        with subprocess.Popen(command, env=environment, cwd=work, stdout=DEVNULL, stderr=DEVNULL) as process:
            _, status, used = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{python}: the run failed.")
        return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument(
        "against", metavar="PYTHON", help="an interpreter that has another release installed"
    )
    arguments.add_argument("--repeats", type=int, default=3, help="of the warm run (default: %(default)s)")
    options = arguments.parse_args()
    pythons = {"this": sys.executable, "other": options.against}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = write_simulated_study(folder / "rig", 0)
        shutil.copyfile(RELEASED_STUDY, study)
        first, *warm = (
            [timed_run(python, study, folder / label) for label, python in pythons.items()]
            for _ in range(1 + options.repeats)
        )
    rows = []
    for label, (ours, theirs) in (("First", first), ("Warm", map(min, zip(*warm, strict=True)))):
        for clock, this, other in zip(
            ("elapsed s", "CPU s", "MB of the largest process"), ours, theirs, strict=True
        ):
            rows.append([f"{label}, {clock}", f"{this:.1f}", f"{other:.1f}", f"{this / other:.2f}"])
    print_table(["Run", "This", "Other", "Ratio"], rows)
