"""What a device does around the stateless decision: debouncing, warm-up and sensor checks."""

from .records import Record


class RuntimeSettings(Record):
    """The `[runtime]` table of a study."""

    votes: int = 1
    window: int = 1
