"""The device's answers beside the host's, and why they differ."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...core.arrays import Bools, Ints, Singles
from ...core.models.detector import Detector
from ...core.models.distance import SCORE_BITS, times_typical
from ...core.models.model import Model
from ...core.models.tree import Tree
from ...core.text import count
from ...deploy.link.client import Device
from ..result import Answer, Check, CheckName, Difference

SHOWN = 5
"""How many differing cases of each kind are explained."""


class Answers:
    """What a device has said so far about some cases. It outlasts a broken link or Ctrl-C."""

    def __init__(self, detector: Detector, values: Singles, names: Sequence[str], generated: bool) -> None:
        self.detector, self.values, self.names, self.generated = detector, values, names, generated
        self.answered = 0
        self._columns = np.zeros((3, len(values)), np.uint32)

    def collect(self, device: Device, number: int, advance: Callable[[int], None]) -> None:
        for row, decision in enumerate(device.decide(self.values, number)):
            self._columns[:, row] = decision.bits, decision.alarm, decision.micros
            self.answered = row + 1
            advance(1)

    @property
    def finished(self) -> bool:
        return self.answered == len(self.values)

    @property
    def scores(self) -> Singles:
        return self._columns[0, : self.answered].view(np.float32)

    @property
    def alarms(self) -> Bools:
        return self._columns[1, : self.answered].astype(bool)

    @property
    def micros(self) -> Ints:
        return self._columns[2, : self.answered].astype(np.int64)

    def mismatches(self) -> Ints:
        """The rows whose score differs from the host's in any bit, or whose alarm differs."""
        values = self.values[: self.answered]
        same_score = self.scores.view(np.uint32) == self.detector.scores(values).view(np.uint32)
        return np.flatnonzero(~same_score | (self.alarms != self.detector.alarms(values)))

    def differences(self) -> list[Difference]:
        return [
            explain(
                self.detector,
                self.values[row],
                self.scores[row],
                bool(self.alarms[row]),
                self.names[row],
                self.generated,
            )
            for row in self.mismatches()[:SHOWN]
        ]

    def check(self) -> Check:
        name: CheckName = "generated" if self.generated else "agreement"
        noun = "generated case" if self.generated else "case"
        if wrong := len(self.mismatches()):
            detail = f"The device disagrees with the host on {wrong:,} of {count(self.answered, noun)}."
            return Check(name=name, status="FAIL", detail=detail)
        if not self.finished:
            detail = f"The test stopped after {self.answered:,} of {count(len(self.values), noun)}."
            return Check(name=name, status="ERROR", detail=detail)
        if not self.answered:
            return Check(name=name, status="SKIPPED", detail="There are no labelled cases.")
        return Check(name=name, status="PASS", detail=f"{count(self.answered, noun)} agree bit for bit.")


def explain(
    detector: Detector, row: Singles, score: np.float32, alarm: bool, case: str, generated: bool = False
) -> Difference:
    """How the host came to its answer for `row`, and what would account for the device's `score`."""
    model, host_score = detector.model, detector.scores(row[None])[0]
    inputs = model.inputs(row[None])[0]
    turns = [_wrong_turns(tree, inputs, float(score) - float(host_score)) for tree in model.trees]
    suspects = [number for number, found in enumerate(turns) if found]
    way = _how_far(detector, row) if model.distance else _path(detector, (suspects or [0])[0], inputs)
    hints = [_hint(model, turns, host_score, score), *_effects_left_on(detector, row, host_score, score)]
    return Difference(
        case=f"generated case, {case}" if generated else str(case),
        generated=generated,
        values={name: str(value) for name, value in zip(detector.features, row, strict=True)},
        host=Answer(score=str(host_score), alarm=bool(host_score >= detector.threshold)),
        device=Answer(score=str(score), alarm=alarm),
        path=(*_compensation(detector, inputs), *way),
        hint=" ".join(hints),
    )


def _compensation(detector: Detector, inputs: Singles) -> list[str]:
    affected = sorted({column for effect in detector.compensation for column in effect.feature})
    values = ", ".join(f"{detector.features[column]} = {inputs[column]!s}" for column in affected)
    return [f"compensated: {values}"] if values else []


def _how_far(detector: Detector, row: Singles) -> tuple[str, ...]:
    times, moves = times_typical(detector.scores(row[None])[0]), detector.moved(row[None])[0]
    return (f"{times:.3g} times as far out as a typical cycle: {', '.join(map(str, moves))}",)


def _effects_left_on(
    detector: Detector, row: Singles, host_score: np.float32, score: np.float32
) -> list[str]:
    """The conditions without whose effect the `row` would get the device's `score`."""
    model, effects = detector.model, detector.compensation
    return [
        f"Leaving the effect of {detector.features[effect.condition]} on would give the device's score."
        for at, effect in enumerate(effects)
        if host_score
        != score
        == replace(model, compensation=effects[:at] + effects[at + 1 :]).scores([row])[0]
    ]


def _path(detector: Detector, number: int, row: Singles) -> tuple[str, ...]:
    """The row's way through one tree."""
    model = detector.model
    tree, steps = model.trees[number], []
    nodes = tree.path(row)
    for node, child in pairwise(nodes):
        name, value = detector.features[tree.feature[node]], row[tree.feature[node]]
        side, sign = ("left", "<=") if child == tree.left[node] else ("right", ">")
        test = "is missing" if np.isnan(value) else f"= {value!s} {sign} {np.float32(tree.threshold[node])!s}"
        steps.append(f"{model.node_name(number, node)}: {name} {test}, so {side}")
    return (*steps, f"{model.node_name(number, nodes[-1])}: score {np.float32(tree.score[nodes[-1]])!s}")


def _wrong_turns(tree: Tree, row: Singles, change: float) -> list[int]:
    """The splits on the row's way at which the other turn would move the score by `change`."""
    nodes = tree.path(row)
    others = {node: tree.left[node] + tree.right[node] - child for node, child in pairwise(nodes)}
    return [
        node
        for node, other in others.items()
        if tree.score[tree.leaves(row[None], other)[0]] - tree.score[nodes[-1]] == change
    ]


def _hint(model: Model, turns: Sequence[Sequence[int]], host_score: np.float32, score: np.float32) -> str:
    """The single fault that would account for the device's score."""
    if score == host_score:
        return "The scores are equal, so the device has another alarm threshold."
    if model.distance:
        if not (0 <= score <= model.distance.highest_score and (float(score) * 2**SCORE_BITS).is_integer()):
            return "No distance has the device's score."
        tables = "centre, weights and effects" if model.compensation else "centre and weights"
        return f"Check the order of the features, and that the device's {tables} are as exported."
    places = [
        " or ".join([model.node_name(number, found[0]), *map(str, found[1:])])
        for number, found in enumerate(turns)
        if found
    ]
    if places:
        return f"The other turn at {', or at '.join(places)} would give the device's score."
    if len(model.trees) == 1 and score not in model.trees[0].leaf_scores():
        return "No leaf of this monitor has the device's score."
    return "No single wrong turn gives the device's score. Check the order of the features."
