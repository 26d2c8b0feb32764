"""Prediction bands: the frozen model of each rate, and the limits that follow for a given test.

Limits depend on the model and on how the test's cycles fall into classes, runs and units. They never
depend on what the monitor said about those cycles. docs/bands.md derives the formulas.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..arrays import Bools, Floats, Ints
from ..workspace.records import Record

Share = Annotated[float, Field(ge=0, le=1)]
Names = NDArray[Any]
"""The run or the unit of each cycle, as text or as codes."""
NOTICED = 0.8
"""A test notices a change if it fails at least this often."""


class Band(Record):
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Grouping:
    """How the cycles of one class fall into runs and units."""

    runs: Ints
    """The cycles of each run."""
    units: Mapping[str, float] = field(default_factory=dict)
    """Each unit's share of the cycles; empty if units are not named."""

    @classmethod
    def of(cls, run: Names, unit: Names | None = None) -> Self:
        names, sizes = np.unique([] if unit is None else unit, return_counts=True)
        shares = {str(name): int(size) / len(run) for name, size in zip(names, sizes, strict=True)}
        return cls(np.unique(run, return_counts=True)[1], shares)

    @classmethod
    def even(cls, runs: int, cycles_per_run: int) -> Self:
        return cls(np.full(runs, cycles_per_run, np.int64))

    @property
    def cycles(self) -> int:
        return int(self.runs.sum())

    def effective_cycles(
        self, run_correlation: float, unit_correlation: float = 0.0, usual: Mapping[str, float] | None = None
    ) -> float:
        """How many independent cycles would give a rate as steady as these do (Kish's design effect).

        Differences between units cancel as far as these cycles have the `usual` mix of them.
        """
        in_one_run = float(((self.runs / self.cycles) ** 2).sum())
        usual = usual if usual and self.units else {}
        imbalance = sum(
            (self.units.get(name, 0) - usual.get(name, 0)) ** 2 for name in {**usual, **self.units}
        )
        variance = (1 - run_correlation) / self.cycles + run_correlation * in_one_run
        return 1 / min(variance + unit_correlation * max(imbalance - in_one_run, 0.0), 1.0)


class RateModel(Record):
    """What is known of one alarm rate. The defaults know nothing: every rate is as likely."""

    centre: Annotated[float, Field(gt=0, lt=1)] = 0.5
    weight: Annotated[float, Field(gt=0)] = 2.0
    """The true rate is Beta(weight * centre, weight * (1 - centre)): more weight, less uncertainty."""
    run_correlation: Share = 0.0
    """Between the alarms of two cycles of one run."""
    unit_correlation: Share = 0.0
    """Between the alarms of two cycles of one unit, in different runs."""
    units: dict[str, Share] = Field(default_factory=dict)
    """The mix of units that `centre` describes; empty for units in general."""

    def effective_cycles(self, test: Grouping) -> float:
        return test.effective_cycles(self.run_correlation, self.unit_correlation, self.units)

    def unseen(self, test: Grouping) -> set[str]:
        """The test's units that the design never saw in this class."""
        return test.units.keys() - self.units.keys() if self.units else set()

    def band(self, test: Grouping, tail: float) -> Band:
        """The rates that a test falls below, and above, with a probability of at most `tail` each."""
        effective = self.effective_cycles(test)
        spread = (1 + self.weight / effective) / (1 + self.weight)
        chances = alarm_counts(test.cycles, self.centre, spread)
        low = int(np.searchsorted(np.cumsum(chances), tail, side="right"))
        high = test.cycles - int(np.searchsorted(np.cumsum(chances[::-1]), tail, side="right"))
        # A few runs that each alarm throughout or not at all pile up at 0 and 1, as no smooth curve does.
        whole = max(round(effective), 1)
        lumps = alarm_counts(whole, self.centre, (1 + self.weight / whole) / (1 + self.weight))
        return Band(
            low=0.0 if lumps[0] > tail else low / test.cycles,
            high=1.0 if lumps[-1] > tail else high / test.cycles,
        )

    def noticeable(self, test: Grouping, band: Band, falling: bool) -> float | None:
        """By how much the true rate must fall, or else rise, for `test` to leave `band` 4 times in 5.

        The loss is taken to come as whole runs that go wrong, which is the hardest kind to notice.
        """
        measured = np.arange(test.cycles + 1) / test.cycles
        outside = measured < band.low if falling else measured > band.high
        if not outside.any():
            return None
        runs, right = test.effective_cycles(1.0), self.centre if falling else 1 - self.centre
        usual = right * (1 - right) / self.effective_cycles(test)
        missed, noticed = 1 - (1 - NOTICED) ** (1 / runs), 1.0  # below this share, no run may be hit at all
        for _ in range(10):
            lost = (missed + noticed) / 2
            left = right * (1 - lost)
            variance = (1 - lost) * usual + lost * (1 - lost) * right**2 / runs
            chances = alarm_counts(test.cycles, left if falling else 1 - left, variance / (left * (1 - left)))
            missed, noticed = (missed, lost) if chances[outside].sum() >= NOTICED else (lost, noticed)
        return float(right * noticed)


def alarm_counts(cycles: int, rate: float, spread: float) -> Floats:
    """Beta-binomial chances of 0 to `cycles` alarms, whose share has variance spread * rate * (1 - rate)."""
    from scipy.stats import betabinom, binom

    counts, correlation = np.arange(cycles + 1), (spread * cycles - 1) / max(cycles - 1, 1)
    if correlation < 1e-8:  # nearer its limit, betabinom loses digits to huge logarithms
        return np.asarray(binom.pmf(counts, cycles, rate))
    weight = 1 / min(correlation, 1 - 1e-9) - 1
    return np.asarray(betabinom.pmf(counts, cycles, rate * weight, (1 - rate) * weight))


class RateModels(Record):
    tpr: RateModel = RateModel()
    fpr: RateModel = RateModel()
    fault_types: dict[str, RateModel] = Field(default_factory=dict)
    """The TPR of each fault type, where there are several. A type that is not here has no band."""


class Bands(Record):
    """The limits for one test. A band is null where the test lacks that class or no model applies."""

    tpr: Band | None
    fpr: Band | None
    faulty_runs: int
    healthy_runs: int
    faulty_cycles: int
    healthy_cycles: int


class BandModel(RateModels):
    """`tpr` and `fpr` predict new runs of the units that the design saw."""

    method: Literal[1] = 1
    level: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """How often the bands of all `detectors` hold together."""
    detectors: Annotated[int, Field(ge=1)] = 1
    run_kind: Literal["declared", "time_blocks", "cycles"] = "declared"
    new_units: RateModels | None = None
    """For units that the design never saw; null if it had too few to hold any out."""
    validation: str = ""
    """How the rates were estimated, in words."""
    scope: str = ""
    """What the bands speak for, in words."""
    typical: Bands | None = None
    """The limits for the study's held-out runs, or else for a test of the design's size."""

    @property
    def tail(self) -> float:
        """The chance that is left to each side of the bands of TPR and FPR (Bonferroni).

        Where fault types have bands, those take half of the whole.
        """
        return (1 - self.level) / ((8 if self.fault_types else 4) * self.detectors)

    def fault_type_band(self, name: str, faulty: Grouping, test: Grouping) -> tuple[RateModel, Band] | None:
        """The model and the band of the `test` cycles of this type, among all the `faulty` ones.

        Only a loss counts, so the band reaches up to 1.
        """
        sources: list[RateModels] = [self]
        if self.tpr.unseen(faulty):
            sources = [self.new_units, self] if self.new_units else []
        tail = (1 - self.level) / (2 * self.detectors * max(len(self.fault_types), 1))
        models = [source.fault_types[name] for source in sources if name in source.fault_types]
        if not models or len(models) < len(sources):
            return None
        return models[0], Band(low=min(model.band(test, tail).low for model in models), high=1.0)

    def models(self, rate: Literal["tpr", "fpr"], test: Grouping) -> list[RateModel]:
        """The models that apply to these cycles: two for a mix of units, none if new units have none."""
        seen: RateModel = getattr(self, rate)
        if not (unseen := seen.unseen(test)):
            return [seen]
        if self.new_units is None:
            return []
        return [getattr(self.new_units, rate), *([seen] if len(unseen) < len(test.units) else [])]

    def limits(self, fault: Bools, run: Names, unit: Names | None = None) -> Bands:
        def band(rate: Literal["tpr", "fpr"], rows: Bools) -> Band | None:
            test = Grouping.of(run[rows], None if unit is None else unit[rows])
            if not rows.any() or not (models := self.models(rate, test)):
                return None
            bands = [model.band(test, self.tail) for model in models]
            return Band(low=min(band.low for band in bands), high=max(band.high for band in bands))

        return Bands(
            tpr=band("tpr", fault),
            fpr=band("fpr", ~fault),
            faulty_runs=len(np.unique(run[fault])),
            healthy_runs=len(np.unique(run[~fault])),
            faulty_cycles=int(fault.sum()),
            healthy_cycles=int((~fault).sum()),
        )
