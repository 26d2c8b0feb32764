"""What is known of each cycle besides its features, and where that was read."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Texts
from ...core.errors import InputError, closest
from ...core.text import listed
from ..values import cells
from ..values.cells import comparisons, within
from .terms import Value
from .vocabulary import DataPlan, LabelPlan

log = logging.getLogger(__name__)


def _number(text: str) -> float:
    return float(cells.plain_number(text, ".")) if cells.is_number(text) else np.nan


@dataclass(frozen=True, eq=False)
class Field:
    texts: Texts
    place: Callable[[int], str]
    """Where a cycle's value stands, for a message."""
    missing: Sequence[Value] = ()
    """The codes for no value in the file that it was read from."""

    def take(self, rows: Ints) -> "Field":
        return Field(self.texts[rows], lambda row: self.place(int(rows[row])), self.missing)

    def mapped(self, key: Callable[[str], object]) -> np.ndarray:
        distinct, codes, known = self._coded
        if key not in known:
            known[key] = np.array([key(text) for text in distinct])
        return np.asarray(known[key][codes])

    @cached_property
    def _coded(self) -> tuple[list[str], Ints, dict[object, np.ndarray]]:
        """The distinct texts, each cycle's among them, and what has been made of them so far."""
        distinct, codes = np.unique(self.texts, return_inverse=True)
        return distinct.tolist(), codes, {}

    def unified(self, key: Callable[[str], str] = cells.folded) -> Texts:
        """Texts that mean the same all take the spelling of the first."""
        _, first, codes = np.unique(self.mapped(key), return_index=True, return_inverse=True)
        return self.texts[first][codes]

    def _equals(self, values: Sequence[Value]) -> Bools:
        return np.isin(self.mapped(cells.value_key), [cells.value_key(value) for value in values])

    def numeric(self) -> Bools:
        """Which cycles have a number, and not a word or a code for no value."""
        return np.asarray(self.mapped(cells.is_number) & ~self._equals(self.missing))

    def among(self, values: Sequence[Value]) -> Bools:
        """Which cycles have one of `values`, or a number within one that is a limit."""
        found = self._equals(values)
        for limit in self.limits_among(values):
            found |= within(self.mapped(_number), limit) & self.numeric()
        return found

    def limits_among(self, values: Sequence[Value]) -> list[Value]:
        """Those that are limits. In a field that itself holds `<5`, that is a value like any other."""
        limits = [value for value in values if comparisons(value)]
        written = set(self.mapped(cells.value_key).tolist()) if limits else ()
        return [limit for limit in limits if cells.value_key(limit) not in written]

    def refuse(self, wrong: Bools, problem: str) -> None:
        """`problem` goes on from the first wrong value."""
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(f"{self.place(row)}: {cells.shown(self.texts[row])} {problem}")

    def require_filled(self, role: str) -> None:
        self.refuse(self.mapped(cells.is_missing), f"gives no {role}. Fill it in, or leave the cycle out.")

    def as_numbers(self) -> Floats | None:
        """None unless every value is a number or missing."""
        try:
            numbers = self.mapped(
                lambda text: np.nan if cells.is_missing(text) else float(cells.plain_number(text, "."))
            )
        except ValueError:
            return None
        return None if np.isinf(numbers).any() else numbers

    def as_context(self) -> Floats | Texts:
        numbers = self.as_numbers()
        if numbers is not None:
            return numbers
        words = ~self.mapped(lambda text: cells.is_number(text) or cells.is_missing(text))
        if 0 < words.mean() < 0.5:
            row = int(words.argmax())
            text = cells.shown(self.texts[row])
            log.warning("%s: %s is not a number, so this context is read as words.", self.place(row), text)
        return self.unified()


def picked(field: Field, name: str, values: Sequence[Value], plan: DataPlan) -> Bools:
    """Which cycles `keep` or `drop` means by these values. A unit or day is meant in all its spellings."""
    found = field.among(values)
    if name in (*plan.unit, *plan.day):
        found |= np.isin(field.mapped(cells.spelling_key), [cells.spelling_key(str(one)) for one in values])
    return found


def between_limits(field: Field, plan: LabelPlan) -> Bools:
    """The cycles whose number is neither healthy nor faulty by the label's limits, and so are left out."""
    if not (plan.faults and field.limits_among([*plan.healthy, *plan.faults])):
        return np.zeros(len(field.texts), bool)
    return np.asarray(~field.among([*plan.healthy, *plan.faults]) & field.numeric())


def _named_by_limits(field: Field, plan: LabelPlan, labels: Texts, where: str) -> Texts:
    """A measured number is no type of fault, so the limit that it meets stands for it."""
    field.refuse(
        field.among(plan.healthy) & field.among(plan.faults),
        f"is both healthy and a fault ({where}). Move the limits apart.",
    )
    numeric = field.mapped(cells.is_number)
    field.refuse(
        ~numeric & ~field.among([*plan.healthy, *plan.faults]),
        f"is not a number, so the limits cannot judge it ({where}). Correct it, or list it.",
    )
    labels = np.where(numeric & ~field.among([*plan.healthy, *plan.faults]), "beyond the limit", labels)
    for limit in reversed(field.limits_among([*plan.healthy, *plan.faults])):
        labels = np.where(field.among([limit]), f"{plan.field} {limit}", labels)
    return labels


def all_healthy(cycles: int) -> tuple[Bools, Texts]:
    """As `classify`, for a study without a label."""
    return np.zeros(cycles, bool), np.full(cycles, "healthy")


def classify(field: Field, plan: LabelPlan, where: str, missing: Sequence[Value] = ()) -> tuple[Bools, Texts]:
    """Which cycles are faulty, and their labels."""
    healthy, labels = field.among(plan.healthy), field.unified(cells.value_key)
    unlisted = ~healthy & ~field.among(plan.faults)
    field.refuse(
        unlisted & field.mapped(cells.is_missing),
        "is no label, and is never taken for a fault. Fill it in, or leave such cycles out with data.drop.",
    )
    field.refuse(
        unlisted & field.among(missing),
        "is listed in missing, so is no label. Leave such cycles out with data.drop, or list it in faults.",
    )
    if field.limits_among([*plan.healthy, *plan.faults]):
        return ~healthy, _named_by_limits(field, plan, labels, where)
    if plan.faults:
        field.refuse(unlisted, f"is in neither healthy nor faults ({where}). Correct it, or list it.")
    spellings = [cells.value_key(value) for value in plan.healthy]
    for label in np.unique(labels[unlisted]).tolist()[:100]:
        if near := resembles(key := cells.value_key(label), spellings):
            problem = (
                f'resembles the healthy "{near}", but is not it ({where}). Correct it, add it to healthy, or '
                "list all the faults, as in faults = [...]."
            )
            if re.sub(r"\d+", "0", key) != re.sub(r"\d+", "0", near):  # classes are often just numbered
                field.refuse(labels == label, problem)
            log.warning('%s: the fault "%s" %s', field.place(int((labels == label).argmax())), label, problem)
    return ~healthy, labels


def resembles(label: str, healthy: Sequence[str]) -> str | None:
    """The healthy label that this one may be a slip for. All are value keys."""
    if cells.is_number(label):
        return None
    if label.startswith(("un", "ab", "no", "ni")) and not any(name.startswith(label[:2]) for name in healthy):
        return None  # "unhealthy", "abnormal", "nok" and "niO" are meant
    words: list[str] = re.findall(r"[^\W_]+", label)
    if named := [word for word in words if word in healthy]:
        return named[0]
    letters = "".join(words)
    return next(iter(get_close_matches(letters, healthy, n=1, cutoff=0.8)), None)


def require_classes(fault: Bools, labels: Texts, plan: LabelPlan, where: str, *, both: bool) -> None:
    """Some cycles must be healthy, and with `both` some faulty. A healthy label must not pass for a fault."""
    if fault.all():
        wanted = str(plan.healthy[0])
        hint = "Check the limit." if plan.has_limits else closest(wanted, np.unique(labels).tolist())
        raise InputError(f'{where}.healthy: no cycle has "{wanted}" in "{plan.field}". {hint}')
    absent = [
        one
        for one in plan.healthy
        if not (plan.faults or plan.has_limits or Field(labels, str).among([one]).any())
    ]
    others = np.unique(labels[fault]).tolist()
    if (
        absent
        and others
        and (
            len(others) > 1
            or not f"{absent}{others}".isascii()
            or any(resembles(cells.value_key(others[0]), [cells.value_key(one)]) for one in absent)
        )
    ):
        raise InputError(
            f'{where}.healthy: no cycle has "{absent[0]}", so it may be written as one of '
            f"{listed(map(cells.shown, others))}, which would count as faults. Correct it or the file's "
            "encoding, take it out, or list the faults."
        )
    if both and not fault.any():
        raise InputError(f'{where}: every cycle is healthy by "{plan.field}". Add recordings of faults.')
