"""Cross-validates any list of sensor sets."""

from collections.abc import Callable, Iterator, Sequence
from threading import Event
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Ints, Masks, Singles
from ...core.errors import InputError
from ...core.models.model import Model
from ...core.models.settings import TreeSettings
from ...core.models.votes import VoteGrid
from ...core.progress import task
from ..rocchc.frontier import Frontier, merge
from ..sets.problem import Problem
from .forest import leaves_of, tree_samples
from .lanes import Indices, Lanes, Sample, sample_of, sort_lanes, whole_sample
from .single import grow_sample
from .state import Rules, Votes, Walk, new_walk
from .sweep import Leaves, promising_points, rank
from .walk import finish

Whole = TypeVar("Whole", np.int64, np.uint64)
Sets = Masks | Sequence[int]
Curve = tuple[Singles, Ints, Ints]
"""Descending thresholds, and the true and false positives at each; the last always alarms.

Under a variant with a fixed threshold, there is that one and then -1.
"""

MOST_SETS = 2**16
MOST_SETS_TIMES_ROWS = 2**26
FOREST_BULK = 8
"""A forest's result has an entry for each set and cycle, and not just for each set and leaf."""


def block_size(problem: Problem) -> int:
    """How many sets are grown together: more share more nodes, fewer need less memory. A power of two."""
    rows = len(problem.fault) * (FOREST_BULK if any(one.trees > 1 for one in problem.variants) else 1)
    return min(MOST_SETS, 1 << max((MOST_SETS_TIMES_ROWS // rows).bit_length() - 1, 0))


def distinct(values: NDArray[Whole]) -> NDArray[Whole]:
    """`np.unique`, which hashes where sorting is several times quicker."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _prepare(problem: Problem) -> tuple[Lanes, Indices, Ints, list[Sample]]:
    """The sorted lanes, the rows in order of fold, where each fold starts, and forests' samples."""
    sizes = np.bincount(problem.fold)
    if np.count_nonzero(sizes) < 2:
        raise InputError("Cross-validation needs cycles in at least two folds. Record more runs.")
    catalog = problem.catalog
    lanes = sort_lanes(problem.values, problem.fault, catalog.owners(), len(catalog.sensors))
    trees = max(settings.trees for settings in problem.variants)
    return (
        lanes,
        np.argsort(problem.fold, kind="stable").astype(np.uint32),
        np.append(0, np.cumsum(sizes[sizes > 0])),
        [sample_of(lanes, *sample) for sample in tree_samples(problem, trees)] if trees > 1 else [],
    )


_warm = Event()
_prepared: WeakKeyDictionary[Problem, tuple[Lanes, Indices, Ints, list[Sample]]] = WeakKeyDictionary()


class Evaluator:
    """Safe to share between threads. A problem's cycles are sorted once, however many evaluators it gets."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        if problem not in _prepared:
            _prepared[problem] = _prepare(problem)
        self._lanes, self._tests, self._fold_start, self._samples = _prepared[problem]
        self.folds = len(self._fold_start) - 1
        # Members of a front that differ only in their threshold share their trees.
        self._alike: dict[Rules, list[int]] = {}
        for variant, settings in enumerate(problem.variants):
            self._alike.setdefault(Rules.of(settings), []).append(variant)
        self.models_per_fold = len(self._alike)
        self.trees_per_fold = sum(rules.trees for rules in self._alike)
        self._positives = int(np.count_nonzero(problem.fault))
        self._negatives = len(problem.fault) - self._positives

    def fit(self, mask: int, variant: int, rows: Bools | None = None) -> Model:
        """A set's model, grown on the given cycles or else on all, without sorting them again."""
        settings, catalog = self.problem.variants[variant], self.problem.catalog
        rows = np.ones(len(self._tests), np.bool_) if rows is None else rows
        if not rows.any():
            raise ValueError("cannot grow a model from no cycles")
        columns = np.arange(self.problem.values.shape[1])
        given = sample_of(self._lanes, rows, np.isin(columns, catalog.columns(int(self._checked([mask])[0]))))
        samples = [given]
        if settings.trees > 1:
            own = self._samples[: settings.trees]
            samples = [one._replace(trains=one.trains & rows, bits=one.bits & given.bits) for one in own]
        return Model(tuple(grow_sample(self._lanes, one, mask, settings, columns) for one in samples))

    def held_out_scores(self, mask: int, variant: int = 0) -> Singles:
        """Each cycle's score from the model that was grown without its fold."""
        block, settings, folds = self._checked([mask]), self.problem.variants[variant], range(self.folds)
        if settings.trees == 1:
            return self._walk(block, settings, folds).scores
        scores = np.empty(len(self._tests), np.float32)
        scores[self._tests] = self._votes(block, settings, folds)[0][:, 0] * VoteGrid.of(settings.trees).step
        return scores

    def evaluate_sets(self, masks: Sets) -> Frontier:
        """The frontier of these sets under every variant. The problem's limits are not applied."""
        parts = [
            self.frontier(block, self._all_folds) for block in self._blocks(distinct(self._checked(masks)))
        ]
        return parts[0] if len(parts) == 1 else merge([self.problem.empty_frontier(), *parts])

    def curves(self, masks: Sets, variant: int = 0) -> list[Curve]:
        """The out-of-fold ROC points of each set, in the order given."""
        settings = self.problem.variants[variant]
        found: list[Curve] = []
        for block in self._blocks(self._checked(masks)):
            ranking = rank(self._all_folds(block, settings), len(block), settings.threshold)
            found += [ranking.curve(index) for index in range(len(block))]
        return found

    def frontier(self, block: Masks, grow: Callable[[Masks, TreeSettings], list[Leaves]]) -> Frontier:
        """The frontier of one block, where `grow` returns the `leaves` of all folds."""
        cost = self.problem.catalog.cost.totals(block)
        parts = []
        for variants in self._alike.values():
            leaves = grow(block, self.problem.variants[variants[0]])
            for variant in variants:
                ranking = rank(leaves, len(block), self.problem.variants[variant].threshold)
                points = promising_points(ranking, cost, self._positives, self._negatives)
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
        if settings.trees > 1:
            votes, rows = self._votes(block, settings, folds, on_pause)
            return leaves_of(votes, self._lanes.fault[rows], VoteGrid.of(settings.trees).step)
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
        starts = self._fold_start[folds.start : folds.stop + 1]
        walk = new_walk(self._lanes, whole_sample(self._lanes), block.astype(np.int64), self._tests, starts)
        return finish(self._lanes, Rules.of(settings), walk, on_pause)

    def _votes(
        self, block: Masks, settings: TreeSettings, folds: range, on_pause: Callable[[], None] | None = None
    ) -> tuple[Votes, Indices]:
        """A forest's votes by test cycle and set, and which cycles those are."""
        starts = self._fold_start[folds.start : folds.stop + 1]
        rows, slot = self._tests[starts[0] : starts[-1]], np.zeros(len(self._tests), np.int64)
        slot[rows] = np.arange(len(rows))
        votes = np.zeros((len(rows), len(block)), np.uint16)
        for sample in self._samples[: settings.trees]:
            walk = new_walk(self._lanes, sample, block.astype(np.int64), self._tests, starts)
            finish(self._lanes, Rules.of(settings), walk._replace(votes=votes, slot=slot), on_pause)
            if on_pause:
                on_pause()
        return votes, rows

    def _blocks(self, masks: Masks) -> Iterator[Masks]:
        size = block_size(self.problem)
        return (masks[start : start + size] for start in range(0, len(masks), size))

    def _checked(self, masks: Sets) -> Masks:
        sets = np.asarray(masks, np.uint64)
        if len(sets) and int(sets.max()) > self.problem.catalog.everything:
            raise ValueError(f"the set {int(sets.max()):#b} holds a sensor that the catalog lacks")
        return sets
