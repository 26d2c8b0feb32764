"""What a board's timer and converter do to a monitor's answers, tried on recorded cycles."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.features.chain import Chain, Conversion
from ...core.features.compute import features_of_slices
from ...core.features.recipe import Calibration, FeatureRecipe
from ...core.losses import CycleRates, Losses
from ...core.monitor import Monitor
from ...core.spelling import step
from ...core.workspace.records import Record
from ...data.cycles.cycles import Cycles
from ...data.cycles.snapshot import Snapshot
from .plan import Acquisition

Samples = Mapping[str, Floats]
_CYCLES_TRIED = 600


class Resolution(Record):
    """One channel through its input, in calibrated units."""

    channel: str
    step: float
    """Of one count of the converter."""
    recorded_step: float | None
    """Of the recordings, if they are whole counts."""
    low: float
    high: float
    """What the input can carry."""
    beyond: float
    """The share of cycles with a sample outside that, which is clipped or reads as a broken loop."""
    zero: float | None = None
    """What it reads at no signal."""


class ConverterEffect(Record):
    """One detector's rates on the same design cycles. It was fitted to them, so only the change counts."""

    fault: str | None
    cycles: int
    changed: int
    recorded: CycleRates
    converted: CycleRates
    """Through an exact converter with the wiring's steps and range."""
    expected: CycleRates | None = None
    """The prediction, less what this board loses beyond what the design allowed for."""


class WiringEffect(Record):
    """Of a whole wiring."""

    channels: tuple[Resolution, ...]
    detectors: tuple[ConverterEffect, ...]


def features_of(recipes: Sequence[FeatureRecipe], cycles: Sequence[Samples]) -> Floats:
    """A row for each of the `cycles` and a column for each of the `recipes`."""
    values = np.full((len(cycles), len(recipes)), np.nan)
    for column, recipe in enumerate(recipes):
        parts = [samples[recipe.channel][slice(*recipe.slice or (None,))] for samples in cycles]
        lengths = np.array([len(part) for part in parts])
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            signals = (
                recipe.calibration.gain * np.array([parts[row] for row in rows]) + recipe.calibration.offset
            )
            values[rows, column] = features_of_slices(signals, [recipe])[:, 0]
    return values


def as_delivered(acquisition: Acquisition, cycles: Sequence[Samples]) -> list[Samples]:
    """The `cycles` as the monitor would get them through the inputs of `acquisition`."""
    inputs = {source.channel: source for source in acquisition.inputs}
    return [{name: inputs[name].delivered(own) for name, own in samples.items()} for samples in cycles]


def some_runs(detectors: Sequence[Cycles]) -> Ints:
    """The rows of evenly spread runs, with both classes of each of the `detectors`. Runs are read whole."""
    runs = detectors[0].run_codes()
    chosen = runs % math.ceil(len(runs) / _CYCLES_TRIED) == 0
    for own in detectors:
        for members in (own.fault, ~own.fault):
            if chosen[members].sum() < min(members.sum(), _CYCLES_TRIED / 10):
                chosen |= members
    return np.flatnonzero(chosen)


def wiring_effect(
    acquisition: Acquisition,
    board: Chain,
    designs: Sequence[tuple[Monitor, Snapshot]],
    rows: Ints,
    cycles: Sequence[Samples],
) -> WiringEffect:
    """Put the recorded `cycles`, which are these `rows` of the `designs`, through the errors of the `board`.

    It refuses an `acquisition` that cannot carry them, or with which a monitor would miss its requirement.
    """
    recipes = {recipe.channel: recipe for monitor, _ in designs for recipe in monitor.recipe or ()}
    channels = tuple(resolutions(acquisition, board, recipes, cycles))
    trials = (_Trial(monitor, snapshot, cycles, snapshot.design.fault[rows]) for monitor, snapshot in designs)
    return WiringEffect(channels=channels, detectors=tuple(one.effect(acquisition, board) for one in trials))


def resolutions(
    acquisition: Acquisition, board: Chain, recipes: Mapping[str, FeatureRecipe], cycles: Sequence[Samples]
) -> Iterator[Resolution]:
    """For each channel that has one of the `recipes`."""
    for source in (one for one in acquisition.inputs if one.channel in recipes):
        recipe, converter = recipes[source.channel], board.converters[source.channel]
        where = f"{acquisition.file}: channels.{source.channel}"
        parts = [samples[source.channel][slice(*recipe.slice or (None,))] for samples in cycles]
        ends = np.array([[end.reduce(part, initial=np.nan) for end in (np.fmin, np.fmax)] for part in parts])
        lows, highs = np.sort(recipe.calibration.gain * ends + recipe.calibration.offset).T
        beyond, every = converter.beyond(lows, highs, where), np.concatenate(parts)
        whole = np.array_equal(every, np.rint(every), equal_nan=True)
        if not (whole or source.has_scale or source.kind == "digital"):
            example = "g = [0, 1]" if source.kind == "axis" else "volts = [0, 3.3]"
            raise InputError(
                f"{where}: has no scale, so it gives bare counts, but the recordings are not whole counts. "
                f"Give two signals, as in {example}, and in reads what each stands for."
            )
        yield Resolution(
            channel=source.channel,
            step=abs(converter.step or 0),
            recorded_step=abs(recipe.calibration.gain) if whole else None,
            low=converter.range[0],
            high=converter.range[1],
            beyond=beyond,
            zero=converter.zero,
        )


@dataclass(frozen=True, eq=False)
class _Trial:
    """One detector on recorded `cycles`, of which `fault` marks the faulty."""

    monitor: Monitor
    snapshot: Snapshot
    cycles: Sequence[Samples]
    fault: Bools

    def effect(self, acquisition: Acquisition, board: Chain) -> ConverterEffect:
        recorded, converted = (
            self.monitor.alarms(features_of(self.monitor.recipe or (), cycles))
            for cycles in (self.cycles, as_delivered(acquisition, self.cycles))
        )
        return ConverterEffect(
            fault=self.monitor.fault,
            cycles=len(self.fault),
            changed=int((recorded != converted).sum()),
            recorded=self._rates(recorded),
            converted=self._rates(converted),
            expected=self._expected(board, acquisition.file),
        )

    def _expected(self, board: Chain, file: Path) -> CycleRates:
        """On a `board` that is wired by this `file`. It refuses one that breaks the requirement."""
        study, predicted = self.snapshot.study, self.monitor.predicted
        designed = self.snapshot.chain if study.model.apply_tolerances else Chain()
        board = board.model_copy(
            update={"start": max(board.start, designed.start), "centred": study.data.is_jittered}
        )
        if self._allows(designed, board):
            return CycleRates(tpr=predicted.tpr, fpr=predicted.fpr)
        allowed, wrong = self._wrong(designed), self._wrong(board)
        losses = Losses(self.monitor, self.fault, allowed, wrong)
        if breach := losses.breach():
            remedy = self._remedy(designed, board, breach[0])
            raise InputError(f"{file}: with this board's errors, {breach[1]}. {remedy}")
        ends = (replace(losses, before=allowed[[at]], after=wrong[[at]]) for at in range(len(wrong)))
        if breach := next(filter(None, (end.breach() for end in ends)), None):
            logging.getLogger(__name__).warning(
                "%s: on a board at the end of its tolerances, %s. %s",
                *(file, breach[1], self._remedy(designed, board, breach[0])),
            )
        return losses.expected

    def _rates(self, alarms: Bools) -> CycleRates:
        tpr = float(alarms[self.fault].mean()) if self.fault.any() else None
        return CycleRates(tpr=tpr, fpr=float(alarms[~self.fault].mean()))

    def _allows(self, designed: Chain, board: Chain) -> bool:
        """Whether the monitor was `designed` for this very wiring, and for errors at least as large."""
        pairs = [(designed.converters.get(name), board.converters[name]) for name in self._scales]
        return (designed.start >= board.start and designed.clock >= board.clock) and all(
            then and then.reference >= now.reference and _exact(then) == _exact(now) for then, now in pairs
        )

    @property
    def _scales(self) -> dict[str, Calibration]:
        return {recipe.channel: recipe.calibration for recipe in self.monitor.recipe or ()}

    def _wrong(self, chain: Chain) -> Bools:
        """The cycles that are answered wrongly, with a row for each end of the clock and of the gain."""
        return np.array([self._alarms(chain, *ends) != self.fault for ends in product((-1, 1), repeat=2)])

    def _alarms(self, chain: Chain, slow: float, high: float) -> Bools:
        """Every `chain` gets the same phases, so that only its errors tell."""
        recipes, rng = self.monitor.recipe or (), np.random.default_rng(0)
        late, seen = rng.random(len(self.cycles)), [dict[str, Floats]() for _ in self.cycles]
        stated = {name: one.tolerance for one in self.snapshot.catalog.sensors for name in one.features}
        gains = {one.channel: own.gain if (own := stated[one.feature]) else 0 for one in recipes}
        for name, scale in self._scales.items():
            converter, lengths = (
                chain.converters.get(name, Conversion()),
                [len(one[name]) for one in self.cycles],
            )
            gain, offset = converter.misread(high, gains[name])
            for rows in (np.flatnonzero(np.equal(lengths, length)).tolist() for length in set(lengths)):
                signals = scale.gain * np.array([self.cycles[row][name] for row in rows]) + scale.offset
                signals = chain.timed(signals, late[rows], np.full(len(rows), slow))
                signals = (converter.converted(gain * signals + offset, rng) - scale.offset) / scale.gain
                for row, samples in zip(rows, signals, strict=True):
                    seen[row][name] = samples
        return self.monitor.alarms(features_of(recipes, seen))

    def _remedy(self, designed: Chain, board: Chain, at: int) -> str:
        """For the error of the `board` that alone does most harm to TPR, or with `at` 1 to FPR."""
        own = {name: board.converters[name] for name in self._scales}
        reference = max(one.reference for one in own.values())
        scaled = {name: Conversion(reference=one.reference, zero=one.zero) for name, one in own.items()}
        stepped = {name: _exact(one) for name, one in own.items()}
        alone: dict[str, dict[str, object]] = {
            "a cycle starts between two samples. Select": {"start": board.start, "centred": board.centred},
            f"its clock may be {board.clock:.1%} off. Take a board with a crystal (in a board folder, "
            "state adc.clock_tolerance), or select": {"clock": board.clock},
            f"its full scale may be {reference:.1%} off. Measure that and give it as the wiring's reference, "
            "or select": {"converters": scaled},
            "its converter's steps are too coarse, or its range too narrow. Wire the sensor to fill the "
            "input's range, take a board with more bits, or select": {"converters": stepped},
        }
        harm = {
            words: self._wrong(designed.model_copy(update=one))[:, self.fault != at].sum()
            for words, one in alone.items()
            if "clock" not in one or board.clock > designed.clock  # a better clock differs only by chance
        }
        remove = "" if self.snapshot.study.model.apply_tolerances else " remove model.apply_tolerances,"
        return (
            f"The main cause is that {max(harm, key=harm.__getitem__)} again for this board and wiring: name "
            f"them in the study's [device],{remove} and run `{step('select')}` and `{step('choose')}`."
        )


def _exact(converter: Conversion) -> Conversion:
    return converter.model_copy(update={"reference": 0.0})
