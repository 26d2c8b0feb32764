"""Models that are grown once, however many steps of a choice ask for them."""

from collections import OrderedDict

import numpy as np

from ..core.arrays import Bools
from ..core.models.model import Model
from .engine import fit
from .sets.problem import Problem

MOST_KEPT = 64

_models: OrderedDict[tuple[str, int, int, bytes], Model] = OrderedDict()


def grown(problem: Problem, mask: int, variant: int, rows: Bools | None = None) -> Model:
    """The engine's `fit` of the set `mask` under this `variant`, on the given `rows` or else on all."""
    key = problem.fingerprint, mask, variant, b"" if rows is None else np.packbits(rows).tobytes()
    _models[key] = model = _models.pop(key, None) or fit(problem, mask, variant, rows)
    if len(_models) > MOST_KEPT:
        _models.popitem(last=False)
    return model
