"""Writes commands.md from the command line's own help. Run it after changing a command."""

import inspect
from pathlib import Path

import typer

from rigwatch.cli.app import build_app

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

`rigwatch COMMAND --help` gives each command's options, with examples. `W` is a [workspace](workspace.md).
Results go to stdout; progress, warnings and errors go to stderr. `--json` prints one JSON document in place
of the text.

| Command | What it does |
|---|---|"""
EXIT_STATUSES = """
| Exit status | Meaning |
|---|---|
| 0 | Done, or PASS |
| 1 | FAIL, or no design meets the requirement |
| 2 | Bad input, or a stale workspace |
| 3 | ERROR of a link, tool or device |
| 4 | INCONCLUSIVE, or from `choose` and `run` the advice "Do not buy" |
| 130 | Interrupted |
"""


def row(name, command) -> str:
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    usage = " ".join([name, *(one.metavar or one.name.upper() for one in arguments)])
    summary = inspect.cleandoc(command.help).partition("\n\n")[0]
    return f"| `{usage}` | {' '.join(summary.split())} |"


def page() -> str:
    commands = typer.main.get_command(build_app()).commands
    rows = (row(name, command) for name, command in commands.items())
    return "\n".join([INTRODUCTION, *rows, EXIT_STATUSES])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
