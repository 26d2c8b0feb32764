"""Recording one run from one device."""

import logging
import math
from datetime import datetime
from itertools import islice
from pathlib import Path

from ..core.defaults import DEFAULT_BAUD
from ..core.errors import DeviceError, InputError
from ..core.progress import task
from ..core.spelling import option
from ..core.text import count
from ..core.workspace.files import AnyPath
from ..core.workspace.records import Record
from ..deploy.capture.channels import CaptureChannel
from ..deploy.capture.folder import STUDY, Capture, CaptureFolder, check_folder_name
from ..deploy.capture.recorder import REMEDIES, Assembler, Flaw, describe_channels, stream_cycles
from ..deploy.link.client import connect
from ..deploy.link.port import Line
from ..deploy.link.protocol import Capability
from .workspace import Workspace

DEFAULT_UNIT = "unit1"


class Recording(Record):
    study: str | None
    """The drafted study of a capture firmware's folder; null for a monitor's run."""
    label: str
    unit: str
    run: str
    channels: tuple[CaptureChannel, ...]
    cycles: int
    left_out: dict[Flaw, int]
    """Cycles that began but were not written, by reason."""
    lost_frames: int
    """Whole cycles may have been lost with these."""
    test_pattern: bool
    interrupted: bool = False
    """Ctrl-C ended it."""

    def lines(self) -> list[str]:
        """For the terminal. The first can stand alone."""
        source = "a test pattern on " if self.test_pattern else ""
        channels = ", ".join(channel.name for channel in self.channels)
        lines = [
            f'Recorded {count(self.cycles, "cycle")} of {source}{channels} as "{self.label}" '
            f"(unit {self.unit}, run {self.run})."
        ]
        if self.left_out:
            lines.append(f"Left out: {', '.join(f'{n:,} ({flaw})' for flaw, n in self.left_out.items())}.")
        if self.lost_frames:
            lines.append(f"The link lost {count(self.lost_frames, 'frame')}.")
        return lines


def record_run(
    port: str,
    out: AnyPath,
    *,
    label: str,
    workspace: Workspace | None = None,
    unit: str | None = None,
    run: str | None = None,
    cycles: int | None = None,
    seconds: float | None = None,
    baud: int = DEFAULT_BAUD,
    line: Line | None = None,
) -> Recording:
    """Until there are `cycles`, `seconds` have passed, or Ctrl-C. Each cycle is written as it ends."""
    run = datetime.now().strftime("%Y%m%d-%H%M%S") if run is None else run
    unit = DEFAULT_UNIT if unit is None else unit
    for argument, name in (("label", label), ("unit", unit), ("run", run)):
        check_folder_name(argument, name)
    for argument, limit in (("cycles", cycles), ("seconds", seconds)):
        if limit is not None and not 0 < limit < math.inf:
            raise InputError(
                f"{option(argument)}: {limit} would record nothing, or never stop. Give a number above 0."
            )
    written, interrupted = 0, False
    with connect(port, baud, line=line or Line()) as device, task(f"Recording {label}", cycles) as advance:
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
            interrupted = True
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
        interrupted=interrupted,
    )


def _why_none(assembler: Assembler) -> str:
    if not assembler.left_out:
        return "Record for longer, and check that the sensor code starts and ends cycles"
    ((flaw, times),) = assembler.left_out.most_common(1)
    return f"{times:,} of them began, each left out as {REMEDIES[flaw]}"
