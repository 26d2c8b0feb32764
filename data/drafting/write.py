"""Words a guess as a commented study."""

import json
import re
from collections.abc import Iterator, Mapping

import numpy as np

from ..study.fields import Field
from ..study.study import CYCLES_LEFT
from ..values.cells import tidy
from .guess import Guess
from .sampling import Sampling
from .survey import FolderSurvey

_CYCLE_NOTES = {
    "file": "each file is one cycle",
    "row": "a file per channel, a row per cycle",
    "column": "a cycle lasts while this column keeps its value",
    "window": "CHECK: a guess; make it the samples in one stroke or revolution",
    "trigger": "CHECK: cuts a cycle at each stroke, here and on the device",
}
_READING_NOTES = {
    "long": "a row names a channel, and gives one value",
    "quality": "any other mark makes a sample missing",
    "time": "when each sample was taken",
}
_SAMPLING_NOTES = {
    "rate": "samples per second",
    "resample": 'CHECK: samples are lost, uneven or at other rates; "hold" suits a log of changes',
    "slice": "CHECK: the samples of a cycle that count; motion ends before the last",
    "idle": "the machine rests here",
    "segments": "mean and spread of each part of the stroke",
    "frequency_bands": "RMS in each part of the spectrum, for vibration",
    "unit": "the files differ, and are converted to this",
    "tolerance": "each cycle began at any phase of the device's timer",
    "calibration": "from the firmware's wiring",
}
_CODE_NOTE = "CHECK: looks like a code for no reading"
_MOST_FOR_EXHAUSTIVE = 17
_LISTED = 8


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return re.sub("[\udc80-\udcff]", "?", text)  # a byte of a file's name that is not UTF-8


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else "?" for letter in text)


def _line(key: str, value: object, note: str = "") -> str:
    if key in ("files", "run", "unit", "order") and isinstance(value, list) and len(value) == 1:
        value = value[0]
    setting = f"{key} = {_toml(value)}"
    return f"{setting:<30} {_comment(note)}" if note else setting


def field_names(guess: Guess, survey: FolderSurvey) -> dict[str, str]:
    """Better names for the captures that the study uses."""
    if survey.sheet:
        return {}
    run = guess.run[-1] if isinstance(guess.run, list) else None
    roles = {guess.label: "state", guess.unit: "unit", guess.day: "day", run: "run"}
    roles |= {guess.order: "order", guess.load: "load"}
    taken = {name.casefold() for name in survey.columns | survey.side_columns}
    return {
        old: new + "_name" * (new in taken) for old, new in roles.items() if old and old in survey.captures
    }


def _data(guess: Guess, survey: FolderSurvey, names: Mapping[str, str]) -> Iterator[str]:
    def named(value: object) -> object:
        if isinstance(value, list):
            return [named(item) for item in value]
        return names.get(value, value) if isinstance(value, str) else value

    def capture(match: re.Match[str]) -> str:
        if match[1] in names:
            return f"{{{names[match[1]]}}}"
        if isinstance(guess.run, list) and match[1] in guess.run:
            return match[0]
        return "*" if guess.label and guess.run else match[0]  # it may yet name the label or the run

    yield "[data]"
    yield _line("files", [re.sub(r"\{(part\d+)\}", capture, pattern) for pattern in survey.patterns])
    if survey.peeks and survey.peeks[0].headless:
        yield _line("columns", named(list(survey.columns)), "the file has no header")
    if guess.cycle is None:
        yield "# Read as a ready table, a row per cycle. If a row is a sample, add cycle = { window = N }."
    else:
        kind = next(iter(guess.cycle)) if isinstance(guess.cycle, dict) else str(guess.cycle)
        yield _line("cycle", guess.cycle, _CYCLE_NOTES[kind])
        yield from (_line(key, value, f"CHECK: {_READING_NOTES[key]}") for key, value in guess.keys.items())
        yield from _sampling(guess.sampling, wants_idle=bool(survey.sheet))
    yield from [_line("missing", guess.missing, _CODE_NOTE)] * bool(guess.missing)
    yield from [_line("side", survey.side)] * bool(survey.side)
    if survey.strays:
        yield _line("drop", {"file": survey.strays}, "CHECK: these have other columns than the rest")
    if guess.run:
        yield _line("run", named(guess.run), "CHECK: cycles of one run are never split")
    else:
        yield "# " + _line(
            "run", "FIELD", "CHECK: what cycles recorded in one go share; without it, rates are optimistic"
        )
    for key, value, note in (
        ("unit", guess.run if guess.lives else guess.unit, "CHECK: the physical machine"),
        ("day", guess.day, "CHECK: cycles that share it were recorded in one sitting"),
        (
            "order",
            guess.sheet_order or guess.order,
            "CHECK: time order" + ", by the files' names" * (guess.order == "position"),
        ),
        (
            "context",
            guess.context,
            "CHECK: never trained on" + "; is the number in the names a load?" * bool(guess.load),
        ),
    ):
        if value:
            yield _line(key, named(value), note)
    if guess.lives and guess.label != CYCLES_LEFT:
        yield "# " + _line("wear_out", True, "CHECK: set it if each unit ran until it wore out")
    for name, reason in guess.left_out.items():
        yield _comment(f"Left out: {named(name)} ({reason})")


def _held(values: list[str]) -> str:
    if len(values) <= _LISTED or (numbers := Field(np.array(values), str).as_numbers()) is None:
        return ", ".join(values[:30])
    low, *_, near, high = np.array(values)[np.argsort(numbers)]
    return f'{low} to {high} (a limit such as ">= {near}" will do)'


def _label(guess: Guess, names: Mapping[str, str]) -> Iterator[str]:
    if guess.label is None and not guess.label_candidates:
        yield _comment(
            "CHECK: no label was found, so every cycle counts as healthy. If some are faulty, add:"
        )
        yield from (f"# {line}" for line in ("[label]", _line("field", "FIELD"), _line("healthy", ["ok"])))
        return
    yield "[label]"
    if guess.label is None:
        yield _comment("If every cycle is healthy, delete this table.")
        yield "# " + _line(
            "field", "FIELD", "TO DO: a column, a {capture} in files, or a column of data.side"
        )
        yield "# " + _line("healthy", ["ok"], "TO DO")
        for name, values in guess.label_candidates.items():
            yield _comment(f"{names.get(name, name)} holds {_held(values)}")
        return
    yield _line("field", names.get(guess.label, guess.label))
    if guess.healthy:
        yield _line("healthy", guess.healthy, "CHECK")
        if guess.label == CYCLES_LEFT:
            yield _line("faults", guess.faults, "CHECK: only if each unit ran until it failed")
        elif guess.faults:
            yield _line("faults", guess.faults, "any other value is an error")
        if guess.doubtful:
            yield _comment(f"TO DO: add to healthy or to faults: {_toml(guess.doubtful)}")
    else:
        yield "# " + _line("healthy", [], f"TO DO: which of {_held(guess.faults)}?")


def sensor_names(guess: Guess, names: Mapping[str, str]) -> dict[str, list[str]]:
    """Without units in brackets, or the commas that separate sensors on a command line."""
    sensors: dict[str, list[str]] = {}
    for name, columns in guess.sensors.items():
        plain = (
            tidy(re.sub(r"\s*[(\[][^()\[\]]*[)\]]$|,", " ", names.get(name, name).strip("*_"))) or "sensor"
        )
        while plain.casefold() in map(str.casefold, sensors):
            plain += "_"
        sensors[plain] = [names.get(column, column) for column in columns]
    return sensors


def _sensors(guess: Guess, survey: FolderSurvey, names: Mapping[str, str]) -> Iterator[str]:
    if survey.price_list:
        yield from ("[prices]", _line("file", survey.price_list), "")
    yield "# A sensor is a part that you can buy. Delete those that are not, and merge those on one part."
    giveaways = {names.get(name, name) for name in guess.giveaways}
    for name, columns in sensor_names(guess, names).items():
        yield f"[sensors.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]"
        if not survey.has_price(name):
            yield f"{'# price =':<30} # TO DO" + ', or part = "its name in the list"' * bool(
                survey.price_list
            )
        note = "CHECK: gives the label away" if giveaways & set(columns) else ""
        yield _line("features" if guess.cycle is None else "channels", columns, note)
        for key, value in guess.sampling.by_channel.get(columns[0], {}).items():
            yield _line(key, value, _SAMPLING_NOTES[key])
        if survey.sheet:
            yield "# " + _line(
                "tolerance", {"offset": 0.0, "gain": 0.01}, "from its data sheet, to be supported"
            )
        yield ""


def _sampling(sampling: Sampling, wants_idle: bool) -> Iterator[str]:
    for key, note in _SAMPLING_NOTES.items():
        is_doubtful = key == "rate" and sampling.assumes_seconds
        doubt = "; CHECK: if the file's time is in seconds; else state time_unit" * is_doubtful
        if key in sampling.keys:
            yield _line(key, sampling.keys[key], note + doubt)
    if "rate" not in sampling.keys:
        yield "# " + _line("rate", 1000, "samples per second")
    if wants_idle and "idle" not in sampling.keys:
        yield "# " + _line("idle", [0, 20], "samples in which the machine rests, to be supported")
    if "slice" not in sampling.keys:
        yield "# " + _line("slice", [0, 500], "the samples of a cycle that count")


def study_text(guess: Guess, survey: FolderSurvey) -> str:
    names = field_names(guess, survey)
    search = ("[search]", _line("method", "forward", "too many sensors to try every set"), "")
    limits = survey.sheet.limits if survey.sheet else {}
    lines = [
        "# Drafted by rigwatch init. Fill in each TO DO and look at each CHECK; then run rigwatch check.",
        '# currency = "$"',
        *[_line("simulated", True, "no real machine was measured")] * guess.simulated,
        "",
        *_data(guess, survey, names),
        "",
        *_label(guess, names),
        "",
        *_sensors(guess, survey, names),
        *(search if len(guess.sensors) > _MOST_FOR_EXHAUSTIVE else ()),
        "[requirement]",
        *(
            _line(key, limits[key], "from the sheet") if key in limits else f"# {key} = {usual}"
            for key, usual in (("max_fpr", "0.05"), ("min_tpr", "0.90"))
        ),
    ]
    return "\n".join(lines) + "\n"
