"""The work of `flash` on the devices of a rig file."""

import contextlib
import logging
import os
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import DeviceError, InputError
from ..core.spelling import option
from ..deploy.firmware.build_record import RECORD_FILE, BuildRecord, last_build
from ..deploy.flashing.keeping import Keeper, check_nameplate
from ..deploy.flashing.writing import FlashResult, install, planned_flash
from ..deploy.link.client import Device, heed_interrupt
from ..hil_tests.bench import Target, flash_attached, rehearse_flash
from ..hil_tests.emulators.programs import emulator_names
from ..hil_tests.standing import reserved, switched_on
from .fleet import Fleet, on_each
from .workspace import Workspace

Images = Mapping[str, tuple[Path, BuildRecord]]
"""The folder and the record of each board's image, by the board's name."""

_log = logging.getLogger(__name__)


def flash_rig(
    workspace: Workspace,
    rig: Path,
    targets: Sequence[Target],
    images: Images,
    *,
    rename: bool,
    dry_run: bool,
    timeout: float,
) -> Fleet[FlashResult]:
    """A slip in the `rig` file is raised before any device is written."""
    image = {one.name: images[one.board.name] for one in targets if one.board}
    try:
        plans = {one.name: _rehearse(one, *image[one.name], timeout) for one in targets}
        _check_buses([(one, image[one.name][1]) for one in targets])
    except InputError as error:
        raise InputError(f"{rig}: {error}") from error
    keepers = {one.name: Keeper(workspace, one.nameplate, rename) for one in targets}
    emulating, one_at_a_time = threading.Semaphore(os.cpu_count() or 1), threading.Lock()

    def flash(target: Target) -> FlashResult:
        (folder, record), keeper = image[target.name], keepers[target.name]
        if dry_run:
            return plans[target.name]
        if not target.flash:
            with emulating, reserved(target):
                heed_interrupt()
                return _flash_emulated(target, folder, record, keeper, plans[target.name], timeout)
        # A command or a gdb server may reach several boards through one programmer.
        with one_at_a_time if target.flash.command or target.flash.gdb else contextlib.nullcontext():
            heed_interrupt()
            return flash_attached(target, folder, record, keeper, skip_current=True, timeout=timeout)

    return on_each(targets, flash, "Flashing")


def _rehearse(target: Target, folder: Path, record: BuildRecord, timeout: float) -> FlashResult:
    assert target.board
    place = f"devices.{target.name}"
    check_nameplate(target.nameplate, record, lambda key: place if key == "unit" else f"{place}.{key}")
    if target.flash:
        return rehearse_flash(target, folder, record)
    offered = emulator_names(target.board)
    if not offered or target.emulator not in (None, *offered):
        raise InputError(
            f"{place}.emulator: {target.board.name} has {', '.join(offered) or 'none'}. Give one that it "
            "has, or a port."
        )
    return planned_flash(record, "emulated", ("copy", str(folder), str(target.home)), timeout=timeout)


def _check_buses(devices: Sequence[tuple[Target, BuildRecord]]) -> None:
    """A device that has stored no address answers at its image's, as does each just after a write."""
    served = [(target, record.modbus.address) for target, record in devices if record.modbus]
    for target, default in served:
        for other, its_default in served:
            if other is target or other.modbus_bus != target.modbus_bus:
                continue
            if (other.modbus_address or its_default) != default:
                continue
            if target.modbus_address is None:
                raise InputError(
                    f"devices.{target.name}.modbus_address: missing, so it would answer at {default}, as "
                    f"{other.name} does. Give each its own, or name their buses with modbus_bus."
                )
            _log.warning(
                "%s answers at %d, as would any board on its bus whose storage was just erased. Build with a "
                "%s that no device has.",
                *(other.name, default, option("modbus_address")),
            )


def _flash_emulated(
    target: Target, folder: Path, record: BuildRecord, keeper: Keeper, plan: FlashResult, timeout: float
) -> FlashResult:
    """As a copy to a micro:bit's drive does, the write erases the storage too."""
    assert target.home
    home, earlier = target.home, last_build(target.home)

    @contextlib.contextmanager
    def reach() -> Iterator[Device]:
        """With its machine at rest, so that no cycle is decided before the trims are back."""
        baud = (last_build(home) or record).baud
        idle = replace(target, machine=None, baud=baud, timeout=target.timeout or timeout)
        with switched_on(idle) as port, idle.connect(port, None) as device:
            yield device

    def write() -> None:
        try:
            home.mkdir(parents=True, exist_ok=True)
            for name in (RECORD_FILE, "storage.bin", *(earlier.files if earlier else ())):
                (home / Path(name).name).unlink(missing_ok=True)
            for name in (*record.files, RECORD_FILE):
                if (folder / name).exists():  # the register map need not
                    shutil.copy(folder / name, home)
        except OSError as error:
            raise DeviceError(f"{home}: cannot write it ({error.strerror}). Move the rig file.") from error

    keeper.meet(str(home), None)
    before = [reach] if earlier and earlier.board == record.board else []
    return install(plan, record, keeper, before, write, reach, skip_current=True)
