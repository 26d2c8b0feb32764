"""Prediction bands: the frozen model of each rate, and the limits that follow for a given test.

Limits depend on the model and on how the test's cycles fall into classes, runs, units and days. They never
depend on what the monitor said about those cycles.

The forecast of a rate is a Beta variable of centre p and weight w. A test of N cycles, in runs of sizes n_i
whose alarms correlate by r, has the effective size n = 1 / ((1 - r) / N + r * sum((n_i / N)^2)), with further
terms for another mix of units and for new days. Its alarms are beta-binomial, and their share has the
variance p (1 - p) (1 + w / n) / (1 + w). The four sides of the two bands share 1 - level, which is divided
further among several faults. Where fault types have low limits, those together take half of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from ..arrays import Bools, Floats, Ints
from ..workspace.records import Record

Share = Annotated[float, Field(ge=0, le=1)]
Names = NDArray[Any]
"""The run, the unit or the day of each cycle, as text or as codes."""
Factor = Literal["units", "days"]
"""What runs may have in common, and a monitor in service will meet anew."""
NOTICED = 0.8
"""A test notices a change if it fails at least this often."""


def codes_of(first: Names, *others: Names) -> Ints:
    """Codes from 0, equal for the cycles that agree in all these names."""
    codes = np.unique(first, return_inverse=True)[1].astype(np.int64)
    for names in others:
        codes = codes_of(codes * len(codes) + codes_of(names))
    return codes


class Band(Record):
    low: float
    high: float


class Estimate(Record):
    """An expected value, and an interval at the bands' level for the truth."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(**{end: value * factor for end, value in self})


@dataclass(frozen=True, eq=False)
class Grouping:
    """How the cycles of one class fall into runs, units and days."""

    runs: Ints
    """The cycles of each run."""
    units: Mapping[str, float] = field(default_factory=dict)
    """Each unit's share of the cycles; empty if units are not named."""
    days: Mapping[str, float] = field(default_factory=dict)
    in_one_unit_and_day: float = 0.0
    """The chance that two cycles have both in common."""

    @classmethod
    def of(cls, run: Names, unit: Names | None = None, day: Names | None = None) -> Self:
        def shares(group: Names | None) -> dict[str, float]:
            names, sizes = np.unique([] if group is None else group, return_counts=True)
            return {str(name): int(size) / len(run) for name, size in zip(names, sizes, strict=True)}

        both = {} if unit is None or day is None else shares(codes_of(unit, day))
        in_both = sum(share**2 for share in both.values())
        return cls(np.unique(run, return_counts=True)[1], shares(unit), shares(day), in_both)

    @classmethod
    def even(cls, runs: int, cycles_per_run: int) -> Self:
        return cls(np.full(runs, cycles_per_run, np.int64))

    @cached_property
    def cycles(self) -> int:
        return int(self.runs.sum())

    @cached_property
    def in_one_run(self) -> float:
        """The chance that two cycles have their run in common."""
        return float(((self.runs / self.cycles) ** 2).sum())

    def variances(
        self, run: ArrayLike, unit: ArrayLike, day: ArrayLike, usual: Mapping[str, float] | None = None
    ) -> Floats:
        """What the runs, the units and the days add to a rate's variance, as shares of one cycle's.

        The arguments are the correlation within each (Kish's design effect). Differences between units
        cancel as far as these cycles have the `usual` mix of them.
        """
        usual = usual if usual and self.units else {}
        imbalance = sum(
            (self.units.get(name, 0) - usual.get(name, 0)) ** 2 for name in {**usual, **self.units}
        )
        in_unit, in_day, in_both = (
            max(pairs - self.in_one_run, 0.0)
            for pairs in (imbalance, sum(share**2 for share in self.days.values()), self.in_one_unit_and_day)
        )
        run, unit, day = np.broadcast_arrays(run, unit, day)
        of_runs = (1 - run) / self.cycles + run * self.in_one_run
        return np.array([of_runs, unit * in_unit, day * in_day - np.minimum(unit, day) * in_both])

    def effective_cycles(
        self, run: float, unit: float = 0.0, day: float = 0.0, usual: Mapping[str, float] | None = None
    ) -> float:
        """How many independent cycles would give a rate as steady as these do. See `variances`."""
        return 1 / min(float(self.variances(run, unit, day, usual).sum()), 1.0)


class RateModel(Record):
    """What is known of one alarm rate. The defaults know nothing: every rate is as likely."""

    centre: Annotated[float, Field(gt=0, lt=1)] = 0.5
    weight: Annotated[float, Field(gt=0)] = 2.0
    """The true rate is Beta(weight * centre, weight * (1 - centre)): more weight, less uncertainty."""
    run_correlation: Share = 0.0
    """Between the alarms of two cycles of one run."""
    unit_correlation: Share = 0.0
    """Between the alarms of two cycles of one unit, in different runs."""
    day_correlation: Share = 0.0
    """Likewise of one day, for days that were not recorded."""
    units: dict[str, Share] = Field(default_factory=dict)
    """The mix of units that `centre` describes; empty for units in general."""
    as_recorded: tuple[float, ...] = ()
    """Estimates of what the rate gains on recordings as they are, without a device's errors."""

    @classmethod
    def of_any(cls, models: Sequence["RateModel"]) -> Self:
        """Of the rate at which any of these independent `models` alarms."""
        silent = prod(1 - one.centre for one in models)
        squared = prod((1 - one.centre) * (1 - one.centre * one.weight / (one.weight + 1)) for one in models)
        return cls(centre=1 - silent, weight=silent * (1 - silent) / max(squared - silent**2, 1e-18) - 1)

    def chance_below(self, rate: float) -> float:
        """That the true rate is below this."""
        from scipy.special import betainc

        return float(
            betainc(self.weight * self.centre, self.weight * (1 - self.centre), min(max(rate, 0), 1))
        )

    def true_rate(self, level: float) -> Estimate:
        """The centre, and the range that holds the true rate with a chance of `level`."""
        from scipy.special import betaincinv

        ends = (1 - level) / 2, (1 + level) / 2
        low, high = betaincinv(self.weight * self.centre, self.weight * (1 - self.centre), ends).tolist()
        return Estimate(value=self.centre, low=min(low, self.centre), high=max(high, self.centre))

    def effective_cycles(self, test: Grouping) -> float:
        return test.effective_cycles(
            self.run_correlation, self.unit_correlation, self.day_correlation, self.units
        )

    def unseen(self, test: Grouping) -> set[str]:
        """The test's units that the design never saw in this class."""
        return test.units.keys() - self.units.keys() if self.units else set()

    def band(self, test: Grouping, tail: float) -> Band:
        """The rates that a test falls below, and above, with a probability of at most `tail` each.

        That holds with a device's errors, and without them.
        """
        ends = self.centre + np.array([min((0, *self.as_recorded)), max((0, *self.as_recorded))])
        centres = set(np.clip(ends, self.centre / 10, 1 - (1 - self.centre) / 10).tolist())
        bands = [self._band(centre, test, tail) for centre in centres]
        return Band(low=min(band.low for band in bands), high=max(band.high for band in bands))

    def _band(self, centre: float, test: Grouping, tail: float) -> Band:
        effective = self.effective_cycles(test)
        spread = (1 + self.weight / effective) / (1 + self.weight)
        chances = alarm_counts(test.cycles, centre, spread)
        low = int(np.searchsorted(np.cumsum(chances), tail, side="right"))
        high = test.cycles - int(np.searchsorted(np.cumsum(chances[::-1]), tail, side="right"))
        # A few runs that each alarm throughout or not at all pile up at 0 and 1, as no smooth curve does.
        whole = max(round(effective), 1)
        lumps = alarm_counts(whole, centre, (1 + self.weight / whole) / (1 + self.weight))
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
    from scipy.special import betaln, xlog1py, xlogy  # scipy.stats takes longer to load than a choice does

    alarms, correlation = np.arange(cycles + 1), (spread * cycles - 1) / max(cycles - 1, 1)
    quiet = cycles - alarms
    ways = -np.log1p(cycles) - betaln(alarms + 1, quiet + 1)
    if correlation < 1e-8:  # nearer this limit, the beta functions lose digits to huge logarithms
        return np.asarray(np.exp(ways + xlogy(alarms, rate) + xlog1py(quiet, -rate)))
    a, b = np.array([rate, 1 - rate]) * (1 / min(correlation, 1 - 1e-9) - 1)
    return np.asarray(np.exp(ways + betaln(alarms + a, quiet + b) - betaln(a, b)))


class RateModels(Record):
    tpr: RateModel | None = RateModel()
    """Null for a design on healthy cycles alone, which promises none."""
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
    """`tpr` and `fpr` predict new runs of the units and the days that the design saw."""

    method: Literal[1] = 1
    level: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """How often the bands of all `detectors` hold together."""
    detectors: Annotated[int, Field(ge=1)] = 1
    run_kind: Literal["declared", "time_blocks", "cycles"] = "declared"
    new_units: RateModels | None = None
    """For units and days that the design never saw; null if it had too few to hold any out."""
    held_out: tuple[Factor, ...] = ("units",)
    """Which of the two `new_units` speaks for."""
    days: tuple[str, ...] = ()
    """Those of the design."""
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

    @property
    def in_service(self) -> RateModels:
        """The models that the range, the chance and the advice are read from."""
        return self.new_units or self

    def speaks_for_new(self, factor: Factor) -> bool:
        return self.new_units is not None and factor in self.held_out

    def new_days(self, test: Grouping) -> set[str]:
        """The test's days that the design never saw."""
        return test.days.keys() - set(self.days) if self.days else set()

    def _sources(self, seen: RateModel, test: Grouping) -> list[RateModels]:
        """Those that apply to these cycles of `seen`'s class: none for new units that have no model."""
        unseen = seen.unseen(test)
        if unseen and not self.speaks_for_new("units"):
            return []
        if unseen or (self.new_days(test) and self.speaks_for_new("days")):
            return [self.in_service, *([self] if len(unseen) < max(len(test.units), 1) else [])]
        return [self]

    def fault_type_band(self, name: str, faulty: Grouping, test: Grouping) -> tuple[RateModel, Band] | None:
        """The model and the band of the `test` cycles of this type, among all the `faulty` ones.

        Only a loss counts, so the band reaches up to 1.
        """
        sources = self._sources(self.tpr, faulty) if self.tpr else []
        if sources and sources[-1] is not self:
            sources.append(self)  # a type has too few runs for the other's band to be the wider for certain
        tail = (1 - self.level) / (2 * self.detectors * max(len(self.fault_types), 1))
        models = [source.fault_types[name] for source in sources if name in source.fault_types]
        if not models or len(models) < len(sources):
            return None
        return models[0], Band(low=min(model.band(test, tail).low for model in models), high=1.0)

    def models(self, rate: Literal["tpr", "fpr"], test: Grouping) -> list[RateModel]:
        """Those that apply to these cycles. Of two, the test gets the band that spans both."""
        seen = getattr(self, rate)
        return [getattr(source, rate) for source in self._sources(seen, test)] if seen else []

    def limits(self, fault: Bools, run: Names, unit: Names | None = None, day: Names | None = None) -> Bands:
        def band(rate: Literal["tpr", "fpr"], rows: Bools) -> Band | None:
            test = Grouping.of(run[rows], *(None if names is None else names[rows] for names in (unit, day)))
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
