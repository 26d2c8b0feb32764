"""What the public functions return, where no other module has a record for it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import PrivateAttr

from ..core.arrays import Bools
from ..core.verdict import EXIT_STATUS, Judgement, Verdict
from ..core.workspace.records import Record
from ..deploy.capture.channels import CaptureChannel
from ..deploy.capture.recorder import Flaw
from ..deploy.watching.watcher import MovedFeature, Sighting

if TYPE_CHECKING:
    import pandas as pd


class DatasetResult(Record):
    name: str
    credit: str
    licence: str | None
    studies: tuple[str, ...]
    """Paths; the first is `study.toml`."""


class Draft(Record):
    study: str
    files: int
    label: str | None
    healthy: tuple[str, ...]
    sensors: tuple[str, ...]
    left_out: dict[str, str]
    """Columns that the study does not use, each with the reason."""
    giveaways: tuple[str, ...]
    """Fields that restate the label in the sample that was read: alone, or as flags together."""
    to_do: tuple[str, ...]
    """What the user must add before `select`."""


class Predictions(Record):
    """An entry for each cycle of the table, in its order."""

    id: str
    score: tuple[float, ...]
    alarm: tuple[bool, ...]
    moved: tuple[tuple[MovedFeature, ...], ...] | None = None
    """In an alarm, the features that moved most, the furthest first. Null unless the model is a distance."""
    unfamiliar: tuple[bool | None, ...] = ()
    """Whether the cycle is unlike any of the design; null if that is not known. It never means healthy."""
    _index: "pd.Index | None" = PrivateAttr(None)

    def __eq__(self, other: object) -> bool:
        """By the answers alone, whatever their rows are called."""
        return isinstance(other, Predictions) and dict(self) == dict(other)

    def __hash__(self) -> int:
        return hash((self.id, self.score, self.alarm))

    def columns(self) -> dict[str, Sequence[object]]:
        """`score`, `alarm`, for a distance `moved` in words, and `unfamiliar`."""
        moved = {} if self.moved is None else {"moved": ["; ".join(map(str, row)) for row in self.moved]}
        return {"score": self.score, "alarm": self.alarm, **moved, "unfamiliar": self.unfamiliar}

    def to_frame(self) -> "pd.DataFrame":
        """Its `columns()`, with a row for each cycle. A DataFrame's index is kept."""
        import pandas as pd

        return pd.DataFrame(self.columns(), self._index).astype({"unfamiliar": "boolean"})


class UnfamiliarShares(Record):
    """Of the cycles tested, those that are unlike any of the design. Null for a class without cycles."""

    overall: float | None
    healthy: float | None
    faulty: float | None

    @classmethod
    def of(cls, unfamiliar: Bools, fault: Bools) -> Self:
        parts = {"overall": unfamiliar, "healthy": unfamiliar[~fault], "faulty": unfamiliar[fault]}
        return cls(**{name: float(part.mean()) if len(part) else None for name, part in parts.items()})


class Evaluation(Judgement):
    id: str
    holdout_reused: bool
    unfamiliar: UnfamiliarShares | None = None
    """Null if it is not known. It has no part in the verdict."""


class FaultEvaluations(Record):
    """For a study of several faults: the worst verdict, and each detector's."""

    verdict: Verdict
    faults: dict[str, Evaluation]

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.verdict]


class ExportedModel(Record):
    id: str
    fault: str | None
    features: tuple[str, ...]
    threshold: float


class Export(Record):
    folder: Path
    files: tuple[str, ...]
    models: tuple[ExportedModel, ...]


class SavedBaseline(Record):
    file: Path
    run: str
    ids: tuple[str, ...]
    cases: int


class Recording(Record):
    study: str
    label: str
    unit: str
    run: str
    channels: tuple[CaptureChannel, ...]
    cycles: int
    left_out: dict[Flaw, int]
    """Cycles that began but were not written, by reason."""
    lost_frames: int
    """Whole cycles may have been lost with these."""
    test_pattern: bool


class Watched(Record):
    """The device as it was last seen."""

    board: str
    ids: tuple[str, ...]
    config_ids: tuple[str, ...]
    reads_sensors: bool
    reboots: int
    detectors: tuple[Sighting, ...]
    reconnections: int = 0

    @property
    def has_fault(self) -> bool:
        """Whether a detector reports a fault, of the machine or of a sensor."""
        return any_fault(self.detectors)


def any_fault(sightings: Iterable[Sighting]) -> bool:
    return any(one.state in ("fault", "sensor_fault") for one in sightings)
