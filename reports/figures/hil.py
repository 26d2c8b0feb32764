"""What the device measured, beside what was predicted."""

from collections.abc import Sequence

from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ...core.monitor import Monitor
from ...core.text import stated_percent
from ...hil_tests.result import DetectorResult
from .canvas import BAD, BLUE, INK, MUTED, Plot, add_legend, in_percent, mark_chosen, new_axes, roc_axes


def region(monitor: Monitor, result: DetectorResult) -> Plot | None:
    """None unless the test measured both rates, and both were predicted."""
    tpr, fpr, required = result.tpr, result.fpr, result.required
    if tpr.value is None or fpr.value is None or monitor.bands.tpr is None:
        return None
    expected = (monitor.bands.fpr.centre, monitor.bands.tpr.centre)
    most_fpr = max(
        rate for rate in (fpr.value, fpr.high, required.max_fpr, expected[0], 0.02) if rate is not None
    )
    least_tpr = min(
        rate for rate in (tpr.value, tpr.low, required.min_tpr, expected[1], 0.98) if rate is not None
    )
    figure, axes = roc_axes(min(1.6 * most_fpr, 1), max(1 - 1.8 * (1 - least_tpr), 0))
    if tpr.low is None or tpr.high is None or fpr.low is None or fpr.high is None:
        caption = "No prediction applies to these test cycles, so there is no region to draw."
    else:
        box = Rectangle((fpr.low, tpr.low), fpr.high - fpr.low, tpr.high - tpr.low, label="Predicted region")
        box.set(facecolor=(BLUE, 0.14), edgecolor=BLUE, linewidth=0.8)
        axes.add_patch(box)
        caption = (
            f"If the design holds, a test of this size lands in the region {stated_percent(result.level)} of "
            "the time. The region does not depend on the device's answers."
        )
    if required.limits_rates:
        right, bottom = 1 if required.max_fpr is None else required.max_fpr, required.min_tpr or 0
        axes.plot(
            [0, right, right], [bottom, bottom, 1], ":", color=MUTED, linewidth=1.2, label="Requirement"
        )
    mark_chosen(axes, *expected, "Predicted")
    axes.plot(
        fpr.value,
        tpr.value,
        "D",
        color=INK,
        markeredgecolor="white",
        markersize=8,
        zorder=11,
        label="Measured",
    )
    axes.legend(loc="lower right")
    return Plot("Measured against predicted", caption, figure)


def history(runs: Sequence[tuple[DetectorResult, bool]]) -> Plot:
    """Each run comes with whether it tested the present monitor."""
    figure, axes = new_axes("Run, oldest first", "Measured rate, in its band")
    for rate, colour in (("tpr", BLUE), ("fpr", BAD)):
        measured = [(n, getattr(run, rate), current) for n, (run, current) in enumerate(runs, 1)]
        banded = [(n, one.low, one.high) for n, one, _ in measured if one.low is not None]
        if banded:
            axes.vlines(
                *zip(*banded, strict=True), color=colour, alpha=0.2, linewidth=min(8, 150 / len(runs))
            )
        for current, fill in ((True, colour), (False, "white")):
            points = [(n, one.value) for n, one, now in measured if now == current and one.value is not None]
            if points:
                name = rate.upper() + ("" if current else ", earlier monitor")
                axes.plot(*zip(*points, strict=True), "o", color=colour, mfc=fill, markersize=5, label=name)
    axes.set(xlim=(0.5, len(runs) + 0.5), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    in_percent(axes.yaxis)
    add_legend(axes, "center right")
    return Plot("Rates over the runs", "Runs on the same recordings are not independent tests.", figure)
