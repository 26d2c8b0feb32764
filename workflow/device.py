"""The device that a command is for: by its options, the study's `[device]`, and the image that is there."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.defaults import DEFAULT_BOARD
from ..core.errors import InputError
from ..core.features.chain import Chain
from ..core.features.recipe import FeatureRecipe
from ..core.spelling import option, step
from ..core.workspace.files import AnyPath
from ..core.workspace.layout import Layout
from ..data.cycles.cases import iter_samples
from ..data.study.plan import DevicePlan
from ..deploy.firmware.acquisition import converter_of
from ..deploy.firmware.boards import Board, find_board
from ..deploy.firmware.build import reads_sensors
from ..deploy.firmware.build_record import last_build, plan_for
from ..deploy.modbus.settings import ModbusSettings
from ..deploy.runtime.streams import device_channels
from ..deploy.wiring.effect import WiringEffect, some_runs, wiring_effect
from ..deploy.wiring.errors import bare_chain, wired_chain
from ..deploy.wiring.keys import load_wiring
from ..deploy.wiring.plan import Acquisition, plan_monitors
from .workspace import Workspace


@dataclass(frozen=True)
class Setup:
    board: Board
    wiring: Path | None = None
    sources: Sequence[AnyPath] = ()
    modbus: bool = False
    earlier_bus: ModbusSettings | None = None
    """Of the image that is replaced."""


def board_of(plan: DevicePlan, board: AnyPath | None = None) -> Board:
    return find_board(board or plan.board or DEFAULT_BOARD)


def settle_device(
    plan: DevicePlan,
    layout: Layout,
    board: AnyPath | None = None,
    wiring: AnyPath | None = None,
    sources: Sequence[AnyPath] = (),
    sensors: bool = True,
) -> Setup:
    """What is given comes first, then the study's `plan` if it is for this board, then the earlier image.

    So a new image never loses its `sensors` unless they are declined.
    """
    found = board_of(plan, board)
    folder, plan = layout.firmware_dir(found.name), plan_for(found, plan)
    earlier, has_own = last_build(folder), reads_sensors(found, sources)
    if not sensors and (wiring or has_own):
        raise InputError(
            f"{option('no_sensors')}: the image is given sensors to read. Leave out one of them."
        )
    if sensors and not (wiring or has_own or (wiring := plan.wiring)) and earlier and earlier.sensors:
        wiring = earlier.wiring_file and (folder / earlier.wiring_file).resolve()
        sources = sources or [(folder / name).resolve() for name in earlier.sources]
        gone = [path for path in (wiring, *sources) if path and not Path(path).is_file()]
        if gone or not (wiring or reads_sensors(found, sources)):
            why = f"{gone[0]} is gone" if gone else "the new one would not"
            raise InputError(
                f"{folder}: this image reads sensors, and {why}. Give {option('wiring')} or "
                f"{option('sources')} to `build`, or {option('no_sensors')} for a test image."
            )
    bus = earlier.modbus if earlier else None
    modbus = bool(bus) if plan.modbus is None else plan.modbus
    return Setup(found, Path(wiring) if wiring else None, sources, modbus, bus)


def warn_of_other_image(workspace: Workspace, board: Board) -> None:
    """It may have been built so on purpose, or before the study's `[device]` was changed."""
    plan, image = plan_for(board, workspace.device()), last_build(workspace.firmware_dir(board.name))
    if image is None:
        return
    wiring = Path(plan.wiring) if plan.wiring else None
    differs = {
        "wiring": wiring and wiring.is_file() and not image.sources and load_wiring(wiring) != image.wiring,
        "modbus": plan.modbus not in (None, bool(image.modbus)),
        "unfamiliar": image.flag_ids and plan.unfamiliar not in (None, image.unfamiliar),
    }
    for key in filter(differs.get, differs):
        logging.getLogger(__name__).warning(
            "%s: the image was not built with the study's device.%s. If it should be, run: %s",
            *(workspace.firmware_dir(board.name), key, step("build", workspace.root, board=board.argument)),
        )


def is_earlier_monitor(workspace: Workspace, ids: Sequence[str]) -> bool:
    """Whether a device with these `ids` runs what the `workspace` once had, and has no longer."""
    if not ids or not (workspace.snapshot_file.exists() or workspace.faults_file.exists()):
        return False
    try:
        had = {monitor.id for one in workspace.detectors() for monitor in one.chosen_before()}
        return set(ids) <= had and tuple(ids) != tuple(monitor.id for monitor in workspace.monitors())
    except InputError:  # a capture image is flashed whatever state the study is in
        return False


def device_errors(
    plan: DevicePlan,
    recipes: Sequence[FeatureRecipe],
    board: AnyPath | None = None,
    wiring: AnyPath | None = None,
) -> Chain | None:
    """Of the device that is given, or else of the study's `plan`; None if neither tells what samples."""
    found = board_of(plan, board)
    if wiring := wiring or plan_for(found, plan).wiring:
        return wired_chain(load_wiring(Path(wiring)), Path(wiring), converter_of(found), recipes)
    return bare_chain(found.adc, recipes) if (board or plan.board) and found.adc else None


def plan_sampling(workspace: Workspace, board: Board, file: Path) -> tuple[Acquisition, WiringEffect | None]:
    """The sampling that the wiring `file` asks for, and what it does to some of the design's cycles."""
    monitors, snapshots = workspace.monitors(), [one.snapshot() for one in workspace.detectors()]
    wiring, adc, recipes = load_wiring(file), converter_of(board), list(snapshots[0].recipes.values())
    planned = plan_monitors(wiring, file, adc, monitors, recipes)
    rows = some_runs([snapshot.design.own for snapshot in snapshots])
    try:
        cycles = list(iter_samples(snapshots[0], snapshots[0].design.take(rows), device_channels(monitors)))
    except InputError as error:
        logging.getLogger(__name__).warning("What the board does to TPR and FPR is not known: %s", error)
        return planned, None
    designs = list(zip(monitors, snapshots, strict=True))
    return planned, wiring_effect(planned, wired_chain(wiring, file, adc, recipes), designs, rows, cycles)
