"""Writes commands.md from the command line's own help. Run it after changing a command."""

import inspect
from pathlib import Path

import typer

from rigwatch.cli.app import build_app

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

`W` is a [workspace](workspace.md). Results go to stdout; progress, warnings and errors go to stderr.
`--json` prints one JSON document in place of the text.

| Exit status | Meaning |
|---|---|
| 0 | Done, or PASS |
| 1 | FAIL, or no design meets the requirement |
| 2 | Bad input, or a stale workspace |
| 3 | ERROR of a link, tool or device |
| 4 | INCONCLUSIVE |
| 130 | Interrupted |
"""


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def section(name, command) -> str:
    summary, _, examples = inspect.cleandoc(command.help).partition("\b\nExamples:\n")
    lines = [f"## {name}\n", summary.strip(), "", "| Argument | Meaning |", "|---|---|"]
    for parameter in command.params:
        if parameter.name != "as_json":
            flags = [flag for flag in parameter.opts if flag.startswith("-")]
            usage = " ".join([*flags, parameter.metavar or ""]).strip() or parameter.name.upper()
            required = " Required." if flags and parameter.required else ""
            lines.append(f"| `{cell(usage)}` | {cell(parameter.help or '')}{required} |")
    if lines[-1] == "|---|---|":
        del lines[-3:]
    return "\n".join([*lines, "", "```console", inspect.cleandoc("\n" + examples), "```", ""])


def page() -> str:
    commands = typer.main.get_command(build_app()).commands
    return "\n".join([INTRODUCTION, *(section(name, command) for name, command in commands.items())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
