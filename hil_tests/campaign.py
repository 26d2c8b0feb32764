"""One run of the harness: a workspace's cases on one device or several, judged and stored."""

import math
import shutil
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from ..core.errors import InputError
from ..core.progress import Advance, task
from ..core.spelling import option, step
from ..core.workspace.layout import Layout
from .bench import Target
from .checks.harness import Trial
from .checks.plant import PinOptions
from .checks.subject import load_subjects
from .records.history import LOG_FILE, run_dir, run_name, store
from .records.regression import Baseline
from .records.verdicts import Criteria, combine, summarise
from .result import HilResult, Options
from .together import at_once


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, raised on once what was measured has been stored."""

    def __init__(self, result: HilResult) -> None:
        super().__init__()
        self.result = result


def run_campaign(
    root: Path,
    targets: Sequence[Target],
    *,
    data: Path | None = None,
    baseline: Path | None = None,
    full: bool | None = None,
    one_sided: bool = False,
    strict: bool = False,
    max_latency: float | None = None,
    pins: bool | None = None,
    wiring: Path | None = None,
) -> HilResult:
    """Bad input raises and stores nothing. A failing link or device is a result, with the verdict ERROR."""
    if max_latency is not None and not 0 < max_latency < math.inf:
        raise InputError(f"max-latency: {max_latency} is not a time. Give microseconds, above 0.")
    if wiring and pins is False:
        raise InputError(f"{option('wiring')}: it is for the pins, which {option('no_pins')} leaves out.")
    asked = "pins" if pins else "wiring" if wiring else None
    if asked and not any(target.is_emulated for target in targets):
        raise InputError(
            f"{option(asked)}: signals can be played only into an emulator. Give {option('board')}, or "
            f"check a real board on its machine with `{step('commission')}`."
        )
    layout, subjects = Layout(root), load_subjects(root, data)
    if asked and subjects[0].monitor.recipe is None:
        raise InputError(f"{option(asked)}: the study is a ready table, so it has no samples to play.")
    criteria = Criteria(one_sided, strict, max_latency)
    if baseline is not None:
        saved = Baseline.load(baseline)
        criteria = Criteria(
            one_sided, strict, max_latency, saved, [saved.of(one, baseline) for one in subjects]
        )
    played = None if pins is False else PinOptions(wiring, one_sided, asked=bool(asked))
    trials = [Trial(target, layout, subjects, full, played) for target in targets]
    started, began, interrupted = datetime.now(UTC), time.monotonic(), False
    run = run_name(started)
    cases = len(trials) * sum(len(subject.cases) + len(subject.generated.values) for subject in subjects)
    cases += sum(trial.plays for trial in trials) * len(subjects[0].cases)
    try:
        with task("Testing", cases) as advance:
            _run_all(trials, layout, run, advance)
    except KeyboardInterrupt:
        interrupted = True
    except InputError:
        shutil.rmtree(run_dir(layout, run), ignore_errors=True)
        raise
    facts = {
        "run": run,
        "started": started.isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - began, 3),
        "version": version("rigwatch"),
    }
    results = {
        trial.target.name or "": summarise(
            trial, criteria, **facts,
            options=Options(full=trial.full, pins=trial.plays, one_sided=one_sided, strict=strict),
        )
        for trial in trials
    }  # fmt: skip
    result = results.get("") or combine(results)
    store(layout, result, trials, criteria.saved)
    if interrupted:
        raise Interrupted(result)
    return result


def _run_all(trials: Sequence[Trial], layout: Layout, run: str, advance: Advance) -> None:
    def perform(trial: Trial) -> None:
        folder = run_dir(layout, run, trial.target.name)
        folder.mkdir(parents=True)
        trial.run(folder / LOG_FILE, advance)

    if len(trials) == 1:  # here, where Ctrl-C cuts any wait short
        perform(trials[0])
        return
    stop = threading.Event()
    for trial in trials:
        trial.stop = stop
    at_once(trials, perform, stop)
    if stop.is_set():
        raise KeyboardInterrupt
