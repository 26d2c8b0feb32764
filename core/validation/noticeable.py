"""How large a change a monitor would notice, where no recorded fault says what it would catch."""

from ..text import percent, rough
from ..workspace.records import Record

ALARMING = 0.9
"""A change is noticed if this share of the cycles alarm."""


class Noticeable(Record):
    """The least changes of one signal, alone, that are noticed. Null is one that no size of makes so."""

    signal: str
    """A channel, or a column of a ready table."""
    unit: str = ""
    shift: float | None
    """Of its level, up or down, in calibrated units."""
    swing: float | None
    """By which share its swing about that level must grow."""

    def in_words(self) -> str:
        """Such as `PS2 shifts by 0.8 bar, or swings 12% more`."""
        ways = [f"shifts by {rough(self.shift)} {self.unit}".rstrip()] if self.shift else []
        if self.swing:
            more = (
                f"{percent(self.swing)} more" if self.swing < 1 else f"{rough(1 + self.swing)} times as far"
            )
            ways.append(f"swings {more}")
        return f"{self.signal} {' or '.join(ways)}"


def noticeable_in_words(changes: tuple[Noticeable, ...]) -> str:
    """A sentence or two on all `changes`."""
    seen = "; ".join(one.in_words() for one in changes if one.shift or one.swing)
    blind = ", ".join(one.signal for one in changes if not (one.shift or one.swing))
    said = [f"Nine cycles in ten alarm if {seen}."] * bool(seen)
    return " ".join(
        said + [f"Neither a shift nor a wider swing of {blind} alone is sure to alarm."] * bool(blind)
    )
