"""A running monitor's cycles as `data/recordings/monitor_runs.py` stores them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.errors import InputError
from ...core.features.recipe import Calibration, FeatureRecipe
from ...core.monitor import Monitor
from ...core.text import csv_text
from ...core.workspace.files import write_files
from ...data.recordings.monitor_runs import RUN_FILE, MonitorRun, RecordedChannel, RunFolder
from ..link.client import Device, Info
from ..link.protocol import Capability
from ..link.survey import CycleSeen, Page, Shape
from ..runtime.streams import recipes_of
from .channels import CaptureChannel
from .folder import cycle_text

_POLL_SECONDS = 0.03


@dataclass(frozen=True)
class SampleColumns:
    """A column for each channel that a device streams or keeps."""

    channels: Sequence[CaptureChannel]

    @classmethod
    def named(cls, described: Sequence[CaptureChannel], monitors: Sequence[Monitor]) -> "SampleColumns":
        """The `monitors`, if they are known, have each name in full and each number in all its digits."""
        if not monitors:
            return cls(described)
        recipes = {recipe.channel: recipe for recipe in recipes_of(monitors)}.values()
        return cls(
            [
                CaptureChannel(name=one.channel, rate=one.rate or 0, type=sent.type, **dict(one.calibration))
                for one, sent in zip(recipes, described, strict=True)
            ]
        )

    def about(self, run: MonitorRun) -> MonitorRun:
        channels = {
            one.name: RecordedChannel(
                rate=one.rate or None, calibration=Calibration(gain=one.gain, offset=one.offset)
            )
            for one in self.channels
        }
        return run.model_copy(update={"channels": channels})

    def trimmed(self, samples: Sequence[Singles], trims: Sequence[float]) -> list[Floats]:
        """In double precision, so that a trim rounds no sample."""
        return [values.astype(np.float64) - trim for values, trim in zip(samples, trims, strict=False)]

    def text(self, samples: Sequence[Singles], trims: Sequence[float]) -> str:
        pairs = zip(self.channels, trims, strict=False)  # a last channel may only trigger
        typed = [one.model_copy(update={"type": "f32"}) if trim else one for one, trim in pairs]
        return cycle_text(typed, self.trimmed(samples, trims), whole=True)


class FeatureColumns:
    """A column for each feature that any detector gives, of at most `row` each, or `only` one does."""

    def __init__(self, info: Info, monitors: Sequence[Monitor], row: int, only: int | None = None) -> None:
        self._places: dict[str, tuple[int, int]] = {}
        self.recipes: list[FeatureRecipe] = []
        for number, monitor in enumerate(monitors):
            if only not in (None, number):
                continue
            flag, held = monitor.unfamiliar, info.flag(number)
            has_all = flag and held and flag.id == held.id and held.features <= row
            for at, recipe in enumerate((flag if flag and has_all else monitor).recipe or ()):
                if self._places.setdefault(recipe.feature, (number, at)) == (number, at):
                    self.recipes.append(recipe)

    def about(self, run: MonitorRun) -> MonitorRun:
        return run.model_copy(update={"features": tuple(self.recipes)})

    def text(self, rows: Sequence[Singles] | Singles) -> str:
        values = (float(rows[number][at]) for number, at in self._places.values())
        return csv_text([self._places, ["" if math.isnan(value) else value for value in values]])


def new_run(device: Device, monitors: Sequence[Monitor], started: datetime) -> MonitorRun:
    """Without its columns."""
    simulated = device.link.port.line.emulated or any(monitor.simulated for monitor in monitors)
    return MonitorRun(ids=device.info.ids, started=started.astimezone(), simulated=simulated)


def trims_of(device: Device) -> list[float]:
    return device.trims() if Capability.STORAGE in device.info.capabilities else [0.0] * device.info.channels


def cycle_file(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.csv"


class RunWriter:
    """Adds cycles to a run. Their numbers differ as the device's do, and skip one where that is not known."""

    def __init__(self, folder: Path, about: MonitorRun) -> None:
        self._folder, self._about = folder, about
        self.written = self.missed = 0
        self._last: tuple[int, int] | None = None
        if (folder / RUN_FILE).exists():
            earlier = MonitorRun.load(folder / RUN_FILE)
            is_other = earlier != about.model_copy(update={"started": earlier.started})
        else:
            is_other = any(folder.glob("*.csv"))
        if is_other:
            raise InputError(
                f"{folder}: holds a run of another monitor, or of other columns. Give this run another name."
            )
        self._number = max((int(file.stem) for file in RunFolder(folder, about).cycle_files()), default=-1)

    def add(self, text: str, session: int, number: int) -> None:
        """The device's `number` counts on for as long as its `session` lasts."""
        step = 2
        if self._last and session == self._last[0] and number > self._last[1]:
            step = number - self._last[1]
        self.missed += step - 1 if self._last else 0
        self._last, self._number = (session, number), self._number + step
        while cycle_file(self._folder, self._number).exists():  # another recorder has the same run
            self._number += 2
        files = {self._folder / RUN_FILE: self._about.to_json(), cycle_file(self._folder, self._number): text}
        write_files({path: content for path, content in files.items() if not path.exists()})
        self.written += 1


def survey_shape(info: Info) -> Shape:
    """An image with room for a stream or for kept cycles also surveys its flags' features, and the place."""
    is_roomy = bool(info.capabilities & (Capability.STREAM | Capability.KEPT))
    longest = max((flag.features for flag in info.flags if flag and is_roomy), default=0)
    return Shape(info.channels, info.features, max(longest - max(info.features), 0), is_roomy)


def surveyed_cycles(device: Device, is_over: Callable[[], bool]) -> Iterator[CycleSeen]:
    """Cycles as the device holds them. One that ends while the last is being read is missed."""
    shape, ticket = survey_shape(device.info), 0
    while not is_over():
        session, (first, *rest) = device.link.session, shape.reads(ticket)
        page = device.parse(Page.unpack, device.ask(first))
        if not page.cycle:
            time.sleep(_POLL_SECONDS)
            continue
        pages = [page, *(device.parse(Page.unpack, device.ask(request)) for request in rest)]
        ticket += 1
        device.ask(shape.reads(ticket)[0])  # frees it for the next cycle, before this one is written
        if device.link.session == session:
            yield CycleSeen.unpack(pages, shape)
