"""The chosen design grown again without some of the cycles, so that it can be tested on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Bools, Ints, Singles
from ..core.tree import Tree, singles
from ..data.cycles import Cycles
from ..data.splits import assign_folds
from .design import Design
from .engine import grow
from .problem import Problem

MAX_GROUPS = 10


@dataclass(frozen=True, eq=False)
class LeftOut:
    """For each group of cycles, a tree that was grown on all the others."""

    trees: tuple[tuple[Bools, Tree], ...]
    threshold: float

    def alarms(self, values: Singles) -> Bools:
        alarm = np.zeros(len(values), bool)
        for rows, tree in self.trees:
            alarm[rows] = tree.scores(values[rows]) >= singles(self.threshold)
        return alarm


@dataclass(frozen=True, eq=False)
class Refits:
    problem: Problem
    design: Design
    cycles: Cycles
    """The design cycles as recorded."""

    def leaving_out(self, group: Ints) -> LeftOut:
        problem, design = self.problem, self.design
        settings, columns = problem.variants[design.variant], problem.catalog.columns(design.mask)
        members = (group == code for code in np.unique(group))
        trees = (
            (rows, grow(problem.values[~rows], problem.fault[~rows], settings, columns)) for rows in members
        )
        return LeftOut(tuple(trees), design.threshold)

    def alarms_leaving_out(self, level: Ints) -> Bools | None:
        """Decisions with each level unseen in turn. None if one holds all cycles of a class."""
        fault = self.problem.fault
        if min(len(np.unique(level[rows])) for rows in (fault, ~fault)) < 2:
            return None
        group = level if level.max() < MAX_GROUPS else assign_folds(fault, level, MAX_GROUPS, 0)
        return self.leaving_out(group).alarms(self.cycles.values)

    @cached_property
    def by_run(self) -> LeftOut:
        return self.leaving_out(self.problem.fold)

    @cached_property
    def run_alarms(self) -> Bools:
        return self.by_run.alarms(self.cycles.values)

    @cached_property
    def unit_alarms(self) -> Bools | None:
        if self.cycles.unit is None:
            return None
        return self.alarms_leaving_out(np.unique(self.cycles.unit, return_inverse=True)[1].astype(np.int64))
