"""Finds values that give the label away: a detector that reads them learns the test plan, not the fault."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Ints, Texts
from ...core.text import listed
from .cycles import Cycles

_FEWEST = 5
"""With fewer cycles of a class than this, a clean separation is too likely by chance."""
_MOST_VALUES = 20
_FLAG_VALUES = 3
"""A column that moves within a run, among more faulty values than this, is counting something."""
_SLIPS = 0.02
"""The share of cycles in which a flag may be set early, or left on."""
_STILL = 0.05
"""A set-point changes between no more of a run's neighbouring cycles."""
_MOST_FAULTS = 0.5
_SOME_FAULTS = 0.2
"""Enough for columns of two values. A steady, coarse reading can mark as many in good faith."""
_WHOLE_TYPE = 0.9
DROP_FLAGS = (
    "Take such columns out of the sensors' features and select again. If one is a real switch on the "
    "machine, set switch = true for its sensor."
)


def leaks_label(values: NDArray[Any], fault: Bools) -> bool:
    """Whether a threshold, a few distinct values or mere presence tells every faulty cycle from the rest."""
    if min(fault.sum(), (~fault).sum()) < _FEWEST:
        return False
    if values.dtype.kind == "f":
        present = ~np.isnan(values)
        if (present == fault).all() or (present != fault).all():
            return True
        values, fault = values[present], fault[present]
        if min(fault.sum(), (~fault).sum()) < _FEWEST:
            return False
        if values[fault].min() > values[~fault].max() or values[fault].max() < values[~fault].min():
            return True
    distinct = len(np.unique(values))
    return (
        distinct <= min(_MOST_VALUES, len(values) / _FEWEST)
        and not np.isin(values[fault], values[~fault]).any()
    )


def label_flags(
    columns: Mapping[str, NDArray[Any]], fault: Bools, run: Texts | None = None, label: Texts | None = None
) -> list[str]:
    """The `columns` that restate the label, alone or together, as a logger's flags and set-points do.

    Args:
        columns: Numbers or text, by name.
        fault: Which cycles are faulty.
        run: Each cycle's run, if that is known.
        label: Each cycle's label as written, if that is known.
    """
    marks = {name: rows for name, values in columns.items() if (rows := _flagged(values, fault, run)).any()}
    if not marks:
        return []
    marked = np.any(list(marks.values()), axis=0)
    types = [] if label is None else [fault & (label == name) for name in np.unique(label[marked])]
    whole_type = any(rows.sum() >= _FEWEST and marked[rows].mean() >= _WHOLE_TYPE for rows in types)
    on_or_off = all(len(np.unique(columns[name])) == 2 for name in marks)
    enough = marked[fault].mean() >= (_SOME_FAULTS if on_or_off else _MOST_FAULTS)
    return list(marks) if whole_type or enough else []


def _flagged(values: NDArray[Any], fault: Bools, run: Texts | None = None) -> Bools:
    """The faulty cycles that this column marks as a flag does; none if it behaves as a measurement.

    A measurement varies from cycle to cycle, however well it separates the classes. A flag has a few values,
    of which some hardly occur in healthy cycles. It rests at one while healthy, or holds still in each run.
    """
    nothing = np.zeros(len(fault), bool)
    if min(fault.sum(), (~fault).sum()) < _FEWEST or len(np.unique(values[:1000])) > _MOST_VALUES:
        return nothing
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) > min(_MOST_VALUES, len(values) / _FEWEST):
        return nothing
    faulty, healthy = (
        np.bincount(codes[rows], minlength=len(levels)) / rows.sum() for rows in (fault, ~fault)
    )
    marking = (faulty > 0) & (healthy <= _SLIPS * faulty)
    rests = healthy.max() >= 1 - _SLIPS and marking.sum() <= _FLAG_VALUES
    marked: Bools = fault & marking[codes]
    return marked if marked.sum() >= _FEWEST and (rests or _holds_still(codes, fault, run)) else nothing


def _holds_still(codes: Ints, fault: Bools, run: Texts | None) -> bool:
    if run is None:
        return False
    rows = np.lexsort([fault, run])
    together = (run[rows][1:] == run[rows][:-1]) & (fault[rows][1:] == fault[rows][:-1])
    steps, faulty = np.diff(codes[rows]) != 0, fault[rows][1:]
    pairs = (together & faulty, together & ~faulty)
    return all(pair.sum() >= _FEWEST and steps[pair].mean() <= _STILL for pair in pairs)


def flags_among(cycles: Cycles, exempt: Collection[str]) -> list[str]:
    """The features of these `cycles` that restate the label. Those of real switches are `exempt`."""
    features = zip(cycles.features, cycles.values.T, strict=True)
    columns = {name: values for name, values in features if name not in exempt}
    return label_flags(columns, cycles.fault, cycles.run, cycles.label)


def flags_in_words(flags: Sequence[str]) -> str:
    who = f"{flags[0]} gives" if len(flags) == 1 else f"Together, {listed(flags)} give"
    return f"{who} the label away, with a few fixed values as a logger's flag or a set-point has."
