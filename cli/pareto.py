"""What `select` and `compare` print: the table of Pareto designs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..core.text import amount, count, percent
from . import output

if TYPE_CHECKING:
    from ..selection.confidence import ConfidenceSelection
    from ..selection.rocchc.pareto import Gain, ParetoEntry, Win
    from ..selection.summary.comparison import Comparison
    from ..selection.summary.selection_file import Selection, Selections

_MOST_ROWS = 40
_TERMS = (
    "TPR and FPR: the shares of faulty and of healthy cycles that alarm, at its best threshold. Gain: the "
    "most "
    "that it lowers the expected cost of errors below that of everything cheaper. Beta: its corners on the "
    "hulls of all budgets. ROCCH: it wins even when price is ignored. S: healthy cycles times the cost of a "
    "false alarm, over faulty cycles times the cost of a miss. Angle: how wide its range of S is, out of 90."
)


def describe_selection(result: "Selection | Selections", verbose: bool) -> None:
    from ..selection.summary.selection_file import Selections

    for selection in result.faults.values() if isinstance(result, Selections) else [result]:
        _describe_one(selection, verbose)
        output.say()


def _describe_one(selection: "Selection", verbose: bool) -> None:
    designs, lead = selection.pareto, "SIMULATED DATA. " * selection.simulated
    if not selection.positives:
        output.paragraph(
            f"{lead}{count(selection.negatives, 'healthy cycle')} in {count(selection.runs, 'run')}, and no "
            "faulty one. The monitor will be a distance from those."
        )
        return
    output.paragraph(
        f"{lead}{'' if selection.fault is None else f'Fault {selection.fault}: '}"
        f"{count(selection.evaluated, 'sensor set')} cross-validated ({selection.search.method}) on "
        f"{selection.positives:,} faulty and {selection.negatives:,} healthy cycles in "
        f"{count(selection.runs, 'run')}. {len(designs) + selection.below_min_beta} selected."
    )
    others = [
        name for design in designs[:1] for name in design.attributes if name != selection.search.objective
    ]
    extra = {"AEC": [f"{design.cost_curve.aec:.4f}" for design in designs]} if verbose else {}
    extra |= {name: [amount(design.attributes[name]) for design in designs] for name in others}
    _show_pareto(selection, "sensors", verbose, extra)
    if selection.confidence and selection.confidence_level:
        _describe_confidence(selection.confidence, selection.confidence_level, selection.cost_unit)


def _describe_confidence(confidence: "ConfidenceSelection", level: float, unit: str) -> None:
    output.say(f"\nOf {count(confidence.banded, 'set')} with bands, those not clearly dominated:")
    shares = [(f"{one.level:g}", one.selected, f"{one.share:.0%}") for one in confidence.levels]
    output.table(["level", "sets", "share"], shares, right=[0, 1, 2])
    kept = sorted(confidence.at(level), key=lambda one: one.level)
    output.say(f"\nNot clearly dominated at {level:g}:")
    rows = [(amount(one.cost, unit), "+".join(one.sensors), f"{one.level:g}") for one in kept[:_MOST_ROWS]]
    output.table(["cost", "sensors", "from level"], rows, right=[0, 2])
    if len(kept) > _MOST_ROWS:
        output.say(f"{len(kept) - _MOST_ROWS:,} more are in selection.json.")
    if confidence.shortlist:
        output.say(confidence.shortlist)


def describe_comparison(comparison: "Comparison", verbose: bool) -> None:
    output.say(
        f"{count(comparison.evaluated, 'model')} on {comparison.positives:,} faulty and "
        f"{comparison.negatives:,} healthy cycles."
    )
    _show_pareto(comparison, "model", verbose)
    if comparison.dominated:
        output.say(f"Dominated: {', '.join(comparison.dominated)}")


def _show_pareto(
    result: "Selection | Comparison",
    kind: str,
    verbose: bool,
    extra: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """`kind` heads the names. `extra` holds further numeric columns by their heading."""
    from ..selection.rocchc.pareto import gains

    designs = list(zip(result.pareto, gains(result.pareto, result.hulls), strict=True))
    if verbose:
        _show_all(designs, result.cost_unit, kind, extra or {})
    else:
        _show_worthwhile(designs, result.cost_unit, kind, extra or {})
    if result.below_min_beta:
        output.say(f"{count(result.below_min_beta, 'more design')} below the minimum beta: not listed.")


def _show_worthwhile(
    designs: Sequence[tuple["ParetoEntry", "Gain"]], unit: str, kind: str, extra: Mapping[str, Sequence[str]]
) -> None:
    rows = [
        (
            amount(entry.cost, unit),
            entry.name,
            percent(gain.point.tpr),
            percent(gain.point.fpr),
            *(column[row] for column in extra.values()),
        )
        for row, (entry, gain) in enumerate(designs)
        if gain.worthwhile and gain.point
    ]
    if rows:
        output.say("Each of these gains something over everything cheaper, for some cost of errors:")
        output.table(
            ["cost", kind, "faults caught", "false alarms", *extra],
            rows,
            right=[0, *range(2, 4 + len(extra))],
        )
        output.say("These shares of cycles flatter the winners, so do not buy on them.")
    else:
        output.say("None does clearly better than guessing.")
    if rest := len(designs) - len(rows):
        output.say(f"{rest:,} more gain too little to be told from chance; --verbose lists all.")


def _show_all(
    designs: Sequence[tuple["ParetoEntry", "Gain"]], unit: str, kind: str, extra: Mapping[str, Sequence[str]]
) -> None:
    header = ["cost", kind, "TPR", "FPR", "gain", "beta", *extra, "ROCCH", "ties", "angle", "wins for S"]
    rows = []
    for row, (entry, gain) in enumerate(designs):
        wins = [win for win in reversed(entry.wins) if win.budget == entry.cost]
        rows.append(
            [
                amount(entry.cost, unit),
                entry.name,
                *(("-", "-") if gain.point is None else (f"{gain.point.tpr:.3f}", f"{gain.point.fpr:.3f}")),
                f"{gain.amount:.3f}",
                entry.beta,
                *(column[row] for column in extra.values()),
                "yes" if entry.rocch else "",
                len(entry.ties) or "",
                f"{sum(win.angle for win in wins):.1f}",
                ", ".join(map(_slopes, wins)) or "none",
            ]
        )
    output.table(header, rows, right=[0, *range(2, len(header) - 1)])
    output.paragraph(
        _TERMS + (" AEC: its average expected cost; 0.25 is no monitor." if "AEC" in extra else "")
    )


def _slopes(win: "Win") -> str:
    return f"{win.slope_low:.3g}" + (" up" if win.slope_high is None else f" to {win.slope_high:.3g}")
