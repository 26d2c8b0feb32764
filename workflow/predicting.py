"""`predict`: the host reference that every export and device is compared with."""

from pathlib import Path

from ..core.files import AnyPath
from ..core.records import Record
from ..data.cases import read_features
from .workspace import Workspace


class Predictions(Record):
    """An entry for each cycle of the table, in its order."""

    id: str
    score: tuple[float, ...]
    alarm: tuple[bool, ...]


def predict(workspace: AnyPath, table: AnyPath) -> Predictions:
    """The chosen monitor's score and stateless alarm for each row of a feature table."""
    monitor = Workspace.open(workspace).monitor()
    values = read_features(Path(table), monitor.features)
    return Predictions(
        id=monitor.id, score=monitor.scores(values).tolist(), alarm=monitor.alarms(values).tolist()
    )
