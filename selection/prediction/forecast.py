"""The one forecast of a design as it ships: of its set, its model, its threshold and its vote.

The range, the chance, the bands, the bounds on alarm events and the runs that would settle a doubt are all
read from it.

1. The model is grown again without each tenth of the units, and without each tenth of the days, and is tested
   on what was left out (`left_out.py`). Each class goes by the worse of the two. With too few of those, runs
   are left out.
2. Cycles count as fewer independent ones, by the correlation of their errors within runs, units and days.
   Part of an error and part of a wholly bad run are always assumed. That gives each rate a Beta distribution
   (`error_rates.py`).
3. For the chance, the classes count as independent. Of several limits on one class, the weakest counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import ceil, inf

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Singles
from ...core.models.model import Model
from ...core.models.tree import singles
from ...core.requirement import Requirement
from ...core.runtime import VoteEffect
from ...core.validation.advice import HOPELESS, LimitKey, LimitOutlook, chance_of_all
from ...core.validation.alarm_events import AlarmEvents
from ...core.validation.bands import BandModel, Factor, Grouping, Names, RateModel, RateModels, codes_of
from ...core.validation.offers import Cause, MoreRuns
from ...core.validation.votes import NO_VOTE, Timeline, Vote
from ...data.cycles.cycles import Cycles
from ...data.cycles.splits import assign_folds
from ..growing import grown
from ..sets.problem import Problem
from .error_rates import Cells, ErrorRate, normal_scores
from .left_out import MANY_CYCLES, MAX_GROUPS, LeftOut, groups_of
from .voting import (
    ALL_BUT_SURE,
    QUIET_ENOUGH,
    Voted,
    Voting,
    alarm_events,
    best_vote,
    cycles_a_month,
    vote_effect,
)

MIN_GROUPS = 3
"""With fewer units or days of a class, nothing can be said of the next one."""
MIN_TYPE_RUNS = 3
"""A fault type with fewer design runs gets no band of its own."""
MOST_TYPES = 20
"""More labels than this are readings or names of runs, and not types of fault."""
_GROWTHS = np.geomspace(1, 50, 161)
"""The multiples of the recorded runs that are tried in search of enough."""
_POOLED, _TYPICAL_OF = 6, 15
"""The typical feature weighs as much as this many units or days, and is the median of up to this many."""
_NOTABLE = 0.1
"""Between two chances."""
_BLOCKS = 20
"""In a study without runs, false alarm events are counted in so many blocks of time."""


@dataclass(frozen=True, eq=False)
class _Class:
    """The healthy design cycles, the faulty ones, or those of one fault type."""

    rows: Bools
    cell: Ints
    cells: Cells
    values: Singles
    """Of all design cycles."""
    known: dict[int, Floats] = field(default_factory=dict)

    def latent(self, model: Model) -> Floats:
        """How alike the features that a `model` reads are, within a run, a unit and a day.

        Over a few units or days, some features are steady by luck, and the choice favours those. So they
        count as no steadier than if they had been drawn part of the way towards the typical feature.
        """
        weights, grouping = model.importance(self.values.shape[1]), self.cells.grouping
        columns = np.flatnonzero(weights).tolist()
        own = np.average([self._of_column(one) for one in columns], 0, weights[columns])
        pull = [0, *(_POOLED / (_POOLED + len(groups) - 1) for groups in (grouping.units, grouping.days))]
        drawn: Floats = np.minimum(own + pull * np.maximum(self._typical - own, 0), 1)
        drawn[0] = drawn.max()
        return drawn

    @cached_property
    def _typical(self) -> Floats:
        some = np.unique(np.linspace(0, self.values.shape[1] - 1, _TYPICAL_OF).astype(int)).tolist()
        return np.asarray(np.median([self._of_column(one) for one in some], axis=0))

    def _of_column(self, column: int) -> Floats:
        if column not in self.known:
            scores, stratum = self.values[self.rows, column].astype(np.float64), self.cells.stratum[self.cell]
            for code in range(stratum.max() + 1):
                scores[stratum == code] = normal_scores(scores[stratum == code])
            sums, variance = np.array([np.bincount(self.cell, scores)], np.float64), scores.var(keepdims=True)
            self.known[column] = self.cells.correlations(sums, variance)[:, 0]
        return self.known[column]

    def error_rate(self, wrong: Bools, estimate: Floats, latent: Floats) -> ErrorRate:
        """`wrong` has a row for each design, and a column for each of this class's cycles."""
        return self.cells.error_rate([np.bincount(self.cell, row) for row in wrong], latent, estimate)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Forecasts for the sets of a `problem`, whose design `cycles` are given as devices would see them."""

    problem: Problem
    cycles: Cycles
    requirement: Requirement
    vote: Vote | None = NO_VOTE
    """None if it is to be chosen, which takes cycles in their order."""
    level: float = 0.95
    """Of the ranges and the bands."""
    detectors: int = 1
    """On the device. They share the bands' level, and the limit on false alarm events."""
    known: dict[tuple[int, int, float], "Forecast"] = field(default_factory=dict)

    def at(self, mask: int, variant: int, thresholds: Singles) -> list["Forecast"]:
        """The forecast of the set `mask`, under this `variant`, at each of the `thresholds`."""
        keys = [(mask, variant, threshold) for threshold in thresholds.tolist()]
        if not all(key in self.known for key in keys):
            self.known.update(zip(keys, self._forecasts(mask, variant, thresholds), strict=True))
        return [self.known[key] for key in keys]

    def _forecasts(self, mask: int, variant: int, thresholds: Singles) -> Iterator["Forecast"]:
        """Each class goes by whatever served it worse when left out: units, or days."""
        model, each = grown(self.problem, mask, variant), np.arange(len(thresholds))
        trials = [self.leaving_out(mask, variant, thresholds, group) for group in self.groups]
        alarm, rates, latent = np.zeros((len(each), len(self.cycles)), bool), [], []
        for one in self.classes:
            found = np.array([trial.error_rate(one.rows) for trial in trials])
            unseen = np.array([trial.unseen[:, one.rows] for trial in trials])
            alarm[:, one.rows] = unseen[found.argmax(axis=0), each]
            latent.append(one.latent(model))
            wrong = alarm[:, one.rows] != self.problem.fault[one.rows]
            rates.append(one.error_rate(wrong, found.max(axis=0), latent[-1]))
        for row, threshold in enumerate(thresholds.tolist()):
            *misses, false_alarms = (rate[row] for rate in rates)
            own = misses[0] if misses else None
            yield Forecast(self, mask, variant, threshold, own, false_alarms, alarm[row], tuple(latent))

    def leaving_out(self, mask: int, variant: int, thresholds: Singles, group: Ints) -> LeftOut:
        return LeftOut(self.problem, self.cycles.values, mask, variant, thresholds, group)

    def unseen_scores(self, mask: int, variant: int) -> list[Singles]:
        """Each cycle's by a model that had not seen it, for each way of leaving cycles out."""
        return [self.leaving_out(mask, variant, singles([]), group).scores for group in self.groups]

    @cached_property
    def factors(self) -> dict[Factor, Ints]:
        """Each cycle's unit and day, as far as both classes have enough of them to speak for the next.

        A distance learns nothing from faults, so for it the healthy cycles' are enough.
        """
        named: dict[Factor, Names | None] = {"units": self.cycles.unit, "days": self.cycles.day}
        coded = {key: codes_of(one) for key, one in named.items() if one is not None}
        fault = self.problem.fault
        learned = (~fault,) if self.problem.variants[0].kind == "distance" else (fault, ~fault)
        return {
            factor: codes
            for factor, codes in coded.items()
            if min(len(np.unique(codes[rows])) for rows in learned) >= MIN_GROUPS
        }

    @cached_property
    def run_groups(self) -> Ints:
        """Runs to leave out in turn: other folds than those that nominated the set."""
        if len(self.cycles) >= MANY_CYCLES:
            return self.problem.fold
        return assign_folds(self.problem.fault, self.problem.run, MAX_GROUPS, 0)

    @cached_property
    def groups(self) -> list[Ints]:
        """The ways to leave cycles out. What lies within something else is left out with that."""

        def lies_within(inner: Ints, outer: Ints) -> bool:
            return bool(codes_of(inner, outer).max() == inner.max())

        run, kept = self.problem.run, list[Ints]()
        for codes in sorted(self.factors.values(), key=np.max):
            if not any(lies_within(codes, other) for other in kept) and not (
                lies_within(codes, run) and codes.max() > run.max()
            ):
                kept.append(codes)
        return [groups_of(self.problem.fault, codes) for codes in kept] or [self.run_groups]

    @cached_property
    def classes(self) -> tuple[_Class, ...]:
        """The faulty cycles, if there are any, and the healthy."""
        fault = self.problem.fault
        return tuple(self.class_of(rows) for rows in (fault, ~fault) if rows.any())

    def class_of(self, rows: Bools, *, new: bool = True) -> _Class:
        """For `new` units and days, or else for the recorded ones."""
        factors, label = self.factors if new else {}, codes_of(self.cycles.label[rows])
        cell = codes_of(self.problem.run[rows], label, *(codes[rows] for codes in factors.values()))
        first = np.unique(cell, return_index=True)[1]
        cells = self._cells(np.flatnonzero(rows)[first], np.bincount(cell), factors)
        return _Class(rows, cell, cells, self.cycles.values)

    def _cells(self, first: Ints, sizes: Ints, factors: dict[Factor, Ints]) -> Cells:
        unit, day = (
            None if codes is None else codes[first] for codes in (factors.get("units"), factors.get("days"))
        )
        return Cells(sizes, self.problem.run[first], unit, day, codes_of(self.cycles.label[first]))

    @cached_property
    def voting(self) -> Voting | None:
        """None unless the cycles are in their order."""
        cycles = self.cycles
        if not cycles.ordered:
            return None
        run = self.problem.run
        if cycles.run_kind == "cycles":
            run = np.where(cycles.fault, -1, np.arange(len(cycles)) // max(len(cycles) // _BLOCKS, 100))
        timeline = Timeline.of(cycles.fault, run, cycles.unit)
        well, ill = timeline.healthy, timeline.faulty
        healthy = self._cells(well.first_rows, well.sizes, self.factors)
        faulty = self._cells(ill.first_rows, np.ones_like(ill.sizes), self.factors) if len(ill.rows) else None
        return Voting(timeline, healthy, faulty)

    @cached_property
    def votes(self) -> list[Vote]:
        """Those from which the shipped one is taken."""
        if self.vote is None and self.voting:
            return self.voting.votes_to_try(self.requirement)
        return [self.vote or NO_VOTE]

    @cached_property
    def most_events(self) -> float | None:
        """This detector's share of the false alarm events that a vote aims at, in one cycle."""
        limit, cycles = (
            self.requirement.max_alarms_per_month or QUIET_ENOUGH,
            cycles_a_month(self.requirement),
        )
        return limit / cycles / self.detectors if cycles else None

    @cached_property
    def may_show_alarm_limit(self) -> bool:
        """Whether these recordings would show the limit on those of a design that never erred."""
        if not (self.requirement.max_alarms_per_month and self.most_events and self.voting):
            return False
        return bool(self.voting.flawless(self.votes).within(self.most_events).max() >= self.level)


@dataclass(frozen=True, eq=False)
class Forecast:
    """Of one model at one threshold, on new units and days as far as the recordings can speak for those."""

    source: Forecaster
    mask: int
    variant: int
    threshold: float
    misses: ErrorRate | None
    """None without faulty cycles."""
    false_alarms: ErrorRate
    alarm: Bools
    """Of each design cycle, by a model that had not seen it."""
    latent: tuple[Floats, ...]
    """Of each of the source's `classes`."""

    @cached_property
    def voted(self) -> Voted | None:
        """The vote that ships; None unless the cycles are in their order."""
        source, required = self.source, self.source.requirement
        if source.voting is None:
            return None
        tried = source.voting.tried(source.votes, self.alarm, self.latent, required.max_delay)
        fpr_holds = 1.0 if required.max_fpr is None else float(self.false_alarms.within(required.max_fpr))
        sure = max(source.level, min(fpr_holds, ALL_BUT_SURE)) if required.max_fpr else source.level
        keep = max(ALL_BUT_SURE, required.level / max(fpr_holds, required.level))
        return best_vote(tried, self.misses, required.min_tpr, source.most_events, (keep, sure))

    @cached_property
    def events(self) -> AlarmEvents | None:
        source, fpr = self.source, self.false_alarms.model()
        if self.voted is None:
            return None
        return alarm_events(self.voted, fpr, source.requirement, source.level, source.vote is None)

    @cached_property
    def uncured(self) -> int:
        """The healthy runs from monitors that it has learned from, and yet mostly alarms on."""
        source, cycles = self.source, self.source.cycles
        if not (rows := cycles.from_monitor & ~cycles.fault).any():
            return 0
        alarm = grown(source.problem, self.mask, self.variant).scores(cycles.values[rows]) >= self.threshold
        return int(np.count_nonzero(np.bincount(source.problem.run[rows], alarm - 0.5) > 0))

    @property
    def centres(self) -> tuple[float, float]:
        """The TPR and the FPR to expect, of a design with faulty cycles."""
        assert self.misses is not None
        return self.misses.model(of_misses=True).centre, self.false_alarms.model().centre

    @property
    def vote_effect(self) -> VoteEffect | None:
        voting, voted = self.source.voting, self.voted
        return (
            vote_effect(voting.timeline, self.alarm, voted.vote)
            if voting and voted and voted.vote.window > 1
            else None
        )

    @cached_property
    def chance(self) -> float:
        """That the limits on TPR and FPR truly hold, before the vote and after it.

        Where the vote is to be chosen, none stands in for it: the chosen one is no less sure.
        """
        source, max_delay, voted = self.source, self.source.requirement.max_delay, None
        if source.voting and (source.vote is None or source.vote.window > 1 or max_delay):
            (voted,) = source.voting.tried(source.votes[:1], self.alarm, self.latent, max_delay)
        return chance_of_all(self._outlook(*one, ranged=False) for one in self._rates(voted)) or 0.0

    @cached_property
    def chance_with_alarms(self) -> float:
        """That the limit on false alarm events holds too; 0 unless the recordings show it."""
        most, voted = self.source.most_events, self.voted
        if not (most and voted) or (kept := float(voted.events.within(most))) < self.source.level:
            return 0.0
        limits = [self._outlook(*one, ranged=False) for one in self._rates(voted)]
        return (
            chance_of_all([*limits, LimitOutlook(key="max_alarms_per_month", limit=most, chance=kept)]) or 0.0
        )

    def _rates(self, voted: Voted | None) -> Iterator[tuple[LimitKey, float, ErrorRate]]:
        required = self.source.requirement
        if required.min_tpr is not None and self.misses:
            yield "min_tpr", required.min_tpr, self.misses
            if voted and voted.lost and (max(self.source.votes).votes > 1 or required.max_delay):
                yield "min_tpr_voted", required.min_tpr, voted.lost
        if required.max_fpr is not None:
            yield "max_fpr", required.max_fpr, self.false_alarms
            if voted and voted.in_alarm.estimate > self.alarm[~self.source.problem.fault].mean():
                yield "max_fpr_voted", required.max_fpr, voted.in_alarm

    def _outlook(self, key: LimitKey, limit: float, errors: ErrorRate, ranged: bool = True) -> LimitOutlook:
        of_misses = key.startswith("min")
        most = 1 - limit if of_misses else limit
        chance = float(errors.within(most))
        expected = errors.model(of_misses=of_misses).true_rate(self.source.level) if ranged else None
        missed = chance < HOPELESS and bool(errors.estimate > most)
        return LimitOutlook(key=key, limit=limit, expected=expected, chance=chance, missed=missed)

    def limits(self) -> tuple[LimitOutlook, ...]:
        """Every stated limit beside its figure. Without runs, nothing says how far a figure can be off."""
        source, required, voted = self.source, self.source.requirement, self.voted
        limits = [self._outlook(*one) for one in self._rates(voted)]
        if not voted and required.min_tpr is not None and (source.votes[0].votes > 1 or required.max_delay):
            limits.insert(1, LimitOutlook(key="min_tpr_voted", limit=required.min_tpr))
        if most := required.max_alarms_per_month:
            limit = LimitOutlook(key="max_alarms_per_month", limit=most)
            if voted and self.events:
                found = self._outlook(limit.key, most / cycles_a_month(required), voted.events, ranged=False)
                limit = found.model_copy(update={"limit": most, "expected": self.events.per_month})
            limits.append(limit)
        unknown = {"chance": None} if source.cycles.run_kind == "cycles" else {}
        return tuple(limit.model_copy(update=unknown) for limit in limits)

    @cached_property
    def by_run(self) -> LeftOut:
        """With only runs left out."""
        source = self.source
        return source.leaving_out(self.mask, self.variant, singles([self.threshold]), source.run_groups)

    def bands(self, recorded: Singles) -> BandModel:
        """For new units and days this is the forecast itself. The recorded ones leave less open.

        A test may lack a device's errors, so the bands also allow for the cycles' values as `recorded`.
        """
        source, cycles = self.source, self.source.cycles
        shipped, threshold = grown(source.problem, self.mask, self.variant), singles(self.threshold)
        # Exact timing is one case among many, so what a tree makes of it is partly its own luck.
        changes = (
            self.by_run.alarms(recorded, np.arange(len(cycles)))[0] - 1.0 * self.by_run.unseen[0],
            (shipped.scores(recorded) >= threshold) - 1.0 * (shipped.scores(cycles.values) >= threshold),
        )

        def or_as_recorded(model: RateModel, rows: Bools) -> RateModel:
            return model.model_copy(update={"as_recorded": tuple(float(one[rows].mean()) for one in changes)})

        types = {
            name: or_as_recorded(self._of_type(rows), rows) for name, rows in _fault_types(cycles).items()
        }
        rates = (self.misses.model(of_misses=True),) if self.misses else ()
        new, seen = [], []
        for model, of, latent in zip(
            (*rates, self.false_alarms.model()), source.classes, self.latent, strict=True
        ):
            new.append(or_as_recorded(model, of.rows))
            seen.append(or_as_recorded(self._on_recorded(new[-1], of, latent), of.rows))
        on_new = RateModels(tpr=new[0] if rates else None, fpr=new[-1], fault_types=types)
        return BandModel(
            tpr=seen[0] if rates else None,
            fpr=seen[-1],
            fault_types=types,
            new_units=on_new if source.factors else None,
            held_out=tuple(source.factors),
            days=() if cycles.day is None else tuple(np.unique(cycles.day).tolist()),
            level=source.level,
            detectors=source.detectors,
            run_kind=cycles.run_kind,
        )

    def _on_recorded(self, new: RateModel, of: _Class, latent: Floats) -> RateModel:
        source, rows = self.source, of.rows
        faulty, model = bool(source.problem.fault[rows][0]), new
        if source.factors:
            wrong = self.by_run.unseen[:, rows] != faulty
            errors = source.class_of(rows, new=False).error_rate(
                wrong, self.by_run.error_rate(rows), latent * (1, 0, 0)
            )
            model = errors[0].model(of_misses=faulty)
        if source.cycles.unit is None:
            return model
        in_unit = new.unit_correlation if "units" in source.factors else model.run_correlation
        mix = Grouping.of(source.problem.run[rows], source.cycles.unit[rows]).units
        return model.model_copy(
            update={"unit_correlation": min(in_unit, model.run_correlation), "units": dict(mix)}
        )

    def _of_type(self, rows: Bools) -> RateModel:
        """A type has too few runs on a unit for a test to repeat the design's mix, so units count as new."""
        assert self.misses is not None
        own, wrong = self.source.class_of(rows), ~self.alarm[None, rows]
        optimism = self.misses.estimate - (~self.alarm[self.source.problem.fault]).mean()
        latent = own.latent(grown(self.source.problem, self.mask, self.variant))
        return own.error_rate(wrong, np.minimum(wrong.mean(axis=1) + optimism, 1), latent)[0].model(
            of_misses=True
        )

    @cached_property
    def cause(self) -> Cause | None:
        """What keeps the chance down, if not the number of runs."""
        required, voted = self.source.requirement, self.voted
        if required.min_tpr == 1 or required.max_fpr == 0:
            return "perfection"
        chances = {one[0]: self._outlook(*one, ranged=False).chance or 0 for one in self._rates(voted)}
        if chances.get("max_fpr_voted", 1) < chances.get("max_fpr", 0) - _NOTABLE:
            return "lax_vote"
        loses = voted and voted.lost and self.misses and voted.lost.estimate > self.misses.estimate
        if voted and loses and chances.get("min_tpr_voted", 1) < chances.get("min_tpr", 0) - _NOTABLE:
            return "strict_vote" if voted.vote.votes > 1 and self.source.vote else "delay"
        rates = [errors for *_, errors in self._rates(None)]
        runs, units, days = np.sum(
            [np.array(one.variances()) / sum(one.variances()) for one in rates], axis=0
        )
        return None if runs >= max(units, days) else "units" if units >= days else "days"

    def more_runs(self, level: float, held_out: float) -> MoreRuns | None:
        """What would bring `chance` to `level`, of which this share is `held_out`; None if nothing would.

        More units or days are asked for only if they save many runs.
        """
        source = self.source
        ways = [way for size in range(3) for way in combinations(source.factors, size)]
        runs = [0, *(len(one.cells.grouping.runs) for one in source.classes)][-2:]
        needs = {way: growth for way in ways if (growth := self._growth(level, way, runs)) is not None}
        if not needs:
            return None
        least = min(float((growth - 1) @ runs) for growth in needs.values())
        way, growth = next(one for one in needs.items() if (one[1] - 1) @ runs <= 1.5 * least)
        faulty, healthy = np.ceil((growth - 1) * runs / (1 - held_out)).astype(int).tolist()
        groups = {one: ceil((growth.max() - 1) * (source.factors[one].max() + 1)) for one in way}
        return MoreRuns(
            healthy=healthy, faulty=faulty, units=groups.get("units", 0), days=groups.get("days", 0)
        )

    def _growth(self, level: float, way: tuple[Factor, ...], runs: list[int]) -> Floats | None:
        """The least multiples of the faulty and the healthy runs, if the factors in `way` grow with them."""
        units, days = (_GROWTHS if factor in way else 1.0 for factor in ("units", "days"))
        faulty, healthy = np.ones((2, len(_GROWTHS)))
        for key, limit, errors in self._rates(self.voted):
            if key.startswith("max"):
                healthy = np.minimum(healthy, errors.within(limit, _GROWTHS, units, days))
            else:
                faulty = np.minimum(faulty, errors.within(1 - limit, _GROWTHS, units, days))
        total = np.where(np.outer(faulty, healthy) >= level, np.add.outer(*np.outer(runs, _GROWTHS)), inf)
        return _GROWTHS[list(np.unravel_index(total.argmin(), total.shape))] if total.min() < inf else None


def _fault_types(cycles: Cycles) -> dict[str, Bools]:
    """The rows of those that get a band. A lone type has TPR's."""
    names = np.unique(cycles.label[cycles.fault]).tolist()
    if not 1 < len(names) <= MOST_TYPES:
        return {}
    types = {name: cycles.fault & (cycles.label == name) for name in names}
    return {name: rows for name, rows in types.items() if len(np.unique(cycles.run[rows])) >= MIN_TYPE_RUNS}
