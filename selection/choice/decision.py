"""One detector's choice, and the design that comes of it."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import InputError, NoDesignError
from ...core.models.tree import singles
from ...core.monitor import Rates
from ...core.requirement import Requirement
from ...core.validation.offers import none_assured
from ..engine import curves, evaluate_sets, held_out_scores
from ..growing import grown
from ..rocchc.frontier import Frontier
from ..sets.problem import Problem
from .assurance import MARGINAL, Bar, Shortlist, Vetter
from .deciding_points import decides
from .design import Design, settle


@dataclass(frozen=True, eq=False)
class Choice:
    """What one detector is chosen from."""

    problem: Problem
    frontier: Frontier
    requirement: Requirement
    vetter: Vetter | None = None
    bar: Bar = MARGINAL
    """What the `vetter` must find of a design."""
    reason: str | None = None
    """Set where an earlier step has narrowed the choice, and so has the better account of it."""
    notes: tuple[str, ...] = ()

    def asking(self, **keys: object) -> "Choice":
        """The same choice with these `keys` of its requirement changed."""
        return replace(self, requirement=self.requirement.model_copy(update=keys))

    def shortlist(self) -> Shortlist:
        assert self.vetter is not None
        return Shortlist(self.problem, self.frontier, self.requirement, self.vetter)


def named_frontier(problem: Problem) -> Frontier:
    """Of the sensors that were named. Those of conditions join them only to compensate."""
    mask = problem.limits.required
    frontier = evaluate_sets(problem, [mask, mask | problem.condition_sensors])
    compensates = np.array([one.compensate for one in problem.variants])[frontier.variant]
    return frontier.take((frontier.mask == mask) | compensates)


def decide(choice: Choice) -> Design:
    """The design that the `choice`'s rule picks. Raises `NoDesignError` if there is none."""
    problem, requirement = choice.problem, choice.requirement
    if not choice.bar.chance:
        return settle(problem, choice.frontier, requirement)
    if design := choice.shortlist().winner(choice.bar):
        return design
    raise NoDesignError(none_assured(requirement, problem.catalog.cost.unit))


def at_threshold(choice: Choice, threshold: float) -> Design:
    """The model that the `choice` would ship, at this `threshold` even if it misses the requirement there."""
    problem = choice.problem
    try:
        design = decide(choice)
    except NoDesignError:
        if not problem.has_named_sensors:
            raise
        design = settle(problem, choice.frontier, Requirement())  # the sensors are named: nothing to choose
    design = _with_its_variant(problem, design, threshold)
    if not decides(design.model, singles(threshold)):
        name, (low, high) = problem.catalog.name(design.mask), design.model.score_range()
        raise InputError(
            f"At a threshold of {threshold:g}, {name} would {'never' if threshold > high else 'always'} "
            f"alarm. Give one above {low:.6g} and up to {high:.6g}, between which its scores lie."
        )
    alarm = held_out_scores(problem, design.mask, design.variant) >= singles(threshold)
    scored = Rates(tpr=alarm[problem.fault].mean(), fpr=alarm[~problem.fault].mean())
    return replace(design, threshold=float(singles(threshold)), cross_validated=scored, threshold_given=True)


def _with_its_variant(problem: Problem, design: Design, threshold: float) -> Design:
    """In a grid or a front, a threshold that the search gave another of the set's trees asks for that one."""
    for variant in (design.variant, *range(len(problem.variants))) if len(problem.variants) > 1 else ():
        if singles(threshold) in curves(problem, [design.mask], variant)[0][0]:
            return replace(design, variant=variant, model=grown(problem, design.mask, variant))
    return design
