"""A model, the features it reads and a threshold: all that an export needs."""

from collections.abc import Sequence
from typing import Annotated, Self

from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from ..arrays import Bools, Singles
from ..workspace.files import digest
from ..workspace.records import Record
from .model import Model
from .tree import Single, Tree, singles
from .votes import MOST_TREES, VoteGrid


class Detector(Record):
    id: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    features: tuple[str, ...]
    """The model's inputs, in order."""
    threshold: Single
    tree: Tree | None = None
    forest: Annotated[tuple[Tree, ...], Field(max_length=MOST_TREES)] = ()
    """In place of `tree`: two or more, whose leaves' scores add up."""

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if (self.tree is None) != (len(self.forest) > 1) or len(self.forest) == 1:
            raise ValueError("give either a tree, or a forest of two or more")
        grid = VoteGrid.of(len(self.forest) or 1)
        if not all(grid.holds(score) for tree in self.forest for score in tree.leaf_scores().tolist()):
            raise ValueError(f"forest: a leaf's score must be 0 to {grid.most} times 2 ** -{grid.bits}")
        return self

    @model_validator(mode="after")
    def _names_every_input(self) -> Self:
        if max(self.model.features_read(), default=0) >= len(self.features):
            raise ValueError("the tree reads more features than are named")
        return self

    @property
    def model(self) -> Model:
        return Model(self.forest if self.tree is None else (self.tree,))

    def scores(self, values: ArrayLike) -> Singles:
        return self.model.scores(values)

    def alarms(self, values: ArrayLike) -> Bools:
        return self.scores(values) >= singles(self.threshold)


def new_detector(model: Model, features: Sequence[str], threshold: float) -> Detector:
    """The detector that alarms where the `model` scores the `features` at `threshold` or more."""
    tree, forest = (model.trees[0], ()) if len(model.trees) == 1 else (None, model.trees)
    splits = [[t.feature, t.threshold, t.missing_left, t.left, t.right, t.score] for t in model.trees]
    name = digest([*splits, features, float(threshold)])[:16]
    return Detector(id=name, features=tuple(features), threshold=threshold, tree=tree, forest=forest)
