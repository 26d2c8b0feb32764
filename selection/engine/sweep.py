"""From the leaves of all folds to each set's ROC points, without a table of sets by rows."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Ints, Singles
from .bits import unsigned
from .jit import kernel
from .lanes import Indices
from .state import Leaves, Records, joined

POINT = np.dtype([("set", "i8"), ("tp", "i8"), ("fp", "i8"), ("threshold", "f4")], align=True)


class Ranking(NamedTuple):
    """Each set's leaves, by descending score."""

    score: Singles
    faults: Ints
    healthy: Ints
    leaves: Indices
    """Indices into the three above. Set s has those from `start[s]` up to `start[s + 1]`."""
    start: Ints

    def curve(self, index: int) -> tuple[Singles, Ints, Ints]:
        """One set's thresholds, descending, with the true and false positives at each."""
        leaves = self.leaves[self.start[index] : self.start[index + 1]]
        score = self.score[leaves]
        last = np.append(score[1:] != score[:-1], True)
        return score[last], np.cumsum(self.faults[leaves])[last], np.cumsum(self.healthy[leaves])[last]


def rank(parts: list[Leaves], sets: int, threshold: float | None) -> Ranking:
    """With a fixed `threshold`, a leaf scores that if it alarms and -1 if not, which leaves one point."""
    records, members = joined(parts)
    start, stop = (records[name].astype(np.int64) for name in ("start", "stop"))
    score, faults, healthy = (records[name] for name in ("score", "faults", "healthy"))
    if threshold is not None:
        score = np.where(score >= np.float32(threshold), np.float32(threshold), np.float32(-1))
    order = np.argsort(-score)
    first = np.zeros(sets + 2, np.int64)
    leaves = np.empty(len(members), np.uint32)
    _group_by_set(start[order], stop[order], members, first, leaves)
    return Ranking(
        score[order], faults[order].astype(np.int64), healthy[order].astype(np.int64), leaves, first
    )


@kernel
def _group_by_set(start: Ints, stop: Ints, members: Indices, first: Ints, leaves: Indices) -> None:
    """A counting sort, which keeps the order of the leaves within each set."""
    for leaf in range(len(start)):
        for index in range(start[leaf], stop[leaf]):
            first[unsigned(members[unsigned(index)] + 2)] += 1
    for index in range(1, len(first)):
        first[index] += first[index - 1]
    for leaf in range(len(start)):
        for index in range(start[leaf], stop[leaf]):
            slot = unsigned(members[unsigned(index)] + 1)
            leaves[unsigned(first[slot])] = leaf
            first[slot] += 1


def promising_points(ranking: Ranking, cost: Ints, positives: int, negatives: int) -> Records:
    """Records of `POINT`: all of the frontier, and a few points that a later set of the same cost beats."""
    order = np.argsort(cost)
    stairs = np.zeros((2, negatives + 1), np.int64)
    found, done = [], 0
    while done < len(order):
        points = np.empty(4096 + 2 * positives, POINT)
        done, count = _climb(ranking, cost, order, done, positives, stairs, points)
        found.append(points[:count].copy())
    return found[0] if len(found) == 1 else np.concatenate(found)


@kernel
def _climb(
    ranking: Ranking, cost: Ints, order: Ints, done: int, positives: int, stairs: Ints, points: Records
) -> tuple[int, int]:
    """Take the sets by ascending cost until `points` may be full; returns the sets done and points found.

    `stairs` holds, by false positives, the most true positives so far and the cost that first gave them.
    """
    most, since = stairs[0], stairs[1]
    count = 0
    while done < len(order) and count + positives <= len(points):
        member = order[done]
        done += 1
        first, price, stop = count, cost[member], ranking.start[member + 1]
        tp = fp = last_tp = 0
        for index in range(ranking.start[member], stop):
            leaf = ranking.leaves[unsigned(index)]
            tp += ranking.faults[leaf]
            fp += ranking.healthy[leaf]
            if tp + (since[unsigned(fp)] == price) <= most[unsigned(fp)] or tp == last_tp:
                continue
            if index + 1 == stop or ranking.score[ranking.leaves[index + 1]] != ranking.score[leaf]:
                point = points[count]
                point.set, point.tp, point.fp, point.threshold = member, tp, fp, ranking.score[leaf]
                count, last_tp = count + 1, tp
        for index in range(count - 1, first - 1, -1):
            tp, fp = points[index].tp, points[index].fp
            while fp < len(most) and most[fp] < tp:
                most[fp], since[fp] = tp, price
                fp += 1
    return done, count
