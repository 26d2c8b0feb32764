"""The tables of a study that say how to select, and for what device."""

from itertools import product
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...core.models.settings import PRESETS, Kind, TreeSettings
from ...core.models.votes import MOST_TREES
from ...core.requirement import Amount
from ...core.workspace.records import Record
from ..values.patterns import on_disk
from .terms import Count, Documented, Name

MAX_GRID = 32
Preset = Literal["robust", "compact", "thesis"]
AtLeastTwo = Annotated[int, Field(ge=2, le=10**9, strict=True)]


class Grid(Record):
    """Tree settings to try for every sensor set; each combination is a further candidate."""

    min_split: tuple[AtLeastTwo, ...] = ()
    min_leaf: tuple[Count, ...] = ()
    max_depth: tuple[Count, ...] = ()


class ModelPlan(Record):
    kind: Kind | None = None
    """A tree, or a distance from the healthy cycles. By default, the number of faulty runs decides."""
    compensate: tuple[Name, ...] = ()
    """Sensors, or single features, of conditions whose effect is taken off the others where that wins."""
    preset: Preset = "compact"
    trees: Annotated[int, Field(ge=1, le=MOST_TREES, strict=True)] = 1
    min_split: AtLeastTwo | None = None
    min_leaf: Count | None = None
    max_depth: Count | None = None
    laplace: bool | None = None
    merge: bool | None = None
    grid: Grid = Grid()
    curve: Literal["threshold", "front"] = "threshold"
    """One tree with a moving threshold, or a front of trees grown for different operating conditions."""
    drop_level_features: bool = False
    """Leave out features that move with a sensor's offset."""
    apply_tolerances: bool = True
    """Select and forecast on data that is disturbed within the tolerances."""

    @property
    def leaves_kind_open(self) -> bool:
        """Whether a distance may stand in for the tree: no kind, forest, grid or front is asked for."""
        return self.kind is None and (self.trees, self.grid, self.curve) == (1, Grid(), "threshold")

    def settings(self) -> tuple[TreeSettings, ...]:
        """The preset with its overrides, once for each point of the grid."""
        stated = self.model_dump(
            include=TreeSettings.model_fields.keys() - {"kind", "compensate"}, exclude_none=True
        )
        stated |= {"merge": False} if self.trees > 1 else {}
        axes = {name: dict.fromkeys(values) for name, values in self.grid if values}
        return tuple(
            PRESETS[self.preset].model_copy(update=stated | dict(zip(axes, point, strict=True)))
            for point in product(*axes.values())
        )

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.merge and self.trees > 1:
            raise ValueError("merge is for a single tree. Remove it, or trees")
        if self.compensate and self.drop_level_features:
            raise ValueError(
                "a condition is a level, which drop_level_features leaves out. Remove one of them"
            )
        if self.kind == "distance" and (self.trees > 1 or self.curve == "front" or self.grid != Grid()):
            raise ValueError('trees, grid and curve are for trees. Remove them, or kind = "distance"')
        return self

    @model_validator(mode="after")
    def _grid_is_small(self) -> Self:
        size = 1
        for _, values in self.grid:
            size *= len(set(values)) or 1
        if size > MAX_GRID:
            raise ValueError(f"the grid has {size} combinations; keep it to {MAX_GRID}")
        return self


class SearchPlan(Record):
    method: str = "exhaustive"
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    max_sensors: Count | None = None
    objective: str = "price"
    """The additive attribute that orders the hulls."""
    limits: dict[str, Amount] = Field(default_factory=dict)
    """The most that a set may total, by attribute; `price` is one."""
    evaluations: Count | None = None
    """The most sets that a search may evaluate, unless it is exhaustive."""


class DevicePlan(Documented):
    """What `build`, `run`, `hil` and `flash` use unless told otherwise. `select` designs for its errors."""

    board: Name | None = None
    """A board's name, or its folder relative to the study."""
    wiring: Name | None = None
    """The wiring file, relative to the study."""
    modbus: Annotated[bool, Field(strict=True)] | None = None
    """Serve the state over Modbus RTU."""
    unfamiliar: Annotated[bool, Field(strict=True)] | None = None
    """Include the flag for unfamiliar cycles; default: in an image with room, and not in a library."""

    def located(self, folder: Path) -> Self:
        """With the paths that it has from a study in this `folder`."""
        is_folder = self.board and any(
            on_disk(path).is_file() for path in (folder / self.board, folder / self.board / "board.toml")
        )
        paths = {"board": is_folder and self.board, "wiring": self.wiring}
        return self.model_copy(
            update={key: str(on_disk(folder / name)) for key, name in paths.items() if name}
        )


class ValidationPlan(Record):
    folds: Annotated[int, Field(ge=2, le=100, strict=True)] = 10
    holdout: Annotated[float, Field(ge=0, le=0.9, strict=True)] = 0.25
    """The share of runs that is kept from selection for the HIL test."""
    seed: Annotated[int, Field(ge=0, lt=2**32, strict=True)] = 0
    level: Annotated[float, Field(ge=0.5, lt=1, strict=True)] = 0.95
    """How often both prediction bands hold together."""
