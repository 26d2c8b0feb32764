"""How a model is grown."""

from typing import Annotated, Literal

from pydantic import Field

from ..workspace.records import Record
from .votes import MOST_TREES

Kind = Literal["tree", "distance"]


class TreeSettings(Record):
    """How a CART tree, or each tree of a forest, is grown. The defaults are the `robust` preset."""

    min_split: Annotated[int, Field(ge=2)] = 10
    min_leaf: Annotated[int, Field(ge=1)] = 5
    max_depth: Annotated[int, Field(ge=1)] | None = None
    laplace: bool = True
    """Score a leaf (faults + 1) / (cycles + 2), not faults / cycles."""
    merge: bool = False
    """Merge sibling leaves, bottom-up and repeatedly, when that adds no training error."""
    weights: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] = (1, 1)
    """What a healthy and a faulty cycle weigh in Gini and in training error. Scores are unweighted."""
    threshold: float | None = None
    """Set for a member of a front: the one threshold that it offers. Otherwise all are candidates."""
    compact: bool = False
    """Make only the splits that the training cycles give clear evidence for."""
    trees: Annotated[int, Field(ge=1, le=MOST_TREES)] = 1
    """More than one make a forest, whose leaves are never merged."""
    kind: Kind = "tree"
    """A distance is fitted on healthy cycles alone, and none of the keys above apply to it."""
    compensate: bool = False
    """Take the effect of the study's conditions off the features first, in a set that has their sensors."""


LEAST_EVIDENCE = 10.0
LEAST_SHARE = 0.0015
"""A compact tree's split must lower the deviance by `LEAST_EVIDENCE`, and by this share of the root's.

The first stops splits that luck would give. The second stops those that are real, given very many cycles, but
change too little to be worth their nodes.
"""

PRESETS = {
    "robust": TreeSettings(),
    "compact": TreeSettings(compact=True),
    "thesis": TreeSettings(min_leaf=1, laplace=False, merge=True),
}
