"""A saved run, and a later one beside it on the same cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from ...core.arrays import Bools, Ints, Texts
from ...core.errors import InputError
from ...core.runtime import RuntimeSettings, VoteCounter
from ...core.text import count
from ...core.validation.changes import LEVEL, LISTED, Change, changed_cases, rate_changes
from ...core.workspace.records import Record, Stored
from ...data.cycles.recognising import rows_in
from ...data.cycles.splits import HELD_OUT
from ...data.cycles.stored_results import kept_snapshots
from ..checks.subject import Subject, id_of_cases
from ..result import BaselineComparison, Check, DeviceRecord, flat_settings

_CHOSEN_WITH_A_MONITOR = "runtime.limits", "runtime.votes", "runtime.window"
"""Another monitor has its own of these. Its voted alarms show whether they are worse."""


class SavedDetector(Record):
    fault: str | None
    id: str
    cases_id: str
    data_sha256: str
    data: str | None
    alarms: Annotated[str, Field(pattern="^[01]*$")]
    """A digit for each case."""
    resources: dict[str, dict[str, float]]
    """Size and latency for each kind of device, since they cannot be compared across kinds."""
    runtime: dict[str, str] = Field(default_factory=dict)
    """Like the next two, it is empty in a baseline of a run that did not note it."""
    images: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By board, the options of its image."""
    voted: Annotated[str, Field(pattern="^[01]*$")] = ""
    """Whether the vote is reached after each case."""


class Paired(NamedTuple):
    saved: SavedDetector
    rows: Ints
    """Of its cases, among the present ones."""


class Baseline(Stored):
    """Whole in itself, so that it can be kept under version control."""

    run: str
    detectors: tuple[SavedDetector, ...]

    def of(self, subject: Subject, path: Path) -> Paired:
        """The saved answers to this subject's cases, to which others may have been added."""
        fault = subject.monitor.fault
        saved = next((detector for detector in self.detectors if detector.fault == fault), None)
        if saved is None:
            what = f'for the fault "{fault}"' if fault else "for a study of one fault"
            raise InputError(f"{path}: has no detector {what}. Save a baseline of this workspace.")
        rows = _rows_of(saved, subject)
        if rows is None or {len(saved.alarms), len(saved.voted or saved.alarms)} != {len(rows)}:
            raise InputError(
                f"{path}: was measured on other cases ({saved.data or 'the held-out runs of that time'}), "
                "and a paired test needs the same. Test on those, or save a new baseline."
            )
        return Paired(saved, rows)


def _rows_of(saved: SavedDetector, subject: Subject) -> Ints | None:
    """Its cases are the first of the present ones, or were the held-out runs of an earlier selection."""
    cases, present = subject.cases, subject.snapshot
    if id_of_cases(cases.take(first := np.arange(min(len(saved.alarms), len(cases))))) == saved.cases_id:
        return first
    for earlier in () if subject.data else kept_snapshots(subject.layout):
        if id_of_cases(earlier.held_out) == saved.cases_id:
            place = {
                row: at for at, row in enumerate(rows_in(earlier, present)[present.fold == HELD_OUT].tolist())
            }
            rows = np.array([place.get(row, -1) for row in np.flatnonzero(earlier.fold == HELD_OUT).tolist()])
            if (rows >= 0).all() and np.array_equal(cases.fault[rows], earlier.held_out.fault):
                return rows
    return None


def _flags(digits: str) -> Bools:
    return np.array([digit == "1" for digit in digits], bool)


def voted_alarms(settings: RuntimeSettings, alarms: Bools, runs: Texts) -> Bools:
    """Whether the vote of `settings` is reached after each of the `alarms`, afresh in each of the `runs`."""
    unlatched, counters = settings.model_copy(update={"latch": False}), dict[str, VoteCounter]()
    pairs = zip(runs.tolist(), alarms.tolist(), strict=False)
    return np.array(
        [counters.setdefault(run, VoteCounter(unlatched)).add(alarm) == "fault" for run, alarm in pairs], bool
    )


def compare(
    run: str,
    paired: Paired,
    subject: Subject,
    alarms: Bools,
    device: DeviceRecord,
    resources: Mapping[str, float],
) -> BaselineComparison:
    saved, runtime = paired.saved, subject.monitor.runtime
    cases, before, alarms = subject.cases.take(paired.rows), _flags(saved.alarms), alarms[paired.rows]
    earlier = saved.resources.get(device.like, {})
    tpr, fpr = rate_changes(before, alarms, cases.fault, cases.run)
    voted = voted_alarms(runtime, alarms, cases.run)
    voted_before = _flags(saved.voted) if saved.voted else voted
    voted_tpr, voted_fpr = (
        rate_changes(voted_before, voted, cases.fault, cases.run) if saved.voted else (None, None)
    )
    then = saved.runtime | saved.images.get(device.board or "", {})
    now = flat_settings("runtime", runtime) | (device.image.options if device.image else {})
    if saved.id != subject.monitor.id:
        now = {key: value for key, value in now.items() if not key.startswith(_CHOSEN_WITH_A_MONITOR)}
    return BaselineComparison(
        run=run,
        id=saved.id,
        firmware_only=(saved.id, saved.data_sha256) == (subject.monitor.id, subject.data_sha256),
        tpr=tpr,
        fpr=fpr,
        changed=int((before != alarms).sum()),
        cases=changed_cases(before, alarms, cases.fault, cases.origin, cases.label),
        new_cases=len(subject.cases) - len(cases),
        resources={
            name: Change(before=earlier[name], after=now)
            for name, now in resources.items()
            if name in earlier
        },
        settings=tuple(
            f"{key} was {then[key]}, and is {value}"
            for key, value in now.items()
            if then.get(key, value) != value
        ),
        voted_changed=int((voted != voted_before).sum()),
        voted_tpr=voted_tpr,
        voted_fpr=voted_fpr,
    )


def baseline_check(comparison: BaselineComparison, healthy_only: bool = False) -> Check:
    """The TPR of a monitor that is `healthy_only` is shown, and not judged."""
    changed = count(comparison.changed, "case")
    if comparison.settings:
        votes = f" The voted alarm changed on {count(comparison.voted_changed, 'case')}." * bool(
            comparison.voted_changed
        )
        lines = [
            f"The settings are not the baseline's.{votes} If that is meant, save a new one.",
            *comparison.settings[:LISTED],
        ]
        return Check(name="baseline", status="FAIL", detail="\n".join(lines))
    if comparison.firmware_only and comparison.changed:
        detail = f"The monitor is the baseline's, yet the alarm changed on {changed}."
        return Check(name="baseline", status="FAIL", detail=detail)
    if not (comparison.changed or comparison.voted_changed):
        return Check(name="baseline", status="PASS", detail=f"No alarm changed since run {comparison.run}.")
    named = {"TPR": comparison.tpr, "FPR": comparison.fpr}
    if (comparison.voted_tpr, comparison.voted_fpr) != (comparison.tpr, comparison.fpr):
        named |= {"voted TPR": comparison.voted_tpr, "voted FPR": comparison.voted_fpr}
    rates = {name: rate for name, rate in named.items() if rate}
    moves = "; ".join(
        f"{name} {rate.before:.3f} to {rate.after:.3f} ({rate.better} better, {rate.worse} worse, "
        f"p = {rate.p_worse:.2g})"
        for name, rate in rates.items()
    )
    judged = {name: rate for name, rate in rates.items() if not (healthy_only and name.endswith("TPR"))}
    if lost := [name for name, rate in judged.items() if rate.p_worse <= LEVEL]:
        return Check(
            name="baseline",
            status="FAIL",
            detail=f"Worse than the baseline in {' and '.join(lost)}: {moves}.",
        )
    loss, aside = (
        ("loss", "") if judged == rates else ("rise of FPR", " No TPR is promised, so none is judged.")
    )
    found = f"no {loss} is shown (which does not show equality)"
    detail = f"The alarm changed on {changed}, and {found}: {moves}.{aside}"
    return Check(name="baseline", status="PASS", detail=detail)
