"""A workspace's images: what `build` plans for one, and where `flash` and `emulate` find it."""

import logging
from pathlib import Path

from ..core.errors import InputError
from ..core.workspace.files import AnyPath
from ..core.workspace.layout import Layout
from ..data.cycles.cases import iter_samples
from ..deploy.firmware.acquisition import converter_of
from ..deploy.firmware.boards import Board
from ..deploy.firmware.build_record import (
    BuildRecord,
    current_build,
    folder_name,
)
from ..deploy.runtime.streams import device_channels
from ..deploy.wiring.effect import WiringEffect, some_runs, wiring_effect
from ..deploy.wiring.keys import load_wiring
from ..deploy.wiring.plan import Acquisition, plan_monitors
from .workspace import Workspace


def plan_sampling(workspace: Workspace, board: Board, file: Path) -> tuple[Acquisition, WiringEffect | None]:
    """The sampling that the wiring `file` asks for, and what it does to some of the design's cycles."""
    monitors, snapshots = workspace.monitors(), [one.snapshot() for one in workspace.detectors()]
    planned = plan_monitors(
        load_wiring(file), file, converter_of(board), monitors, snapshots[0].recipes.values()
    )
    rows = some_runs([snapshot.design for snapshot in snapshots])
    try:
        cycles = list(iter_samples(snapshots[0], snapshots[0].design.take(rows), device_channels(monitors)))
    except InputError as error:
        logging.getLogger(__name__).warning("What the converter does to TPR and FPR is not known: %s", error)
        return planned, None
    return planned, wiring_effect(planned, monitors, cycles, [one.design.fault[rows] for one in snapshots])


def lost_abilities(record: BuildRecord, earlier: BuildRecord) -> str:
    lost = {
        "reads no sensors": earlier.sensors and not record.sensors,
        "has no Modbus": earlier.modbus and not record.modbus,
    }
    return " and ".join(words for words, is_lost in lost.items() if is_lost)


def firmware_dir(workspace: AnyPath, board: Board, capture: bool) -> Path:
    return Layout(Path(workspace)).firmware_dir(folder_name(board.name, capture))


def built_image(workspace: AnyPath, board: Board, capture: bool) -> tuple[Path, BuildRecord]:
    """The folder and record of an image that is up to date."""
    opened = Workspace.open(workspace)
    folder = firmware_dir(workspace, board, capture)
    return folder, current_build(folder, board, None if capture else opened.monitors())
