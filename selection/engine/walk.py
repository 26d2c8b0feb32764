"""Grows the trees of many sensor sets at once, depth first.

A node serves a family of sets. It finds each sensor's best split once. The sets that hold the best sensor
take its split, those of the others that hold the second take that one, and so on; sets left over end there.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.tree import FLOAT32_MAX
from .bits import next_bit, previous_bit, signed, trailing_zeros, unsigned
from .cuts import Lane, Mix, best_cut
from .jit import inner, kernel
from .lanes import Lanes
from .state import NO_GAIN, Rules, Walk, with_room

Node = Any  # a record of state.NODE
WORDS_PER_STINT = 2**25
JUST_BELOW = 1 - 2.0**-40
JUST_ABOVE_ZERO = 1e-300


def finish(lanes: Lanes, rules: Rules, walk: Walk, on_pause: Callable[[], None] | None = None) -> Walk:
    """Run a walk to its end, in stints short enough for Ctrl-C to get through."""
    steps = max(WORDS_PER_STINT // max(walk.bits[0].size, 1024), 1)
    while not _advance(lanes, rules, walk, steps):
        walk = with_room(walk)
        if on_pause:
            on_pause()
    return walk


@kernel
def _advance(lanes: Lanes, rules: Rules, walk: Walk, steps: int) -> bool:
    """True once all folds are done. Pauses after `steps` nodes, or when the walk needs more room."""
    cursor = walk.cursor[0]
    pause = cursor.clock + steps
    while cursor.clock < pause and _has_room(walk):
        if cursor.depth < 0 and cursor.fold + 1 == len(walk.fold_start):
            return True
        if cursor.depth < 0 or walk.path[cursor.depth].next_side < 2:
            _descend(lanes, rules, walk)
            continue
        node = walk.path[cursor.depth]
        if node.may_merge:
            _merge_children(walk, node)
        if not _take_next_split(lanes, rules, walk, node):
            _close(lanes, rules, walk, node)
    return False


@inner
def _has_room(walk: Walk) -> bool:
    cursor = walk.cursor[0]
    return bool(
        (cursor.depth + 2 <= len(walk.path))
        & (cursor.leaves < len(walk.leaves))
        & (cursor.members + len(walk.masks) <= len(walk.members))
        & (cursor.traced < max(len(walk.trace), 1))
    )


@inner
def _descend(lanes: Lanes, rules: Rules, walk: Walk) -> None:
    """Open the next fold's root or the next child, and search it if anything depends on its splits."""
    cursor = walk.cursor[0]
    cursor.depth += 1
    cursor.clock += 1
    node, parent = walk.path[cursor.depth], walk.path[max(cursor.depth - 1, 0)]
    if cursor.depth == 0:
        _place_root(lanes, walk, node)
    else:
        _place_child(walk, parent, node)
    sensors, shared = parent.any_sensors, parent.all_sensors
    wanted = (node.test_stop > node.test_start) | (len(walk.trace) > 0) | (parent.may_merge != 0)
    node.depth, node.opened, node.leaf = cursor.depth, cursor.clock, -1
    node.untried, node.may_merge, node.next_side, node.taken_stop = 0, 0, 2, node.set_start
    node.score = (node.faults + rules.laplace) / (node.cycles + 2 * rules.laplace)
    mixed = (node.faults > 0) & (node.faults < node.cycles)
    if wanted & mixed & (node.cycles >= rules.min_split) & (node.depth < rules.max_depth):
        _build_bits(lanes, walk, parent, node)
        _find_splits(lanes, rules, walk, node, sensors, shared)


@inner
def _place_root(lanes: Lanes, walk: Walk, node: Node) -> None:
    cursor = walk.cursor[0]
    node.test_start, node.test_stop = walk.fold_start[cursor.fold], walk.fold_start[cursor.fold + 1]
    cursor.fold += 1
    node.cycles = len(lanes.fault) - (node.test_stop - node.test_start)
    faults = 0
    for row in range(len(lanes.fault)):
        faults += lanes.fault[row]
    node.faults = faults - _test_faults(lanes, walk, node)
    node.set_start, node.set_stop = 0, len(walk.masks)
    node.any_sensors, node.all_sensors = _sensors_of(walk, node.set_start, node.set_stop)


@inner
def _place_child(walk: Walk, parent: Node, node: Node) -> None:
    split = walk.splits[parent.depth, parent.sensor]
    if parent.next_side == 0:
        node.cycles, node.faults = split.cycles, split.faults
        node.test_start, node.test_stop = parent.test_start, parent.test_middle
    else:
        parent.left_leaf = node.leaf
        node.cycles, node.faults = parent.cycles - split.cycles, parent.faults - split.faults
        node.test_start, node.test_stop = parent.test_middle, parent.test_stop
    node.set_start, node.set_stop = parent.taken_start, parent.taken_stop
    parent.next_side += 1


@inner
def _sensors_of(walk: Walk, start: int, stop: int) -> tuple[int, int]:
    in_any, in_all = 0, -1
    for index in range(start, stop):
        mask = walk.masks[walk.sets[unsigned(index)]]
        in_any |= mask
        in_all &= mask
    return in_any, in_all


@inner
def _test_faults(lanes: Lanes, walk: Walk, node: Node) -> int:
    faults = 0
    for index in range(node.test_start, node.test_stop):
        faults += lanes.fault[walk.tests[unsigned(index)]]
    return faults


@inner
def _build_bits(lanes: Lanes, walk: Walk, parent: Node, node: Node) -> None:
    """Mark the node's rows in the lanes of its family's sensors, touching as few rows as possible."""
    bits, above = walk.bits[node.depth], walk.bits[parent.depth]
    from_sibling = (node.depth > 0) & (parent.left_built != 0)
    larger = 2 * node.cycles > parent.cycles
    count = 0
    sensors = parent.any_sensors
    while sensors:
        sensor = trailing_zeros(sensors)
        sensors &= sensors - 1
        for lane in range(lanes.first[sensor], lanes.first[sensor + 1]):
            walk.lanes[count] = lane
            count += 1
    for step in range(count):
        lane = walk.lanes[step]
        for index in range(bits.shape[1]):
            if node.depth == 0:
                bits[lane, index] = lanes.classes[0, lane, index] | lanes.classes[1, lane, index]
            elif from_sibling:
                bits[lane, index] ^= above[lane, index]
            else:
                bits[lane, index] = above[lane, index] if larger else 0
    if node.depth == 0:
        for index in range(node.test_start, node.test_stop):
            _flip(lanes, walk, bits, walk.tests[index], count)
    elif not from_sibling:
        parent.left_built = 1
        split = walk.splits[parent.depth, parent.sensor]
        flip_left = (parent.next_side == 1) != larger
        middle, below = split.cut >> 6, ~(-1 << (split.cut & 63))
        for index in range(0 if flip_left else middle, middle + 1 if flip_left else bits.shape[1]):
            word = above[split.lane, index]
            if index == middle:
                word &= below if flip_left else ~below
            while word:
                _flip(lanes, walk, bits, lanes.row[split.lane, index * 64 + trailing_zeros(word)], count)
                word &= word - 1


@inner
def _flip(lanes: Lanes, walk: Walk, bits: Any, row: int, count: int) -> None:
    for step in range(count):
        lane = walk.lanes[step]
        position = signed(lanes.position[row, lane])
        bits[lane, unsigned(position >> 6)] ^= 1 << (position & 63)


@inner
def _find_splits(lanes: Lanes, rules: Rules, walk: Walk, node: Node, sensors: int, shared: int) -> None:
    """Each sensor's best split. None matters that is worse than that of a sensor which all the sets share."""
    faults_rare = 2 * node.faults <= node.cycles
    if faults_rare:
        mix = Mix(node.cycles, node.faults, rules.fault_weight, rules.healthy_weight, rules.min_leaf)
    else:
        mix = Mix(
            node.cycles, node.cycles - node.faults, rules.healthy_weight, rules.fault_weight, rules.min_leaf
        )
    floor = NO_GAIN
    while sensors:
        sensor = trailing_zeros(sensors & shared if sensors & shared else sensors)
        sensors ^= 1 << sensor
        split = walk.splits[node.depth, sensor]
        split.gain = floor
        for index in range(lanes.first[sensor], lanes.first[sensor + 1]):
            at = unsigned(index)
            rare_bits = lanes.classes[signed(faults_rare), at]
            lane = Lane(
                walk.bits[node.depth, at], rare_bits, lanes.ties[at], walk.scratch[0], walk.scratch[1]
            )
            gain, cut, cycles, rare = best_cut(lane, mix, split.gain)
            if cut:
                split.gain, split.lane, split.cut, split.cycles = gain, index, cut, cycles
                split.faults = rare if faults_rare else cycles - rare
                node.untried |= 1 << sensor
        if (shared & node.untried) >> sensor & 1:
            floor = split.gain * JUST_BELOW - JUST_ABOVE_ZERO  # an earlier sensor wins a tie


@inner
def _take_next_split(lanes: Lanes, rules: Rules, walk: Walk, node: Node) -> bool:
    """Hand the best split not yet tried to the waiting sets that hold its sensor, if there are any."""
    node.taken_start = node.taken_stop
    while node.taken_stop == node.taken_start:
        if (node.untried == 0) | (node.taken_start == node.set_stop):
            return False
        node.sensor = _best_untried(walk, node)
        node.untried ^= 1 << node.sensor
        _gather_sets(walk, node)
    node.any_sensors, node.all_sensors = _sensors_of(walk, node.taken_start, node.taken_stop)
    node.next_side = node.left_built = node.may_merge = 0
    _set_threshold(lanes, walk, node)
    _route_tests(lanes, walk, node)
    if rules.merge:
        split = walk.splits[node.depth, node.sensor]
        left = _error(rules, split.cycles, split.faults)
        right = _error(rules, node.cycles - split.cycles, node.faults - split.faults)
        node.may_merge = left + right == _error(rules, node.cycles, node.faults)
        if not node.may_merge:
            for index in range(node.taken_start, node.taken_stop):
                walk.improved[walk.sets[unsigned(index)]] = walk.cursor[0].clock
    return True


@inner
def _best_untried(walk: Walk, node: Node) -> int:
    best, best_gain, sensors = 0, NO_GAIN, node.untried
    while sensors:
        sensor = trailing_zeros(sensors)
        sensors &= sensors - 1
        gain = walk.splits[node.depth, unsigned(sensor)].gain
        if gain > best_gain:
            best, best_gain = sensor, gain
    return best


@inner
def _gather_sets(walk: Walk, node: Node) -> None:
    stop, sensor = node.taken_start, node.sensor
    for index in range(node.taken_start, node.set_stop):
        member = walk.sets[unsigned(index)]
        walk.sets[unsigned(index)] = walk.sets[unsigned(stop)]
        walk.sets[unsigned(stop)] = member
        stop += walk.masks[member] >> sensor & 1
    node.taken_stop = stop


@inner
def _set_threshold(lanes: Lanes, walk: Walk, node: Node) -> None:
    split = walk.splits[node.depth, node.sensor]
    bits, rows = walk.bits[node.depth, split.lane], lanes.row[split.lane]
    node.feature = lanes.feature[split.lane]
    low = lanes.values[node.feature, rows[previous_bit(bits, split.cut)]]
    high = lanes.values[node.feature, rows[next_bit(bits, split.cut)]]
    middle = (np.float64(low) + np.float64(high)) / 2 if high == high else FLOAT32_MAX
    node.threshold = middle
    if node.threshold > middle:
        node.threshold = np.nextafter(node.threshold, low)
    missing = lanes.missing[split.lane]
    if lanes.missing_first[split.lane]:
        node.missing_left = True
    elif missing and next_bit(bits, len(rows) - missing) >= 0:
        node.missing_left = False
    else:
        node.missing_left = 2 * split.cycles > node.cycles


@inner
def _route_tests(lanes: Lanes, walk: Walk, node: Node) -> None:
    values, middle = lanes.values[node.feature], node.test_start
    threshold, missing_left = node.threshold, node.missing_left != 0
    for index in range(node.test_start, node.test_stop):
        row = walk.tests[unsigned(index)]
        walk.tests[unsigned(index)] = walk.tests[unsigned(middle)]
        walk.tests[unsigned(middle)] = row
        middle += (values[row] <= threshold) | ((values[row] != values[row]) & missing_left)
    node.test_middle = middle


@inner
def _error(rules: Rules, cycles: int, faults: int) -> int:
    return min(faults * rules.fault_weight, (cycles - faults) * rules.healthy_weight)


@inner
def _merge_children(walk: Walk, node: Node) -> None:
    """Take back the children's leaves from the sets for which nothing below the node lowered the error."""
    for side in range(2):
        entry = walk.path[node.depth + 1].leaf if side else node.left_leaf
        if entry >= 0:
            leaf = walk.leaves[entry]
            stop = signed(leaf.start)
            for index in range(leaf.start, leaf.stop):
                member = walk.members[index]
                walk.members[stop] = member
                stop += walk.improved[member] >= node.opened
            leaf.stop = stop


@inner
def _close(lanes: Lanes, rules: Rules, walk: Walk, node: Node) -> None:
    """Record the node as a leaf of the sets that took no split here, or whose split was merged away."""
    cursor = walk.cursor[0]
    cursor.depth -= 1
    if (node.test_stop == node.test_start) & (len(walk.trace) == 0):
        return
    stop = cursor.members
    if rules.merge:
        for index in range(node.set_start, node.set_stop):
            member = walk.sets[unsigned(index)]
            walk.members[unsigned(stop)] = member
            stop += walk.improved[member] < node.opened
    else:
        for index in range(node.taken_stop, node.set_stop):
            walk.members[unsigned(stop)] = walk.sets[unsigned(index)]
            stop += 1
    if stop > cursor.members:
        node.leaf = cursor.leaves
        leaf = walk.leaves[node.leaf]
        leaf.score, leaf.start, leaf.stop = node.score, cursor.members, stop
        leaf.faults = _test_faults(lanes, walk, node)
        leaf.healthy = node.test_stop - node.test_start - leaf.faults
        cursor.leaves, cursor.members = cursor.leaves + 1, stop
        if len(walk.scores):
            for index in range(node.test_start, node.test_stop):
                walk.scores[walk.tests[index]] = node.score
    if len(walk.trace):
        walk.trace[cursor.traced] = node
        cursor.traced += 1
