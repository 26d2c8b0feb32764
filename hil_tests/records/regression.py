"""A saved run, and a later one beside it on the same cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from ...core.arrays import Bools, Ints, Texts
from ...core.errors import InputError
from ...core.runtime import RuntimeSettings, VoteCounter
from ...core.text import count
from ...core.workspace.records import Record, Stored
from ..checks.subject import Subject
from ..result import BaselineComparison, Change, ChangedCase, Check, DeviceRecord, RateChange, flat_settings

LEVEL = 0.05
LISTED = 20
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


class Baseline(Stored):
    """Whole in itself, so that it can be kept under version control."""

    run: str
    detectors: tuple[SavedDetector, ...]

    def of(self, subject: Subject, path: Path) -> SavedDetector:
        """The saved answers to this subject's cases."""
        fault = subject.monitor.fault
        saved = next((detector for detector in self.detectors if detector.fault == fault), None)
        if saved is None:
            what = f'for the fault "{fault}"' if fault else "for a study of one fault"
            raise InputError(f"{path}: has no detector {what}. Save a baseline of this workspace.")
        if saved.cases_id != subject.cases_id or {len(saved.alarms), len(saved.voted or saved.alarms)} != {
            len(subject.cases)
        }:
            raise InputError(
                f"{path}: was measured on other cases ({saved.data or 'the held-out runs of that time'}), "
                "and a paired test needs the same. Test on those, or save a new baseline."
            )
        return saved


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
    saved: SavedDetector,
    subject: Subject,
    alarms: Bools,
    device: DeviceRecord,
    resources: Mapping[str, float],
) -> BaselineComparison:
    cases, before, runtime = subject.cases, _flags(saved.alarms), subject.monitor.runtime
    changed = np.flatnonzero(before != alarms)
    better = alarms == cases.fault
    earlier = saved.resources.get(device.like, {})
    tpr, fpr = _rate_changes(before, alarms, subject)
    voted = voted_alarms(runtime, alarms, cases.run)
    voted_before = _flags(saved.voted) if saved.voted else voted
    voted_tpr, voted_fpr = _rate_changes(voted_before, voted, subject) if saved.voted else (None, None)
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
        changed=len(changed),
        cases=tuple(
            ChangedCase(
                case=str(cases.origin[row]),
                label=str(cases.label[row]),
                alarm=bool(alarms[row]),
                better=bool(better[row]),
            )
            for row in changed[np.argsort(better[changed], kind="stable")][:LISTED]
        ),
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


def _rate_changes(before: Bools, after: Bools, subject: Subject) -> Sequence[RateChange | None]:
    """Of TPR and FPR."""
    cases = subject.cases
    return [
        _rate_change(before[rows], after[rows], (after == cases.fault)[rows], cases.run[rows])
        for rows in (cases.fault, ~cases.fault)
    ]


def _rate_change(before: Bools, after: Bools, right: Bools, run: Texts) -> RateChange | None:
    if not len(before):
        return None
    gain = np.where(before == after, 0, np.where(right, 1, -1))
    by_run = np.bincount(np.unique(run, return_inverse=True)[1], gain).astype(np.int64)
    return RateChange(
        before=float(before.mean()),
        after=float(after.mean()),
        better=int((gain > 0).sum()),
        worse=int((gain < 0).sum()),
        p_worse=chance_of_loss(by_run),
    )


def chance_of_loss(gains: Ints) -> float:
    """One-sided exact sign-flip test on each run's net gain in right answers.

    Cycles of a run change together, so whole runs are flipped. With one cycle in each run this is
    McNemar's exact test.
    """
    sizes, repeats = np.unique(np.abs(gains[gains != 0]), return_counts=True)
    if not len(sizes):
        return 1.0
    from scipy.signal import convolve
    from scipy.stats import binom

    chances = np.ones(1)  # of each total over the runs that gain
    for size, runs in zip(sizes, repeats, strict=True):
        step = np.zeros(size * runs + 1)
        step[::size] = binom.pmf(np.arange(runs + 1), runs, 0.5)
        chances = convolve(chances, step)
    return float(np.clip(chances[: gains[gains > 0].sum() + 1].sum(), 0, 1))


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
