"""What a chosen design can be expected to do, and how far its data supports that."""

from pathlib import Path

from ..core.arrays import Bools, Ints
from ..core.bands import BandModel, Grouping, RateModel
from ..core.evidence import Evidence
from ..core.rates import correlation_within
from ..core.settings import Requirement
from ..data.snapshot import Snapshot
from .design import Design
from .frontier import Frontier
from .problem import Problem


def assess(
    snapshot: Snapshot,
    problem: Problem,
    frontier: Frontier,
    requirement: Requirement,
    design: Design,
    *,
    fixed_sensors: bool,
    detectors: int = 1,
    cache_dir: Path | None = None,
) -> tuple[BandModel, Evidence]:
    alarm, fault = design.scores >= design.threshold, problem.fault
    bands = BandModel(
        tpr=_fit(alarm[fault], problem.run[fault]),
        fpr=_fit(alarm[~fault], problem.run[~fault]),
        level=snapshot.study.validation.level,
        detectors=detectors,
        run_kind=snapshot.design.run_kind,
        validation="Cross-validation by run, which does not allow for the choice of the winning design.",
    )
    return bands, Evidence(verdict="pilot_only", reasons=("No evidence check has been made.",))


def _fit(alarm: Bools, run: Ints) -> RateModel:
    correlation = correlation_within(alarm, run)
    correlation = 1.0 if correlation is None else correlation
    worth = Grouping.of(run).effective_cycles(correlation) / 2
    return RateModel(
        centre=(alarm.mean() * worth + 0.5) / (worth + 1), weight=worth + 1, run_correlation=correlation
    )
