"""Carrying what a board knows of its machine over a flashing, which may erase the whole chip.

That is its name and address, its trims, its latches and its learned normal. The workspace keeps them too, by
unit, for when the old firmware cannot be asked.
"""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import Field

from ...core.errors import DeviceError, InputError, RigwatchError
from ...core.monitor import Monitor
from ...core.spelling import option, step
from ...core.workspace.files import digest
from ...core.workspace.layout import Layout
from ...core.workspace.records import Stored
from ..firmware.build_record import BuildRecord
from ..link.client import LONGEST_NAME, Device, Nameplate
from ..link.normal import Normal
from ..link.protocol import Capability
from ..modbus.settings import LAST_ADDRESS

_NAME = re.compile(rf"[A-Za-z0-9][\w-]{{0,{LONGEST_NAME - 1}}}", re.ASCII)
_LATCH = "a latched alarm"
_log = logging.getLogger(__name__)


class OtherUnitError(DeviceError):
    """The board on a port is not that of the unit which was expected there."""

    def __init__(self, port: str, found: str, expected: str) -> None:
        super().__init__(
            f"{port}: this is the board of {found}, not of {expected}. Look for swapped cables. If the board "
            f"has moved to {expected}, flash it with {option('rename')}."
        )


class Kept(Stored):
    """What a device held. As `units/NAME.json`, it has a latch only until that is put back."""

    trims: dict[str, float] = Field(default_factory=dict)
    """By a hash of the channel, the calibration and the wire that each was measured on."""
    spare_trims: dict[str, float] = Field(default_factory=dict)
    """Likewise those that its last monitor did not use, and a zero for each that was cleared."""
    latched: tuple[tuple[str, str | None], ...] = ()
    """The id and the recipe's id of each monitor whose sensors had latched an alarm."""
    normal: str = ""
    """In hexadecimal; empty unless it had begun to learn its machine."""
    normal_holds_for: str = ""
    modbus_address: int | None = None
    serial_number: str | None = None
    """Of the board, if USB told it."""

    def describe(self) -> str:
        """What would be lost with it; empty if nothing."""
        trims = [f"the trims ({', '.join(f'{one:.6g}' for one in self.trims.values())})"] * bool(self.trims)
        normal = [f"the normal of machine {_machine(self.normal)}"] if self.normal else []
        return " and ".join([*trims, *[_LATCH] * bool(self.latched), *normal])

    def then(self, later: Self, *, settled: bool) -> Self:
        """With what was found `later`. Unless the device had `settled`, a latch or normal is still owed."""
        owed = later if settled or later.normal else self
        spare = {key: trim for key, trim in (self.spare_trims | self.trims).items() if key not in later.trims}
        return later.model_copy(
            update={
                "spare_trims": spare,
                "latched": later.latched if settled else tuple(dict.fromkeys(self.latched + later.latched)),
                "normal": owed.normal,
                "normal_holds_for": owed.normal_holds_for,
                "modbus_address": later.modbus_address or self.modbus_address,
                "serial_number": self.serial_number,
            }
        )

    def trims_for(self, device: Device) -> list[float | None]:
        """For each of its channels; None where none was measured on that wire with that calibration."""
        known = self.spare_trims | self.trims
        return [next((known[key] for key in keys if key in known), None) for keys in _trim_keys(device)]


def require_unit(device: Device, unit: str | None) -> None:
    """Refuse a `device` that says that it is another. One that has no name may be any."""
    if unit and (found := device.unit()) and found != unit:
        raise OtherUnitError(device.url, found, unit)


def check_nameplate(plate: Nameplate, record: BuildRecord, spelled: Callable[[str], str] = option) -> None:
    """Refuse a `plate` that is none, or that this monitor cannot serve. `spelled` names a field."""
    if plate.unit is not None and not _NAME.fullmatch(plate.unit):
        raise InputError(
            f'{spelled("unit")}: a device cannot store the name "{plate.unit}". Use up to {LONGEST_NAME} '
            "letters, digits, - and _."
        )
    if (address := plate.modbus_address) is None:
        return
    if not 1 <= address <= LAST_ADDRESS:
        raise InputError(f"{spelled('modbus_address')}: {address} is no device's. Give 1 to {LAST_ADDRESS}.")
    if not record.channels and not record.modbus:
        raise InputError(
            f"{spelled('modbus_address')}: the image serves no Modbus. Build it with {option('modbus')}."
        )
    if not record.channels and not record.storage:
        raise no_storage(spelled("modbus_address"))


def no_storage(where: str) -> InputError:
    """For a name or an address that was asked for `where`."""
    return InputError(
        f"{where}: the image has no storage to keep it in. Set runtime.storage = true in the study, and "
        "build it again for a board that has some."
    )


def read_kept(device: Device) -> Kept:
    """From the firmware that the `device` runs now."""
    normal = _learned(device)
    statuses = [device.status(number) for number in range(len(_monitors(device)))]
    return Kept(
        trims={keys[0]: trim for keys, trim in zip(_trim_keys(device), _trims(device), strict=True) if trim},
        latched=tuple(
            monitor
            for monitor, status in zip(_monitors(device), statuses, strict=True)
            if status.latched and not status.fed_by_host
        ),
        normal=normal,
        normal_holds_for=_measured_with(device) if normal else "",
        modbus_address=(device.nameplate() or Nameplate()).modbus_address,
    )


def _heir(top: Layout, earlier: str) -> str | None:
    """The id of the workspace's monitor for the same fault as the `earlier` one, if it ever had that."""
    for layout in (top, *map(Layout, top.fault_dir("").glob("*"))):
        if (layout.monitors_dir / f"{earlier}.json").is_file() and layout.monitor_file.is_file():
            return Monitor.load(layout.monitor_file).id
    return None


def _monitors(device: Device) -> list[tuple[str, str | None]]:
    info = device.info
    recipes = info.recipe_ids or (None,) * len(info.ids)
    return list(zip(info.ids, recipes, strict=True)) if Capability.STATE in info.capabilities else []


def _trims(device: Device) -> list[float]:
    return device.trims() if Capability.STORAGE in device.info.capabilities else []


def _trim_keys(device: Device) -> list[list[str]]:
    """What each channel's trim may be kept by, the most exact first.

    Earlier firmware hashes all its wires together, and the earliest tells only its recipes.
    """
    info = device.info
    if Capability.STORAGE not in info.capabilities:
        return []
    wires, recipes = device.wires(), f"recipes {digest([info.recipe_ids, info.channels])[:8]}"
    wholes = list(filter(None, [device.trims_id(), recipes]))
    return [
        [*(wires or [])[at : at + 1], *(f"{whole}/{at}" for whole in wholes)] for at in range(info.channels)
    ]


def _learned(device: Device) -> str:
    held = device.normal() if Capability.NORMAL in device.info.capabilities else b""
    return held.hex() if any(held) else ""


def _machine(normal: str) -> str | None:
    return Normal.unpack(bytes.fromhex(normal)).machine


def _measured_with(device: Device) -> str:
    """A normal holds for the same monitors, on the same wires and with the same trims."""
    return digest([_monitors(device), device.trims_id(), device.trims(), len(device.normal())])[:16]


def _file_of(layout: Layout, unit: str) -> Path:
    """The name may have come from a device."""
    if not _NAME.fullmatch(unit):
        raise DeviceError(
            f'The device has the name "{unit}", which is none. Flash it with {option("rename")}.'
        )
    return layout.root / "units" / f"{unit}.json"


def _stored(layout: Layout, unit: str | None) -> Kept | None:
    return Kept.load(file) if unit and (file := _file_of(layout, unit)).exists() else None


def keep_commissioned(layout: Layout, unit: str, device: Device, *, cleared: bool = False) -> None:
    """Keep the `device`'s trims and normal as the `unit`'s; if its trims were `cleared`, no earlier ones."""
    earlier, plate = _stored(layout, unit) or Kept(), device.nameplate()
    if cleared:
        zeros = dict.fromkeys(earlier.spare_trims | earlier.trims, 0.0)
        earlier = earlier.model_copy(update={"trims": {}, "spare_trims": zeros})
    now = read_kept(device).model_copy(update={"latched": ()})
    earlier.then(now, settled=plate is None or plate.unit is not None).save(_file_of(layout, unit))


class Keeper:
    """Minds one board through one flashing.

    Args:
        layout: The workspace.
        wanted: The name and address to store. What is left out stays as it was.
        rename: Whether the board of another unit may become this one's, and lose what it holds.
    """

    def __init__(self, layout: Layout, wanted: Nameplate | None = None, rename: bool = False) -> None:
        self._layout, self._rename = layout, rename
        self.unit, self._address = wanted or Nameplate()
        self._kept = _stored(layout, self.unit)
        self._port, self._is_vouched_for, self._was_another = "", False, False
        self._serial_number: str | None = None
        self.restored: list[str] = []
        """What the board had lost, and was given again."""
        self.warnings: list[str] = []
        self.nameplate: Nameplate | None = None
        """What it holds in the end; None if its image stores none."""
        self._had: Nameplate | None = None

    @property
    def has_nameplate_to_store(self) -> bool:
        """Whether a name or an address was asked for."""
        return bool(self.unit or self._address)

    @property
    def renamed(self) -> bool:
        """Whether it has another name or address now than the old firmware gave."""
        return self._had is not None and self.nameplate not in (None, self._had)

    @property
    def knows_the_unit(self) -> bool:
        """Whether the workspace has seen it flashed or trimmed."""
        return self._kept is not None

    def meet(self, port: str, serial_number: str | None) -> None:
        """The board's own `serial_number` tells whose it is, even while it is blank."""
        self._port, self._serial_number = port, serial_number

    def read(self, device: Device) -> None:
        """Take what the old firmware holds, unless the board is another unit's."""
        found, self._had, named = read_kept(device), device.nameplate(), device.unit()
        if named and self._recognise(named):
            if found.describe():
                self._warn(f"As the board of {named}, it held {found.describe()}, which it loses.")
        elif _monitors(device):
            self._is_vouched_for = bool(named)
            self._check_serial_number()
            self._kept = (self._kept or Kept()).then(found, settled=bool(named))

    def before_writing(self) -> None:
        """Whatever becomes of the write, the workspace then has what the board held."""
        self._check_serial_number()
        self._save()

    def after_failure(self, error: RigwatchError) -> None:
        """Say what the board may have lost."""
        if self._kept and self._kept.describe() and not isinstance(error, OtherUnitError):
            again = " The next flashing puts that back." if self.unit else ""
            self._warn(f"The board held {self._kept.describe()}, which it may have lost now.{again}")

    def put_back(self, device: Device) -> None:
        """Give the `device` what it lacks. The name comes last, and so shows that nothing is owed."""
        plate = device.nameplate()
        if plate and plate.unit and not self._recognise(plate.unit):
            self._is_vouched_for = True
        self._check_serial_number()
        kept = self._kept or Kept()
        if self.unit and not _monitors(device):
            if kept.latched:
                self._warn("It had latched an alarm, which comes back with its monitor. See to the machine.")
            return
        self._put_back_latches(kept, device)  # first, as the pin shows health meanwhile
        self._put_back_trims(kept, device)
        self._put_back_normal(kept, device)
        self._put_back_nameplate(kept, device, plate)
        measured = [what for what in self.restored if what != _LATCH]
        if measured and self.unit and not (self._is_vouched_for or kept.serial_number):
            self._warn(
                f"The board could not say whose it was, and was given {' and '.join(measured)} of "
                f"{self.unit}. If it is another than before, run `{step('commission')}` again."
            )
        if self.unit:
            self._save()
            keep_commissioned(self._layout, self.unit, device)

    def _recognise(self, named: str) -> bool:
        """Take note that the board is that of the unit so `named`. Returns whether that is another."""
        if self.unit is None:
            self.unit, self._kept = named, self._kept or _stored(self._layout, named)
        if named != self.unit and not self._rename:
            raise OtherUnitError(self._port, named, self.unit)
        self._was_another |= named != self.unit
        return named != self.unit

    def _check_serial_number(self) -> None:
        """Trims and a normal include the errors of a board's converter. A latch is the machine's."""
        number, self._serial_number = self._serial_number, None
        if number is None or (self._kept and self._kept.serial_number == number):
            return
        for file in () if self._is_vouched_for else sorted(self._layout.root.glob("units/*.json")):
            if Kept.load(file).serial_number == number:
                self._recognise(file.stem)
        kept = self._kept or Kept()
        if kept.serial_number not in (None, number):
            if kept.trims or kept.normal:
                self._warn(
                    f"This is not the board that it had ({kept.serial_number}), so the trims and any normal "
                    f"of that one are not put on it. Run `{step('commission', trim=True)}` again."
                )
            kept = Kept(latched=kept.latched, modbus_address=kept.modbus_address)
        self._kept = kept.model_copy(update={"serial_number": number})

    def _put_back_latches(self, kept: Kept, device: Device) -> None:
        """An update is no acknowledgement, so a latch passes to the monitor that has replaced its own."""
        ids = device.info.ids if Capability.STORAGE in device.info.capabilities else ()
        for earlier, _ in kept.latched:
            if (heir := earlier if earlier in ids else _heir(self._layout, earlier)) not in ids:
                self._warn(
                    f"Monitor {earlier} had latched an alarm, which the new image drops. See to the machine."
                )
            elif not device.status(number := ids.index(heir)).latched:
                device.latch(number)
                self._restore(_LATCH)

    def _put_back_trims(self, kept: Kept, device: Device) -> None:
        again, held = step("commission", trim=True), _trims(device)
        for channel, (trim, own) in enumerate(zip(kept.trims_for(device), held, strict=True)):
            if (trim := (0.0 if self._was_another else own) if trim is None else trim) != own:
                device.set_trim(channel, trim)
                if trim:
                    self._restore("the trims")
        fitting = kept.trims.keys() & {key for keys in _trim_keys(device) for key in keys}
        if len(fitting) < len(kept.trims):
            why = "has other channels, calibrations or wires" if held else "has no storage"
            self._warn(
                f"{'Some of the' if fitting else 'The'} board's trims are gone, as the new image {why}. Run "
                f"`{again}` again."
            )
        if any(key.startswith("recipes") for key in fitting):
            self._warn(f"The old firmware did not tell its wiring. If that has changed, run `{again}` again.")

    def _put_back_normal(self, kept: Kept, device: Device) -> None:
        if self._was_another and _learned(device):
            device.set_normal(Normal().pack(len(device.normal())))
        if not kept.normal or _learned(device):
            return
        if Capability.NORMAL in device.info.capabilities and kept.normal_holds_for == _measured_with(device):
            device.set_normal(bytes.fromhex(kept.normal))
            self._restore("the learned normal")
            return
        self._warn(
            f"The normal of machine {_machine(kept.normal)} is gone, as the new image has another monitor or "
            "wiring, or no room for it. The designed monitor is in force. Run "
            f"`{step('commission', learn=True)}` again."
        )

    def _put_back_nameplate(self, kept: Kept, device: Device, held: Nameplate | None) -> None:
        own = held.modbus_address if held and not self._was_another else None
        plate = Nameplate(self.unit, self._address or own or kept.modbus_address)
        if held is None and plate.modbus_address and Capability.MODBUS in device.info.capabilities:
            raise DeviceError(
                f"{device.url}: the image has no room to store the address {plate.modbus_address}, and "
                "answers at that of its build. Take it off the bus, and build one with storage, or with "
                f"{option('modbus_address')} for this device alone."
            )
        if held is not None:
            if held != plate:
                device.set_nameplate(plate)
            self.nameplate = plate

    def _save(self) -> None:
        if self.unit:
            kept = self._kept or Kept()
            address = self._address or kept.modbus_address
            kept.model_copy(update={"modbus_address": address}).save(_file_of(self._layout, self.unit))

    def _restore(self, what: str) -> None:
        self.restored += [what] * (what not in self.restored)

    def _warn(self, text: str) -> None:
        self.warnings.append(text)
        _log.warning("%s: %s", self.unit or self._port, text)
