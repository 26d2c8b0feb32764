"""Which sets a search left out. "The cheapest" and "no design" speak only for the others."""

from ...core.text import amount, count
from ...data.study.plan import SearchPlan
from .neighbours import every_set
from .problem import Problem


def excluded_sets(plan: SearchPlan) -> tuple[str, ...]:
    """A note if the `plan` rules some sets out."""
    parts = [
        *([f"with {', '.join(plan.require)}"] if plan.require else []),
        *([f"without {', '.join(plan.forbid)}"] if plan.forbid else []),
        *([f"of at most {count(plan.max_sensors, 'sensor')}"] if plan.max_sensors else []),
        *(f"with {name} up to {amount(most)}" for name, most in plan.limits.items()),
    ]
    return (f"The search was limited to sets {' and '.join(parts)}.",) if parts else ()


def missed_sets(problem: Problem, plan: SearchPlan, evaluated: int) -> tuple[str, ...]:
    """A note if the `problem` allows more sets than the `plan`'s search has `evaluated`."""
    if plan.method == "exhaustive" or every_set(problem, evaluated) is not None:
        return ()
    return (f"The {plan.method} search did not try every set, so it may have missed better ones.",)
