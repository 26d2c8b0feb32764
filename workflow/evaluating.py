"""The work of `predict` and `evaluate`: a monitor's answers on the host, and their test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import PrivateAttr

from ..core.arrays import Bools
from ..core.explaining import Departure, departures
from ..core.monitor import Monitor
from ..core.validation.votes import Timeline
from ..core.verdict import EXIT_STATUS, Judgement, Verdict, judge, worst
from ..core.workspace.records import Record
from ..data.cycles.cases import Tabular, load_cases, read_features
from ..data.cycles.cycles import Cycles
from ..data.cycles.flagging import read_for_flags, unfamiliar_rows
from ..data.cycles.repeats import held_out_runs_among, why_not_independent
from ..data.cycles.snapshot import Snapshot
from ..data.values.patterns import relative_name
from ..deploy.watching.watcher import MovedFeature
from ..hil_tests.records.wear import wear_held_out_runs
from .workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

MOST_ALARMS = 1000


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
        return _frame(self.columns(), self._index)


class FaultPredictions(Record):
    """For a study of several faults: each detector's answers, and what they come to."""

    faults: dict[str, Predictions]

    def columns(self) -> dict[str, Sequence[object]]:
        """Each fault's, as `leak_score`; then `faults`, which names those that alarm, and `unfamiliar`."""
        columns = {
            f"{fault}_{name}": column
            for fault, own in self.faults.items()
            for name, column in own.columns().items()
            if name != "unfamiliar"
        }
        alarms = zip(*(own.alarm for own in self.faults.values()), strict=True)
        flags = zip(*(own.unfamiliar for own in self.faults.values()), strict=True)
        return columns | {
            "faults": ["+".join(compress(self.faults, row)) for row in alarms],
            "unfamiliar": [any(row) or (None if None in row else False) for row in flags],
        }

    def to_frame(self) -> "pd.DataFrame":
        """As `Predictions.to_frame`."""
        return _frame(self.columns(), next(iter(self.faults.values()))._index)


def _frame(columns: dict[str, Sequence[object]], index: "pd.Index | None") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns, index).astype({"unfamiliar": "boolean"})


class UnfamiliarShares(Record):
    """Of the cycles tested, those that are unlike any of the design. Null for a class without cycles."""

    overall: float | None
    healthy: float | None
    faulty: float | None

    @classmethod
    def of(cls, unfamiliar: Bools, fault: Bools) -> Self:
        parts = {"overall": unfamiliar, "healthy": unfamiliar[~fault], "faulty": unfamiliar[fault]}
        return cls(**{name: float(part.mean()) if len(part) else None for name, part in parts.items()})


class FalseAlarm(Record):
    """A healthy cycle that alarmed."""

    case: str
    unit: str | None
    score: float
    voted: bool
    """Whether the vote was reached with it, so that a device would have raised its alarm."""
    why: tuple[Departure, ...]


class Evaluation(Judgement):
    id: str
    holdout_reused: bool
    unfamiliar: UnfamiliarShares | None = None
    """Null if it is not known. It has no part in the verdict."""
    false_alarms: tuple[FalseAlarm, ...] = ()
    """In data that was given, up to `MOST_ALARMS`; those that reached the vote come first."""


class TakenFor(Record):
    """What the detectors made of the cycles in one state."""

    faults: tuple[str, ...]
    """Those that were there; none for a healthy machine."""
    cycles: int
    alarmed: dict[str, float]
    """By fault, the share in which its detector alarmed."""
    silent: float
    """The share in which none did."""


class FaultEvaluations(Record):
    """For a study of several faults: the worst verdict, and each detector's."""

    verdict: Verdict
    faults: dict[str, Evaluation]
    taken_for: tuple[TakenFor, ...] = ()

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.verdict]


def predict_in(workspace: Workspace, data: Tabular) -> Predictions | FaultPredictions:
    monitors, snapshot = workspace.monitors(), workspace.detectors()[0].snapshot()
    features, values = read_for_flags(monitors, lambda wanted: read_features(snapshot, wanted, data))
    faults = {}
    for monitor in monitors:
        own = values[:, [features.index(name) for name in monitor.features]]
        alarm, unfamiliar = monitor.alarms(own), unfamiliar_rows(monitor, features, values)
        moves = iter(monitor.moved(own[alarm]))
        faults[monitor.fault or ""] = answers = Predictions(
            id=monitor.id,
            score=monitor.scores(own).tolist(),
            alarm=alarm.tolist(),
            moved=tuple(MovedFeature.each(next(moves) if one else ()) for one in alarm)
            if monitor.distance
            else None,
            unfamiliar=(None,) * len(own) if unfamiliar is None else unfamiliar.tolist(),
        )
        answers._index = None if isinstance(data, Path) else data.index
    return FaultPredictions(faults=faults) if workspace.faults_file.exists() else answers


def evaluate_in(
    workspace: Workspace, data: "Tabular | None", one_sided: bool, strict: bool
) -> Evaluation | FaultEvaluations:
    tested = {one.root.name: _evaluate(one, data, one_sided, strict) for one in workspace.detectors()}
    faults = {name: evaluation for name, (evaluation, _, _) in tested.items()}
    if not workspace.faults_file.exists():
        return faults[workspace.root.name]
    return FaultEvaluations(
        verdict=worst(result.verdict for result in faults.values()),
        faults=faults,
        taken_for=_taken_for({name: (cases, alarm) for name, (_, cases, alarm) in tested.items()}),
    )


def _evaluate(
    workspace: Workspace, data: "Tabular | None", one_sided: bool, strict: bool
) -> tuple[Evaluation, Cycles, Bools]:
    monitor, snapshot = workspace.monitor(), workspace.snapshot()
    features, cases = read_for_flags([monitor], lambda wanted: load_cases(snapshot, wanted, data))
    unfamiliar = unfamiliar_rows(monitor, features, cases.values)
    cases = replace(cases, features=monitor.features, values=cases.columns(monitor.features), idle=None)
    alarm, given = monitor.alarms(cases.values), data is not None
    reused = wear_held_out_runs(
        workspace, monitor, held_out_runs_among(snapshot, cases) if given else cases.run
    )
    judgement = judge(
        monitor, cases.fault, alarm, cases.run, cases.unit, day=cases.day, label=cases.label,
        dependence=why_not_independent(snapshot, monitor.features, cases if given else None),
        worn=reused, one_sided=one_sided, strict=strict,
        in_service=given and (cases.recorder is not None or not cases.fault.any()),
        ordered=cases.ordered or snapshot.window is not None,
    )  # fmt: skip
    evaluation = Evaluation(
        **dict(judgement),
        id=monitor.id,
        holdout_reused=reused,
        unfamiliar=None if unfamiliar is None else UnfamiliarShares.of(unfamiliar, cases.fault),
        false_alarms=_false_alarms(monitor, snapshot, cases, alarm) if given else (),
    )
    return evaluation, cases, alarm


def _false_alarms(
    monitor: Monitor, snapshot: Snapshot, cases: Cycles, alarm: Bools
) -> tuple[FalseAlarm, ...]:
    healthy, runtime = Timeline.of(cases.fault, cases.run, cases.unit).healthy, monitor.runtime
    voted = np.zeros(len(cases), bool)
    voted[healthy.rows] = healthy.counts(alarm, runtime.window, healthy.place_in_unit) >= runtime.votes
    rows = np.flatnonzero(alarm & ~cases.fault)
    rows = rows[np.argsort(~voted[rows], kind="stable")][:MOST_ALARMS]
    usual = snapshot.design.columns(monitor.features)[~snapshot.design.fault]
    values = cases.values[rows]
    return tuple(
        FalseAlarm(
            case=relative_name(snapshot.path.parent / cases.origin[row], Path())
            if cases.recorder is not None
            else cases.origin[row],
            unit=None if cases.unit is None else cases.unit[row],
            score=score,
            voted=bool(voted[row]),
            why=why,
        )
        for row, score, why in zip(
            rows, monitor.scores(values), departures(monitor, usual, values), strict=True
        )
    )


def _taken_for(answers: Mapping[str, tuple[Cycles, Bools]]) -> tuple[TakenFor, ...]:
    """On the cycles that have a label for every fault. Fewer faults at once come first."""
    shared = reduce(np.intersect1d, (cases.origin for cases, _ in answers.values()))
    rows = [np.intersect1d(shared, cases.origin, return_indices=True)[2] for cases, _ in answers.values()]
    pairs = list(zip(answers.values(), rows, strict=True))
    present = np.column_stack([cases.fault[own] for (cases, _), own in pairs])
    alarms = np.column_stack([alarm[own] for (_, alarm), own in pairs])
    states = sorted(np.unique(present, axis=0)[::-1].tolist(), key=sum)
    return tuple(
        TakenFor(
            faults=tuple(compress(answers, state)),
            cycles=len(own),
            alarmed=dict(zip(answers, own.mean(axis=0).tolist(), strict=True)),
            silent=float((~own.any(axis=1)).mean()),
        )
        for state in states
        for own in [alarms[(present == state).all(axis=1)]]
    )
