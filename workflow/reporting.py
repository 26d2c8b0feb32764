"""The work of `report`: one page for the purchase meeting, with its tables and figures beside it."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Self, get_args

from pydantic import computed_field

from ..core.aside import aside
from ..core.errors import InputError, NoDesignError, StaleError, closest
from ..core.monitor import Monitor
from ..core.progress import task
from ..core.validation.advice import Advice, Decision
from ..core.workspace.outputs import write_outputs
from ..core.workspace.records import Record
from ..data.cycles.examples import Examples, read_examples
from ..data.cycles.prices import Purchase, purchases
from ..data.cycles.snapshot import Snapshot
from ..hil_tests.result import HilResult
from ..reports.contents import Contents, FaultResults
from ..reports.device import device_results
from ..reports.gallery import draw_design, draw_tests
from ..reports.model_words import PlainTree, plain_features
from ..reports.page import compile_page, render_page
from ..reports.pictures import NAMES, ImageFormat, Picture
from ..reports.tables import bom_csv, csv_file, pareto_csv
from ..selection.landscape import map_landscape
from ..selection.sets.preparation import searched_problem
from ..selection.summary.selection_file import Selection, Selections
from .choosing import SharedBom, forecaster_for
from .workspace import Workspace

log = logging.getLogger(__name__)
FOLDER = "report"
_FORMATS: tuple[ImageFormat, ...] = get_args(ImageFormat)


class Report(Record):
    page: Path
    tables: tuple[Path, ...]
    figures: tuple[Path, ...]


class Run(Record):
    """All steps, which end in a report."""

    verdict: str
    selection: Selection | Selections
    monitor: Monitor | SharedBom
    hil: HilResult
    report: Path
    advice_details: Advice

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> Decision:
        """That on the design, or `do_not_buy` if the device failed its test."""
        return self.advice_details.decision

    @property
    def exit_status(self) -> int:
        return self.hil.exit_status or self.advice_details.exit_status

    def __str__(self) -> str:
        monitor = self.monitor.model_copy(update={"advice_details": self.advice_details})
        return f"{monitor}\n{self.hil.line()}\nReport: {self.report}"

    __repr__ = __str__


class ReportDraft:
    """All of a report that needs no test of a device, and so can be made while one runs.

    After a `refusal` to choose, the page shows that, and no monitor that was chosen before.
    """

    def __init__(
        self, top: Workspace, figures: str | None = None, refusal: NoDesignError | None = None
    ) -> None:
        if figures is not None and figures not in _FORMATS:
            raise InputError(f'--figures: "{figures}" is not a format. {closest(figures, _FORMATS)}')
        self._top, self._earlier = top, _written_before(top)
        suffixes = {path.suffix for path in self._earlier}
        self._saved = [kind for kind in _FORMATS if kind == figures or f".{kind}" in suffixes]
        self._formats: set[ImageFormat] = {"svg", *self._saved}
        detectors = top.detectors()
        targets = tuple(_target(one, refused=bool(refusal), sweep=bool(self._saved)) for one in detectors)
        self._contents = Contents(top.root, targets, _purchases(detectors[0].snapshot()), refusal)
        self._drawn: dict[tuple[FaultResults, str | None], dict[str, Picture]] = {}

    def draw_ahead(self) -> Self:
        """In the hope that the device passes. If it fails, the figures must say so, and are drawn again."""
        for target in self._contents.targets:
            self._design_pictures(target, self._contents.advice(None))
        compile_page()
        return self

    def _design_pictures(self, target: FaultResults, advice: Advice | None) -> dict[str, Picture]:
        if (key := (target, advice.headline if advice else None)) not in self._drawn:
            self._drawn[key] = aside(draw_design, target, advice, self._formats)
        return self._drawn[key]

    def write(self) -> Report:
        top, contents = self._top, self._contents
        device, folder = device_results(contents), top.root / FOLDER
        advice = contents.advice(device.latest)
        tables = {folder / "bom.csv": csv_file(bom_csv(contents, advice))} if contents.monitors else {}
        images: dict[Path, bytes] = {}
        galleries = []
        with task("Drawing the report", len(contents.targets)) as advance:
            for target in contents.targets:
                own = folder / target.folder.name if contents.several else folder
                of_design = self._design_pictures(target, advice)
                galleries.append(of_design | aside(draw_tests, target, device, advice, self._formats))
                tables[own / "pareto.csv"] = csv_file(pareto_csv(target))
                for name, picture in galleries[-1].items():
                    images |= {own / f"{name}.{kind}": picture.images[kind] for kind in self._saved}
                advance(1)
        page = render_page(contents, device, galleries)
        write_outputs(top.root, {top.report_file: page, **tables, **images}, self._earlier)
        return Report(page=top.report_file, tables=tuple(tables), figures=tuple(images))


def _target(workspace: Workspace, *, refused: bool = False, sweep: bool = False) -> FaultResults:
    snapshot, selection = workspace.snapshot(), workspace.selection()
    monitor, stored = None, workspace.monitor_file.exists()
    if stored and not refused:
        with suppress(StaleError):
            monitor = workspace.monitor()
    required = monitor.requirement if monitor else snapshot.requirement
    forecaster = forecaster_for(snapshot, searched_problem(snapshot, selection.search), required)
    features, tree = [], None
    if monitor:
        features = plain_features(monitor, snapshot.catalog, snapshot.design.columns(monitor.features))
        tree = PlainTree.of(
            monitor, [one.label for one in features], snapshot.cycles.columns(monitor.features)
        )
    return FaultResults(
        folder=workspace.root,
        name=snapshot.fault,
        study=snapshot.study,
        study_file=snapshot.path,
        snapshot_id=snapshot.id,
        catalog=snapshot.catalog,
        requirement=required,
        selection=selection,
        landscape=map_landscape(forecaster, selection, monitor, sweep=sweep),
        monitor=monitor,
        stale_monitor=stored and not monitor,
        features=features,
        plain_tree=tree,
        examples=_examples(snapshot, monitor),
    )


def _purchases(snapshot: Snapshot) -> dict[str, Purchase]:
    """A snapshot holds only each sensor's total."""
    try:
        return purchases(snapshot.study, snapshot.path)
    except InputError as error:
        log.warning("The BOM shows no quantities: %s", error)
        return {}


def _examples(snapshot: Snapshot, monitor: Monitor | None) -> Examples | None:
    if monitor is None or monitor.recipe is None:
        return None
    try:
        return read_examples(snapshot, sorted({step.channel for step in monitor.recipe}))
    except InputError as error:
        log.warning("The report shows no waveforms: %s", error)
        return None


def _written_before(top: Workspace) -> set[Path]:
    """Only the report's own names in its own folders; what a user has put there is left alone."""
    folders = ["", *(fault.name for fault in top.fault_dir("").glob("*"))]
    names = {"bom.csv", "pareto.csv", *(f"{name}.{kind}" for name in NAMES for kind in _FORMATS)}
    paths = (top.root / FOLDER / folder / name for folder in folders for name in names)
    return {path for path in paths if path.is_file()}
