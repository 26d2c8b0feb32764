"""From a study's frozen data to the problem that searches work on."""

from ..data.snapshot import Snapshot
from .fronts import variants
from .problem import Limits, Problem


def problem_from(snapshot: Snapshot) -> Problem:
    design, study = snapshot.design, snapshot.study
    return Problem(
        values=design.values,
        fault=design.fault,
        run=design.run_codes(),
        fold=snapshot.design_fold,
        catalog=snapshot.catalog,
        variants=variants(study.model),
        limits=Limits.of(study.search, snapshot.catalog),
    )
