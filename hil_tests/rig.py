"""Which devices to test: one named by options, or those of a rig file."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ..core.errors import InputError
from ..core.spelling import option, step
from ..core.toml_file import read_toml
from ..core.workspace.files import AnyPath
from ..core.workspace.records import Record, first_problem
from ..deploy.firmware.boards import Board, board_names, find_board
from ..deploy.link.port import Parity, parity_named
from ..deploy.modbus.settings import LAST_ADDRESS
from .bench import FlashMethod, SimulatedMachine, Target

Text = Annotated[str, Field(min_length=1)]


class RigDevice(Record):
    board: Text | None = None
    emulator: Text | None = None
    port: Text | None = None
    serial_number: Text | None = None
    baud: Annotated[int, Field(gt=0, strict=True)] | None = None
    parity: Parity = "none"
    dtr: Annotated[bool, Field(strict=True)] | None = None
    rts: Annotated[bool, Field(strict=True)] | None = None
    timeout: Annotated[float, Field(gt=0, strict=True)] | None = None
    modbus_port: Text | None = None
    modbus_address: Annotated[int, Field(ge=1, le=LAST_ADDRESS, strict=True)] | None = None
    modbus_bus: Text | None = None
    flash: FlashMethod | None = None
    hardware: Annotated[bool, Field(strict=True)] = False
    machine: SimulatedMachine | None = None

    @model_validator(mode="after")
    def _is_reachable(self) -> Self:
        attached = self.port or self.serial_number
        if self.port and self.serial_number:
            raise ValueError("give port or serial_number, not both")
        if not attached and not self.board:
            raise ValueError("give port or serial_number, or else a board to emulate")
        if attached and self.emulator:
            raise ValueError("emulator goes with a board alone, without port or serial_number")
        if attached and self.machine:
            raise ValueError("machine is for an emulated board, without port or serial_number")
        if not attached and (self.flash or self.hardware):
            raise ValueError("flash and hardware need a port or serial_number")
        if not attached and (given := self.model_fields_set & {"parity", "dtr", "rts", "modbus_port"}):
            raise ValueError(f"{min(given)} needs a port or serial_number")
        if self.flash and not self.board:
            raise ValueError("flash needs board, to know the image")
        return self


class Rig(Record):
    format: Literal[1] = 1
    devices: Annotated[dict[str, RigDevice], Field(min_length=1)]


def choose_targets(
    board: AnyPath | None,
    port: str | None,
    rig: AnyPath | None,
    baud: int | None = None,
    emulator: str | None = None,
    *,
    timeout: float | None = None,
    parity: str | None = None,
    modbus_port: str | None = None,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> list[Target]:
    """The devices that the arguments of `workflow.hil` name. `timeout` overrides a rig file's."""
    if sum(choice is not None for choice in (board, port, rig)) != 1:
        raise InputError(
            f"Say what to test, with exactly one of {option('board')}, {option('port')} and {option('rig')}."
        )
    if emulator is not None and board is None:
        raise InputError(f"{option('emulator')}: it goes only with {option('board')}. Leave it out.")
    for_a_port = {"baud": baud, "parity": parity, "modbus_port": modbus_port}
    for_a_port |= {f"{'' if on else 'no_'}{name}": on for name, on in {"dtr": dtr, "rts": rts}.items()}
    for name, given in for_a_port.items():
        if given is not None and port is None:
            raise InputError(f"{option(name)}: it goes only with {option('port')}. Leave it out.")
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"{option('timeout')}: {timeout} is not a time. Give seconds, above 0.")
    if baud is not None and baud <= 0:
        raise InputError(f"{option('baud')}: {baud} is not a rate. Give the board's, such as 115200.")
    if port == "":
        raise InputError(f"{option('port')}: it is empty. `{step('doctor')}` lists the ports.")
    if rig is not None:
        return [replace(target, timeout=timeout or target.timeout) for target in load_rig(Path(rig))]
    return [
        Target(
            board=None if board is None else find_board(board), emulator=emulator, port=port, baud=baud,
            timeout=timeout, parity=parity_named(parity or "none", "parity"), modbus_port=modbus_port,
            dtr=dtr, rts=rts,
        )
    ]  # fmt: skip


def load_rig(path: Path, flashed_as: Board | None = None) -> list[Target]:
    """With `flashed_as`, every device is to be flashed, and is that board unless it names its own."""
    try:
        rig = Rig.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(
            f"{path}: {first_problem(error)}. See docs/fleet.md for a rig file's keys."
        ) from error
    _require_distinct(rig, path)
    targets = [_target(name, device, path, flashed_as) for name, device in rig.devices.items()]
    _require_named_probes(targets, path)
    return targets


def _require_distinct(rig: Rig, path: Path) -> None:
    owners: dict[tuple[str, str], str] = {}
    for name, device in rig.devices.items():
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
            raise InputError(
                f'{path}: devices."{name}": a name becomes a folder. Use letters, digits, - and _.'
            )
        for key, value in (
            ("name", name.casefold()),
            ("port", device.port),
            ("port", device.modbus_port),
            ("serial_number", (device.serial_number or "").casefold()),
        ):
            if value and owners.setdefault((key, value), name) != name:
                raise InputError(
                    f"{path}: devices.{name}: has the {key} of {owners[key, value]}. Give each its own."
                )
        place = (f"bus {device.modbus_bus or ''}", str(device.modbus_address))
        if device.modbus_address and owners.setdefault(place, name) != name:
            raise InputError(
                f"{path}: devices.{name}: has the modbus_address of {owners[place]}. Give each its own, or "
                "name their buses with modbus_bus."
            )


def _target(name: str, device: RigDevice, path: Path, flashed_as: Board | None) -> Target:
    board, attached = flashed_as, device.port or device.serial_number
    if device.board is not None:
        try:
            board = find_board(device.board if device.board in board_names() else path.parent / device.board)
        except InputError as error:
            reason = str(error).removeprefix(f"{option('board')}: ")
            raise InputError(f"{path}: devices.{name}.board: {reason}") from error
    flash = device.flash or (FlashMethod() if flashed_as and attached else None)
    if flash and board and not board.bare_metal:
        raise InputError(f"{path}: devices.{name}.flash: {board.name} is a program. Leave flash out.")
    if flash and _uses_a_probe(flash) and flash.probe is None:  # a built-in probe has the port's number
        flash = flash.model_copy(update={"probe": device.serial_number})
    if flash and flash.drive:
        flash = flash.model_copy(update={"drive": path.parent / flash.drive})
    home = None if attached else path.with_suffix(".emulated") / name
    stated = device.model_dump(exclude={"board", "flash", "machine"})
    return Target(**stated, board=board, flash=flash, machine=device.machine, name=name, home=home)


def _uses_a_probe(flash: FlashMethod) -> bool:
    return flash.gdb is None and flash.command is None and flash.drive is None


def _require_named_probes(targets: Sequence[Target], path: Path) -> None:
    """Left to choose among several probes, a tool could write to the wrong board."""
    for target in targets if sum(not target.is_emulated for target in targets) > 1 else ():
        flash, board = target.flash, target.board
        if flash and board and _uses_a_probe(flash) and flash.probe is None:
            avrdude = board.flashers.avrdude
            if not (avrdude and avrdude.baud):  # a bootloader is reached through the device's own port
                raise InputError(
                    f"{path}: devices.{target.name}.flash.probe: missing, and the rig has several boards. "
                    f"Give the probe's serial number; `{step('doctor')}` lists them."
                )
