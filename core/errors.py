"""Errors that a user can act on. Each message says what is wrong, where, and what to do."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any


class RigwatchError(Exception):
    """Base of every expected failure; a command exits with its `exit_status`."""

    exit_status = 3


class NoDesignError(RigwatchError):
    """No design meets the requirement.

    `nearest` lists those that come closest, with `sensors`, `cost`, `cost_unit`, `tpr`, `fpr` and `why`.
    `takes` holds the options with which `choose` may take the best of them.
    """

    exit_status = 1

    def __init__(
        self,
        message: str,
        nearest: Iterable[Mapping[str, Any]] = (),
        takes: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.nearest, self.takes = tuple(nearest), dict(takes or {})

    def reworded(self, message: str) -> "NoDesignError":
        return NoDesignError(message, self.nearest, self.takes)


class InputError(RigwatchError):
    """A file, an argument or a setting is unusable."""

    exit_status = 2


class StaleError(InputError):
    """A stored result was made from inputs that have changed since."""


class DeviceError(RigwatchError):
    """A link, an external tool or a device failed."""


def closest(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with: the nearest known name, or else the known names."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    if near := get_close_matches(name.casefold(), folded, n=1, cutoff=0.5):
        return f'Closest: "{folded[near[0]]}".'
    shown = ", ".join(f'"{candidate}"' for candidate in names[:12])
    return f"Known: {shown or 'none'}{', ...' if len(names) > 12 else ''}."
