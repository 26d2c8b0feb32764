import pytest

from rigwatch.core.requirement import Requirement
from rigwatch.core.validation.bands import BandModel, RateModel
from rigwatch.selection.prediction.rates_in_service import rates_in_service

BANDS = BandModel(tpr=RateModel(centre=0.9, weight=200), fpr=RateModel(centre=0.02, weight=200))


def test_rates_become_false_alarms_a_month_and_trust_in_each_answer():
    service = rates_in_service(BANDS, Requirement(cycles_per_day=100.0, prevalence=(0.01, 0.1)))
    assert service.false_alarms_per_month.value == pytest.approx(60)
    assert service.do_not_repair.value == pytest.approx(0.9 * 0.98 / (0.9 * 0.98 + 0.1 * 0.1))
    assert service.repair.value == pytest.approx(0.01 * 0.9 / (0.01 * 0.9 + 0.99 * 0.02))
    for estimate in (service.false_alarms_per_month, service.do_not_repair, service.repair):
        assert estimate.low < estimate.value < estimate.high


def test_nothing_is_claimed_without_a_cycle_rate_or_a_prevalence():
    service = rates_in_service(BANDS, Requirement())
    assert service.false_alarms_per_month is service.do_not_repair is service.repair is None
