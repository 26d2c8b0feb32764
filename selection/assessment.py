"""What a chosen design can be expected to do, and how far its data supports that."""

from dataclasses import dataclass
from pathlib import Path

from ..core.requirement import Requirement
from ..core.validation.bands import BandModel, Bands
from ..core.validation.evidence import EvidenceCheck
from ..core.validation.rates import Breakdown, break_down
from ..data.cycles.cycles import Cycles
from ..data.cycles.snapshot import Snapshot
from .choice.design import Design
from .evidence import run_checks
from .evidence.chosen_design import ChosenDesign
from .prediction.band_fitting import fit_rates
from .prediction.nested import Nested, validate
from .prediction.refits import Refits
from .sets.problem import Problem
from .sets.tolerances import Statistics


@dataclass(frozen=True)
class Assessment:
    """The figures and findings that a monitor's `bands` and `evidence` are made of."""

    bands: BandModel
    checks: tuple[EvidenceCheck, ...]
    breakdown: Breakdown
    refits: Refits


def assess(
    snapshot: Snapshot,
    problem: Problem,
    requirement: Requirement,
    design: Design,
    *,
    fixed_sensors: bool,
    shared_bom: bool = False,
    detectors: int = 1,
    cache_dir: Path | None = None,
) -> Assessment:
    """The bands hold jointly over `detectors` such designs. No held-out cycle is scored."""
    cycles, plan = snapshot.design, snapshot.study.validation
    nested = validate(problem, cycles.values, requirement, design, plan.seed, cache_dir)
    refits = Refits(problem, design, cycles)
    seen, new_units = fit_rates(refits, nested)
    bands = BandModel(
        tpr=seen.tpr,
        fpr=seen.fpr,
        fault_types=seen.fault_types,
        new_units=new_units,
        level=plan.level,
        detectors=detectors,
        run_kind=cycles.run_kind,
        validation=_validation(nested, fixed_sensors, design.threshold_given),
        scope=_scope(cycles, covers_new_units=new_units is not None),
    )
    bands = bands.model_copy(update={"typical": _typical(bands, snapshot)})
    breakdown = break_down(cycles.fault, refits.run_alarms, cycles.run, cycles.unit, cycles.label)
    subject = ChosenDesign(
        problem=problem,
        design=design,
        requirement=requirement,
        study=snapshot.study,
        recorded=snapshot.cycles,
        cycles=cycles,
        held_out=snapshot.held_out,
        statistics=Statistics.of(snapshot.catalog, snapshot.recipes),
        refits=refits,
        nested=nested,
        bands=bands,
        breakdown=breakdown,
        fixed_sensors=fixed_sensors,
        shared_bom=shared_bom,
    )
    return Assessment(bands, tuple(run_checks(subject)), breakdown, refits)


def _validation(nested: Nested, fixed_sensors: bool, fixed_threshold: bool) -> str:
    redone = {
        (False, False): "the sensors and the threshold were chosen",
        (True, False): "the threshold was chosen",
        (False, True): "the sensors were chosen",
        (True, True): "the model was grown",
    }[fixed_sensors, fixed_threshold]
    text = f"Nested validation: {redone} again {len(nested.trials)} times, and tested on runs left out."
    if nested.shortlist:
        text += (
            f" As the search is large, each choice was among a shortlist of {nested.shortlist} sets, found "
            "by a genetic search without those runs."
        )
    given = ["sensors"] * fixed_sensors + ["threshold"] * fixed_threshold
    if given:
        picked = f"{' and the '.join(given)} {'were' if fixed_sensors else 'was'} picked"
        text += f" If the {picked} by looking at this study's results, the rates are optimistic."
    return text


def _scope(cycles: Cycles, covers_new_units: bool) -> str:
    if cycles.run_kind == "cycles":
        return "The study names no runs, so the bands hold only if cycles are independent."
    if cycles.run_kind == "time_blocks":
        return (
            f"Runs are blocks of time, so the bands speak only for {cycles.equipment()}, as set up that day."
        )
    runs = f"for new runs of {cycles.equipment()}, under the recorded conditions."
    if covers_new_units:
        return f"The bands speak {runs} New units widen them."
    return f"The bands speak only {runs}"


def _typical(bands: BandModel, snapshot: Snapshot) -> Bands:
    test = snapshot.held_out if len(snapshot.held_out) else snapshot.design
    return bands.limits(test.fault, test.run, test.unit)
