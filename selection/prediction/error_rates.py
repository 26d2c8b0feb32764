"""From errors on cycles that were left out to the distribution of a true error rate.

The constants were set on simulated studies, with other seeds than those that docs/measurements.md reports.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtri, owens_t

from ...core.arrays import Floats, Ints
from ...core.validation.bands import Grouping, RateModel, codes_of

IMAGINED_RUN = 1 / 3
"""The weight, beside the recorded runs, of one that is as bad as a run can be. No feature warns of those."""
SOME_RUNS, LEAST_IMAGINED = 20, 0.15
"""Many a machine has no such runs at all. So beyond this many runs the weight falls, down to this."""
IMAGINED_ERROR = (0.25, 0.5)
"""In independent cycles: where the runs leave the rate open, and where the units or the days do."""
BAD_IN_TESTS = 0.5
"""How far a band allows for a test drawing a bad run. In full, small tests would seldom reach a verdict."""
FEW_GROUPS = 4
"""The variance from G units or days is multiplied by 1 + this / (G - 2), much as Student's t widens it."""
STRATUM_RUNS = 5
"""A fault type with this many runs is a planned part of the mix, not a chance of the sample."""


@dataclass(frozen=True, eq=False)
class ErrorRate:
    """What is known of the share of some cycles that a design gets wrong.

    `estimate`, `correlations` and `worst` may hold several designs along their last axis.
    """

    estimate: Floats
    correlations: Floats
    """Of the errors within a run, a unit and a day. It is 0 for what the forecast does not speak for."""
    grouping: Grouping
    worst: Floats | float = 1.0
    """The error rate of the imagined run."""
    least_imagined: float = 0.0
    """The imagined error stands for at least so many of the recorded cycles."""

    def __getitem__(self, design: int) -> Self:
        worst = np.broadcast_to(self.worst, self.estimate.shape)[design]
        return replace(
            self, estimate=self.estimate[design], correlations=self.correlations[:, design], worst=worst
        )

    def variances(self, runs: ArrayLike = 1.0, units: ArrayLike = 1.0, days: ArrayLike = 1.0) -> list[Floats]:
        """What the runs, the units and the days leave open, had there been so many times as many of each.

        Few groups also leave their own spread uncertain, and the best of many designs was lucky in them.
        """
        own = self.grouping.variances(*self.correlations)
        of_units, of_days = (
            part / times * (1 + FEW_GROUPS / np.maximum(len(groups) * np.asarray(times) - 2, 1))
            for part, times, groups in (
                (own[1], units, self.grouping.units),
                (own[2], days, self.grouping.days),
            )
        )
        return [own[0] / runs, of_units, of_days]

    def beta(
        self, runs: ArrayLike = 1.0, units: ArrayLike = 1.0, days: ArrayLike = 1.0
    ) -> tuple[Floats, Floats]:
        """The centre and the weight of the true rate's Beta distribution. See `variances`.

        It has the mean and the variance of a mixture: of runs like the recorded ones, and of a small,
        uncertain share of runs like the imagined one.
        """
        parts = self.variances(runs, units, days)
        cycles = 1 / np.minimum(sum(parts), 1.0)
        prior = np.interp(1 - parts[0] / sum(parts), (0, 1), IMAGINED_ERROR)
        prior = np.maximum(prior, self.least_imagined * cycles / (self.grouping.cycles * np.asarray(runs)))
        usual = (self.estimate * cycles + prior) / (cycles + 2 * prior)
        of_usual = usual * (1 - usual) / (cycles + 2 * prior + 1)
        bad, of_bad = self._bad_runs(runs)
        excess = np.maximum(self.worst - usual, 0)
        centre = usual + bad * excess
        variance = of_usual * ((1 - bad) ** 2 + of_bad) + of_bad * excess**2
        return centre, centre * (1 - centre) / variance - 1

    def _bad_runs(self, runs: ArrayLike = 1.0) -> tuple[Floats, Floats]:
        """The mean and the variance of their share.

        Where a run's cycles err together, it and the imagined error make up Jeffreys's half of a run.
        """
        recorded = np.asarray(runs) / self.grouping.in_one_run
        weight = np.clip(IMAGINED_RUN * SOME_RUNS / recorded, LEAST_IMAGINED, IMAGINED_RUN)
        weight = weight + (0.5 - IMAGINED_ERROR[0] - weight) * self.correlations[0]
        total = recorded + weight
        return weight / total, weight * (total - weight) / total**2 / (total + 1)

    def within(
        self, limit: float, runs: ArrayLike = 1.0, units: ArrayLike = 1.0, days: ArrayLike = 1.0
    ) -> Floats:
        """The chance that the true rate is at most `limit`. See `variances`."""
        centre, weight = self.beta(runs, units, days)
        return np.asarray(betainc(weight * centre, weight * (1 - centre), min(limit, 1.0)))

    def most_assured(self, limit: float, level: float) -> float:
        """The highest estimate that would be within `limit` with a chance of `level`; at least its own."""
        others = replace(self, estimate=np.linspace(0, limit, 201))
        return float(others.estimate[others.within(limit) >= level].max(initial=float(self.estimate)))

    def model(self, *, of_misses: bool = False) -> RateModel:
        """Of the alarms, which are the errors, or else all but them. A test may draw a bad run too."""
        centre, weight = map(float, self.beta())
        run, unit, day = self.correlations.tolist()
        bad = BAD_IN_TESTS * float(self._bad_runs()[0] * (self.worst - centre) ** 2)
        run += (1 - run) * min(bad / (centre * (1 - centre)), 1.0)
        return RateModel(
            centre=1 - centre if of_misses else centre,
            weight=weight,
            run_correlation=run,
            unit_correlation=unit,
            day_correlation=day,
        )


@dataclass(frozen=True, eq=False)
class Cells:
    """The cycles of one class, gathered into cells. All arrays have an entry for each cell."""

    sizes: Ints
    run: Ints
    unit: Ints | None
    day: Ints | None
    label: Ints

    @cached_property
    def grouping(self) -> Grouping:
        run, unit, day = (None if one is None else np.repeat(one, self.sizes) for one in self._groups)
        return Grouping.of(np.asarray(run), unit, day)

    @property
    def _groups(self) -> tuple[Ints, Ints | None, Ints | None]:
        return self.run, self.unit, self.day

    @cached_property
    def stratum(self) -> Ints:
        """A code for each well-recorded label, and one for all the others."""
        once = np.unique(codes_of(self.label, self.run), return_index=True)[1]
        return codes_of(np.where(np.bincount(self.label[once])[self.label] >= STRATUM_RUNS, self.label, -1))

    def error_rate(self, errors: ArrayLike, latent: Floats, estimate: Floats | None = None) -> ErrorRate:
        """From the `errors` in each cell, with a row for each design. `estimate` stands in for their share.

        A handful of errors says little about how they cluster, and none say nothing. So they can raise the
        correlations that follow from the `latent` ones of the model's features, but not lower them.
        """
        errors = np.asarray(errors, np.float64)
        share = errors.sum(axis=1) / self.grouping.cycles
        estimate = share if estimate is None else estimate
        cycles = self.grouping.effective_cycles(*latent)
        implied = implied_correlation(latent[:, None], (estimate * cycles + 0.5) / (cycles + 1))
        found = np.maximum(implied, self.correlations(errors, share * (1 - share)))
        found[0] = found.max(axis=0)
        return ErrorRate(estimate, found, self.grouping)

    def correlations(self, sums: Floats, variance: Floats) -> Floats:
        """Within a run, a unit and a day, of a quantity with these `sums` by cell, a row for each.

        `variance` is one cycle's. Differences between strata are left out, as their mix is given. Where the
        cycles cannot tell, the result is at the safe end.
        """
        total, in_one_run = self.grouping.cycles, self.grouping.in_one_run
        means = _sums_by(self.stratum, sums) / np.bincount(self.stratum, self.sizes)
        residual = sums - means[:, self.stratum] * self.sizes

        def beyond(
            group: Ints, explained: Floats | float, known_pairs: float, unknown: Floats | float
        ) -> Floats:
            pairs = float(((np.bincount(group, self.sizes) / total) ** 2).sum())
            if not known_pairs * 1.0001 < pairs < 1:
                return np.broadcast_to(unknown, variance.shape)
            found = (_sums_by(group, residual) ** 2).sum(axis=1) / total**2 / (1 - pairs)
            if group is not self.run:
                # By chance alone, groups differ by one standard error more than their runs explain.
                explained = explained * (1 + np.sqrt(2 * pairs / (1 - pairs)))
            excess = found / np.maximum(variance, 1e-12) - explained
            return np.asarray(np.clip(excess / (pairs - known_pairs), 0, 1))

        run = beyond(self.run, 1 / total, 1 / total, 1.0)
        of_runs = self.grouping.variances(run, 0, 0)[0]
        others = (
            0 * run if one is None else beyond(one, of_runs, in_one_run, run) for one in self._groups[1:]
        )
        return np.array([run, *others])


def _sums_by(group: Ints, rows: Floats) -> Floats:
    return np.array([np.bincount(group, row) for row in rows])


def implied_correlation(latent: ArrayLike, rate: ArrayLike) -> Floats:
    """That of two alarms, each raised at this rate by normal values which correlate by `latent`.

    The chance that both alarm is a bivariate normal orthant, which Owen's T function gives.
    """
    latent, rate = np.asarray(latent), np.asarray(rate)
    both = rate - 2 * owens_t(ndtri(rate), np.sqrt((1 - latent) / (1 + latent)))
    return np.asarray(np.clip((both - rate**2) / (rate * (1 - rate)), 0.0, 1.0))


def normal_scores(column: ArrayLike) -> Floats:
    """A tree sees only the order of values. Equal ones share a rank, and missing ones come last."""
    _, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray(ndtri((np.cumsum(sizes) - sizes / 2) / len(codes))[codes])
