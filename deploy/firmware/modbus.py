"""What Modbus RTU adds to a build: its settings on a board, its C, and the published map."""

import math
from collections.abc import Sequence

from ...core.errors import InputError
from ...core.monitor import Monitor
from ...core.spelling import option
from ..export.c_text import render
from ..link.port import Parity, parity_named
from ..modbus import registers
from ..modbus.settings import LAST_ADDRESS, ModbusSettings, standard_silence
from .boards import TEMPLATES, Board
from .parts import bus_files

MODBUS = TEMPLATES / "modbus"
STANDARD_BAUD = 19_200
_BAUDS = range(1200, 1_000_001)
_LONGEST_SILENCE = 1_000_000


def modbus_settings(
    board: Board,
    wanted: bool = True,
    *,
    address: int | None = None,
    baud: int | None = None,
    parity: str | None = None,
    uart: str | None = None,
    silence: float | None = None,
) -> ModbusSettings | None:
    """The user's options, checked and completed; None for a build without Modbus.

    A second UART starts from the specification's 19,200 baud 8E1, and a shared one from the board's own rate
    and 8N1, at which every other command expects it, unless that rate is too inexact for Modbus.

    Args:
        board: The board to build for.
        wanted: Whether Modbus is asked for.
        address: The device's, on the bus.
        baud: The bus's rate.
        parity: "even", "odd" or "none".
        uart: "second" or "shared"; the default is the second, if the board has one.
        silence: Milliseconds that end a frame, for a line whose bytes come in bursts.
    """
    if not wanted:
        given = {"address": address, "baud": baud, "parity": parity, "uart": uart, "silence": silence}
        if names := [name for name, value in given.items() if value is not None]:
            raise InputError(f"{option('modbus_' + names[0])}: it needs {option('modbus')}. Add that.")
        return None
    if board.architecture == "onnx":
        raise InputError(
            f"{option('modbus')}: {board.name} serves Modbus TCP, which is chosen when the gateway is "
            "started. Leave it out here."
        )
    if address is not None and not 1 <= address <= LAST_ADDRESS:
        raise InputError(f"{option('modbus_address')}: {address} is no device's. Give 1 to {LAST_ADDRESS}.")
    if baud is not None and baud not in _BAUDS:
        raise InputError(f"{option('modbus_baud')}: {baud} is not a bus's rate. Give, say, 9600 or 19200.")
    shared = _is_shared(board, uart)
    baud = _baud(board, baud, shared)
    chosen = parity_named(parity or ("none" if shared else "even"), "modbus_parity")
    if not _uses_board_bus(board, shared) and (baud, chosen) != (board.baud, "none"):
        raise InputError(
            f"{option('modbus_baud' if baud != board.baud else 'modbus_parity')}: the serial port of "
            f"{board.name} stays at {board.baud:,} baud 8N1. Leave it out, or change baud in board.toml."
        )
    return ModbusSettings(
        address=address or 1,
        baud=baud,
        parity=chosen,
        stop_bits=_stop_bits(chosen, shared),
        shared=shared,
        silence=_silence(baud, silence),
    )


def modbus_options(settings: ModbusSettings, board: Board) -> dict[str, object]:
    """The fewest arguments of a build that give these `settings` on this `board`."""
    usual = modbus_settings(board, uart="shared" if settings.shared else None)
    assert usual
    given = {name: getattr(settings, name) for name in ("address", "baud", "parity")}
    options = {f"modbus_{name}": value for name, value in given.items() if value != getattr(usual, name)}
    if settings.shared != _is_shared(board, None):
        options["modbus_uart"] = "shared" if settings.shared else "second"
    if settings.silence != standard_silence(settings.baud):
        options["modbus_silence"] = settings.silence / 1000
    return {"modbus": True, **options}


def _is_shared(board: Board, uart: str | None) -> bool:
    has_second = board.bus is not None and not board.bus.shared
    if uart not in (None, "second", "shared"):
        raise InputError(f'{option("modbus_uart")}: "{uart}" is no choice. Give second or shared.')
    if uart == "second" and not has_second:
        raise InputError(f"{option('modbus_uart')}: {board.name} has no second UART. Give shared.")
    return uart == "shared" or not has_second


def _baud(board: Board, wanted: int | None, shared: bool) -> int:
    """Modbus over Serial Line 1.02, section 3.2, allows a sender 1%."""
    if board.adc and board.adc.clock_tolerance > 0.01:
        raise InputError(
            f"{option('modbus')}: the clock of {board.name} may be {board.adc.clock_tolerance:.1%} off, and "
            "Modbus allows 1%. Take a board with a crystal."
        )
    exact = board.bus.bauds if board.bus else ()
    keeps_rate = shared and (board.baud in (exact or [board.baud]) or not _uses_board_bus(board, shared))
    baud = wanted or (board.baud if keeps_rate else STANDARD_BAUD)
    if exact and baud not in exact:
        raise InputError(
            f"{option('modbus_baud')}: {board.name} cannot send {baud:,} baud within the 1% that Modbus "
            f"allows. Give {', '.join(map(str, exact[:-1]))} or {exact[-1]}."
        )
    return baud


def _uses_board_bus(board: Board, shared: bool) -> bool:
    return board.bus is not None and board.bus.shared == shared


def _stop_bits(parity: Parity, shared: bool) -> int:
    """The specification fills a missing parity bit's place with a second stop bit."""
    return 2 if parity == "none" and not shared else 1


def _silence(baud: int, milliseconds: float | None) -> int:
    standard = standard_silence(baud)
    if milliseconds is None:
        return standard
    if not standard <= 1000 * milliseconds <= _LONGEST_SILENCE:
        raise InputError(
            f"{option('modbus_silence')}: {milliseconds:g} will not do at {baud:,} baud. Give "
            f"{standard / 1000:g} to {_LONGEST_SILENCE // 1000} milliseconds."
        )
    return math.ceil(1000 * milliseconds)


def modbus_sources(settings: ModbusSettings, board: Board) -> dict[str, bytes]:
    """The C to add, by file name, to a monitor with these `settings` on this `board`."""
    board_bus = _uses_board_bus(board, settings.shared)
    header = render(
        MODBUS / "rw_modbus_config.h.jinja", settings=settings, board_bus=board_bus, map=registers
    )
    files = {path.name: path.read_bytes() for path in sorted(MODBUS.glob("*.[ch]"))}
    files["rw_modbus_config.h"] = header.encode()
    return files | (bus_files(board, settings.baud, settings.parity, settings.stop_bits) if board_bus else {})


def modbus_files(monitors: Sequence[Monitor]) -> dict[str, bytes]:
    """The register map of these `monitors`, to be stored beside their image."""
    return {registers.CSV_FILE: registers.map_csv(monitors).encode()}
