"""The work of `run`: every step, with those that need not wait for each other side by side."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core import progress
from ..core.errors import NoDesignError
from ..core.workspace.files import AnyPath
from ..core.workspace.layout import Layout
from ..deploy.firmware.acquisition import converter_of
from ..deploy.firmware.build import warm_up
from ..deploy.wiring.keys import load_wiring
from .api.designs import select
from .api.devices import build, export
from .api.trials import hil
from .choosing import choose_in
from .device import settle_device
from .given_studies import kept, read_study
from .outdated import warning_of_outdated_outputs
from .reporting import ReportDraft, Run
from .workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def run_all(
    study: AnyPath | Mapping[str, Any],
    out: Path,
    board: str | None,
    search: str | None,
    jobs: int | None,
    strict: bool,
    wiring: AnyPath | None,
    data: "pd.DataFrame | None",
) -> Run:
    layout = Layout(out)
    study, frame = kept(study, data, out)
    plan = read_study(study, frame)[0].device.located(study.parent)
    device = settle_device(plan, layout, board, wiring)  # a slip in it should not cost a whole search
    found, board, wiring = device.board, device.board.argument, device.wiring
    if wiring:
        load_wiring(wiring)
        converter_of(found)
    with warning_of_outdated_outputs(layout), ThreadPoolExecutor(1) as background:
        compiler = background.submit(warm_up, found)
        selection = select(
            study, out, search=search, jobs=jobs, board=wiring and board, wiring=wiring, data=data
        )
        top = Workspace.open(out)
        try:
            monitor = choose_in(top)
        except NoDesignError as error:
            raise error.reworded(f"{error} Report: {ReportDraft(top, None, error).write().page}") from error
        paperwork = background.submit(copy_context().run, _paperwork, top)
        compiler.result()
        build(top, board=board, wiring=wiring)
        result = hil(top, board=board, strict=strict)
        paperwork.result().write()
    return Run(
        verdict=result.verdict,
        selection=selection,
        monitor=monitor,
        hil=result,
        report=layout.report_file,
        advice_details=monitor.advice_details.after_test(failed=result.verdict == "FAIL"),
    )


def _paperwork(top: Workspace) -> ReportDraft:
    with progress.showing(None):  # the terminal shows the build and the test
        export(top, format="c")
        draft = ReportDraft(top)
        export(top, format="onnx")
        return draft.draw_ahead()
