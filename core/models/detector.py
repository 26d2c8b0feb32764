"""A model, the features it reads and a threshold: all that an export needs."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from ..arrays import Bools, Singles
from ..text import count, listed
from ..workspace.files import digest
from ..workspace.records import Record
from .compensation import Effect
from .distance import Distance
from .model import Model
from .tree import Single, Tree, singles
from .votes import MOST_TREES, VoteGrid

MOST_NAMED = 3
"""Of the features that moved most."""


class Move(NamedTuple):
    """A feature, and by how many of its standard deviations it lies above the distance's centre."""

    feature: str
    deviations: float

    def __str__(self) -> str:
        return f"{self.feature} {self.deviations:+.1f} sd"


class Detector(Record):
    id: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    features: tuple[str, ...]
    """The model's inputs, in order."""
    threshold: Single
    tree: Tree | None = None
    forest: Annotated[tuple[Tree, ...], Field(max_length=MOST_TREES)] = ()
    """In place of `tree`: two or more, whose leaves' scores add up."""
    distance: Distance | None = None
    """In place of either."""
    compensation: tuple[Effect, ...] = ()

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if sum(map(bool, (self.tree, self.forest, self.distance))) != 1 or len(self.forest) == 1:
            raise ValueError("give either a tree, a forest of two or more, or a distance")
        grid = VoteGrid.of(len(self.forest) or 1)
        if not all(grid.holds(score) for tree in self.forest for score in tree.leaf_scores().tolist()):
            raise ValueError(f"forest: a leaf's score must be 0 to {grid.most} times 2 ** -{grid.bits}")
        return self

    @model_validator(mode="after")
    def _names_every_input(self) -> Self:
        touched = [column for one in self.compensation for column in (one.condition, *one.feature)]
        if max((0, *self.model.features_read(), *touched)) >= len(self.features):
            raise ValueError(f"the {self.model.noun} reads more features than are named")
        return self

    @property
    def model(self) -> Model:
        return Model(self.forest if self.tree is None else (self.tree,), self.distance, self.compensation)

    def scores(self, values: ArrayLike) -> Singles:
        return self.model.scores(values)

    def alarms(self, values: ArrayLike) -> Bools:
        return self.scores(values) >= singles(self.threshold)

    def model_in_words(self) -> str:
        """As in "a tree of 9 nodes on 4 features, with the effect of TS1_mean taken off"."""
        model, features = self.model, count(len(self.features) - len(self.compensation), "feature")
        trees = "a tree" if model.is_tree else f"{len(model.trees)} trees"
        text = f"{trees} of {count(model.nodes, 'node')} on {features}"
        if model.distance:
            text = f"a distance from the healthy cycles, over {features}"
        conditions = [self.features[one.condition] for one in self.compensation]
        return f"{text}, with the effect of {listed(conditions)} taken off" if conditions else text

    def moved(self, values: ArrayLike) -> list[tuple[Move, ...]]:
        """For each row, the features that moved most, the furthest first. Only a distance names any."""
        if self.distance is None:
            return [()] * len(singles(values))
        names = [self.features[column] for column in self.distance.feature]
        sizes = self.distance.deviations(self.model.inputs(values)) / self.distance.spread
        first = np.argsort(-np.abs(sizes), axis=1, kind="stable")[:, :MOST_NAMED]
        rows = zip(first.tolist(), np.take_along_axis(sizes, first, 1).tolist(), strict=True)
        return [tuple(Move(names[at], size) for at, size in zip(*row, strict=True)) for row in rows]


def new_detector(model: Model, features: Sequence[str], threshold: float) -> Detector:
    """The detector that alarms where the `model` scores the `features` at `threshold` or more."""
    splits = [[t.feature, t.threshold, t.missing_left, t.left, t.right, t.score] for t in model.trees]
    others = filter(None, (model.distance, *model.compensation))
    return Detector(
        id=digest([*splits, *others, features, float(threshold)])[:16],
        features=tuple(features),
        threshold=threshold,
        tree=model.trees[0] if model.is_tree else None,
        forest=() if model.is_tree else model.trees,
        distance=model.distance,
        compensation=model.compensation,
    )
