"""NORMAL and LEARN: the bytes of a machine's own normal. No I/O happens here.

They take the place of each detector's distance and threshold. A small board has no room for the whole
matrix, so each of its rows keeps only the last `width` weights.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from ...core.arrays import Bools
from ...core.models.detector import Detector, new_detector
from ...core.models.distance import EXPONENT_BIAS, SCORE_BITS, Distance

Stage = Literal["designed", "provisional", "assured"]
"""What judges the sensors' cycles: the design, or a normal from too few runs for a promise, or enough."""
STAGES: tuple[Stage, ...] = get_args(Stage)
_HEAD = struct.Struct("<II")
_LEAST_SPREAD = 257
"""In steps. A byte counts from here."""


def _distance(detector: Detector) -> Distance:
    assert detector.distance is not None
    return detector.distance


def _kept(detector: Detector, width: int) -> Bools:
    size = len(_distance(detector).feature)
    return np.asarray(np.tri(size) > np.tri(size, k=-width))


def _layout(detector: Detector, width: int) -> struct.Struct:
    """The centres, the weights, the threshold, the steps, the spreads and the shift, in whole words."""
    kept = _kept(detector, width)
    fields = f"<{len(kept)}i{kept.sum()}hH{2 * len(kept) + 1}B"
    return struct.Struct(f"{fields}{-struct.calcsize(fields) % 4}x")


def normal_size(detectors: Sequence[Detector], width: int) -> int:
    return _HEAD.size + sum(_layout(one, width).size for one in detectors)


def width_within(detectors: Sequence[Detector], size: int) -> int:
    """The greatest whose normal takes at most `size` bytes; 0 if none does, or if a detector has trees."""
    if not all(one.distance for one in detectors):
        return 0
    width, most = 0, max(len(_distance(one).feature) for one in detectors)
    while width < most and normal_size(detectors, width + 1) <= size:
        width += 1
    return width


def with_normal(designed: Detector, distance: Distance, threshold: float) -> Detector:
    """As a device scores by this `distance`: on the columns of the `designed` one, and with its gaps."""
    kept = _distance(designed).model_dump(include={"feature", "gaps"})
    spread = tuple(max(one, _LEAST_SPREAD) for one in distance.spread)
    own = Distance.model_validate(distance.model_dump() | kept | {"spread": spread})
    return new_detector(replace(designed.model, distance=own), designed.features, threshold)


@dataclass(frozen=True)
class Normal:
    """What a device holds. `detectors` give its exact scores, and are empty while the design's do."""

    machine: str | None = None
    """Eight hex digits that were drawn at the first run, and under which the workspace keeps the runs."""
    stage: Stage = "designed"
    detectors: tuple[Detector, ...] = ()

    def pack(self, size: int) -> bytes:
        """For a device whose normal has `size` bytes."""
        data = _HEAD.pack(int(self.machine or "0", 16), STAGES.index(self.stage))
        for one in self.detectors:
            own, width = _distance(one), width_within(self.detectors, size)
            data += _layout(one, width).pack(
                *own.centre,
                *own.matrix()[_kept(one, width)].astype(np.int64),
                math.ceil(one.threshold * 2**SCORE_BITS),
                *np.add(own.exponent, EXPONENT_BIAS),
                *np.subtract(own.spread, _LEAST_SPREAD),
                own.shift,
            )
        return data.ljust(size, b"\0")

    @classmethod
    def unpack(cls, data: bytes, designed: Sequence[Detector] = ()) -> Self:
        """From a device that runs the `designed` detectors. Without them, only the machine and the stage."""
        machine, stage = _HEAD.unpack_from(data)
        if stage >= len(STAGES):
            raise struct.error(f"unknown stage {stage}")
        at, detectors = _HEAD.size, []
        for one in designed if stage else ():
            width = width_within(designed, len(data))
            detectors.append(_detector(one, _kept(one, width), _layout(one, width).unpack_from(data, at)))
            at += _layout(one, width).size
        return cls(f"{machine:08x}" if machine else None, STAGES[stage], tuple(detectors))


def _detector(designed: Detector, kept: Bools, fields: Sequence[int]) -> Detector:
    size, matrix = len(kept), np.zeros(kept.shape, np.int64)
    centre, weights, needed, steps, spread, shift = np.split(
        np.array(fields), np.cumsum([size, kept.sum(), 1, size, size])
    )
    matrix[kept] = weights
    own = {
        "centre": tuple(centre.tolist()),
        "weights": tuple(matrix[np.tril_indices(size)].tolist()),
        "exponent": tuple((steps - EXPONENT_BIAS).tolist()),
        "spread": tuple((spread + _LEAST_SPREAD).tolist()),
        "shift": shift.item(),
    }
    return with_normal(designed, _distance(designed).model_copy(update=own), needed.item() / 2**SCORE_BITS)
