"""From predicted rates to what an operator sees: false alarms, and how far to trust each answer."""

from ...core.requirement import Requirement
from ...core.validation.alarm_events import DAYS_PER_MONTH
from ...core.validation.bands import Band, BandModel, Estimate
from ...core.validation.evidence import RatesInService


def rates_in_service(bands: BandModel, requirement: Requirement) -> RatesInService:
    """On new units and days, if the `bands` can speak for them, at the `requirement`'s pace and prevalence.

    Each interval takes both rates at their worse ends together, and at their better ends.
    """
    models, level = bands.in_service, bands.level
    tpr, fpr = models.tpr.true_rate(level) if models.tpr else None, models.fpr.true_rate(level)
    per_month = prevalence = silent = raised = None
    if requirement.cycles_per_day:
        per_month = fpr.times(requirement.cycles_per_day * DAYS_PER_MONTH)
    if requirement.prevalence and tpr:
        cases = {"value": (tpr.value, fpr.value), "low": (tpr.low, fpr.high), "high": (tpr.high, fpr.low)}
        low, high = requirement.prevalence
        prevalence = Band(low=low, high=high)
        silent = Estimate(
            **{end: _share((1 - high) * (1 - f), high * (1 - t)) for end, (t, f) in cases.items()}
        )
        raised = Estimate(**{end: _share(low * t, (1 - low) * f) for end, (t, f) in cases.items()})
    return RatesInService(
        tpr=tpr,
        fpr=fpr,
        cycles_per_day=requirement.cycles_per_day,
        false_alarms_per_month=per_month,
        prevalence=prevalence,
        do_not_repair=silent,
        repair=raised,
    )


def _share(right: float, wrong: float) -> float:
    return right / (right + wrong) if right else 0.0
