"""Builds the command line from `commands/`, and turns every outcome into an exit status."""

import errno
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from ..core.errors import InputError, NoDesignError, RigwatchError
from .nearest import show_nearest
from .output import complain, say, terminal

INTERRUPTED = 130
COMMANDS = (
    "demo", "run",
    "dataset", "init", "check", "features", "schema",
    "select", "compare", "choose", "predict", "evaluate", "plan",
    "export", "build", "flash", "emulate", "doctor",
    "hil", "baseline", "commission", "record", "watch", "report",
)  # fmt: skip
"""The modules of `commands/`, in the order of the work."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"rigwatch {version('rigwatch')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """From rig recordings and a price list to a flashed, verified fault monitor.

    \b
    Examples:
      rigwatch demo --out out/demo
      rigwatch init recordings/
      rigwatch run study.toml --out work

    Exit status: 0 done or PASS, 1 FAIL, 2 bad input, 3 ERROR, 4 INCONCLUSIVE.
    """


def _exit_with(status: int | None, **_options: object) -> None:
    raise typer.Exit(status or 0)


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        result_callback=_exit_with,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMANDS:
        app.command(name)(import_module(f".commands.{name}", __package__).command)
    return app


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command in this process and return its exit status.

    Args:
        argv: The words after `rigwatch`; the default is the process's own.
    """
    arguments = sys.argv[1:] if argv is None else [os.fspath(word) for word in argv]
    try:
        with terminal():
            build_app()(arguments, prog_name="rigwatch")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except NoDesignError as error:
        show_nearest(error, as_json="--json" in arguments)
        return error.exit_status
    except RigwatchError as error:
        complain(f"error: {error}")
        return error.exit_status
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "The disk is full. Free some room." if is_full else "Check the path and access."
        complain(f"error: {error.filename or 'a file'}: {error.strerror or error}. {remedy}")
        return InputError.exit_status
    except Exception:
        # Python's own status for a crash is 1, which a CI job would read as FAIL.
        complain(f"{traceback.format_exc()}error: this is a fault in rigwatch. Please report it.")
        return RigwatchError.exit_status
    return 0
