"""What files state of their units and sample steps, and whether they agree with each other and the study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import InputError
from ..values.times import DAY, SECONDS, Step
from ..values.units import same_unit
from .sources import Reading

ROWS = ""
"""Stands for all channels where the rows have one time column."""


@dataclass
class FileNotes:
    """What reading one source has found besides its samples."""

    remarks: list[str] = field(default_factory=list)
    """What was passed over or looks wrong, for the user to be told."""
    units: dict[str, str] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    """These two are by channel."""


def _as_rate(step: Step) -> str:
    return f"{1 / step.size:.6g} samples a second" if step.in_seconds else f"a step of {step.size:.6g}"


def require_same_units(ours: Mapping[str, str], theirs: Mapping[str, str], path: Path, other: object) -> None:
    """`ours` are those of the file at `path`, and `theirs` those of `other`."""
    for name in ours.keys() & theirs.keys():
        if not same_unit(ours[name], theirs[name]):
            raise InputError(
                f'{path}: "{name}" is in {ours[name]}, but in {theirs[name]} in {other}. To convert it, give '
                f'its sensor unit = "{theirs[name]}" in the study.'
            )


class Agreement:
    """Refuses a file whose units or rate differ, as that would pass for a difference between classes."""

    def __init__(self, reading: Reading) -> None:
        self._rates = {ROWS: reading.plan.rate} | {channel.name: channel.rate for channel in reading.channels}
        self._units: dict[str, tuple[str, Path]] = {}
        self._steps: dict[tuple[str, bool], tuple[Step, Path]] = {}

    @property
    def units(self) -> dict[str, str]:
        """By channel, as far as any file has stated them."""
        return {name: unit for name, (unit, _) in self._units.items()}

    def add(self, path: Path, notes: FileNotes) -> None:
        """Compare one more file. A doubt that is no proof goes to its remarks."""
        for name, unit in notes.units.items():
            first, origin = self._units.setdefault(name, (unit, path))
            require_same_units({name: unit}, {name: first}, path, origin)
        for name, step in notes.steps.items():
            subject = f'"{name}" has' if name else "its times show"
            rate = self._rates.get(name)
            if rate and step.in_seconds and not step.agrees(1 / rate):
                raise InputError(
                    f"{path}: {subject} {_as_rate(step)}, but the study says {rate:g}. Correct data.rate or "
                    "the sensor's own rate, or set data.resample. If the file is wrong, set data.time = "
                    "false."
                )
            if rate and not step.in_seconds and not self._may_be(step, rate):
                notes.remarks.append(
                    f"{subject} {_as_rate(step)}, which is the study's rate in no usual unit; check data.rate"
                )
            usual, origin = self._steps.setdefault((name, step.in_seconds), (step, path))
            if not step.agrees(usual.size, usual.slack):
                raise InputError(
                    f"{path}: {subject} {_as_rate(step)}, against {_as_rate(usual)} in {origin}. Set "
                    "data.rate and data.resample to even them. If the files are wrong, set data.time = false."
                )

    @staticmethod
    def _may_be(step: Step, rate: float) -> bool:
        """A step of 1 may just count the samples, and spreadsheets count days."""
        return step.size == 1 or any(step.agrees(1 / rate / unit) for unit in (*SECONDS.values(), DAY))
