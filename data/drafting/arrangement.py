"""Guesses which fields give the units, the runs, the order and the days."""

import re
from dataclasses import dataclass
from string import digits

import numpy as np

from ...core.arrays import Texts
from ...core.errors import InputError
from ..cycles.days import days_of_order
from ..study.fields import Field
from ..study.order import order_key
from ..values.cells import is_missing
from .columns import is_discrete, is_steady, is_temperature, runs_on
from .file_names import is_stamp
from .survey import FolderSurvey
from .words import CYCLE, DAYS, RUN, STATISTIC, TIME, UNIT


@dataclass
class GuessedRoles:
    """The fields that say what a cycle is, and which belong together."""

    cycle: object = None
    """As `data.cycle`."""
    label: str | None = None
    unit: str | None = None
    day: str | None = None
    run: object = None
    """As `data.run`."""
    order: str | None = None


def _called(words: re.Pattern[str], name: str, texts: Texts) -> bool:
    """By its name, or by values such as `run12`."""
    if STATISTIC.fullmatch(name) or is_temperature(name, texts):
        return False
    values = np.unique(texts)[:50].tolist()
    return bool(words.search(name)) or all(words.match(text) and re.search(r"\d", text) for text in values)


def _word_before(name: str, survey: FolderSurvey) -> str | None:
    """What a capture is called in the file names, such as `Test` in `Test {part1}.csv`."""
    found = re.search(rf"([A-Za-z]+)[ _-]*\{{{re.escape(name)}\}}", survey.patterns[0])
    return found[1] if found else None


def _is_just(words: re.Pattern[str], name: str) -> bool:
    """True of `run` and `Run ID`, but not of `test_temp`."""
    return bool(re.fullmatch(r"(?i)[\W_]*(id|no|nr|num|number|name)?[\W_]*", words.sub("", name, count=1)))


def _can_order(texts: Texts) -> bool:
    """False of counters such as `stroke3`, which are neither numbers nor dates."""
    return not any(re.fullmatch(r"\D+\d*", text) for text in np.unique(texts).tolist())


def _dating_clock(survey: FolderSurvey) -> str | None:
    clocks = {peek.clock if peek.dated else None for peek in survey.peeks}
    return clocks.pop() if len(clocks) == 1 and clocks <= survey.columns.keys() else None


def _run_fields(guess: GuessedRoles, survey: FolderSurvey, run: list[str]) -> list[str]:
    """Numbering often starts afresh for each unit, and under each label. A run above its labels is one."""
    places = list(survey.captures)
    above = places[: places.index(run[-1])] if run[-1] in places else places
    outer = ((guess.unit, places), (guess.label, above))
    return [*(name for name, among in outer if name and name in among), *run]


def _restarts_with(guess: GuessedRoles, survey: FolderSurvey, fields: dict[str, Texts]) -> list[str]:
    """The captures, such as a folder, in each of which the counter that gives the order starts afresh."""
    if guess.order not in survey.captures:
        return []
    known = [
        survey.captures[n].tolist() for n in (guess.unit, guess.label, guess.order) if n in survey.captures
    ]
    if len(set(zip(*known, strict=True))) == len(survey.peeks) or is_stamp(known[-1][0]):
        return []
    return [n for n in survey.captures if n in fields and 1 < len(np.unique(fields[n])) < len(survey.peeks)]


def guess_arrangement(guess: GuessedRoles, survey: FolderSurvey, fields: dict[str, Texts]) -> None:
    """Unit, order and run. The fields that it uses are taken out of `fields`."""

    def take(words: re.Pattern[str], discrete: bool) -> str | None:
        for name in sorted(fields, key=lambda name: discrete and not _is_just(words, name)):
            texts = fields[name]
            fits = is_discrete(texts) if discrete else len(np.unique(texts)) > 1 and (texts != "").all()
            # A duration repeats; the time of recording hardly does.
            if words is TIME and guess.cycle is None:
                fits = fits and (is_stamp(texts[0]) or len(np.unique(texts)) > len(texts) / 2)
            if words is TIME and name in survey.columns:  # a ready table's numbered rows may be shuffled
                numbered = np.char.isdigit(texts).all() and len(np.unique(texts)) == len(texts)
                fits = fits and (numbered or runs_on(name, survey))
            stamped = words is TIME and is_stamp(texts[0])
            called = _called(words, _word_before(name, survey) or name, texts)
            fits = fits and (stamped or called) and (discrete or _can_order(texts))
            if fits and is_steady(survey, name, guess.cycle):
                del fields[name]
                return name
        return None

    known = dict(fields)
    guess.unit, run = take(UNIT, discrete=True), take(RUN, discrete=True)
    guess.order = take(TIME, discrete=False) or take(CYCLE, discrete=False)
    several = isinstance(guess.cycle, dict)
    if guess.cycle and (clock := _dating_clock(survey)) and (guess.order is None or several):
        fields.update({guess.order: known[guess.order]} if guess.order else {})
        guess.order = clock
        fields.pop(clock, None)
    if run:
        guess.run = _run_fields(guess, survey, [run])
    elif guess.cycle == "file" and (folders := _restarts_with(guess, survey, fields)):
        guess.run = _run_fields(guess, survey, folders)
    elif several and survey.files >= 10:
        guess.run = "file"
    elif guess.cycle == "row":
        guess.run = {"change": list(survey.side_columns)}
    elif several or (guess.order and guess.cycle):
        guess.run = {"blocks": 10 if guess.unit else 40}
    if guess.order is None and (several or guess.cycle == "row"):
        guess.order = "position"


def _tells_days(texts: Texts) -> bool:
    """Whether days follow from this order, once any doubt about the format of its dates is settled."""
    order = Field(texts, str)
    try:
        return days_of_order([(order, order_key(order, None))], None) is not None
    except InputError:
        return is_stamp(texts[0])


def _names_days(words: re.Pattern[str], name: str, texts: Texts, survey: FolderSurvey) -> bool:
    """True of `Day`, `test_date`, values such as `day3` and dates in a path, but not of `phase_shift`."""
    values = np.unique(texts).tolist()
    if any(is_missing(text) or re.fullmatch(r"-?\d*\.\d+", text) for text in values):
        return False
    in_path = name in survey.captures
    if (in_path and all(map(is_stamp, values))) or all(
        words.match(t) and _is_just(words, t.rstrip(digits)) for t in values
    ):
        return True
    called = _word_before(name, survey) or name
    is_called = words.search(called) and any(
        _is_just(words, one) for one in (called, RUN.sub("", called, count=1))
    )
    return bool(is_called) and (in_path or len(values) <= len(texts) / 2 or _tells_days(texts))


def guess_day(guess: GuessedRoles, survey: FolderSurvey) -> str | None:
    """The field that names each sitting, unless the order tells that. It may name the runs as well."""
    fields = survey.columns | survey.side_columns | survey.captures
    if guess.order in fields and _tells_days(fields[guess.order]):
        return None
    free = [name for name in fields if name not in (guess.label, guess.unit)]
    named = (n for words in DAYS for n in free if _names_days(words, n, fields[n], survey))
    return next(named, _dating_clock(survey) if guess.cycle else None)
