"""A design grown again without some of the cycles, so that it can be tested on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints, Singles
from ...core.models.model import Model
from ...core.models.tree import singles
from ...data.cycles.splits import assign_folds
from ..growing import grown
from ..sets.problem import Problem

MAX_GROUPS = 10
MANY_CYCLES = 20_000
"""From here on, five models grown on part of the cycles are as good a guide as ten."""


@dataclass(frozen=True, eq=False)
class LeftOut:
    """For each `group` of cycles, the set's model as grown on all the others.

    Results have a row for each of the shipped model's `thresholds`.
    """

    problem: Problem
    tested: Singles
    """Models grow on the problem's values, and are tested on these."""
    mask: int
    variant: int
    thresholds: Singles
    group: Ints

    def alarms(self, values: Singles, rows: Ints) -> Bools:
        """On other `values` of these `rows`, each by the model that never saw the row."""
        alarm = np.zeros((len(self.thresholds), len(rows)), bool)
        for code, (model, thresholds) in self._parts.items():
            own = self.group[rows] == code
            alarm[:, own] = model.scores(values[own]) >= thresholds[:, None]
        return alarm

    @cached_property
    def unseen(self) -> Bools:
        return self.alarms(self.tested, np.arange(len(self.group)))

    @property
    def scores(self) -> Singles:
        """Each cycle's, by the model that never saw it."""
        scores = np.empty(len(self.group), np.float32)
        for code, (model, _) in self._parts.items():
            scores[self.group == code] = model.scores(self.tested[self.group == code])
        return scores

    def error_rate(self, rows: Bools) -> Floats:
        """Of these cycles of one class: that of `unseen`, or more if the shipped tree is a poor one.

        A tree's shape is partly luck, which shows in its errors on its own cycles. To those is added what
        such a figure proved to leave out. A forest evens that luck out.
        """
        rate = (self.unseen[:, rows] != self.problem.fault[rows]).mean(axis=1)
        if self._shipped.is_tree:
            excess = self._excess[:, rows].sum(axis=1, dtype=np.int64) / (len(self._parts) - 1) / rows.sum()
            rate = np.minimum(rate + np.maximum(excess, 0), 1)
        return np.asarray(rate)

    @cached_property
    def _shipped(self) -> Model:
        return grown(self.problem, self.mask, self.variant)

    @cached_property
    def _excess(self) -> NDArray[np.int8]:
        """For each cycle, by how much the shipped model errs more than each that was also grown on it."""
        fault, errors = self.problem.fault, np.zeros((len(self.thresholds), len(self.group)), np.int8)
        for code, (model, thresholds) in self._parts.items():
            errors += ((model.scores(self.tested) >= thresholds[:, None]) != fault) & (self.group != code)
        own = (self._shipped.scores(self.tested) >= self.thresholds[:, None]) != fault
        return np.asarray(own * np.int8(len(self._parts) - 1) - errors)

    @cached_property
    def _parts(self) -> dict[int, tuple[Model, Singles]]:
        """A tree gets the thresholds that match the shipped one's alarms. Other models keep the shipped ones.

        A leaf's score moves with the number of cycles and the share of faults, so at the same threshold a
        smaller tree might never alarm. A forest's scores are steady, but on its own cycles they leave a gap
        within which every threshold would match alike.
        """
        problem, parts = self.problem, {}
        is_tree = self._shipped.is_tree
        wanted = self._shipped.scores(problem.values) >= self.thresholds[:, None] if is_tree else None
        for code in np.unique(self.group).tolist():
            kept, thresholds = self.group != code, self.thresholds
            model = grown(problem, self.mask, self.variant, kept)
            if wanted is not None:
                scores = model.scores(problem.values)[kept]
                thresholds = matching_thresholds(scores, problem.fault[kept], wanted[:, kept])
            parts[code] = model, thresholds
        return parts


def matching_thresholds(scores: Singles, fault: Bools, wanted: Bools) -> Singles:
    """For each row of `wanted` alarms, the threshold at which these `scores` most nearly raise them.

    Both classes of `fault` weigh alike.
    """
    levels, codes = np.unique(scores, return_inverse=True)
    weight = 1 / np.bincount(fault, minlength=2)[fault.astype(np.int64)]
    gained = np.array([np.bincount(codes, np.where(row, weight, -weight)) for row in wanted])
    from_each_up = np.pad(np.cumsum(gained[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
    return singles(np.append(levels, np.inf)[from_each_up.argmax(axis=1)])


def groups_of(fault: Bools, level: Ints) -> Ints:
    """What to leave out in turn: each `level` alone, or groups of them that are alike in `fault`."""
    most = MAX_GROUPS if len(fault) < MANY_CYCLES else MAX_GROUPS // 2
    return level if level.max() < most else assign_folds(fault, level, most, 0)
