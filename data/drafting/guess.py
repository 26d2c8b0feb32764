"""Guesses what each column and each part of a file name is, from its name and its values."""

import re
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Bools, Texts
from ...core.errors import InputError, closest
from ...core.spelling import option
from ..cycles.label_leaks import label_flags, leaks_label
from ..recordings.statements import is_no_count, overload_code
from ..study.fields import Field, resembles
from ..study.study import CYCLES_LEFT
from ..values.cells import comparisons, is_missing, name_key, value_key
from ..values.patterns import matching_names, natural_key
from ..values.times import seconds_in
from ..values.units import without_unit
from .arrangement import GuessedRoles, guess_arrangement, guess_day
from .columns import is_discrete, is_steady, is_temperature, often_falls, runs_on
from .peek import MARKS_OR_LABEL
from .run_sheet import COLUMNS, DATE, SIMULATED, RunSheet
from .sampling import Lives, Sampling, find_lives, guess_cycle, guess_sampling
from .survey import FolderSurvey, numeric_share
from .words import CONTEXT, HEALTHY, HEALTHY_INITIALS, LABEL, STATISTIC, TIME

_LISTED_CLASSES = 8
_NEAR_THE_END, _FAR_FROM_IT = 0.15, 0.3
"""As shares of a usual life: the cycles left that count as faulty, and as healthy."""
_MOST_CLASSES = 30
_SELDOM = 0.01


@dataclass
class Guess(GuessedRoles):
    label_candidates: dict[str, list[str]] = field(default_factory=dict)
    """If no label is found: the fields with few values, and those values."""
    healthy: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    """Labels that resemble a healthy one, and so are put in neither class."""
    sheet_order: list[str] = field(default_factory=list)
    """In place of `order`, for the runs of a sheet."""
    has_planned_days: bool = False
    """Whether only a sheet's plan speaks for `day`."""
    simulated: bool = False
    keys: dict[str, object] = field(default_factory=dict)
    """`long`, `time` and `quality`."""
    missing: list[float] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    """The columns that a test plan stepped through."""
    lives: Lives | None = None
    load: str | None = None
    """A number in the file names that recurs under each label."""
    sampling: Sampling = field(default_factory=Sampling)
    context: list[str] = field(default_factory=list)
    sensors: dict[str, list[str]] = field(default_factory=dict)
    giveaways: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns, each with the reason."""


def _distinct(texts: Texts) -> list[str]:
    """A field's values in natural order, each in one spelling."""
    unified = Field(texts, str).unified(value_key)
    return sorted((text for text in np.unique(unified).tolist() if text), key=natural_key)


def _zero_or_one(survey: FolderSurvey) -> str | None:
    """The column of 0 and 1 that is 1 wherever another such is. One that pulses in a recording is a pin."""
    ones = {name: texts == "1" for name, texts in survey.columns.items() if set(texts.tolist()) == {"0", "1"}}
    first = survey.peeks[0] if survey.peeks else None
    if first and (first.is_signal or first.paces):
        ones = {
            name: rows
            for name, rows in ones.items()
            if len(first.edges.get(name, ())) < 8 <= first.stretches.get(name, 0)
        }
    return next(
        (name for name, rows in ones.items() if all((rows >= other).all() for other in ones.values())), None
    )


def _by_initials(values: list[str]) -> list[str]:
    """The healthy one of labels such as `h` and `b`."""
    found = [value for value in values if value_key(value) in HEALTHY_INITIALS]
    return found if len(found) == 1 and all(re.fullmatch("[A-Za-z]{1,3}", value) for value in values) else []


def _guess_label(survey: FolderSurvey, fields: dict[str, Texts], stated: str | None) -> str | None:
    """The one of the `fields` that is `stated`, or else that looks most like a label."""
    if stated:
        if found := matching_names(stated, list(fields)):
            return found[0]
        raise InputError(f'{option("label")}: the data has no column "{stated}". {closest(stated, fields)}')
    merits = {}
    for name, texts in fields.items():
        if 1 < len(np.unique(texts)) <= _MOST_CLASSES:
            worded = any(HEALTHY.fullmatch(value_key(text)) for text in _distinct(texts))
            merits[name] = 2 * worded + bool(LABEL.search(name))
    if any(merits.values()):
        return max(merits, key=merits.__getitem__)
    lettered = (name for name in survey.captures if name in merits and _by_initials(_distinct(fields[name])))
    return next(lettered, None) or _zero_or_one(survey)


def _classes(guess: Guess, texts: Texts, stated: list[str] | None) -> Bools:
    values = _distinct(texts)
    for value in stated or ():
        if value_key(value) not in map(value_key, values):
            raise InputError(
                f'{option("healthy")}: "{guess.label}" is never "{value}". {closest(value, values)}'
            )
    guess.healthy = stated or [value for value in values if HEALTHY.fullmatch(value_key(value))]
    guess.healthy = guess.healthy or _by_initials(values)
    says_fault = re.search("(?i)fault|fail|defect|label|class|target|anomaly", guess.label or "")
    if not guess.healthy and (
        says_fault or (values == ["0", "1"] and not re.search("(?i)health|ok|good|pass", guess.label or ""))
    ):
        guess.healthy = [value for value in values if value_key(value) in ("0", "false", "no")]
    healthy = set(map(value_key, guess.healthy))
    others = [value for value in values if value_key(value) not in healthy and not is_missing(value)]
    guess.doubtful = [value for value in others if resembles(value_key(value), sorted(healthy))]
    guess.faults = [value for value in others if value not in guess.doubtful]
    return ~Field(texts, str).among(guess.healthy)


def _why_not_a_sensor(name: str, texts: Texts, survey: FolderSurvey) -> str | None:
    filled = np.mean([not is_missing(text) for text in texts[:: len(texts) // 500 + 1].tolist()])
    is_slower = any(
        name in peek.paces and peek.paces[name] > min(peek.paces.values()) for peek in survey.peeks[:1]
    )
    if filled < 0.2 and not is_slower:
        return "mostly empty"
    if len(np.unique(texts)) == 1:
        return "never changes"
    if any(name == peek.clock and name in peek.paces for peek in survey.peeks[:1]):
        return "a time or counter"
    if numeric_share(texts) < 0.9:
        return "text"
    levels, counts = np.unique(texts, return_counts=True)
    if levels.tolist() == ["0", "1"] and counts[1] < _SELDOM * len(texts):
        return "a mark that is seldom set"
    named = TIME.fullmatch(without_unit(name)) or re.search("(?i)(^|_| )(id|time)(_m?s)?$", name)
    in_seconds = any(seconds_in(peek.units.get(name, "")) for peek in survey.peeks) and runs_on(name, survey)
    steps_evenly = survey.peeks and all(name in peek.steps for peek in survey.peeks)
    is_signal = survey.peeks and survey.peeks[0].is_signal and often_falls(texts)  # as in `X097_DE_time`
    if steps_evenly or in_seconds or (named and not is_signal and not is_temperature(name, texts)):
        return "a time or counter"
    return None


def _is_stepped_through(texts: Texts) -> bool:
    """Whether it has each of a few values equally often, as no measurement does."""
    counts = np.unique(texts, return_counts=True)[1]
    return len(counts) > 2 and counts.min() == counts.max() >= 20


def _reading_keys(guess: Guess, survey: FolderSurvey) -> None:
    """How the files were read, so that the reader need not guess again."""
    for key in ("long", "quality"):
        stated = [peek.keys[key] for peek in survey.peeks if key in peek.keys]
        stated = [one for one in stated if one.get("column", "") != guess.label]
        good = {"good": sorted({mark for one in stated for mark in one["good"]})} if key == "quality" else {}
        guess.keys |= {key: stated[0] | good} if stated else {}
    if len(clocks := {peek.clock for peek in survey.peeks}) == 1 and (clock := clocks.pop()):
        guess.keys["time"] = clock


def _sort_columns(guess: Guess, survey: FolderSurvey, fields: dict[str, Texts], fault: Bools | None) -> None:
    numbers = {name: Field(texts, str).as_numbers() for name, texts in fields.items()}
    values = {name: fields[name] if own is None else own for name, own in numbers.items()}
    flags = [] if fault is None else label_flags({n: values[n] for n in fields if n in survey.columns}, fault)
    for name, texts in fields.items():
        leaks = name in flags or (fault is not None and leaks_label(values[name], fault))
        reason = _why_not_a_sensor(name, texts, survey) if name in survey.columns else "text"
        leaks &= len({peek.units.get(name) for peek in survey.peeks} - {None}) < 2  # else it is converted
        if leaks and name not in survey.captures:  # the draft leaves those to a wildcard
            guess.giveaways.append(name)
        setting = guess.cycle is not None and is_steady(survey, name, guess.cycle)
        if leaks and len(np.unique(texts)) <= _MOST_CLASSES and name in survey.columns and not setting:
            guess.left_out[name] = "gives the label away"
        elif isinstance(guess.cycle, dict) and name == guess.cycle.get("trigger"):
            guess.sensors |= {} if "edge" in guess.cycle else {name: [name]}
        elif reason is None and not setting and not CONTEXT.search(name) and name not in guess.settings:
            grouped = STATISTIC.fullmatch(name) if guess.cycle is None else None
            guess.sensors.setdefault(grouped[1] if grouped else name, []).append(name)
        elif reason is None or (reason == "text" and name not in survey.captures and is_discrete(texts)):
            guess.context.append(name)
        elif name not in survey.captures:
            guess.left_out[name] = reason
    for name in () if guess.sensors or survey.channels else guess.giveaways:  # as there is nothing else
        if name in guess.left_out and name not in flags and not _why_not_a_sensor(name, fields[name], survey):
            guess.sensors[name] = [name]
            del guess.left_out[name]
    signals = (numbers[name] for columns in guess.sensors.values() for name in columns)
    codes = {overload_code(own) for own in signals if own is not None}
    guess.missing = sorted(code for code in codes if code and is_no_count(code))


def _arrange_lives(guess: Guess, survey: FolderSurvey, fields: dict[str, Texts], lives: Lives) -> None:
    """Each life is a run. Without a label, its last cycles are the faulty ones."""
    guess.lives, guess.unit, guess.order = lives, lives.unit, lives.counter
    guess.run = ["file", lives.unit] if survey.files > 1 else [lives.unit]
    del fields[lives.unit], fields[lives.counter]
    if guess.label is None:
        far, near = (
            max(int(float(f"{share * lives.length:.1g}")), 1) for share in (_FAR_FROM_IT, _NEAR_THE_END)
        )
        guess.label, guess.healthy, guess.faults = CYCLES_LEFT, [f">= {max(far, near + 1)}"], [f"<= {near}"]


def _load(guess: Guess, survey: FolderSurvey, fields: dict[str, Texts]) -> str | None:
    """A number in the file names that is no counter, and that each label has been recorded at."""
    labels = survey.captures.get(guess.label or "")
    if labels is None:
        return None
    for name in (name for name in survey.captures if name in fields):
        numbers = Field(fields[name], str).as_numbers()
        if (
            numbers is not None
            and len(levels := np.unique(numbers)) > 2
            and np.diff(levels).min() >= 5
            and all(len(np.unique(numbers[labels == label])) == len(levels) for label in np.unique(labels))
        ):
            return name
    return None


def _as_the_sheet_says(survey: FolderSurvey, sheet: RunSheet, healthy: list[str] | None) -> Guess:
    """Days are those on which the runs were really recorded, wherever the files or the sheet tell them."""
    guess = Guess(label="state", unit="unit", run=["run"], sheet_order=["order"])
    _classes(guess, np.array([row.state for row in sheet.rows]), healthy)
    started = set(survey.captures.get("started", np.array([])).tolist())
    dated = set(map(value_key, sheet.dates))
    guess.simulated = started == {SIMULATED}
    if started and not guess.simulated:
        guess.sheet_order = ["started"] + ["order"] * (not survey.by_record)
    elif not guess.simulated and dated >= set(map(value_key, survey.captures["run"].tolist())):
        guess.day = DATE
    else:
        guess.day, guess.has_planned_days = "day", not guess.simulated
    if survey.by_record:
        guess.cycle, guess.sensors = "file", {name: [name] for name in survey.columns}
        guess.sheet_order.append("number")
    else:
        guess.cycle = guess_cycle(survey, guess.label)
        cut = guess.cycle.get("column") if isinstance(guess.cycle, dict) else None
        taken = {*map(name_key, COLUMNS), name_key(cut or "")}
        fault = ~Field(survey.side_columns["state"], str).among(guess.healthy)
        columns = {name: texts for name, texts in survey.columns.items() if name_key(name) not in taken}
        _sort_columns(guess, survey, columns, fault if 0 < fault.sum() < len(fault) else None)
    logged = set(map(name_key, survey.columns))
    guess.context += [name for name in sheet.conditions if name_key(name) not in logged]
    channels = [column for columns in guess.sensors.values() for column in columns]
    guess.sampling = guess_sampling(survey, guess.cycle, channels)
    return guess


def make_guess(survey: FolderSurvey, label: str | None, healthy: list[str] | None) -> Guess:
    """`label` and `healthy` are guessed unless they are given."""
    if survey.sheet:
        if label not in (None, "state"):
            raise InputError(
                f'{option("label")}: {survey.sheet.path} gives the label, in "state". Leave it out.'
            )
        return _as_the_sheet_says(survey, survey.sheet, healthy)
    fields = survey.columns | survey.side_columns | survey.captures
    qualifiers = {name: what for peek in survey.peeks[::-1] for name, what in peek.qualifiers.items()}
    qualifiers = qualifiers if qualifiers and guess_cycle(survey, label) else {}
    free = {name: texts for name, texts in fields.items() if label or name not in qualifiers}
    doubtful = {name: fields[name] for name in fields if qualifiers.get(name) == MARKS_OR_LABEL}
    label = _guess_label(survey, free, label) or (_guess_label(survey, doubtful, None) if doubtful else None)
    left_out = {name: f"gives {what}" for name, what in qualifiers.items() if name != label}
    fields = {name: texts for name, texts in fields.items() if name not in left_out}
    guess, fault = Guess(label=label, left_out=left_out), None
    if guess.label and healthy and any(map(comparisons, healthy)):
        guess.healthy, fault = healthy, ~Field(fields.pop(guess.label), str).among(healthy)
    elif guess.label:
        fault = _classes(guess, fields.pop(guess.label), healthy)
    elif healthy:
        raise InputError(
            f"{option('healthy')}: no column looks like the label. Name it with {option('label')}."
        )
    else:
        few = [name for name, texts in fields.items() if 1 < len(np.unique(texts)) <= _LISTED_CLASSES]
        guess.label_candidates = {name: _distinct(fields[name]) for name in few}
    if (lives := find_lives(survey)) and {lives.unit, lives.counter} <= fields.keys():
        _arrange_lives(guess, survey, fields, lives)
    else:
        guess.cycle = guess_cycle(survey, guess.label)
        if isinstance(guess.cycle, dict):
            fields.pop(guess.cycle.get("column", ""), None)
        guess_arrangement(guess, survey, fields)
        guess.day = guess_day(guess, survey)
        fields.pop(guess.day or "", None)
    fault = fault if guess.healthy else None
    if fault is not None:
        known = survey.columns | survey.side_columns | survey.captures
        guess.giveaways += [n for n in (guess.unit, guess.day) if n and leaks_label(known[n], fault)]
    if guess.cycle is None:
        guess.settings = [n for n in fields if n in survey.columns and _is_stepped_through(fields[n])]
    elif guess.cycle != "row":
        _reading_keys(guess, survey)
    if guess.label is None:
        guess.label_candidates |= {name: _distinct(fields[name]) for name in guess.settings}
    _sort_columns(guess, survey, fields, fault)
    guess.load = _load(guess, survey, fields)
    guess.context += [guess.load] if guess.load else []
    guess.sensors |= {channel: [channel] for channel in survey.channels}
    channels = [column for columns in guess.sensors.values() for column in columns]
    guess.sampling = guess_sampling(survey, guess.cycle, channels)
    return guess
