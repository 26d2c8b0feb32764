"""How the values of a surveyed column behave."""

import re

import numpy as np

from ...core.arrays import Texts
from ..study.fields import Field
from ..values.units import without_unit
from .survey import FolderSurvey


def is_discrete(texts: Texts) -> bool:
    """Words or whole numbers that repeat, as a name for something does."""
    values = np.unique(texts).tolist()
    return 1 < len(values) <= len(texts) / 2 and not any(re.fullmatch(r"-?\d*\.\d+", t) for t in values)


def is_temperature(name: str, texts: Texts) -> bool:
    """`T` is the usual name of a temperature, and is a time only if it nearly always rises."""
    return without_unit(name) == "T" and often_falls(texts)


def often_falls(texts: Texts) -> bool:
    numbers = Field(texts, str).as_numbers()
    return numbers is not None and len(numbers) > 1 and bool((np.diff(numbers) < 0).mean() > 0.1)


def is_steady(survey: FolderSurvey, name: str, cycle: object) -> bool:
    """Whether a field has one value in each cycle, or nearly."""
    if name not in survey.columns or cycle is None:
        return True
    cut = cycle.get("column") if isinstance(cycle, dict) else None
    due = [peek.stretches.get(cut or "", peek.rows if cycle == "file" else 100) for peek in survey.peeks]
    return all(
        peek.stretches.get(name, 0) >= min(rows, peek.rows)
        for peek, rows in zip(survey.peeks, due, strict=True)
    )


def runs_on(name: str, survey: FolderSurvey) -> bool:
    """Whether a column rises nearly whenever it changes, as time does. A duration falls as often."""
    changes = [np.diff(peek.signals[name]) for peek in survey.peeks if name in peek.signals]
    return all((own < 0).sum() <= 0.1 * (own > 0).sum() for own in changes)
