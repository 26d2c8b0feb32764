"""Gathers the commands, and turns every outcome into an exit status."""

import atexit
import errno
import gc
import json
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from ..core.errors import InputError, NoDesignError, RigwatchError
from ..core.text import amount
from . import design_commands as designs
from . import device_commands as devices
from . import recording_commands as recordings
from . import run_commands as runs
from . import service_commands as service
from . import study_commands as studies
from . import trial_commands as trials
from .output import complain, say, table, terminal

INTERRUPTED = 130
COMMANDS = (
    runs.demo, runs.run,
    studies.dataset, studies.init, studies.check, studies.features, studies.schema,
    designs.select, designs.compare, designs.choose, designs.predict, designs.evaluate, recordings.plan,
    devices.export, devices.build, devices.flash, devices.emulate, devices.doctor,
    trials.hil, trials.baseline, service.commission, recordings.record, service.watch, runs.report,
)  # fmt: skip
"""In the order of the work."""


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
    for command in COMMANDS:
        app.command()(command)
    return app


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command in this process and return its exit status.

    Args:
        argv: The words after `rigwatch`; the default is the process's own.
    """
    if argv is None:  # the process is ours, and most of its objects are libraries' and never garbage
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    arguments = sys.argv[1:] if argv is None else [os.fspath(word) for word in argv]
    try:
        with terminal():
            build_app()(arguments, prog_name="rigwatch")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except NoDesignError as error:
        _show_nearest(error, as_json="--json" in arguments)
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


def _show_nearest(error: NoDesignError, as_json: bool) -> None:
    """That no design meets the requirement is a result, so it goes to stdout."""
    if as_json:
        say(
            json.dumps(
                {"verdict": "FAIL", "advice": "do_not_buy", "reason": str(error), "nearest": error.nearest},
                indent=1,
            )
        )
        return
    say(f"FAIL: {error}")
    if error.nearest:
        say("Nearest designs:")
        rows = [
            (
                amount(one["cost"], one["cost_unit"]),
                "+".join(one["sensors"]),
                f"{one['tpr']:.3f}",
                f"{one['fpr']:.3f}",
                one["why"],
            )
            for one in error.nearest
        ]
        table(["cost", "sensors", "TPR", "FPR", ""], rows, right=[0, 2, 3])
