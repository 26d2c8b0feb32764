"""Draws every figure that applies to a fault. matplotlib loads only in the process that draws."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..core.validation.advice import Advice
from ..hil_tests.result import HilResult
from .contents import FaultResults
from .device import DeviceResults
from .pictures import ImageFormat, Picture
from .wording import design_flags, device_flags

if TYPE_CHECKING:
    from .figures.canvas import Plot


def draw_design(
    target: FaultResults, advice: Advice | None, formats: Collection[ImageFormat]
) -> dict[str, Picture]:
    """The figures that need no test of a device. Each carries the `advice` on the whole device."""
    plots = (one for kind in (_selection_plots, _monitor_plots) for one in kind(target))
    return _pictures(((name, plot, ()) for name, plot in plots), target, advice, formats)


def draw_tests(
    target: FaultResults, device: DeviceResults, advice: Advice | None, formats: Collection[ImageFormat]
) -> dict[str, Picture]:
    return _pictures(_test_plots(target, device), target, advice, formats)


def _pictures(
    plots: Iterable[tuple[str, "Plot", Sequence[HilResult]]],
    target: FaultResults,
    advice: Advice | None,
    formats: Collection[ImageFormat],
) -> dict[str, Picture]:
    from .figures.canvas import house_style, image, stamp

    pictures = {}
    with house_style():
        for name, plot, tests in plots:
            flags = design_flags(advice, target.selection.simulated, target.monitor) | device_flags(tests)
            frame = stamp(plot, " · ".join(filter(None, [target.name, *flags])))
            pictures[name] = Picture(
                plot.title, plot.caption, {kind: image(plot.figure, frame, kind) for kind in formats}
            )
    return pictures


def _selection_plots(target: FaultResults) -> Iterator[tuple[str, "Plot"]]:
    from .figures import costs, roc, sensitivity
    from .figures.canvas import CostScale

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


def _monitor_plots(target: FaultResults) -> Iterator[tuple[str, "Plot"]]:
    from .figures import monitor

    if target.monitor:
        if target.examples:
            yield "waveforms", monitor.waveforms(target.features, target.examples)
        if target.plain_tree:
            yield "tree", monitor.tree(target.plain_tree)
        elif not target.monitor.is_healthy_only:
            yield "drivers", monitor.importance(target.features)


def _test_plots(
    target: FaultResults, device: DeviceResults
) -> Iterator[tuple[str, "Plot", Sequence[HilResult]]]:
    """With the tests that each shows."""
    from .figures import hil

    result = device.result_for(target)
    if target.monitor and device.latest and result and (plot := hil.region(target.monitor, result)):
        yield "hil", plot, [device.latest]
    runs = [(part, run.current) for run, part in device.history_of(target)]
    if len(runs) > 1:
        yield "history", hil.history(runs), [run.result for run in device.history]
