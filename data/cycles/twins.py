"""Finds cycles that are one recording under two names, though rounding or jitter has changed their values.

Nearness alone says nothing: redundant features put honest cycles close together. What marks twins is a
gap. They lie far nearer to each other than to any further cycle, even one of their own runs. Among
cycles drawn from a smooth distribution in D dimensions, the distances to the k-th neighbour and the next
have a ratio below r with a chance of r ** (k * D), so the gap can be told from luck.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats, Ints, Singles, Texts

_ASKED = (200, 1500)
_COMPARISONS = 30_000_000
MOST_TWINS = 64
_FEWEST_ORIGINALS = 15
"""Fewer and larger clumps than this are operating points."""
_GAP = 0.5
_CHANCE = 0.001
_JITTER = 0.35
"""The most that twins differ by in a typical feature, in standard deviations within a class."""
_COARSE = 20
"""A feature with no more values than this repeats innocently."""
_DIMENSIONS = (6, 12)
"""With fewer features than the first, neighbouring cycles are compared together. No more than the second."""


def some_of(rows: Ints, among: int) -> Ints:
    """As many of the `rows` as it takes to estimate a share; fewer if they are sought `among` many cycles."""
    most = int(np.clip(_COMPARISONS // among, *_ASKED))
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def find_twins(values: Singles, run: Ints, label: Texts, asked: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows: one of the `asked`, and a twin of it in another run.

    Args:
        values: A row per cycle.
        run: Each cycle's run, as a code.
        label: Each cycle's class.
        asked: The rows to find twins for.
    """
    points, resolution = _standardised(values, label)
    found = [np.empty((2, 0), np.int64)]
    for stretches in _stretches(points, run) if points.size and len(asked) else ():
        # Each asked cycle is stood for by the last stretch that holds it.
        holder = np.full(len(points), -1)
        for column in reversed(range(stretches.shape[1])):
            holder[stretches[:, column]] = np.arange(len(stretches))
        rows = asked[holder[asked] >= 0]
        joined, floor = points[stretches].reshape(len(stretches), -1), resolution * stretches.shape[1] ** 0.5
        which, twin = _across_a_gap(joined, run[stretches[:, 0]], holder[rows], floor)
        place = (stretches[holder[rows[which]]] == rows[which, None]).argmax(axis=1)
        found.append(np.array([rows[which], stretches[twin, place]]))
    pairs = np.hstack(found)
    return pairs[0], pairs[1]


def _standardised(values: Singles, label: Texts) -> tuple[Floats, float]:
    """Some finely graded features in units of their spread, and the distance that their grading blurs."""
    classes = np.unique(label, return_inverse=True)[1]
    columns, steps = [], []
    for column in values.T[:: values.shape[1] // (4 * _DIMENSIONS[1]) + 1]:
        levels = np.unique(column[~np.isnan(column)]).astype(np.float64)
        if len(levels) <= _COARSE or np.isnan(column).mean() > 0.5:
            continue
        filled = np.where(np.isnan(column), np.median(levels), column).astype(np.float64)
        if spread := (filled - (np.bincount(classes, filled) / np.bincount(classes))[classes]).std():
            columns.append(filled / spread)
            steps.append(np.median(np.diff(levels)) / spread)
    kept = np.linspace(0, len(columns) - 1, min(len(columns), _DIMENSIONS[1])).astype(np.int64)
    return np.array(columns)[kept].T, float(np.linalg.norm(np.array(steps)[kept]))


def _stretches(points: Floats, run: Ints) -> Iterator[Ints]:
    """Tables of row numbers to compare: single cycles and, if their features are few, several in a row."""
    rows = np.arange(len(points))
    yield rows[:, None]
    length = math.ceil(_DIMENSIONS[0] / points.shape[1])
    typical = int(np.median(np.unique(run, return_counts=True)[1]))
    if length == 1 or length > len(rows):
        return
    if typical == 1:
        yield np.lib.stride_tricks.sliding_window_view(rows, length)
        return
    for order in (np.argsort(run, kind="stable"), np.lexsort([points[:, 0], run])):  # a copy may be shuffled
        windows = np.lib.stride_tricks.sliding_window_view(order, min(length, typical))
        yield windows[run[windows[:, 0]] == run[windows[:, -1]]]


def _across_a_gap(points: Floats, run: Ints, asked: Ints, floor: float) -> tuple[Ints, Ints]:
    """Pairs of a place in `asked` and a point of another run that is its twin."""
    from scipy.spatial import KDTree

    most = min(MOST_TWINS, len(points) // _FEWEST_ORIGINALS)
    if most < 2 or not len(asked):
        return asked[:0], asked[:0]
    tree = KDTree(points, leafsize=128, compact_nodes=False, balanced_tree=False)  # it is asked only once
    distances, neighbours = tree.query(points[asked], most + 2)
    distances, neighbours = np.hypot(distances, floor), np.asarray(neighbours)
    gaps = np.log(distances[:, 2:] / distances[:, 1:-1])
    scaled, width = gaps * np.arange(1, most + 1), points.shape[1]
    dimension = math.log(2) / max(float(np.median(scaled)), math.log(2) / width)
    wide = (gaps >= -math.log(_GAP)) & (scaled * dimension >= -math.log(_CHANCE))
    wide &= distances[:, 1:-1] <= _JITTER * math.sqrt(width)
    reach = np.where(wide, distances[:, 1:-1], 0).max(axis=1)
    own = run[neighbours] == run[asked, None]
    nearest_own = np.where(own & (neighbours != asked[:, None]), distances, np.inf).min(axis=1)
    which, place = np.nonzero(~own & (distances <= np.minimum(reach, _GAP * nearest_own)[:, None]))
    return which, neighbours[which, place]
