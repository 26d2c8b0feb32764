"""Can the label be told from something that should know nothing about the fault?

If the day, the temperature or a sensor's resting level tells faulty from healthy, then a tree can score
perfectly by learning that, and no amount of cross-validation on the same recordings will show it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ...core.arrays import Bools, Floats, Ints, Singles, Texts
from ...core.models.settings import TreeSettings
from ...core.models.tree import singles
from ...core.text import listed
from ...core.validation.evidence import CheckTable, EvidenceCheck
from ..engine import grow
from .chosen_design import LOG_CONTEXT, ChosenDesign, Topic

CONTEXT = Topic("context", "Context alone")
IDLE = Topic("idle", "Idle samples alone")
GAPS = Topic("gaps", "Missing values alone")

TELLING_AUC = 0.7
FALSE_ACCUSATIONS = 0.01
"""How often chance alone may fail a check, over all that it tries."""
MAX_CATEGORIES = 64
MOST_CYCLES = 20_000
"""So small a tree learns no more from more."""
_TREE = TreeSettings(max_depth=6)


@dataclass(frozen=True)
class _Clue:
    source: str
    fault_type: str | None
    auc: float
    sigmas: float

    def in_words(self) -> str:
        return f"{self.source} (AUC {self.auc:.2f}{f' for {self.fault_type}' if self.fault_type else ''})"


def context(subject: ChosenDesign) -> EvidenceCheck:
    fields = {name: _encoded(column) for name, column in subject.cycles.context.items()}
    if not (fields := {name: table for name, table in fields.items() if not np.isnan(table).all()}):
        return CONTEXT.not_checked(
            "The study logs no context, so nothing shows whether faulty and healthy runs differ in day, "
            "temperature or load.",
            LOG_CONTEXT,
        )
    if len(fields) > 1:
        fields["all fields together"] = np.hstack(list(fields.values()))
    remedy = "Record healthy and faulty runs interleaved, in random order and under the same conditions."
    return _weigh(CONTEXT, subject, fields, "the circumstances of the recording", remedy)


def idle(subject: ChosenDesign) -> EvidenceCheck:
    resting = subject.cycles.idle
    if resting is None and subject.statistics.guessed:
        return IDLE.not_applicable("A ready table has no idle samples; that takes raw recordings.")
    if resting is None:
        return IDLE.not_checked(
            "The study marks no idle samples, so nothing shows whether a sensor's resting level gives the "
            "label away.",
            "Record some samples at rest with each cycle, and mark them in data.idle.",
        )
    sources = {f"{name} at rest": table for name, table in _by_sensor(subject, resting).items()}
    remedy = "Remount or swap the sensors between runs, and zero them at rest."
    return _weigh(IDLE, subject, sources, "a resting offset or a mounting", remedy)


def gaps(subject: ChosenDesign) -> EvidenceCheck:
    missing = _by_sensor(subject, singles(np.isnan(subject.cycles.values)))
    sources = {f"gaps in {name}": table for name, table in missing.items() if table.any()}
    if not sources:
        return GAPS.passed("The chosen sensors have no missing values.")
    return _weigh(
        GAPS, subject, sources, "when a channel was not logged", "Record every sensor in every state."
    )


def _by_sensor(subject: ChosenDesign, values: Singles) -> dict[str, Singles]:
    """The columns of each chosen sensor."""
    catalog = subject.problem.catalog
    chosen = catalog.names(subject.design.mask)
    return {name: values[:, catalog.columns(catalog.mask([name]))] for name in chosen}


def _weigh(
    topic: Topic, subject: ChosenDesign, sources: Mapping[str, Singles], meaning: str, remedy: str
) -> EvidenceCheck:
    """`meaning` is what a design has learned if it goes by these `sources`."""
    clues = [clue for name, table in sources.items() for clue in _clues(subject, name, table)]
    table = CheckTable(
        header=("Tree grown on", "Tells healthy from", "AUC"),
        rows=tuple((clue.source, clue.fault_type or "all faults", clue.auc) for clue in clues),
    )
    beyond_chance = float(ndtri(1 - FALSE_ACCUSATIONS / len(clues)))
    telling = [clue for clue in clues if clue.auc >= TELLING_AUC]
    if proven := [clue for clue in telling if clue.sigmas >= beyond_chance]:
        finding = (
            f"The label can be told from {_named(proven)}. The design may have learned {meaning}, not the "
            "fault."
        )
        return topic.refuted(finding, remedy, table)
    if suspect := [clue for clue in telling if clue.fault_type is None]:
        finding = f"The label seems to follow {_named(suspect)}; the runs are too few to rule out chance."
        return topic.failed(finding, remedy, table)
    best = max((clue for clue in clues if clue.fault_type is None), key=lambda clue: clue.auc)
    return topic.passed(f"The label cannot be told from it; the best try is {best.in_words()}.", table)


def _named(clues: list[_Clue]) -> str:
    """Each source once, by its first clue: the one for all faults, if that is among them."""
    first = {clue.source: clue for clue in reversed(clues)}
    return listed(clue.in_words() for clue in sorted(first.values(), key=lambda clue: -clue.auc))


def unseen_scores(values: Singles, fault: Bools, fold: Ints) -> Singles:
    """Each cycle's score from a small tree that was grown on these `values` without its `fold`."""
    scores = np.zeros(len(values), np.float32)
    for number in np.unique(fold):
        unseen = fold == number
        known = np.flatnonzero(~unseen)
        if len(known) > MOST_CYCLES:
            known = np.random.default_rng(0).choice(known, MOST_CYCLES, replace=False)
        scores[unseen] = grow(values[known], fault[known], _TREE).scores(values[unseen])
    return scores


def sigmas_above_chance(area: float, run: Ints, faulty: Bools, healthy: Bools) -> float:
    """How far an AUC is above one half, in standard errors of an AUC from this many runs."""
    m, n = (len(np.unique(run[rows])) for rows in (faulty, healthy))
    return float((area - 0.5) / np.sqrt((m + n + 1) / (12 * m * n)))


def _clues(subject: ChosenDesign, source: str, values: Singles) -> list[_Clue]:
    problem, label = subject.problem, subject.cycles.label
    scores = unseen_scores(values, problem.fault, problem.fold)

    def clue(fault_type: str | None, faulty: Bools) -> _Clue:
        area = auc(scores[faulty], scores[~problem.fault])
        return _Clue(source, fault_type, area, sigmas_above_chance(area, problem.run, faulty, ~problem.fault))

    kinds = np.unique(label[problem.fault])
    by_type = [clue(str(kind), problem.fault & (label == kind)) for kind in kinds] if len(kinds) > 1 else []
    return [clue(None, problem.fault), *by_type]


def auc(faulty: NDArray[Any], healthy: NDArray[Any]) -> float:
    """The chance that a faulty cycle outscores a healthy one; ties count half."""
    ordered = np.sort(healthy)
    beaten = np.searchsorted(ordered, faulty, "left") + np.searchsorted(ordered, faulty, "right")
    return float(beaten.mean()) / (2 * len(ordered))


def _encoded(column: Floats | Texts) -> Singles:
    """Numbers as ranks, which float32 holds even for timestamps. Text as its rank and as categories.

    The rank of text keeps what order it has, as dates do. Categories need no order.
    """
    names, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if column.dtype.kind != "U":
        return singles(np.where(np.isnan(column), np.nan, codes))[:, None]
    commonest = np.argsort(-sizes, kind="stable")[:MAX_CATEGORIES]
    return singles(
        np.column_stack([np.where(names[codes] == "", np.nan, codes), codes[:, None] == commonest])
    )
