"""The work of `record --sheet`: run after run, each set up by a person or by the simulated machine."""

import contextlib
import logging
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from ..core.errors import InputError, RigwatchError, closest
from ..core.progress import Advance, ignore, task
from ..core.spelling import option, step
from ..core.text import count, listed
from ..core.workspace.files import write_file
from ..core.workspace.records import Record, first_problem
from ..data.cycles.days import PAUSE
from ..data.drafting.run_sheet import CYCLES, SIMULATED, RunSheet, SheetRow, recorded_runs, run_folder_of
from ..data.values.cells import name_key
from ..deploy.capture.folder import MANIFEST, check_folder_name
from ..hil_tests.bench import SimulatedMachine, Target
from ..hil_tests.standing import reserved
from .fleet import on_each
from .recording import RUN_NAME, record_run

UNFINISHED = ".unfinished"
"""Where a run's cycles lie until it is whole. No study reads a hidden folder."""
_STAMPED = re.compile(rf".+@({SIMULATED}|\d{{8}}-\d{{6}})")
Confirm = Callable[[str], bool]

_log = logging.getLogger(__name__)


class SheetProgress(Record):
    simulated: bool
    recorded: tuple[str, ...]
    """The runs that this call added."""
    remaining: tuple[str, ...]
    total: int
    errors: dict[str, str]
    """By unit. Its further runs were passed over."""
    unmeasured: tuple[str, ...]
    """The conditions that the sheet lacks for some recorded run."""
    exit_status: int


def follow_sheet(
    sheet: RunSheet, out: Path, targets: Sequence[Target], run: str | None, confirm: Confirm | None
) -> SheetProgress:
    """Record the rows that `out` lacks, or only the `run`. One of the `targets` without a name serves all."""
    for row in sheet.rows:
        for name in ("run", "unit", "state"):
            try:
                check_folder_name(name, getattr(row, name))
            except InputError as error:
                raise InputError(f"{sheet.path}: {str(error).removeprefix('--')}") from error
    done = _done(sheet, out)
    rows = [_asked_for(sheet, run, done)] if run is not None else [r for r in sheet.rows if r.run not in done]
    devices = {unit: _device_of(unit, targets, sheet) for unit in dict.fromkeys(row.unit for row in rows)}
    kinds = {target.is_emulated for target in devices.values()}
    kinds |= {folder.name.endswith(SIMULATED) for folder in done.values()}
    if len(kinds) > 1:
        raise InputError(
            f"{out}: would hold both simulated and real runs. Record each kind into a folder of its own."
        )
    sitting = _Sitting(sheet, out, devices)
    with contextlib.suppress(KeyboardInterrupt):
        if kinds == {True}:
            sitting.simulate(rows)
        else:
            sitting.operate(rows, (lambda _: True) if run is not None else confirm)
    with contextlib.suppress(OSError):  # unless it holds cycles
        (out / UNFINISHED).rmdir()
    done = _done(sheet, out)
    blank = (
        name for row in sheet.rows if row.run in done for name, text in row.conditions.items() if not text
    )
    return SheetProgress(
        simulated=kinds == {True},
        recorded=tuple(row.run for row in rows if row.run in sitting.recorded),
        remaining=tuple(row.run for row in sheet.rows if row.run not in done),
        total=len(sheet.rows),
        errors=sitting.errors,
        unmeasured=tuple(dict.fromkeys(blank)),
        exit_status=sitting.exit_status,
    )


def _done(sheet: RunSheet, out: Path) -> dict[str, Path]:
    """The folder of each run that is recorded. All that `out` holds must be as the `sheet` has it."""
    rows, done = {row.run: row for row in sheet.rows}, dict[str, Path]()
    for run, folder in recorded_runs(out):
        row = rows.get(run)
        if row is None or not _STAMPED.fullmatch(folder.name) or folder.parts[-3:-1] != (row.state, row.unit):
            has = f"has {run} with {row.set_up()}" if row else "has no such run"
            raise InputError(
                f"{folder}: was not recorded by {sheet.path}, which {has}. Correct the sheet, or record into "
                "another folder."
            )
        if done.setdefault(run, folder) != folder:
            raise InputError(f"{folder}: {run} is in {done[run]} too. Move one of them out of {out}.")
    return done


def _asked_for(sheet: RunSheet, run: str, done: dict[str, Path]) -> SheetRow:
    rows = {row.run: row for row in sheet.rows}
    if run not in rows:
        raise InputError(f'{option("run")}: {sheet.path} has no run "{run}". {closest(run, rows)}')
    if run in done:
        raise InputError(f"{option('run')}: {run} is recorded already. To repeat it, delete {done[run]}.")
    return rows[run]


def _device_of(unit: str, targets: Sequence[Target], sheet: RunSheet) -> Target:
    target = next((one for one in targets if one.name in (None, unit)), None)
    if target is None:
        raise InputError(
            f'{sheet.path}: the rig file has no device "{unit}", but '
            f"{listed(one.name or '' for one in targets)}. "
            f"Name them alike, as with {option('units')} A,B in `{step('plan')}`."
        )
    if target.is_emulated and target.machine is None:
        raise InputError(
            f"devices.{unit}: is emulated, and nothing on its inputs can be in the sheet's states. Add "
            "machine = {} to wire it to the simulated actuator."
        )
    return target


def _set_up(target: Target, row: SheetRow, sheet: Path) -> Target:
    """With its simulated machine as the `row` has it. A condition that it lacks would be a false label."""
    assert target.machine
    stated = {name_key(name): text for name, text in row.conditions.items() if text}
    keys = {name_key(name): name for name in SimulatedMachine.model_fields if name != "state"}
    for name in (name for name in stated if name not in keys):
        raise InputError(
            f'{sheet}: {row.run}: the simulated actuator cannot set "{name}". It has {listed(keys.values())}.'
        )
    settings = {**dict(target.machine), "state": row.state, **{keys[name]: stated[name] for name in stated}}
    try:
        return replace(target, machine=SimulatedMachine.model_validate(settings))
    except ValidationError as error:
        raise InputError(f"{sheet}: {row.run}: {first_problem(error).rstrip('.')}.") from error


class _UnitRuns(Record):
    runs: int


@dataclass
class _Sitting:
    """What one call records, on these `devices` by unit."""

    sheet: RunSheet
    out: Path
    devices: dict[str, Target]
    recorded: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)
    exit_status: int = 0
    _filing: threading.Lock = field(default_factory=threading.Lock)

    def simulate(self, rows: Sequence[SheetRow]) -> None:
        """All units at once, each through its own rows."""
        set_up = {row.run: _set_up(self.devices[row.unit], row, self.sheet.path) for row in rows}
        advance: Advance = ignore

        def work(target: Target) -> _UnitRuns:
            own = [row for row in rows if row.unit == target.name]
            with reserved(target), contextlib.suppress(KeyboardInterrupt):
                for row in own:
                    self._take(row, set_up[row.run])
                    advance(1)
            return _UnitRuns(runs=len(own))

        if rows:
            with task("Recording simulated runs", len(rows)) as advance:
                fleet = on_each(list(self.devices.values()), work, None)
            self.errors = {unit: one.error for unit, one in fleet.devices.items() if one.error}
            self.exit_status = fleet.exit_status

    def operate(self, rows: Sequence[SheetRow], confirm: Confirm | None) -> None:
        """One run at a time, each on a person's word."""
        for row in rows:
            done = _done(self.sheet, self.out)  # a second operator may share the folder
            if row.unit in self.errors or row.run in done:
                continue
            instruction = self._instruction(row, done)
            if confirm is None:
                raise InputError(
                    f"Nothing was recorded, as there is no terminal at which to confirm the set-up. "
                    f"{instruction} Then repeat this command with {option('run')} {row.run}."
                )
            if not confirm(instruction):
                return
            if early := self._too_early(row, done):
                _log.warning(early)
            try:
                self._take(row, self.devices[row.unit])
            except RigwatchError as error:
                self.errors[row.unit] = str(error)
                self.exit_status = max(self.exit_status, error.exit_status)
                if self.devices[row.unit].name is None:  # the one port serves every unit
                    return
                _log.warning(f"{row.unit}: its runs are passed over. {error}")

    def _instruction(self, row: SheetRow, done: dict[str, Path]) -> str:
        blank = [name for name, text in row.conditions.items() if not text]
        measure = f"Write its {listed(blank)} into the sheet. " if blank else ""
        return (
            f"Next is {row.run} ({len(done) + 1} of {len(self.sheet.rows)}), of {row.day}: set up "
            f"{row.set_up()}, for {count(row.cycles, 'cycle')}. {measure}{self._too_early(row, done)}"
        ).rstrip()

    def _too_early(self, row: SheetRow, done: dict[str, Path]) -> str:
        """A warning if the `row` would begin a day of the sheet in the sitting of another."""
        days = {one.run: one.day for one in self.sheet.rows}
        if not done or row.day in (days[run] for run in done):
            return ""
        last = max(datetime.strptime(folder.name.partition("@")[2], RUN_NAME) for folder in done.values())
        if (datetime.now() - last).total_seconds() > PAUSE:
            return ""
        return (
            f"The sheet begins {row.day} here. Without a pause of over {PAUSE / 3600:g} hours, the study "
            "counts it as the same day as the last run."
        )

    def _take(self, row: SheetRow, target: Target) -> None:
        """Record the `row` aside, and move it among the others once it is whole."""
        started = SIMULATED if target.is_emulated else datetime.now().strftime(RUN_NAME)
        aside = self.out / UNFINISHED / f"{row.run}@{started}-{secrets.token_hex(4)}"
        try:
            if (self.out / MANIFEST).exists():  # so that other channels are refused at once
                write_file(aside / MANIFEST, (self.out / MANIFEST).read_bytes())
            recording = record_run(
                target,
                aside,
                label=row.state,
                unit=row.unit,
                run=row.run,
                cycles=row.cycles,
                for_a_sheet=True,
            )
        except InputError as error:
            raise InputError(str(error).replace(str(aside), str(self.out))) from error
        finally:
            if not (aside / CYCLES).exists():
                shutil.rmtree(aside, ignore_errors=True)
        if recording.cycles < row.cycles:
            _log.warning(f"{row.run} was interrupted, and is still to do. Its cycles are kept in {aside}.")
            raise KeyboardInterrupt
        with self._filing:
            self._file(row, aside, started)
        self.recorded.add(row.run)

    def _file(self, row: SheetRow, aside: Path, started: str) -> None:
        manifest, channels = self.out / MANIFEST, (aside / MANIFEST).read_bytes()
        if not manifest.exists():
            write_file(manifest, channels)
        elif manifest.read_bytes() != channels:
            raise InputError(
                f"{self.out}: holds other channels than {row.unit} sends. Flash all with one image."
            )
        folder = run_folder_of(self.out, row, started)
        folder.parent.mkdir(parents=True, exist_ok=True)
        (aside / CYCLES / row.state / row.unit / row.run).rename(folder)
        shutil.rmtree(aside)
