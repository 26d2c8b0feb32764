"""Cases made from the model itself, for the agreement check. They have no labels and enter no rate.

Recorded cycles seldom lie on a threshold, and a case on a threshold shows nothing if both sides
happen to give it the same score. So each case is searched for: it reaches the split, holds the value
under test, and would get another score if the split sent it the other way.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Singles
from ...core.models.detector import Detector
from ...core.models.model import Model
from ...core.models.tree import LEAF, Tree
from .distance_cases import distance_cases
from .effect_cases import with_effects

_INFINITY = 0x7F800000
_SIGN = 0x80000000
_NANS = {"NaN": 0x7FC00000, "-NaN": 0xFFC00000}
_EXTREMES = {
    "+inf": _INFINITY,
    "-inf": _SIGN | _INFINITY,
    "the largest float": _INFINITY - 1,
    "the lowest float": _SIGN | _INFINITY - 1,
    "+0": 0,
    "-0": _SIGN,
    "a denormal": 1,
    "a negative denormal": _SIGN | 1,
}


class _Span(NamedTuple):
    """A set of values of one feature. Floats are given by rank: neighbours differ by 1, and 0 is 0."""

    low: int = -_INFINITY
    high: int = _INFINITY
    nan: bool = True

    def meet(self, other: "_Span") -> "_Span":
        return _Span(max(self.low, other.low), min(self.high, other.high), self.nan and other.nan)

    @property
    def empty(self) -> bool:
        return self.low > self.high and not self.nan

    def example(self) -> int:
        """The bits of the member that is nearest to 0."""
        if self.low > self.high:
            return _NANS["NaN"]
        rank = min(max(0, self.low), self.high)
        return rank if rank >= 0 else _SIGN | -rank


_Box = Mapping[int, _Span]
"""A set of cases; a feature that is not listed may have any value."""


@dataclass(frozen=True, eq=False)
class Generated:
    values: Singles
    purposes: tuple[str, ...]


def generate_cases(detector: Detector) -> Generated:
    """Rows of features, on which a device that holds the `detector` slightly wrong gives another answer."""
    if detector.distance:
        extremes = _NANS | _EXTREMES
        made = _gathered(distance_cases(detector.distance, detector.threshold, detector.features, extremes))
    else:
        made = _tree_cases(detector.model, len(detector.features))
    return _gathered(with_effects(detector, made.values, made.purposes)) if detector.compensation else made


def _gathered(cases: Iterable[tuple[Singles, str]]) -> Generated:
    rows, purposes = zip(*cases, strict=True)
    return Generated(np.array(rows), purposes)


def _tree_cases(model: Model, width: int) -> Generated:
    """Cases for every reachable leaf, both sides of every threshold, NaN, and the ends of float32.

    If a threshold moved by one step, or a split's feature, its NaN direction or a leaf changed, and that
    alters the score of any input at all, then it alters the score of one of these.
    """
    cases: dict[tuple[int, ...], str] = {}
    seen_features: set[int] = set()
    for number, tree in enumerate(model.trees):
        for node, box in _reachable(tree):
            name = model.node_name(number, node)
            if tree.feature[node] == LEAF:
                cases.setdefault(_example(box, width), name)
                continue
            values = _edge_values(tree, node) | ({} if tree.feature[node] in seen_features else _EXTREMES)
            seen_features.add(tree.feature[node])
            for row, purpose in _split_cases(tree, node, box, values, width):
                cases.setdefault(row, f"{name}: {purpose}")
    bits = np.array(list(cases), np.uint32).reshape(len(cases), width)
    return Generated(bits.view(np.float32), tuple(cases.values()))


def _split_cases(
    tree: Tree, node: int, box: _Box, values: Mapping[str, int], width: int
) -> Iterator[tuple[tuple[int, ...], str]]:
    feature = tree.feature[node]
    telling_rows = []
    for purpose, bits in values.items():
        if (pinned := _within(box, feature, _only(bits))) is not None:
            telling = _telling(tree, node, pinned)
            row = _example(telling or pinned, width)
            row = (*row[:feature], bits, *row[feature + 1 :])  # a span holds neither 0's sign nor NaN's
            telling_rows += [row] if telling else []
            yield row, purpose
    sides = _sides(tree, node)
    for other in range(width):
        if other == feature or any(
            _goes_left(sides, r[feature]) != _goes_left(sides, r[other]) for r in telling_rows
        ):
            continue
        for own_side, other_side in (sides, sides[::-1]):
            apart = _within(_within(box, feature, own_side), other, other_side)
            if apart is not None and (telling := _telling(tree, node, apart)):
                telling_rows.append(_example(telling, width))
                yield telling_rows[-1], "reads the right feature"
                break


def _edge_values(tree: Tree, node: int) -> dict[str, int]:
    cut = _sides(tree, node)[0].high
    steps = {"on the threshold": 0, "just above": 1, "just below": -1}
    return {name: _Span(cut + step, cut + step).example() for name, step in steps.items()} | _NANS


def _reachable(tree: Tree) -> Iterator[tuple[int, _Box]]:
    """Each node that some input reaches, with those inputs; parents come first."""
    pending: list[tuple[int, _Box]] = [(0, {})]
    for node, box in pending:
        yield node, box
        if tree.feature[node] != LEAF:
            pending += _children(tree, node, box)


def _telling(tree: Tree, node: int, box: _Box) -> _Box | None:
    """A part of `box` in which the split's two subtrees give different scores, if there is one."""
    pending = [(tree.left[node], tree.right[node], box)]
    while pending:
        first, second, box = pending.pop()
        if tree.feature[first] != LEAF:
            pending += [(child, second, part) for child, part in _children(tree, first, box)]
        elif tree.feature[second] != LEAF:
            pending += [(first, child, part) for child, part in _children(tree, second, box)]
        elif tree.score[first] != tree.score[second]:
            return box
    return None


def _children(tree: Tree, node: int, box: _Box) -> list[tuple[int, _Box]]:
    parts = (_within(box, tree.feature[node], side) for side in _sides(tree, node))
    children = zip((tree.left[node], tree.right[node]), parts, strict=True)
    return [(child, part) for child, part in children if part is not None]


def _sides(tree: Tree, node: int) -> tuple[_Span, _Span]:
    cut = _rank(int(np.float32(tree.threshold[node]).view(np.uint32)))
    missing_left = tree.missing_left[node]
    return _Span(high=cut, nan=missing_left), _Span(low=cut + 1, nan=not missing_left)


def _goes_left(sides: tuple[_Span, _Span], bits: int) -> bool:
    return not sides[0].meet(_only(bits)).empty


def _within(box: _Box | None, feature: int, span: _Span) -> _Box | None:
    if box is None:
        return None
    narrowed = box.get(feature, _Span()).meet(span)
    return None if narrowed.empty else {**box, feature: narrowed}


def _only(bits: int) -> _Span:
    rank = _rank(bits)
    return _Span(1, 0, nan=True) if abs(rank) > _INFINITY else _Span(rank, rank, nan=False)


def _rank(bits: int) -> int:
    return -(bits ^ _SIGN) if bits & _SIGN else bits


def _example(box: _Box, width: int) -> tuple[int, ...]:
    return tuple(box[feature].example() if feature in box else 0 for feature in range(width))
