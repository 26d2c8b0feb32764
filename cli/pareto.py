"""The table of Pareto designs that `select` and `compare` print."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..core.text import amount, count
from . import output

if TYPE_CHECKING:
    from ..selection.pareto import ParetoEntry


def show_pareto(
    entries: Sequence["ParetoEntry"], unit: str, kind: str, extra: Mapping[str, Sequence[str]] | None = None
) -> None:
    """`extra` holds further numeric columns by their heading."""
    extra = extra or {}
    header = ["cost", kind, "TPR", "FPR", "beta", *extra, "wins for S", "angle", "ROCCH", "ties"]
    rows = []
    for row, entry in enumerate(entries):
        best = max(entry.vertices, key=lambda point: point.tpr - point.fpr, default=None)
        wins = [win for win in entry.wins if win.budget == entry.cost]
        slopes = (
            f"{w.slope_low:.3g}..{'inf' if w.slope_high is None else f'{w.slope_high:.3g}'}" for w in wins
        )
        rows.append(
            [
                amount(entry.cost, unit),
                entry.name,
                *(("-", "-") if best is None else (f"{best.tpr:.3f}", f"{best.fpr:.3f}")),
                entry.beta,
                *(column[row] for column in extra.values()),
                ", ".join(slopes) or "none",
                f"{sum(win.angle for win in wins):.1f}",
                "yes" if entry.rocch else "",
                len(entry.ties) or "",
            ]
        )
    numbers = [column for column, name in enumerate(header) if name not in (kind, "wins for S", "ROCCH")]
    output.table(header, rows, right=numbers)
    output.say("TPR and FPR: the best vertex that it adds. S and angle: where it wins at its own cost.")


def show_filtered(hidden: int) -> None:
    if hidden:
        output.say(f"{count(hidden, 'more design')} below the minimum beta: not shown.")
