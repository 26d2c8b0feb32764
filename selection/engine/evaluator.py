"""Cross-validates any list of sensor sets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from threading import Event
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Ints, Masks, Singles
from ...core.errors import InputError
from ...core.models.compensation import Effect, compensated
from ...core.models.distance import SCORE_BITS
from ...core.models.model import Model
from ...core.models.settings import TreeSettings
from ...core.models.votes import VoteGrid
from ...core.progress import task
from ..rocchc.frontier import Frontier, merge
from ..sets.problem import Problem
from .distances import distance_votes, fit_distance
from .forest import leaves_of, tree_samples
from .lanes import Indices, Lanes, Sample, sample_of, sort_lanes, whole_sample
from .single import grow_sample
from .state import Leaves, Rules, Votes, Walk, joined, new_walk

Whole = TypeVar("Whole", np.int64, np.uint64)
Sets = Masks | Sequence[int]
Curve = tuple[Singles, Ints, Ints]
"""Descending thresholds, and the true and false positives at each; the last always alarms.

Under a variant with a fixed threshold, there is that one and then -1.
"""

MOST_SETS = 2**16
MOST_SETS_TIMES_ROWS = 2**26
FOREST_BULK = 8
"""A forest's or a distance's result has an entry for each set and cycle, not just for each set and leaf."""
MOST_COMPENSATED = 2**25
"""The values, over all its compensated copies, that are kept of a problem."""


def block_size(problem: Problem) -> int:
    """How many sets are grown together: more share more nodes, fewer need less memory. A power of two."""
    rows = len(problem.fault) * (FOREST_BULK if any(map(_counts_votes, problem.variants)) else 1)
    return min(MOST_SETS, 1 << max((MOST_SETS_TIMES_ROWS // rows).bit_length() - 1, 0))


def distinct(values: NDArray[Whole]) -> NDArray[Whole]:
    """`np.unique`, which hashes where sorting is several times quicker."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _counts_votes(settings: TreeSettings) -> bool:
    return settings.trees > 1 or settings.kind == "distance"


def _vote_step(settings: TreeSettings) -> float:
    return 2.0**-SCORE_BITS if settings.kind == "distance" else VoteGrid.of(settings.trees).step


class _Prepared:
    """What all evaluators of a problem share. It must not refer to the problem, which is its weak key."""

    def __init__(self, problem: Problem) -> None:
        sizes = np.bincount(problem.fold)
        if np.count_nonzero(sizes) < 2:
            raise InputError("Cross-validation needs cycles in at least two folds. Record more runs.")
        self.tests: Indices = np.argsort(problem.fold, kind="stable").astype(np.uint32)
        self.fold_start: Ints = np.append(0, np.cumsum(sizes[sizes > 0]))
        self.sorted: tuple[Lanes, list[Sample]] | None = None
        self.compensated: dict[bytes, tuple[tuple[Effect, ...], Problem]] = {}


_warm = Event()
_prepared: WeakKeyDictionary[Problem, _Prepared] = WeakKeyDictionary()


class Evaluator:
    """Safe to share between threads. A problem's cycles are sorted once, however many evaluators it gets."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        if problem not in _prepared:
            _prepared[problem] = _Prepared(problem)
        self._shared = _prepared[problem]
        self._tests, self._fold_start = self._shared.tests, self._shared.fold_start
        self.folds = len(self._fold_start) - 1
        # Members of a front that differ only in their threshold share their trees.
        self._alike: dict[tuple[Rules, str, bool], list[int]] = {}
        for variant, settings in enumerate(problem.variants):
            self._alike.setdefault((Rules.of(settings), settings.kind, settings.compensate), []).append(
                variant
            )
        self.models_per_fold = len(self._alike)
        self.trees_per_fold = sum(rules.trees for rules, *_ in self._alike)
        self._positives = int(np.count_nonzero(problem.fault))
        self._negatives = len(problem.fault) - self._positives

    @cached_property
    def _sorted(self) -> tuple[Lanes, list[Sample]]:
        """The lanes, and forests' samples of them. A distance needs neither."""
        if self._shared.sorted is None:
            problem, trees = self.problem, max(settings.trees for settings in self.problem.variants)
            lanes = sort_lanes(problem.values, problem.fault, problem.owners, len(problem.catalog.sensors))
            samples = [sample_of(lanes, *one) for one in tree_samples(problem, trees)] if trees > 1 else []
            self._shared.sorted = lanes, samples
        return self._shared.sorted

    def _compensated(self, rows: Bools) -> tuple[tuple[Effect, ...], "Evaluator"]:
        """The effects that these `rows` show, and the evaluator of all cycles without them."""
        problem, kept, key = self.problem, self._shared.compensated, np.packbits(rows).tobytes()
        if (found := kept.get(key)) is None:
            effects = problem.effects(rows)
            found = effects, replace(problem, values=compensated(problem.values, effects), conditions=())
            if len(kept) * problem.values.size <= MOST_COMPENSATED:
                kept[key] = found
        return found[0], Evaluator(found[1])

    def _by_fold(self, folds: range) -> Iterator[tuple[range, Indices, "Evaluator"]]:
        """Each fold, its cycles, and the evaluator that is compensated by the other folds alone."""
        for fold in folds:
            rows, tested = np.ones(len(self._tests), np.bool_), self._tested(range(fold, fold + 1))
            rows[tested] = False
            yield range(fold, fold + 1), tested, self._compensated(rows)[1]

    def _tested(self, folds: range) -> Indices:
        return self._tests[self._fold_start[folds.start] : self._fold_start[folds.stop]]

    def _compensates(self, block: Masks, settings: TreeSettings) -> Bools:
        return self.problem.can_compensate(block) & settings.compensate

    def fit(self, mask: int, variant: int, rows: Bools | None = None) -> Model:
        """A set's model, grown on the given cycles or else on all, without sorting them again."""
        problem, settings = self.problem, self.problem.variants[variant]
        rows = np.ones(len(self._tests), np.bool_) if rows is None else rows
        if not rows.any():
            raise ValueError("cannot grow a model from no cycles")
        if self._compensates(self._checked([mask]), settings)[0]:
            effects, inner = self._compensated(rows)
            return replace(inner.fit(mask & ~problem.condition_sensors, variant, rows), compensation=effects)
        if settings.kind == "distance":
            return Model(distance=fit_distance(problem, mask, rows))
        (lanes, of_trees), columns = self._sorted, np.arange(problem.values.shape[1])
        given = sample_of(lanes, rows, np.isin(columns, problem.catalog.columns(mask)))
        samples = [given]
        if settings.trees > 1:
            own = of_trees[: settings.trees]
            samples = [one._replace(trains=one.trains & rows, bits=one.bits & given.bits) for one in own]
        return Model(tuple(grow_sample(lanes, one, mask, settings, columns) for one in samples))

    def held_out_scores(self, mask: int, variant: int = 0, folds: range | None = None) -> Singles:
        """Each cycle's score from the model that was grown without its fold, as far as that is in `folds`."""
        block, settings = self._checked([mask]), self.problem.variants[variant]
        folds, scores = folds or range(self.folds), np.zeros(len(self._tests), np.float32)
        if self._compensates(block, settings)[0]:
            for fold, tested, inner in self._by_fold(folds):
                own = inner.held_out_scores(mask & ~self.problem.condition_sensors, variant, fold)
                scores[tested] = own[tested]
        elif _counts_votes(settings):
            scores[self._tested(folds)] = self._votes(block, settings, folds)[:, 0] * _vote_step(settings)
        else:
            return self._walk(block, settings, folds).scores
        return scores

    def evaluate_sets(self, masks: Sets) -> Frontier:
        """The frontier of these sets under every variant. The problem's limits are not applied."""
        parts = [
            self.frontier(block, self._all_folds) for block in self._blocks(distinct(self._checked(masks)))
        ]
        return parts[0] if len(parts) == 1 else merge([self.problem.empty_frontier(), *parts])

    def curves(self, masks: Sets, variant: int = 0) -> list[Curve]:
        """The out-of-fold ROC points of each set, in the order given."""
        from .sweep import rank

        settings = self.problem.variants[variant]
        found: list[Curve] = []
        for block in self._blocks(self._checked(masks)):
            ranking = rank(self._all_folds(block, settings), len(block), settings.threshold)
            found += [ranking.curve(index) for index in range(len(block))]
        return found

    def frontier(self, block: Masks, grow: Callable[[Masks, TreeSettings], list[Leaves]]) -> Frontier:
        """The frontier of one block, where `grow` returns the `leaves` of all folds."""
        from .sweep import promising_points, rank

        cost = self.problem.catalog.cost.totals(block)
        parts = []
        for variants in self._alike.values():
            leaves = grow(block, self.problem.variants[variants[0]])
            for variant in variants:
                ranking = rank(leaves, len(block), self.problem.variants[variant].threshold)
                points = promising_points(ranking, cost, self._positives, self._negatives)
                if self.problem.variants[variant].compensate:  # the others' are those of the plain variant
                    points = points[self.problem.can_compensate(block[points["set"]])]
                parts.append(
                    Frontier(
                        mask=block[points["set"]],
                        variant=np.full(len(points), variant),
                        cost=cost[points["set"]],
                        threshold=points["threshold"],
                        tp=points["tp"],
                        fp=points["fp"],
                        positives=self._positives,
                        negatives=self._negatives,
                    )
                )
        return merge(parts)

    def leaves(
        self, block: Masks, settings: TreeSettings, folds: range, on_pause: Callable[[], None] | None = None
    ) -> Leaves:
        """`on_pause` is called many times a second, and may raise to give up."""
        if len(folds) and (own := self._compensates(block, settings)).any():
            lean = block[own] & ~np.uint64(self.problem.condition_sensors)
            found = [
                (own, one.leaves(lean, settings, fold, on_pause)) for fold, _, one in self._by_fold(folds)
            ]
            found += [] if own.all() else [(~own, self.leaves(block[~own], settings, folds, on_pause))]
            places = ((np.flatnonzero(sets).astype(np.uint32), part) for sets, part in found)
            return joined([Leaves(part.records, place[part.members]) for place, part in places])
        if _counts_votes(settings):
            votes = self._votes(block, settings, folds, on_pause)
            return leaves_of(votes, self.problem.fault[self._tested(folds)], _vote_step(settings))
        walk = self._walk(block, settings, folds, on_pause)
        return Leaves(walk.leaves[: walk.cursor["leaves"][0]], walk.members[: walk.cursor["members"][0]])

    def warm_up(self) -> None:
        """Compile the kernels now, or load them from the cache, by growing no folds."""
        if not _warm.is_set():
            with task("Loading the engine (compiled on first use)"):
                one_set = np.ones(1, np.uint64)
                self.frontier(one_set, lambda block, settings: [self.leaves(block, settings, range(0))])
            _warm.set()

    def _all_folds(self, block: Masks, settings: TreeSettings) -> list[Leaves]:
        return [self.leaves(block, settings, range(self.folds))]

    def _walk(
        self, block: Masks, settings: TreeSettings, folds: range, on_pause: Callable[[], None] | None = None
    ) -> Walk:
        from .walk import finish

        lanes, starts = self._sorted[0], self._fold_start[folds.start : folds.stop + 1]
        walk = new_walk(lanes, whole_sample(lanes), block.astype(np.int64), self._tests, starts)
        return finish(lanes, Rules.of(settings), walk, on_pause)

    def _votes(
        self, block: Masks, settings: TreeSettings, folds: range, on_pause: Callable[[], None] | None = None
    ) -> Votes:
        """A forest's or a distance's, by tested cycle and set."""
        rows, starts = self._tested(folds), self._fold_start[folds.start : folds.stop + 1]
        votes = np.zeros((len(rows), len(block)), np.uint16)
        if settings.kind == "distance":
            for start, stop in pairwise(starts - starts[0]):
                votes[start:stop] = distance_votes(self.problem, block, rows[start:stop], on_pause)
            return votes
        from .walk import finish

        (lanes, samples), slot = self._sorted, np.zeros(len(self._tests), np.int64)
        slot[rows] = np.arange(len(rows))
        for sample in samples[: settings.trees]:
            walk = new_walk(lanes, sample, block.astype(np.int64), self._tests, starts)
            finish(lanes, Rules.of(settings), walk._replace(votes=votes, slot=slot), on_pause)
            if on_pause:
                on_pause()
        return votes

    def _blocks(self, masks: Masks) -> Iterator[Masks]:
        size = block_size(self.problem)
        return (masks[start : start + size] for start in range(0, len(masks), size))

    def _checked(self, masks: Sets) -> Masks:
        sets = np.asarray(masks, np.uint64)
        if len(sets) and int(sets.max()) > self.problem.catalog.everything:
            raise ValueError(f"the set {int(sets.max()):#b} holds a sensor that the catalog lacks")
        return sets
