"""Between rigwatch's models and scikit-learn's fitted trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .model import Model
from .tree import LEAF, Tree, round_down, singles

Estimator = Any
"""A fitted scikit-learn tree or forest. scikit-learn ships no types."""

_UNDEFINED = -2  # scikit-learn's feature and threshold at a leaf


def to_estimator(model: Model, n_features: int) -> Estimator:
    """A classifier of 0 (healthy) and 1 whose `predict_proba(X)[:, 1]` is the `model`'s score.

    It is a `DecisionTreeClassifier`, or for a forest a `RandomForestClassifier`, over `n_features` columns.
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    estimator = _assembled(model, n_features, DecisionTreeClassifier, RandomForestClassifier)
    for one in (estimator, *getattr(estimator, "estimators_", ())):
        one.classes_, one.n_classes_ = np.array([0, 1]), 2
    return estimator


def to_regressor(model: Model, n_features: int) -> Estimator:
    """As `to_estimator`, but a regressor, whose `predict(X)` is the score."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.tree import DecisionTreeRegressor

    return _assembled(model, n_features, DecisionTreeRegressor, RandomForestRegressor)


def _assembled(model: Model, n_features: int, tree_class: Estimator, forest_class: Estimator) -> Estimator:
    # scikit-learn takes the mean of its trees, where a model takes their sum.
    count = len(model.trees)
    trees = [_fitted(tree_class(), tree, n_features, count) for tree in model.trees]
    if count == 1:
        return trees[0]
    forest = forest_class(count)
    forest.estimator_, forest.estimators_ = tree_class(), trees
    forest.n_outputs_, forest.n_features_in_ = 1, n_features
    return forest


def _fitted(estimator: Estimator, tree: Tree, n_features: int, scale: int) -> Estimator:
    """Install the nodes through `__setstate__`, as unpickling does: scikit-learn has no other way in."""
    from sklearn.base import is_classifier
    from sklearn.tree import _tree

    is_leaf, score = np.asarray(tree.feature) == LEAF, scale * np.asarray(tree.score)
    values = np.column_stack([1 - score, score] if is_classifier(estimator) else [score])
    nodes = np.zeros(len(is_leaf), _tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = tree.left, tree.right
    nodes["feature"] = np.where(is_leaf, _UNDEFINED, tree.feature)
    nodes["threshold"] = np.where(is_leaf, _UNDEFINED, tree.threshold)
    nodes["missing_go_to_left"] = tree.missing_left
    nodes["impurity"] = 2 * score * (1 - score)
    nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = tree.cycles
    depth = [0] * len(nodes)
    for node in np.flatnonzero(~is_leaf):
        depth[tree.left[node]] = depth[tree.right[node]] = depth[node] + 1
    estimator.tree_ = _tree.Tree(n_features, np.array([values.shape[1]], np.intp), 1)
    estimator.tree_.__setstate__(
        {"max_depth": max(depth), "node_count": len(nodes), "nodes": nodes, "values": values[:, None]}
    )
    estimator.n_outputs_, estimator.n_features_in_, estimator.max_features_ = 1, n_features, n_features
    return estimator


def from_estimator(estimator: Estimator, fault: object = None) -> Tree:
    """The tree of a fitted `DecisionTreeClassifier`, scoring the class `fault` (or a list of classes).

    scikit-learn compares a float32 input with a float64 threshold. Rounding the threshold down
    keeps every outcome; rounding to nearest can land on the training value just above it.
    """
    _require_fitted_classifier(estimator)
    fitted = estimator.tree_
    is_leaf = fitted.children_left == LEAF
    shares = fitted.value[:, 0, _fault_columns(estimator.classes_.tolist(), fault)].sum(axis=1)
    return Tree(
        feature=np.where(is_leaf, LEAF, fitted.feature).tolist(),
        threshold=tuple(round_down(cut) for cut in np.where(is_leaf, 0.0, fitted.threshold).tolist()),
        missing_left=(fitted.missing_go_to_left.astype(bool) & ~is_leaf).tolist(),
        left=fitted.children_left.tolist(),
        right=fitted.children_right.tolist(),
        score=singles(shares).tolist(),
        cycles=fitted.n_node_samples.tolist(),
    )


def _require_fitted_classifier(estimator: Estimator) -> None:
    from sklearn.tree import DecisionTreeClassifier

    if not isinstance(estimator, DecisionTreeClassifier):
        raise InputError(
            f"estimator: a {type(estimator).__name__} cannot be exported. Pass a DecisionTreeClassifier."
        )
    if not hasattr(estimator, "tree_"):
        raise InputError("estimator: it is not fitted. Call its fit method first.")
    if estimator.n_outputs_ != 1:
        raise InputError(f"estimator: it has {estimator.n_outputs_} outputs. Fit one tree for each label.")


def _fault_columns(classes: Sequence[object], fault: object) -> list[int]:
    """Sorted order says nothing about which class is the fault, so only 0 and 1 go without saying."""
    if fault is None:
        if not set(classes) <= {0, 1}:
            raise InputError(f"fault: the classes are {classes}. Say which is the fault with fault=...")
        return [column for column, name in enumerate(classes) if name == 1]
    faults = list(fault) if isinstance(fault, list | tuple | set | np.ndarray) else [fault]
    if not faults:
        raise InputError(f"fault: the list is empty. Name one or more of {classes}.")
    for name in faults:
        if name not in classes:
            raise InputError(f"fault: {name!r} is not a class of the estimator. Name one of {classes}.")
    return sorted({classes.index(name) for name in faults})
