import numpy as np
import pytest

from rigwatch.core.models.settings import TreeSettings
from rigwatch.reports.model_words import alarm_drivers
from rigwatch.selection.engine import fit
from support.problems import noisy_problem


def test_the_feature_that_carries_the_fault_leads_and_says_which_way():
    problem = noisy_problem(rows=400, sensors=3, width=2, variants=(TreeSettings(trees=16),))
    problem.values[:] = np.random.default_rng(1).normal(size=(400, 6))
    problem.values[:, 4] -= 4 * problem.fault
    model = fit(problem, 7, 0)
    first, *rest = drivers = alarm_drivers(model, 0.5, problem.values)
    assert first.feature == 4
    assert first.share > 3 * rest[0].share
    assert (first.alarmed, first.quiet) == pytest.approx((-4, 0), abs=0.3)
    assert sum(driver.share for driver in drivers) == pytest.approx(1)
    assert alarm_drivers(model, 0.0, problem.values) == []
