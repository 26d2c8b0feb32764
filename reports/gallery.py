"""Draws every figure that applies to a fault."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..core.validation.advice import Advice
from ..hil_tests.result import HilResult
from .contents import FaultResults
from .device import DeviceResults
from .figures import costs, hil, monitor, roc, sensitivity
from .figures.canvas import CostScale, ImageFormat, Plot, house_style, image, stamp
from .wording import design_flags, device_flags

NAMES = (
    "value", "candidates", "pareto", "pareto-3d", "hulls", "winners", "cost-curves", "beta", "bands",
    "confidence", "search", "waveforms", "tree", "drivers", "hil", "history",
)  # fmt: skip
"""Also the names of the saved files."""


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    images: dict[ImageFormat, bytes]


def draw(
    target: FaultResults, device: DeviceResults, advice: Advice | None, formats: Collection[ImageFormat]
) -> dict[str, Picture]:
    """Each carries the `advice`, which is that on the whole device."""
    pictures = {}
    tested: dict[str, list[HilResult | None]] = {
        "hil": [device.latest],
        "history": [run.result for run in device.history],
    }
    with house_style():
        for name, plot in (*_selection_plots(target), *_monitor_plots(target, device)):
            flags = design_flags(advice, target.selection.simulated, target.monitor)
            flags |= device_flags(filter(None, tested.get(name, [])))
            frame = stamp(plot, " · ".join(filter(None, [target.name, *flags])))
            pictures[name] = Picture(
                plot.title, plot.caption, {kind: image(plot.figure, frame, kind) for kind in formats}
            )
    return pictures


def _selection_plots(target: FaultResults) -> Iterator[tuple[str, Plot]]:
    catalog, selection, sample = target.catalog, target.selection, target.landscape.sample
    if not selection.positives:
        return
    own = [*target.frontier.mask.tolist(), *filter(None, [target.chosen_mask]), *target.pareto_masks]
    scale = CostScale(map(catalog.cost_of, [*sample.masks.tolist(), *own]), catalog)
    yield "candidates", roc.candidates(target, scale, sample)
    if selection.hulls:
        yield "value", costs.value_for_money(target, scale)
    # The winners may all be cheap, so they get the whole range of colours to themselves.
    scale = CostScale(
        [*(one.cost for one in selection.pareto), *(hull.budget for hull in selection.hulls)], catalog
    )
    if selection.hulls:
        yield "hulls", roc.hulls(target, scale)
        yield "winners", costs.winners(target, scale)
    if selection.pareto:
        curves = target.landscape.pareto_curves
        yield "pareto", roc.pareto_flat(target, scale, curves)
        yield "pareto-3d", roc.pareto_solid(target, scale, curves)
        yield "cost-curves", costs.cost_curves(target, scale)
        yield "beta", sensitivity.beta(target, scale)
    if drawn := target.landscape.bands:
        yield "bands", sensitivity.bands(target, drawn)
    if sweep := target.landscape.sweep:
        yield "confidence", sensitivity.confidence(sweep)
    if selection.found_at:
        yield "search", sensitivity.search_progress(target)


def _monitor_plots(target: FaultResults, device: DeviceResults) -> Iterator[tuple[str, Plot]]:
    if target.monitor:
        if target.examples:
            yield "waveforms", monitor.waveforms(target.features, target.examples)
        if target.plain_tree:
            yield "tree", monitor.tree(target.plain_tree)
        elif not target.monitor.is_healthy_only:
            yield "drivers", monitor.importance(target.features)
        if (result := device.result_for(target)) and (plot := hil.region(target.monitor, result)):
            yield "hil", plot
    runs = [(part, run.current) for run, part in device.history_of(target)]
    if len(runs) > 1:
        yield "history", hil.history(runs)
