"""The terminal's part of `dataset`, `init`, `check`, `features` and `schema`."""

import json
from collections.abc import Sequence
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import workflow
from ..core.text import amount, count
from . import output
from .command import PATH, PYTHON_ONLY, VERBATIM, Form, JsonOption, command

if TYPE_CHECKING:
    from ..data.recordings.health import ChannelHealth
    from ..workflow.inspecting import CheckResult, ClassCounts, Classes, FeaturesResult
    from ..workflow.results import DatasetResult, Draft

_LISTED = 24
_NO_DAYS = (
    "Days: not known, so nothing shows how the rates vary from one day to the next. In [data], name the "
    'field of each sitting, as in day = "date", or give an order that holds dates.'
)


@command(workflow.dataset, source=VERBATIM)
def dataset(call: "partial[DatasetResult]", as_json: JsonOption = False) -> None:
    """Fetch or unpack a public data set, or simulate a rig, and write its study.

    \b
    Examples:
      rigwatch dataset simulated --out sim
      rigwatch dataset actuators --from Data.tar.xz --out act
    """
    output.show(call(), as_json, _describe_dataset)


def _describe_dataset(result: "DatasetResult") -> None:
    output.say(f"{result.name}: {result.credit}.")
    if result.licence:
        output.say(f"Licence: {result.licence}.")
    for study in result.studies:
        output.say(f"Wrote {study}")
    output.next_command("run", result.studies[0], "--out", Path(result.studies[0]).with_name("work"))


@command(workflow.init, path=PATH)
def init(call: "partial[Draft]", as_json: JsonOption = False) -> None:
    """Look at your files and draft a commented study: likely sensors, label, runs, units and days.

    \b
    Examples:
      rigwatch init recordings/
      rigwatch init cycles.csv --label state --healthy ok --prices prices.xlsx
    """
    output.show(call(), as_json, _describe_draft)


def _describe_draft(draft: "Draft") -> None:
    output.say(f"Drafted {draft.study} for {count(draft.files, 'file')}. It holds guesses: read it through.")
    output.say(f"Label: {draft.label or 'not found'}; healthy: {', '.join(draft.healthy) or 'not known'}")
    output.say(f"Sensors: {', '.join(draft.sensors)}")
    if draft.left_out:
        output.say(f"Left out: {', '.join(f'{name} ({why})' for name, why in draft.left_out.items())}")
    for step in draft.to_do:
        output.say(f"To do: {step}")
    output.next_command("check", draft.study)


@command(workflow.check, study=PATH, data=PYTHON_ONLY)
def check(call: "partial[CheckResult]", as_json: JsonOption = False) -> None:
    """Show what a study reads: cycles by class, run, unit and day, and channels with gaps, flat or saturated.

    \b
    Examples:
      rigwatch check study.toml
    """
    output.show(call(), as_json, _describe_check)


def _describe_check(result: "CheckResult") -> None:
    left_out = (
        f"; keep, drop and the label's limits left out {result.filtered_out:,} more"
        if result.filtered_out
        else ""
    )
    output.say(
        f"{count(result.cycles, 'simulated cycle' if result.simulated else 'cycle')} with "
        f"{count(result.features, 'feature')}, from {count(result.files, 'file')}{left_out}."
    )
    _rows(result)
    for classes in result.classes:
        _classes(classes)
    if not result.classes[0].days:
        output.say()
        output.say(_NO_DAYS)
    output.say()
    kind = "Channel" if result.channels[0].samples else "Column"
    header = ["Sensor", "Price", kind, "Samples", "Low", "High", "Gaps", "Flat", "Saturated"]
    output.table(
        header, (_channel_row(channel, result) for channel in result.channels), right=[1, *range(3, 9)]
    )
    output.say("Gaps, Flat and Saturated count cycles. Low and High are as recorded.")
    for note in result.notes:
        output.say(f"Note: {note}")
    output.next_command("select", result.study, "--out", Path(result.study).with_name("work"))


def _rows(result: "CheckResult") -> None:
    total = result.rows_used + sum(result.rows_passed.values())
    output.say(f"Of {count(total, 'row')}, {result.rows_used:,} went into them.")
    for why, rows in result.rows_passed.items():
        output.say(f"  Not used, as they {why}: {rows:,}")
    if result.files_unopened:
        output.say(f"  Not opened, by keep and drop: {count(result.files_unopened, 'file')}")
    if filled := [f"{one.filled:,} of {one.name}" for one in result.channels if one.filled]:
        output.say(f"Samples that resampling filled in: {', '.join(filled)}.")


def _classes(classes: "Classes") -> None:
    _tallies(f"Label ({classes.fault})" if classes.fault else "Label", classes.labels)
    if classes.units:
        _tallies("Unit", classes.units)
    if classes.days:
        _tallies("Day", classes.days)
    if 0 < len(classes.runs) <= _LISTED:
        _tallies("Run", classes.runs)
    elif classes.runs:
        sizes = [run.healthy + run.faulty for run in classes.runs]
        mixed = sum(bool(run.healthy and run.faulty) for run in classes.runs)
        output.say(
            f"\n{count(len(sizes), 'run')} of {_range(min(sizes), max(sizes))} cycles; "
            f"{mixed:,} with both classes. --json lists them."
        )
    if classes.giveaways:
        more = f" and {len(classes.giveaways) - 8} more" if len(classes.giveaways) > 8 else ""
        output.say(
            "These give the label away, alone or as flags together: "
            f"{', '.join(classes.giveaways[:8])}{more}. Make sure that each shows the fault, and not the "
            "day, unit or set-up."
        )


def _tallies(heading: str, tallies: Sequence["ClassCounts"]) -> None:
    rows = [(t.name, f"{t.healthy:,}", f"{t.faulty:,}", t.runs, t.held_out_runs) for t in tallies[:_LISTED]]
    output.say()
    output.table([heading, "Healthy", "Faulty", "Runs", "Held out"], rows, right=range(1, 5))
    if len(tallies) > _LISTED:
        output.say(f"... and {len(tallies) - _LISTED:,} more; --json lists all.")


def _channel_row(channel: "ChannelHealth", result: "CheckResult") -> list[object]:
    price = result.prices[channel.sensor]
    return [
        channel.sensor,
        "?" if price is None else amount(price, result.currency),
        channel.name,
        _range(*channel.samples) if channel.samples else "-",
        *("-" if extreme is None else f"{extreme:.6g}" for extreme in (channel.low, channel.high)),
        *(f"{cycles:,}" for cycles in (channel.gaps, channel.flat, channel.saturated)),
    ]


def _range(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


@command(workflow.features, study=PATH, data=PYTHON_ONLY, out=Form(Path, default=Parameter.empty))
def features(call: "partial[FeaturesResult]", as_json: JsonOption = False) -> None:
    """Write a study's features as a table, with each cycle's label, run and fold.

    \b
    Examples:
      rigwatch features study.toml --out features.csv
    """
    output.show(call(), as_json, _describe_features)


def _describe_features(result: "FeaturesResult") -> None:
    output.say(
        f"Wrote {result.file}: {count(result.cycles, 'cycle')}, {count(len(result.columns), 'column')}."
    )


@command(workflow.schema)
def schema(call: "partial[dict[str, Any]]", _as_json: JsonOption = False) -> None:
    """Print the JSON Schema of the study file, which editors use to complete and check it.

    \b
    Examples:
      rigwatch schema > study.schema.json
    """
    output.say(json.dumps(call(), indent=1))
