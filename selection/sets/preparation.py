"""From a study's frozen data to the problem that searches work on: its values, its trees and its limits."""

import logging
from dataclasses import replace

import numpy as np

from ...core.arrays import Singles
from ...core.errors import InputError
from ...core.models.settings import TreeSettings
from ...core.models.tree import singles
from ...core.text import count
from ...data.cycles.snapshot import Snapshot
from ...data.cycles.splits import DESIGN_RUNS
from ...data.study.catalog import Catalog
from ...data.study.plan import ModelPlan, SearchPlan
from .problem import Problem, SetLimits
from .tolerances import Statistics, Tolerances

IN_STEP = 0.2
"""The share of cycles that are trained on with the recorder's timing, which a device may have too."""
FRONT_WEIGHTS = ((16, 1), (8, 1), (4, 1), (2, 1), (1, 1), (1, 2), (1, 4), (1, 8), (1, 16))
"""What a false alarm and a missed fault cost, in each operating condition that gets its own tree."""


def problem_from(snapshot: Snapshot) -> Problem:
    """Its values are for growing trees: they may be disturbed or blanked. The design cycles' are not."""
    design, study, catalog = snapshot.design, snapshot.study, snapshot.catalog
    tolerances, values = Tolerances.of(snapshot), design.values
    if study.model.apply_tolerances:
        in_step = np.random.default_rng(study.validation.seed).random((len(design), 1)) < IN_STEP
        values = tolerances.by_cycle(np.where(in_step, values, design.as_sampled), study.validation.seed)
    blank = snapshot.cycles.unrecorded
    if study.model.drop_level_features:
        blank = blank | _level_columns(catalog, tolerances.statistics)
    if blank.any():
        values = np.where(blank, np.float32(0), values)
    return Problem(
        values=values,
        fault=design.fault,
        run=design.run_codes(),
        fold=snapshot.design_fold,
        catalog=catalog,
        variants=variants(study.model, len(np.unique(design.run[design.fault]))),
        blank=tuple(np.flatnonzero(blank).tolist()),
        conditions=_conditions(snapshot, tolerances.statistics),
        limits=_limits(snapshot, study.search),
    )


def in_service(snapshot: Snapshot) -> Singles:
    """The design cycles' values as devices would see them, for testing what was grown."""
    design, study = snapshot.design, snapshot.study
    if not study.model.apply_tolerances:
        return design.values
    return Tolerances.of(snapshot).by_run(design.as_sampled, design.run_codes(), study.validation.seed)


def searched_problem(snapshot: Snapshot, plan: SearchPlan) -> Problem:
    """Within the limits of the `plan`, which is the study's with the options of `select`."""
    return replace(problem_from(snapshot), limits=_limits(snapshot, plan))


def _limits(snapshot: Snapshot, plan: SearchPlan) -> SetLimits:
    catalog = snapshot.catalog
    lacking = catalog.everything & ~catalog.owning(np.flatnonzero(~snapshot.cycles.unrecorded).tolist())
    return SetLimits.of(plan, catalog, snapshot.trigger_sensor, lacking)


def _level_columns(catalog: Catalog, statistics: Statistics) -> list[bool]:
    if None in statistics.kinds:
        raise InputError(
            f'model.drop_level_features: the name "{catalog.features[statistics.kinds.index(None)]}" does '
            "not say which statistic the column holds. End it in one, such as _mean or _std, or remove the "
            "setting and list only the columns to keep under each sensor's features."
        )
    level = [statistics.is_level(column) for column in range(len(catalog.features))]
    if all(level):
        raise InputError(
            "model.drop_level_features: every feature moves with an offset, so none would be left. "
            "Add a statistic such as std, or remove the setting."
        )
    if statistics.guessed:
        logging.getLogger(__name__).warning(
            "model.drop_level_features: %d of %d columns are left out, judged by their names alone.",
            sum(level),
            len(level),
        )
    return level


def front_member(base: TreeSettings, weights: tuple[int, int]) -> TreeSettings:
    """A tree grown for one operating condition, which alarms where that is the cheaper mistake.

    In a leaf whose share of faults is p, an alarm costs `healthy * (1 - p)` and silence `faulty * p`.
    """
    healthy, faulty = weights
    threshold = float(singles(healthy / (healthy + faulty)))
    return base.model_copy(update={"weights": weights, "threshold": threshold})


def variants(model: ModelPlan, faulty_runs: int = DESIGN_RUNS) -> tuple[TreeSettings, ...]:
    """Every model that a study's `[model]` table asks to have fitted for a sensor set; compensated ones last.

    With too few `faulty_runs` to cross-validate a tree, that is a distance.
    """
    plain = model.settings()
    if model.kind == "distance" or faulty_runs < DESIGN_RUNS:
        plain = (TreeSettings(kind="distance"),)
    elif model.curve == "front":
        plain = tuple(front_member(base, weights) for base in plain for weights in FRONT_WEIGHTS)
    return (*plain, *(one.model_copy(update={"compensate": True}) for one in plain if model.compensate))


def _conditions(snapshot: Snapshot, statistics: Statistics) -> tuple[int, ...]:
    """The column of each name in `compensate`: that feature, or the sensor's only one, or its mean.

    There are none if a monitor's run lacks one.
    """
    catalog, columns = snapshot.catalog, list[int]()
    sensors = catalog.names(catalog.everything)
    for name in snapshot.study.model.compensate:
        if name in sensors:
            own = catalog.columns(catalog.mask([name])).tolist()
            means = [at for at in own if statistics.kinds[at] == "mean"] if len(own) > 1 else own
            whole = [at for at in means if catalog.features[at] == f"{name}_mean" or _is_whole(snapshot, at)]
            if len(found := whole or means) != 1:
                raise InputError(
                    f'model.compensate: "{name}" has no one mean to stand for the condition. Name one of its '
                    f'features, such as "{catalog.features[(found or own)[0]]}".'
                )
            columns += found
        else:
            columns.append(catalog.features.index(name))
        if snapshot.cycles.unrecorded[columns[-1]]:
            return ()
        if (lacking := np.isnan(snapshot.cycles.values[:, columns[-1]])).any():
            raise InputError(
                f'model.compensate: "{name}" is missing in {count(int(lacking.sum()), "cycle")} (first: '
                f"{snapshot.cycles.origin[lacking][0]}), whose features then mean nothing. Fill it in, or "
                "leave those cycles out."
            )
    return tuple(dict.fromkeys(columns))


def _is_whole(snapshot: Snapshot, column: int) -> bool:
    """Whether it is known to be of the whole slice, and not of a segment."""
    recipe = snapshot.recipes.get(snapshot.catalog.features[column])
    return recipe is not None and recipe.segment is None
