import numpy as np
import pytest

from rigwatch.core.validation.rates import break_down, correlation_within


@pytest.mark.parametrize("share", [0.0, 0.3, 0.9])
def test_correlation_is_the_share_of_variance_between_groups(share):
    rng = np.random.default_rng(0)
    run = np.repeat(np.arange(2000), rng.integers(2, 12, 2000))
    values = rng.normal(size=2000)[run] * share**0.5 + rng.normal(size=len(run)) * (1 - share) ** 0.5
    assert correlation_within(values, run) == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(
    ("values", "group"), [([1, 1, 1, 1], [0, 0, 1, 1]), ([0, 1], [0, 1]), ([0, 1], [0, 0])]
)
def test_correlation_is_unknown_where_the_data_cannot_tell(values, group):
    assert correlation_within(values, np.array(group)) is None


def test_breakdown_finds_the_missed_fault_type_and_the_worst_units():
    label = np.array(["ok", "ok", "leak", "leak", "gear", "gear"])
    alarm, unit = np.array([0, 1, 1, 1, 0, 1], bool), np.array(list("ABABAB"))
    found = break_down(label != "ok", alarm, np.arange(6), unit, label)
    assert [(kind.name, kind.rate, kind.runs) for kind in found.fault_types] == [
        ("gear", 0.5, 2),
        ("leak", 1, 2),
    ]
    assert (found.worst_unit_tpr.name, found.worst_unit_fpr.name) == ("A", "B")
