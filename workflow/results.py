"""What the public functions return, where no other module has a record for it."""

from pathlib import Path

from ..core.workspace.records import Record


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
