"""Stored HIL runs and builds, sorted into those of the present monitors and those that are out of date."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..core.defaults import DEFAULT_BOARD
from ..core.errors import InputError
from ..core.verdict import worst
from ..core.workspace.layout import Layout
from ..core.workspace.records import Stored
from ..deploy.firmware.boards import find_board
from ..deploy.firmware.build_record import RECORD_FILE, BuildRecord, rebuild_command
from ..hil_tests.records.history import read_history
from ..hil_tests.records.wear import RESULT_FILE
from ..hil_tests.result import DetectorResult, HilResult
from .contents import Contents, FaultResults
from .wording import command

Document = TypeVar("Document", bound=Stored)
MOST_RUNS = 100


@dataclass(frozen=True)
class PastRun:
    result: HilResult
    current: bool
    """Whether it tested monitors that decide as the present ones do."""


@dataclass(frozen=True)
class DeviceResults:
    latest: HilResult | None
    """The last HIL run, if it tested the monitors as they are now, or failed ones that decide alike."""
    chosen_again: bool
    """`choose` has since stored the same decisions under other settings."""
    absence: str
    """Why there is none."""
    rebuilt: bool
    """The image that it tested has been replaced since."""
    history: list[PastRun]
    """Oldest first."""
    builds: list[BuildRecord]
    stale: list[BuildRecord]
    """Images of earlier monitors or firmware."""

    @property
    def failures(self) -> int:
        """Runs of the present monitors, on any device, that a later PASS must not hide."""
        return sum(run.current and run.result.verdict == "FAIL" for run in self.history)

    def commands_to_test(self, root: Path) -> list[str]:
        """`hil` builds an image where there is none, but refuses a stale one, which it cannot rebuild."""
        board = find_board(DEFAULT_BOARD)
        folder = Layout(root).firmware_dir(board.name)
        rebuilds = [rebuild_command(one, folder, board) for one in self.stale if one.board == board.name]
        return [*rebuilds, command("hil", root, board=board.name)]

    def result_for(self, target: FaultResults) -> DetectorResult | None:
        return _part_for(self.latest, target) if self.latest else None

    def worst_of(self, targets: Sequence[FaultResults]) -> FaultResults:
        """The first fault that has the verdict of the whole latest run."""
        verdict = self.latest and self.latest.verdict
        return next(
            (one for one in targets if (part := self.result_for(one)) and part.verdict == verdict), targets[0]
        )

    def history_of(self, target: FaultResults) -> list[tuple[PastRun, DetectorResult]]:
        return [(run, part) for run in self.history if (part := _part_for(run.result, target))]


def device_results(contents: Contents) -> DeviceResults:
    layout, monitors = Layout(contents.root), contents.monitors

    def is_current(result: HilResult) -> bool:
        return [(one.id, one.config_id) for one in result.detectors()] == [
            (m.id, m.config_id) for m in monitors
        ]

    stored = list(layout.hil_dir.glob(RESULT_FILE))
    last = next(iter(_readable(HilResult, stored)), None)
    tested = [detector.monitor_sha256 for detector in last.detectors()] if last else []
    chosen_again = tested != [monitor.sha256 for monitor in monitors]
    # A PASS speaks for the requirement and bands that it was judged by. A FAIL is not mended by new ones.
    latest = last if last and is_current(last) and (last.verdict == "FAIL" or not chosen_again) else None
    if last and is_current(last):
        absence = "The last HIL run tested this monitor before it was chosen again with other settings."
    elif last:
        absence = "The last HIL run tested an earlier monitor."
    else:
        absence = "The last HIL result cannot be read." if stored else "No HIL test has been run."

    records = _readable(BuildRecord, sorted(contents.root.glob(f"firmware/*/{RECORD_FILE}")))
    images = [record for record in records if record.channels is None]
    builds = [image for image in images if not image.why_outdated(monitors)]
    return DeviceResults(
        latest=latest,
        chosen_again=chosen_again,
        absence="" if latest else absence,
        rebuilt=latest is not None and _rebuilt(latest, images),
        history=[PastRun(run, is_current(run)) for run in read_history(layout, MOST_RUNS)],
        builds=builds,
        stale=[image for image in images if image not in builds],
    )


def _readable(kind: type[Document], paths: Iterable[Path]) -> list[Document]:
    documents = []
    for path in paths:
        try:
            documents.append(kind.load(path))
        except InputError as error:
            logging.getLogger(__name__).warning("Left out of the report: %s", error)
    return documents


def _part_for(result: HilResult, target: FaultResults) -> DetectorResult | None:
    """On a rig of several devices, that of the device which did worst on this fault."""
    parts = [
        one for device in result.device_results() for one in device.detectors() if one.fault == target.name
    ]
    verdict = worst(part.verdict for part in parts)
    return next((part for part in parts if part.verdict == verdict), None)


def _rebuilt(result: HilResult, builds: list[BuildRecord]) -> bool:
    devices = (one.device for one in result.device_results())
    return any(
        device.image is not None and device.image.sha256 != build.sha256
        for device in devices
        for build in builds
        if build.board == device.board
    )
