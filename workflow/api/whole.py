"""Every step at once, and the page that shows them: `demo`, `run` and `report`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError, NoDesignError
from ...core.spelling import option
from ...core.workspace.files import AnyPath
from ...core.workspace.layout import Layout
from .designs import select
from .devices import build, export
from .trials import hil

if TYPE_CHECKING:
    import pandas as pd

    from ..reporting import Report, Run


def demo(out: AnyPath, *, seed: int = 0) -> "Run":
    """`run` on the simulated rig, whose recordings, study and wiring go to `out/simulated`.

    Args:
        out (W): The workspace folder to write.
        seed (N): Of the simulation.
    """
    from ...data.simulation import write_simulated_study
    from ..updating import earlier_snapshots

    top, folder = Layout(Path(out)), Path(out, "simulated")
    own = [one.path.parent.resolve() == folder.resolve() for one in earlier_snapshots(top)]
    if not all(own) or (not own and (top.monitor_file.exists() or top.faults_file.exists())):
        raise InputError(f"{out}: is the workspace of another study. Give a new folder to {option('out')}.")
    return run(write_simulated_study(folder, seed), out)


def run(
    study: AnyPath | Mapping[str, Any],
    out: AnyPath,
    *,
    board: str | None = None,
    search: str | None = None,
    jobs: int | None = None,
    strict: bool = False,
    wiring: AnyPath | None = None,
    data: "pd.DataFrame | None" = None,
) -> "Run":
    """Select, choose, export, build, test on an emulated board, and report.

    If no design will do, it writes the report and raises `NoDesignError`.

    Args:
        study (STUDY): The study file.
        out (W): The workspace folder to write.
        board (B): The board to build for and emulate; default: the study's, or microbit.
        search (S): exhaustive, forward, backward or genetic.
        jobs (N): Threads; default: every core.
        strict: Pass only if the requirement is shown and the evidence supported.
        wiring (FILE): Design for this wiring file and sample by it; default: the study's.
        data: A DataFrame to read in place of the study's `data.files`; the workspace keeps a copy.
    """
    from concurrent.futures import ThreadPoolExecutor

    from ...deploy.firmware.acquisition import converter_of
    from ...deploy.firmware.build import warm_up
    from ...deploy.wiring.keys import load_wiring
    from ..choosing import choose_in
    from ..device import settle_device
    from ..given_studies import kept, read_study
    from ..outdated import warning_of_outdated_outputs
    from ..reporting import Run, write_report
    from ..workspace import Workspace

    layout = Layout(Path(out))
    study, frame = kept(study, data, layout.root)
    plan = read_study(study, frame)[0].device.located(study.parent)
    device = settle_device(plan, layout, board, wiring)  # a slip in it should not cost a whole search
    found, board, wiring = device.board, device.board.argument, device.wiring
    if wiring:
        load_wiring(wiring)
        converter_of(found)
    with warning_of_outdated_outputs(layout), ThreadPoolExecutor(1) as aside:
        compiler = aside.submit(warm_up, found)
        selection = select(
            study, out, search=search, jobs=jobs, board=wiring and board, wiring=wiring, data=data
        )
        try:
            monitor = choose_in(Workspace.open(out))
        except NoDesignError as error:
            raise error.reworded(f"{error} Report: {write_report(out, None, error).page}") from error
        export(out, format="c")
        export(out, format="onnx")
        compiler.result()
        build(out, board=board, wiring=wiring)
        result = hil(out, board=board, strict=strict)
        report(out)
    return Run(
        verdict=result.verdict,
        selection=selection,
        monitor=monitor,
        hil=result,
        report=layout.report_file,
        advice_details=monitor.advice_details.after_test(failed=result.verdict == "FAIL"),
    )


def report(workspace: AnyPath, *, figures: str | None = None) -> "Report":
    """Write `report.html` from whatever the workspace holds, and the BOM and Pareto set as CSV.

    Figures that were saved before are drawn again or removed, so that none is older than the page.

    Args:
        workspace (W): The workspace folder.
        figures (svg|png): Also save each figure under W/report/.
    """
    from ..reporting import write_report

    return write_report(workspace, figures)
