"""Taking cycles from a device: `record`."""

import logging
import math
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.defaults import DEFAULT_BAUD
from ...core.errors import DeviceError, InputError
from ...core.progress import task
from ...core.spelling import option
from ...core.text import count
from ...core.workspace.files import AnyPath
from .ports import on_a_port

if TYPE_CHECKING:
    from ...deploy.capture.recorder import Assembler
    from ..results import Recording


@on_a_port
def record(
    port: str,
    out: AnyPath,
    *,
    label: str,
    unit: str = "unit1",
    run: str | None = None,
    cycles: int | None = None,
    seconds: float | None = None,
    baud: int = DEFAULT_BAUD,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "Recording":
    """Record until there are `cycles`, `seconds` have passed, or Ctrl-C. Each cycle is written as it ends.

    Args:
        port (URL): The capture firmware's serial port or URL.
        out (DIR): The folder to add the cycles to.
        label (NAME): The state of the rig: "healthy", or a fault.
        unit (NAME): The physical machine.
        run (NAME): The run; default: date and time.
        cycles (N): Stop after so many cycles.
        seconds (S): Stop after so long.
        baud (N): The port's baud rate.
    """
    from ...deploy.capture.folder import STUDY, Capture, CaptureFolder, check_folder_name
    from ...deploy.capture.recorder import Assembler, describe_channels, stream_cycles
    from ...deploy.link.client import connect
    from ...deploy.link.port import Line
    from ...deploy.link.protocol import Capability
    from ..results import Recording

    run = datetime.now().strftime("%Y%m%d-%H%M%S") if run is None else run
    for argument, name in (("label", label), ("unit", unit), ("run", run)):
        check_folder_name(argument, name)
    for argument, limit in (("cycles", cycles), ("seconds", seconds)):
        if limit is not None and not 0 < limit < math.inf:
            raise InputError(
                f"{option(argument)}: {limit} would record nothing, or never stop. Give a number above 0."
            )
    written = 0
    with (
        connect(port, baud, line=Line(dtr, rts)) as device,
        task(f"Recording {label}", cycles) as advance,
    ):
        capture = Capture(
            channels=tuple(describe_channels(device)),
            test_pattern=Capability.TEST_PATTERN in device.info.capabilities,
        )
        folder, assembler = CaptureFolder(Path(out), capture), Assembler(capture.channels)
        if capture.test_pattern:
            logging.getLogger(__name__).warning(
                f"{port}: the firmware reads no sensors and sends a test pattern. Build it with --source."
            )
        try:
            for samples in islice(stream_cycles(device, assembler, seconds), cycles):
                folder.add(samples, label, unit, run)
                written += 1
                advance(1)
        except KeyboardInterrupt:
            pass
        except DeviceError as error:
            raise DeviceError(f"{error} Kept in {out}: {count(written, 'cycle')}.") from error
    if not written:
        raise DeviceError(f"{port}: no whole cycle came. {_why_none(assembler)}.")
    return Recording(
        study=str(Path(out, STUDY)),
        label=label,
        unit=unit,
        run=run,
        channels=capture.channels,
        cycles=written,
        left_out=dict(assembler.left_out),
        lost_frames=assembler.lost_frames,
        test_pattern=capture.test_pattern,
    )


def _why_none(assembler: "Assembler") -> str:
    from ...deploy.capture.recorder import REMEDIES

    if not assembler.left_out:
        return "Record for longer, and check that the sensor code starts and ends cycles"
    ((flaw, times),) = assembler.left_out.most_common(1)
    return f"{times:,} of them began, each left out as {REMEDIES[flaw]}"
