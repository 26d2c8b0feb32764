"""How many runs a machine's own normal takes."""

import numpy as np
import pytest

from rigwatch.core.models.distance import Cloud
from rigwatch.core.requirement import Requirement
from rigwatch.core.validation.bands import BandModel, RateModels
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.selection.own_normal import HealthyRun, Learner
from support.devices import as_distance
from support.monitors import make_monitor


def draw(runs, alike=0.3, cycles=10, seed=0):
    rng = np.random.default_rng(seed)
    between, within = rng.normal(size=(runs, 1, 4)), rng.normal(size=(runs, cycles, 4))
    return (alike**0.5 * between + (1 - alike) ** 0.5 * within).astype(np.float32)


def learner(alike=0.3, of_days=0.0, of_units=0.0, **required):
    """From 60 runs, of which five share a day and twenty a unit."""
    run, shifts = np.repeat(np.arange(60), 10), draw(15, 1, 1, seed=1)[:, 0]
    values = draw(60, alike).reshape(-1, 4) + of_days * shifts[run // 5] + of_units * shifts[12 + run // 20]
    monitor = make_monitor(
        requirement=Requirement(**{"max_fpr": 0.05} | required),
        bands=BandModel(new_units=RateModels(), held_out=("days",) if of_days else ("units",)),
    )
    names, healthy = run.astype(str), np.zeros(600, bool)
    unit, day = (run // 20).astype(str), (run // 5).astype(str)
    design = Cycles(monitor.features, values, healthy, names, names, "declared", names, unit, day)
    return Learner(as_distance(monitor, Cloud.of(values).distance(np.arange(4))), design, 4)


def visits(values, days=1000):
    return [HealthyRun(one, f"{at * days // len(values):04}") for at, one in enumerate(values)]


def test_more_runs_are_needed_the_more_alike_their_cycles_and_the_stricter_the_requirement():
    usual = learner().more_runs([], 10)
    assert learner(alike=0.99).more_runs([], 10) > usual < learner().more_runs([], 3)
    assert learner(max_fpr=0.01).more_runs([], 10) > usual < learner(assurance=0.99).more_runs([], 10)
    assert learner(of_units=10).more_runs([], 10) == usual
    assert learner(max_fpr=0.0).more_runs([], 10) is None


def test_the_stated_runs_are_just_enough_and_a_long_one_neither_replaces_nor_spoils_them():
    own = learner()
    runs, long = visits(draw(own.more_runs([], 10), seed=2)), HealthyRun(draw(1, cycles=5000)[0], "9999")
    assert (own.assured(runs[:-1]), own.more_runs(runs[:-1], 10), own.assured([*runs[:5], long])) == (
        None,
        1,
        None,
    )
    for enough in (runs, [*runs, long]):
        distance, threshold = own.assured(enough)
        assert (distance.scores(draw(500, seed=3).reshape(-1, 4)) >= threshold).mean() <= 0.05
        assert (distance.scores(draw(50, seed=3).reshape(-1, 4) + 8 * np.eye(4)[0]) >= threshold).mean() > 0.9


@pytest.mark.parametrize(("days", "drift"), [(2, 0), (1000, 5)], ids=["on two days", "drifting"])
def test_runs_that_are_alike_earn_no_promise(days, drift):
    own = learner(of_days=1.0)
    values = draw(own.more_runs([], 10), seed=2)
    assert own.assured(visits(values))
    values[:, :, 0] += np.linspace(0, drift, len(values))[:, None]
    assert own.assured(visits(values, days)) is None
    assert own.more_runs(visits(values, days), 10) != 0
