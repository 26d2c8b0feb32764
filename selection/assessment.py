"""What a chosen design can be expected to do, and how far its data supports that."""

from collections.abc import Mapping
from pathlib import Path

from ..core.arrays import Bools
from ..core.validation.bands import BandModel
from ..core.validation.evidence import Evidence
from ..core.validation.rates import break_down
from ..data.cycles.cycles import Cycles
from ..data.cycles.snapshot import Snapshot
from .choice.picking import Picked
from .evidence import run_checks
from .evidence.chosen_design import ChosenDesign
from .evidence.nested import validate
from .prediction.rates_in_service import rates_in_service
from .sets.tolerances import Tolerances


def assess(
    snapshot: Snapshot,
    picked: Picked,
    *,
    fixed_sensors: bool,
    shared_bom: bool = False,
    other_faults: Mapping[str, Bools | None] | None = None,
    cache_dir: Path | None = None,
) -> tuple[BandModel, Evidence]:
    """The bands of the design `picked` from this `snapshot`, and its evidence. No held-out run is scored."""
    cycles, design, forecast = snapshot.design, picked.design, picked.forecast
    problem, requirement = picked.choice.problem, picked.choice.requirement
    bands, test = forecast.bands(cycles.values), snapshot.held_out if len(snapshot.held_out) else cycles
    described = {
        "validation": _validation(bands, fixed_sensors, design.threshold_given),
        "scope": _scope(cycles, bands),
        "typical": bands.limits(test.fault, test.run, test.unit, test.day),
    }
    bands = bands.model_copy(update=described)
    breakdown = break_down(cycles.fault, forecast.alarm, cycles.run, cycles.unit, cycles.label)
    in_service, seed = forecast.source.cycles.values, snapshot.study.validation.seed
    subject = ChosenDesign(
        problem=problem,
        design=design,
        requirement=requirement,
        study=snapshot.study,
        recorded=snapshot.cycles,
        cycles=cycles,
        held_out=snapshot.held_out,
        tolerances=Tolerances.of(snapshot),
        forecast=forecast,
        nested=validate(problem, in_service, requirement, design, seed, cache_dir)
        if cycles.fault.any()
        else None,
        bands=bands,
        breakdown=breakdown,
        fixed_sensors=fixed_sensors,
        shared_bom=shared_bom,
        other_faults=other_faults or {},
    )
    return bands, Evidence.weigh(run_checks(subject), breakdown, rates_in_service(bands, requirement))


def _validation(bands: BandModel, fixed_sensors: bool, fixed_threshold: bool) -> str:
    text = f"The model was grown again and tested on {' and on '.join(('runs', *bands.held_out))} left out."
    given = ["sensors"] * fixed_sensors + ["threshold"] * fixed_threshold
    if given:
        picked = f"{' and the '.join(given)} {'were' if fixed_sensors else 'was'} picked"
        text += f" If the {picked} by looking at this study's results, the rates are optimistic."
    return text


def _scope(cycles: Cycles, bands: BandModel) -> str:
    if cycles.run_kind == "cycles":
        return "The study names no runs, so the bands hold only if cycles are independent."
    if cycles.run_kind == "time_blocks":
        return (
            f"Runs are blocks of time, so the bands speak only for {cycles.equipment()}, as set up that day."
        )
    runs = f"for new runs of {cycles.equipment()}, under the recorded conditions."
    if bands.new_units:
        return f"The bands speak {runs} New {' or '.join(bands.held_out)} widen them."
    return f"The bands speak only {runs}"
