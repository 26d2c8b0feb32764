"""What running monitors recorded: `LABEL/UNIT/RUN/NUMBER.csv` for each cycle, and `run.json` beside them.

Each run describes itself, so one folder can hold those of many monitors, and moving a run relabels it.
"""

from dataclasses import dataclass
from pathlib import Path

from pydantic import AwareDatetime, Field

from ...core.features.recipe import Calibration, FeatureRecipe
from ...core.workspace.records import Record, Stored

RUN_FILE = "run.json"
HEALTHY = "healthy"
UNLABELLED = "unlabelled"
"""The label of cycles whose machine nobody has looked at yet. Nothing is learned from them."""


class RecordedChannel(Record):
    rate: float | None
    calibration: Calibration
    """The design's, from the samples as they are written to calibrated units."""


class MonitorRun(Stored):
    """`run.json`. A cycle's file has a column for each of `channels`, or else one row of `features`."""

    ids: tuple[str, ...]
    """Of the monitors that were running."""
    started: AwareDatetime
    channels: dict[str, RecordedChannel] = Field(default_factory=dict)
    """Samples are whole cycles after the trims, and a slower channel leaves cells empty between its own."""
    features: tuple[FeatureRecipe, ...] = ()
    of_alarm: bool = False
    """Its cycles were kept because they alarmed, and so are no fair sample of anything."""
    simulated: bool = False


@dataclass(frozen=True)
class RunFolder:
    path: Path
    about: MonitorRun

    @property
    def label(self) -> str:
        return self.path.parents[1].name

    @property
    def unit(self) -> str:
        return self.path.parent.name

    def cycle_files(self) -> list[Path]:
        """In order. A gap in their numbers stands for cycles that were missed."""
        return sorted((one for one in self.path.glob("*.csv") if one.stem.isdecimal()), key=_number)


def _number(file: Path) -> int:
    return int(file.stem)


def run_folder(root: Path, label: str, unit: str, run: str) -> Path:
    return root / label / unit / run


def find_runs(root: Path) -> list[RunFolder]:
    """Those in the folder `root`, the earliest first."""
    found = [RunFolder(file.parent, MonitorRun.load(file)) for file in sorted(root.glob(f"*/*/*/{RUN_FILE}"))]
    return sorted(found, key=lambda run: run.about.started)
