"""Whether a board has room and time for the `unfamiliar` flag, as far as that shows before compiling."""

from collections.abc import Sequence

from ...core.monitor import Monitor
from ..runtime.streams import plan_streams, recipes_of, trigger_of
from ..runtime.tables import flag_with_own_model, table_bytes, without_flags
from ..wiring.load import MOST_LOAD, own_load
from .acquisition import runtime_work
from .boards import Board

_LEAST_FLASH, _LEAST_RAM = 2_500, 500
"""Bytes that even a firmware of one feature takes, with its stack."""
_AVR_STREAM, _AVR_FILTER, _AVR_RECIPE = 25, 18, 2
"""Bytes of RAM for a row of each table, as an AVR keeps those there."""


def may_fit(monitors: Sequence[Monitor], board: Board, integers: bool) -> bool:
    """False if the tables and sums of the `monitors` and their flags already overflow the `board`."""
    if not (board.flash and board.ram):
        return True
    layout, flags = plan_streams(monitors, integers), map(flag_with_own_model, monitors)
    rows = [len((monitor.unfamiliar or monitor).features) for monitor in monitors]
    flash = _LEAST_FLASH + sum(table_bytes(one.model) for one in (*monitors, *flags) if one)
    ram = _LEAST_RAM + 4 * (layout.words + max(rows))
    if board.architecture == "avr" and layout.streams:
        ram += _AVR_STREAM * len(layout.streams) + _AVR_FILTER * layout.filters + _AVR_RECIPE * sum(rows)
    return flash <= board.flash.size and ram <= board.ram.size


def has_time(monitors: Sequence[Monitor], board: Board, whole: bool, users_sensors: bool) -> bool:
    """For sampling that is not generated, with samples in counts if `whole`.

    How long the `users_sensors` take is not known, nor whether they can queue samples. So half of the time
    is left to them, and a decision between two samples must end before the second.
    """
    rates = {recipe.channel: recipe.rate or 0.0 for recipe in recipes_of(monitors)}
    if not (rates and board.clock):
        return True
    plain, flagged = (
        runtime_work(some, board, dict.fromkeys(rates, whole), trigger_of(monitors))
        for some in (without_flags(monitors), monitors)
    )
    if flagged == plain:
        return True
    if not users_sensors:
        return own_load(flagged, rates).is_sustained
    has_no_pause = any(monitor.trigger or monitor.window for monitor in monitors)
    if not all(rates.values()) or (has_no_pause and flagged.decision * max(rates.values()) > board.clock):
        return False
    return flagged.share(rates) <= MOST_LOAD / 2
