"""A detector as a C99 source file and its header."""

import math
import re
from pathlib import Path
from typing import Literal, get_args

from ...core.errors import InputError, closest
from ...core.models.compensation import Effect
from ...core.models.detector import MOST_NAMED, Detector
from ...core.models.distance import EXPONENT_BIAS, MOST_DEVIATION, MOST_STEPS, SCORE_BITS, typical_total
from ...core.models.votes import VoteGrid
from ...core.monitor import Flag
from .c_text import float_bits, float_literal, render
from .table import tabulate, tabulate_forest

Optimize = Literal["speed", "size"]
DEFAULT_PREFIX = "rw_model"
_UNAFFECTED = 0xFFFFFFFF
_FOLDER = Path(__file__).parent


def c_sources(
    detector: Detector,
    prefix: str = DEFAULT_PREFIX,
    optimize: str = "speed",
    alarm_only: bool = False,
    normal_width: int = 0,
) -> dict[str, str]:
    """`PREFIX.c` and `PREFIX.h`, by name. With `alarm_only` there is only `PREFIX_alarm`, and less code.

    With a `normal_width`, a distance can go by a learned normal that has so many weights in a row.
    """
    check_prefix(prefix)
    if optimize not in get_args(Optimize):
        raise InputError(f'optimize: "{optimize}" is not a choice. {closest(optimize, get_args(Optimize))}')
    model = detector.model
    if not all(0 <= score <= 1 for tree in model.trees for score in tree.score):
        raise InputError(f"monitor {detector.id}: tree.score: a score lies outside 0 to 1. Run choose again.")
    fields: dict[str, object] = {
        "detector": detector,
        "prefix": prefix,
        "MACRO": prefix.upper(),
        "alarm_only": alarm_only,
        "normal_width": normal_width,
        "is_flag": isinstance(detector, Flag),
        "threshold_bits": float_bits(max(detector.threshold, 0.0)),
    }
    lay_out = _distance if model.distance else _tree if model.is_tree else _forest
    form, body = lay_out(detector, prefix.upper(), optimize, alarm_only)
    effects = () if form == "constant" else model.compensation
    fields |= body | {
        "form": form,
        "effects": [_effect(effect, len(detector.features)) for effect in effects],
        "unaffected": _UNAFFECTED,
        "moved": min(len(model.distance.feature), MOST_NAMED) if model.distance and not alarm_only else 0,
    }
    return {
        f"{prefix}.c": render(_FOLDER / f"{form}.c.jinja", **fields),
        f"{prefix}.h": render(_FOLDER / "model.h.jinja", **fields),
    }


def _tree(detector: Detector, macro: str, optimize: str, alarm_only: bool) -> tuple[str, dict[str, object]]:
    """The name of the template, and its fields."""
    model, leaf = detector.model, _truth if alarm_only else float_literal
    tree = (model.alarm_tree(detector.threshold) if alarm_only else None) or model.collapsed().trees[0]
    if len(tree.feature) == 1:
        return "constant", {"forest": None, "answer": leaf(tree.score[0])}
    if optimize == "size":
        return "table", {"forest": None, "table": tabulate(tree)}
    from .branches import branch_statements

    return "branches", {"forest": None, "statements": branch_statements(tree, macro, leaf)}


def _forest(
    detector: Detector, macro: str, optimize: str, _alarm_only: bool
) -> tuple[str, dict[str, object]]:
    """Likewise. The C adds whole votes, starting at those of the trees that are a single leaf."""
    trees = detector.model.collapsed().trees
    grid, branching = VoteGrid.of(len(trees)), [tree for tree in trees if len(tree.feature) > 1]
    start = int(sum(tree.score[0] for tree in trees if len(tree.feature) == 1) / grid.step)
    fields: dict[str, object] = {"forest": _votes(detector, grid.bits) | {"start": start}}
    if not branching:
        return "constant", fields | {"answer": f"{start}u"}
    if optimize == "size":
        return "table", fields | {"table": tabulate_forest(branching, grid.step)}
    from .branches import branch_statements

    bodies = [branch_statements(tree, macro, lambda score: f"{score / grid.step:.0f}u") for tree in branching]
    return "branches", fields | {"bodies": bodies}


def _distance(
    detector: Detector, _macro: str, _optimize: str, _alarm_only: bool
) -> tuple[str, dict[str, object]]:
    """Likewise. Its score is a whole number of votes too."""
    distance = detector.distance
    assert distance is not None
    return "distance", {
        "forest": _votes(detector, SCORE_BITS),
        "distance": distance,
        "steps": [exponent + EXPONENT_BIAS for exponent in distance.exponent],
        "typical": typical_total(len(distance.feature)),
        "furthest": MOST_DEVIATION,
        "most_steps": MOST_STEPS,
    }


def _effect(effect: Effect, width: int) -> dict[str, object]:
    """For compensation.c.jinja. Each row of sizes has an entry for all `width` features."""
    rows = [dict(zip(effect.feature, map(float_bits, row), strict=True)) for row in effect.sizes]
    return {
        "condition": effect.condition,
        "is_line": not effect.edges,
        "marks": [float_bits(mark) for mark in effect.edges or (effect.origin,)],
        "sizes": [row.get(column, _UNAFFECTED) for row in rows for column in range(width)],
    }


def _votes(detector: Detector, bits: int) -> dict[str, int]:
    """For a score that counts in 2 ** -bits."""
    return {"bits": bits, "needed": min(max(math.ceil(detector.threshold * 2**bits), 0), (1 << bits) + 1)}


def check_prefix(prefix: str) -> None:
    """C and C++ reserve names that start with an underscore or hold two in a row."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", prefix) or len(prefix) > 100:
        raise InputError(
            f'prefix: "{prefix}" cannot start a C name. Use up to 100 letters, digits and single '
            'underscores, beginning with a letter, as in "pump_leak".'
        )


def _truth(score: float) -> str:
    return "true" if score else "false"
