"""A distance fitted to one machine's healthy runs, and how many of those it takes to keep `max_fpr`.

The design says how alike the cycles of a run, and of a day, are. The forecast turns that into the chance that
a threshold, set on runs that were left out, keeps the limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, ndtri

from ..core.arrays import Bools, Floats, Ints, Singles
from ..core.models.distance import SCORE_BITS, Cloud, Distance
from ..core.models.tree import singles
from ..core.monitor import Monitor
from ..core.validation.bands import codes_of
from ..data.cycles.cycles import Cycles
from .choice.healthy_only import THRESHOLDS, USUAL_FPR
from .prediction.error_rates import Cells, normal_scores
from .prediction.forecast import MIN_GROUPS

MOST_RUNS = 1000
"""More than this many further runs count as never enough."""
PARTS = 3
"""The runs are left out in so many stretches of time, not singly, so that a drift raises the threshold."""
LEAST_SPREAD = 1 / 64
"""As a share of the design's. A feature that has stood still so far must not alarm at a converter's step."""
ORDER_STATISTIC = 0.5
"""In independent cycles. A threshold at a recorded score is one error, of which half is imagined already."""
_BY_CHANCE = 0.01


class HealthyRun(NamedTuple):
    values: Singles
    """The monitor's features, a row for each cycle."""
    day: str


class Fitted(NamedTuple):
    """A distance over the columns that the design's reads. It may be unable to reach its `threshold`."""

    distance: Distance
    threshold: float


def _mean(table: Singles) -> Floats:
    return np.asarray(np.ma.masked_invalid(table.astype(np.float64)).mean(axis=0).filled(0))


@dataclass(frozen=True, eq=False)
class Learner:
    """For a `monitor` with a distance, its `design` cycles, and a device with rows of `width` weights."""

    monitor: Monitor
    design: Cycles
    width: int

    @property
    def max_fpr(self) -> float:
        stated = self.monitor.requirement.max_fpr
        return USUAL_FPR if stated is None else stated

    @property
    def level(self) -> float:
        return self.monitor.requirement.level

    @property
    def counts_days(self) -> bool:
        """Whether the design's runs of one day are alike, so that runs on new days are worth more."""
        return bool(self._latent[2] > 0)

    def more_runs(self, runs: Sequence[HealthyRun], cycles: int) -> int | None:
        """The fewest further runs of so many `cycles`, each on a new day, that are enough, if any are."""
        sizes, days = [len(one.values) for one in runs], [one.day for one in runs]
        share = self.independence(runs)

        def enough(more: int) -> bool:
            all_days = codes_of(np.array([*days, *(f"new {day}" for day in range(more))]))
            return self._weighed(np.array([*sizes, *[cycles] * more]), all_days, share) is not None

        few, many = (-1 if runs else 0), MOST_RUNS
        if not enough(many):
            return None
        while many - few > 1:
            middle = (few + many) // 2
            few, many = (few, middle) if enough(middle) else (middle, many)
        return many

    def design_serves(self, runs: Sequence[HealthyRun]) -> bool:
        """Whether the designed monitor alarms on no more of the `runs` than `max_fpr` explains."""
        alarms = self.monitor.alarms(np.vstack([one.values for one in runs]))
        return bool(bdtrc(alarms.sum() - 1, len(alarms), self.max_fpr) > _BY_CHANCE)

    def independence(self, runs: Sequence[HealthyRun]) -> float:
        """The effective sample size of the `runs`, as a share. It is 1 unless each is clearly like the last.

        That is judged by the feature whose runs' means correlate most with the next run's.
        """
        if len(runs) < MIN_GROUPS:
            return 1.0
        means = np.array([_mean(self._inputs(one.values)) for one in runs])
        means -= means.mean(axis=0)
        serial = ((means[1:] * means[:-1]).sum(axis=0) / np.maximum((means**2).sum(axis=0), 1e-300)).max()
        by_chance = -ndtri(_BY_CHANCE / means.shape[1]) / np.sqrt(len(runs)) - 1 / len(runs)
        return float((1 - serial) / (1 + serial)) if serial > by_chance else 1.0

    def assured(self, runs: Sequence[HealthyRun]) -> Fitted | None:
        """The machine's own distance, at the lowest threshold that is assured; None with too few runs."""
        days, share = codes_of(np.array([one.day for one in runs])), self.independence(runs)
        if (cells := self._weighed(np.array([len(one.values) for one in runs]), days, share)) is None:
            return None
        evenly = (
            np.linspace(0, len(one.values) - 1, size) for one, size in zip(runs, cells.sizes, strict=True)
        )
        table = self._inputs(
            np.vstack([one.values[at.astype(np.int64)] for one, at in zip(runs, evenly, strict=True)])
        )
        run = np.repeat(cells.run, cells.sizes)
        group = days[run] if self.counts_days else run
        part, scores = group * PARTS // (group.max() + 1), np.empty(len(table))
        for rows in (part == code for code in np.unique(part)):
            scores[rows] = self._distance(table[~rows]).scores(table[rows])
        edges = np.quantile(scores, 1 - np.linspace(min(self.max_fpr, 1), 0, THRESHOLDS), method="higher")
        holds = self._holds(cells, np.array([np.bincount(run, scores > edge) for edge in edges]), share)
        lowest = edges[np.flatnonzero(~holds).max(initial=-1) + 1]
        return Fitted(self._distance(table), float(lowest) + 2.0**-SCORE_BITS)

    def provisional(self, runs: Sequence[HealthyRun]) -> Fitted:
        """The design's scatter within a unit, about this machine's centre. A few runs know no better one.

        The threshold clears that scatter and every cycle so far, and allows for the error of the centre.
        """
        table = self._inputs(np.vstack([one.values for one in runs]))
        distance = self._distance(usual := singles(self._within_units + _mean(table)))
        of_design = np.quantile(distance.scores(usual), 1 - _BY_CHANCE)
        highest = max(float(distance.scores(table).max()), float(of_design))
        odds = highest / (1 - highest) * (1 + 1 / len(runs))
        return Fitted(distance, float(np.ceil(odds / (1 + odds) * 2.0**SCORE_BITS)) * 2.0**-SCORE_BITS)

    def _weighed(self, sizes: Ints, days: Ints, share: float) -> Cells | None:
        """The runs if they are enough, cut short where a long one would outweigh the rest."""
        if (days.max() + 1 if self.counts_days else len(sizes)) < MIN_GROUPS:
            return None
        each, day = np.arange(len(sizes)), days if self.counts_days else None
        tried = (Cells(np.minimum(sizes, most), each, None, day, 0 * each) for most in np.unique(sizes)[::-1])
        return next((one for one in tried if self._holds(one, np.zeros((1, len(sizes))), share)[0]), None)

    def _holds(self, cells: Cells, errors: Floats, share: float) -> Bools:
        found = cells.error_rate(errors, self._latent)
        rate = replace(
            found,
            estimate=np.minimum(found.estimate + ORDER_STATISTIC * sum(found.variances(share, 1, share)), 1),
        )
        return rate.within(self.max_fpr, share, 1, share) >= self.level

    def _distance(self, table: Singles) -> Distance:
        designed = self._designed
        cloud = Cloud.of(table, LEAST_SPREAD * np.ldexp(designed.spread, designed.exponent))
        return replace(cloud, gaps=np.array(designed.gaps)).distance(np.arange(table.shape[1]), self.width)

    def _inputs(self, values: Singles) -> Singles:
        return self.monitor.model.inputs(values)[:, self._designed.feature]

    @property
    def _designed(self) -> Distance:
        assert self.monitor.distance is not None
        return self.monitor.distance

    @cached_property
    def _healthy(self) -> Cycles:
        return self.design.take(~self.design.fault)

    @cached_property
    def _within_units(self) -> Floats:
        """The design's healthy cycles, less their unit's mean. A unit of one run keeps its difference."""
        cycles = self._healthy
        values = replace(cycles, values=cycles.as_sampled).columns(self.monitor.features)
        table = np.ma.masked_invalid(self._inputs(values).astype(np.float64))
        table -= table.mean(axis=0)
        for unit in () if cycles.unit is None else np.unique(cycles.unit):
            runs = [
                (cycles.unit == unit) & (cycles.run == run)
                for run in np.unique(cycles.run[cycles.unit == unit])
            ]
            means = np.ma.array([table[rows].mean(axis=0) for rows in runs])
            for rows, mean in zip(runs, means, strict=True) if len(runs) > 1 else ():
                table[rows] += (mean - means.mean(axis=0)) * np.sqrt(len(runs) / (len(runs) - 1)) - mean
        return np.asarray(table.filled(np.nan))

    @cached_property
    def _latent(self) -> Floats:
        """How alike one unit's features are within a run and within a day, as `Cells.error_rate` takes it."""
        cycles, run = self._healthy, self._healthy.run_codes()
        day = (
            codes_of(cycles.day)
            if cycles.day is not None and self.monitor.bands.speaks_for_new("days")
            else None
        )
        cell = run if day is None else codes_of(run, day)
        first = np.unique(cell, return_index=True)[1]
        cells = Cells(np.bincount(cell), run[first], None, None if day is None else day[first], 0 * first)
        scores = np.array([normal_scores(column) for column in self._within_units.T])
        sums = np.array([np.bincount(cell, row) for row in scores], np.float64)
        latent: Floats = cells.correlations(sums, scores.var(axis=1)).mean(axis=1)
        latent[0] = latent.max()
        return latent
