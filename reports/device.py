"""Stored HIL runs and builds, sorted into those of the present monitors and those that are out of date."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..core.errors import InputError
from ..core.files import file_digest
from ..core.layout import Layout
from ..core.records import Stored
from ..deploy.build_record import RECORD_FILE, BuildRecord, recipe_digest
from ..hil_tests.result import HilResult
from .contents import Contents

log = logging.getLogger(__name__)
Document = TypeVar("Document", bound=Stored)
MOST_RUNS = 200


@dataclass(frozen=True)
class PastRun:
    result: HilResult
    current: bool
    """Whether it tested the monitors as they are now."""


@dataclass(frozen=True)
class DeviceResults:
    latest: HilResult | None
    """The last HIL run, if it tested the monitors as they are now."""
    stale: bool
    """There is a last run, but of something else."""
    rebuilt: bool
    """The image that the last run tested has been replaced since."""
    history: list[PastRun]
    """Oldest first."""
    builds: list[BuildRecord]
    stale_boards: list[str]
    unreadable: list[str]


def device_results(contents: Contents) -> DeviceResults:
    layout, monitors = Layout(contents.root), contents.monitors
    unreadable: list[str] = []

    def load(kind: type[Document], paths: Iterable[Path]) -> list[Document]:
        documents = []
        for path in paths:
            try:
                documents.append(kind.load(path))
            except InputError as error:
                log.warning("Left out of the report: %s", error)
                unreadable.append(path.relative_to(contents.root).as_posix())
        return documents

    # The whole file counts, not the id: the same tree under another requirement earns another verdict.
    chosen = [file_digest(Layout(target.folder).monitor_file) for target in contents.targets if monitors]

    def is_current(result: HilResult) -> bool:
        return [detector.monitor_sha256 for detector in result.detectors()] == chosen

    last = load(HilResult, layout.hil_dir.glob("result.json"))
    latest = last[0] if last and is_current(last[0]) else None
    runs = load(HilResult, sorted(layout.hil_dir.glob("runs/*/result.json"))[-MOST_RUNS:])
    records = load(BuildRecord, sorted(contents.root.glob(f"firmware/*/{RECORD_FILE}")))
    images = [record for record in records if record.channels is None]
    built_from = (
        tuple(monitor.id for monitor in monitors),
        tuple(monitor.config_id for monitor in monitors),
        recipe_digest(monitors),
    )
    builds = [image for image in images if (image.ids, image.config_ids, image.recipe_digest) == built_from]
    return DeviceResults(
        latest=latest,
        stale=bool(last) and latest is None,
        rebuilt=latest is not None and _rebuilt(latest, builds),
        history=[PastRun(run, is_current(run)) for run in sorted(runs, key=lambda run: run.started)],
        builds=builds,
        stale_boards=[image.board for image in images if image not in builds],
        unreadable=unreadable,
    )


def _rebuilt(result: HilResult, builds: list[BuildRecord]) -> bool:
    devices = (one.device for one in result.device_results())
    return any(
        device.image is not None and device.image.sha256 not in build.files.values()
        for device in devices
        for build in builds
        if build.board == device.board
    )
