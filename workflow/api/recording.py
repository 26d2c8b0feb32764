"""Taking cycles from devices: `record`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.defaults import DEFAULT_BAUD
from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath
from .ports import on_a_port

if TYPE_CHECKING:
    from ..fleet import Fleet
    from ..recording import Recording
    from ..sheet_recording import SheetProgress


@on_a_port
def record(
    port: str | None = None,
    out: AnyPath | None = None,
    *,
    label: str | None = None,
    workspace: AnyPath | None = None,
    rig: AnyPath | None = None,
    sheet: AnyPath | None = None,
    unit: str | None = None,
    run: str | None = None,
    cycles: int | None = None,
    seconds: float | None = None,
    baud: int = DEFAULT_BAUD,
    dtr: bool | None = None,
    rts: bool | None = None,
    confirm: Callable[[str], bool] | None = None,
) -> "Recording | Fleet[Recording] | SheetProgress":
    """Record until there are `cycles`, `seconds` have passed, or Ctrl-C. Each cycle is written as it ends.

    With a `sheet`, it records the runs that `out` still lacks.

    Args:
        workspace (W): That of a running monitor, to name its features.
        port (URL): The device's serial port or URL.
        rig (FILE): A rig file, to record all its devices.
        out (DIR): The folder to add the cycles to.
        sheet (FILE): A run sheet to follow.
        label (NAME): The state of the rig: "healthy", or a fault.
        unit (NAME): The physical machine; default: the device's name, or unit1.
        run (NAME): The run; default: date and time. Of a sheet, the one that is set up.
        cycles (N): Stop after so many cycles.
        seconds (S): Stop after so long.
        baud (N): The port's baud rate.
        confirm: Is told each set-up of a sheet. It returns True once that is made, or False to stop.
    """
    from ...data.drafting.run_sheet import read_sheet
    from ...hil_tests.bench import Target
    from ..fleet import devices_in_service, require_port_or_rig
    from ..recording import record_rig, record_run
    from ..sheet_recording import follow_sheet
    from ..workspace import Workspace

    if out is None:
        raise InputError(f"{option('out')}: missing. Name the folder for the cycles.")
    require_port_or_rig(port, rig, unit=unit, baud=None if baud == DEFAULT_BAUD else baud, dtr=dtr, rts=rts)
    if sheet is not None:
        of_rows = {"label": label, "unit": unit, "cycles": cycles, "seconds": seconds}
        for name in (name for name, given in of_rows.items() if given is not None):
            raise InputError(f"{option(name)}: the sheet says that for each run. Leave it out.")
        if workspace is not None:
            raise InputError(
                f"{workspace}: a sheet is recorded by a capture firmware. Leave the workspace out."
            )
    elif label is None:
        raise InputError(
            f"Say what state the machine is in with {option('label')}, or give {option('sheet')}."
        )
    opened = None if workspace is None else Workspace.open(workspace)
    targets = (
        [Target(port=port, baud=baud, dtr=dtr, rts=rts)]
        if rig is None
        else devices_in_service(Path(rig), opened)
    )
    if sheet is not None:
        return follow_sheet(read_sheet(Path(sheet)), Path(out), targets, run, confirm)
    assert label is not None
    if rig is not None:
        return record_rig(targets, Path(out), label, opened, run, cycles, seconds)
    return record_run(
        targets[0], out, label=label, workspace=opened, unit=unit, run=run, cycles=cycles, seconds=seconds
    )
