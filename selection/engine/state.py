"""The memory of a walk. All of it is allocated here, so the kernel can pause and go on at any node."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Ints, Singles
from ...core.models.settings import LEAST_EVIDENCE, LEAST_SHARE, TreeSettings
from ...core.models.votes import VoteGrid
from .lanes import Indices, Lanes, Order, Sample

Records = NDArray[Any]
Votes = NDArray[np.uint16]
Node = Any
"""One record of `NODE`."""

PACKING_FROM, PACKED_SHARE = 4096, 16
"""In a table of that many rows or more, a node is packed once it holds 1 row in 16."""

SPLIT = np.dtype([("gain", "f8"), ("lane", "i8"), ("cut", "i8"), ("cycles", "i8"), ("faults", "i8")])
"""A sensor's best split of a node, with the training cycles and faults that go left."""

NODE = np.dtype(
    [
        ("depth", "i8"),
        ("cycles", "i8"),
        ("faults", "i8"),
        ("test_start", "i8"),  # its stretch of Walk.tests
        ("test_stop", "i8"),
        ("set_start", "i8"),  # its family: a stretch of Walk.sets
        ("set_stop", "i8"),
        ("waiting_stop", "i8"),  # the sets from here on end at the node, as their split lacks evidence
        ("opened", "i8"),  # Cursor.clock when it was reached
        ("untried", "i8"),  # mask of the sensors whose split has not had its turn
        ("span", "i8"),  # how many rows its order has: all, or those of a packed ancestor
        ("leaf", "i8"),  # its entry in Walk.leaves, or -1
        # The rest describes the split whose turn it is.
        ("sensor", "i8"),
        ("next_side", "i8"),  # 0 left, 1 right, 2 both done
        ("left_leaf", "i8"),
        ("left_marked", "i8"),  # whether the next depth's bits hold the left child
        ("taken_start", "i8"),  # the sets that take it; those after them wait for a later split
        ("taken_stop", "i8"),
        ("any_sensors", "i8"),  # masks of the sensors in any, and in all, of those sets
        ("all_sensors", "i8"),
        ("test_middle", "i8"),
        ("may_merge", "i8"),  # whether the split itself leaves the training error as it was
        ("feature", "i8"),
        ("missing_left", "i8"),
        ("needed", "f8"),  # the fall in deviance that a split of this tree must bring
        ("threshold", "f4"),
        ("score", "f4"),  # in a forest, its votes
    ],
    align=True,
)

LEAF = np.dtype([("score", "f4"), ("faults", "i4"), ("healthy", "i4"), ("start", "u4"), ("stop", "u4")])
"""The test cycles that end at a node, for the sets in a stretch of `Walk.members`."""

CURSOR = np.dtype([(name, "i8") for name in ("fold", "depth", "clock", "leaves", "members", "traced")])


class Rules(NamedTuple):
    """`TreeSettings` as plain numbers."""

    min_split: int
    min_leaf: int
    max_depth: int
    laplace: int
    merge: bool
    healthy_weight: int
    fault_weight: int
    least_evidence: float
    least_share: float
    trees: int
    most_votes: int
    """0 for a single tree."""

    @classmethod
    def of(cls, settings: TreeSettings) -> "Rules":
        return cls(
            max(settings.min_split, 2 * settings.min_leaf),
            settings.min_leaf,
            settings.max_depth or 2**62,
            int(settings.laplace),
            settings.merge and settings.trees == 1,
            *settings.weights,
            LEAST_EVIDENCE * settings.compact,
            LEAST_SHARE * settings.compact,
            settings.trees,
            VoteGrid.of(settings.trees).most if settings.trees > 1 else 0,
        )


class Walk(NamedTuple):
    cursor: Records
    sample: Sample
    masks: Ints
    sets: Indices
    """Indices into `masks`, reordered so that every family on the path is one stretch."""
    improved: Ints
    """By set: the clock when it last took a split that lowers the training error."""
    tests: Indices
    """The rows, by fold; reordered like `sets`."""
    fold_start: Ints
    scores: Singles
    """By row. Filled in only when there is a single set."""
    votes: Votes
    """For a forest, by test row and set: the sum to which this tree adds."""
    slot: Ints
    """For a forest, by row: its place in `votes`."""
    scratch: Ints
    """Two rows with an entry per word of a bitset."""
    packed: Order
    """The order of the packed node on the path, if there is one."""
    rows: Indices
    """Scratch: the training rows on one side of a split."""
    listed: Indices
    """Scratch: the lanes of a family."""
    path: Records
    """By depth, as are `splits` (then by sensor) and `bits` (then by lane: the node's training rows)."""
    splits: Records
    bits: Ints
    leaves: Records
    members: Indices
    trace: Records
    """Every node, children first. If this has room, nodes without test rows are grown too."""


def new_walk(
    lanes: Lanes, sample: Sample, masks: Ints, tests: Indices, fold_start: Ints, *, traced: bool = False
) -> Walk:
    """A walk over the folds whose test rows lie in `tests` between neighbours of `fold_start`."""
    lane_count, kinds, words = lanes.order.flags.shape
    rows = len(lanes.fault)
    few = rows // PACKED_SHARE if rows >= PACKING_FROM else 0
    depth, leaves = 32, 4096
    cursor = np.zeros(1, CURSOR)
    cursor["depth"] = -1
    return Walk(
        cursor=cursor,
        sample=sample,
        masks=masks,
        sets=np.arange(len(masks), dtype=np.uint32),
        improved=np.zeros(len(masks), np.int64),
        tests=tests.copy(),
        fold_start=fold_start,
        scores=np.empty(len(lanes.fault) if len(masks) == 1 else 0, np.float32),
        votes=np.empty((0, 0), np.uint16),
        slot=np.empty(0, np.int64),
        scratch=np.empty((2, words), np.int64),
        packed=Order(
            row=np.empty((lane_count, few), np.uint32),
            position=np.empty((rows if few else 0, lane_count), np.uint32),
            ties=np.empty((lane_count, few, 2), np.uint32),
            flags=np.empty((lane_count, kinds, few // 64 + 1), np.int64),
        ),
        rows=np.empty(rows, np.uint32),
        listed=np.empty(lane_count, np.uint32),
        path=np.empty(depth, NODE),
        splits=np.empty((depth, len(lanes.first) - 1), SPLIT),
        bits=np.empty((depth, lane_count, words), np.int64),
        leaves=np.empty(leaves, LEAF),
        members=np.empty(leaves + 8 * len(masks) * len(fold_start), np.uint32),
        trace=np.empty(256 if traced else 0, NODE),
    )


def with_room(walk: Walk) -> Walk:
    """The same walk, with those arrays doubled that its next step could overflow."""
    cursor = walk.cursor[0]
    needs = {
        "leaves": cursor["leaves"] + 1,
        "members": cursor["members"] + len(walk.masks),
        "trace": cursor["traced"] + 1 if len(walk.trace) else 0,
    } | dict.fromkeys(("path", "splits", "bits"), cursor["depth"] + 2)
    arrays = walk._asdict()
    for name, need in needs.items():
        old = arrays[name]
        if need > len(old):
            arrays[name] = np.empty((2 * len(old), *old.shape[1:]), old.dtype)
            arrays[name][: len(old)].view(np.uint8)[...] = old.view(np.uint8)
    return Walk(**arrays)


class Leaves(NamedTuple):
    """What a walk found: records of `LEAF`, and the sets that they point to."""

    records: Records
    members: Indices


def joined(parts: list[Leaves]) -> Leaves:
    if len(parts) == 1:
        return parts[0]
    records = np.concatenate([part.records for part in parts])
    offsets = np.cumsum([0, *(len(part.members) for part in parts[:-1])], dtype=np.uint32)
    for name in ("start", "stop"):
        records[name] += np.repeat(offsets, [len(part.records) for part in parts])
    return Leaves(records, np.concatenate([part.members for part in parts]))
