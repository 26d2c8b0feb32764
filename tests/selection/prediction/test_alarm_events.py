import numpy as np
import pytest

from rigwatch.core.requirement import Requirement
from rigwatch.core.runtime import RuntimeSettings, VoteCounter
from rigwatch.core.validation.alarm_events import clean_days
from rigwatch.core.validation.votes import Timeline, Vote
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.selection.prediction.forecast import Forecaster
from rigwatch.selection.prediction.voting import vote_effect
from rigwatch.selection.sets.problem import Problem
from support.problems import catalog_of


def ordered(healthy, faulty):
    """Each cycle's fault, run and alarm, from a row of alarms for each healthy run and each faulty one."""
    runs = [*healthy, *faulty]
    run = np.repeat(np.arange(len(runs)), [len(one) for one in runs])
    return run >= len(healthy), run, np.concatenate(runs).astype(bool)


def counted(healthy, faulty=((1,) * 10,) * 10, vote=(1, 1), choose_vote=False, **requirement):
    """The forecast of a tree that learns to repeat those alarms."""
    fault, run, alarm = ordered(healthy, faulty)
    values, names = alarm[:, None].astype("f4"), run.astype(str)
    cycles = Cycles((), values, fault, fault.astype(str), names, "declared", names, ordered=True)
    problem = Problem(fault[:, None].astype("f4"), fault, run, run % 5, catalog_of([1], [1]))
    stated = Requirement(cycles_per_day=200, **requirement)
    forecaster = Forecaster(problem, cycles, stated, None if choose_vote else Vote(*vote))
    return forecaster.at(1, 0, np.array([0.5], "f4"))[0].events


@pytest.mark.parametrize(("votes", "window"), [(1, 1), (2, 3), (3, 5), (8, 10), (2, 32)])
def test_events_and_delays_are_those_of_the_device_vote(votes, window):
    def states(alarms):
        counter = VoteCounter(RuntimeSettings(votes=votes, window=window, latch=False))
        return [counter.add(alarm) == "fault" for alarm in alarms]

    rng = np.random.default_rng(window)
    healthy, faulty = rng.random((1, 600)) < 0.7 * votes / window, rng.random((30, 15)) < 0.7
    fault, run, alarm = ordered(healthy, faulty)
    timeline, delays = (
        Timeline.of(fault, run, None),
        [on.index(True) + 1 if any(on) else np.inf for on in map(states, faulty)],
    )
    assert (
        timeline.events(alarm, window)[votes - 1].sum() == (np.diff([0, *states(healthy[0])]) == 1).sum() > 0
    )
    assert timeline.in_alarm(alarm, window)[votes - 1].sum() == sum(states(healthy[0]))
    assert timeline.delays(alarm, window, None)[votes - 1].tolist() == delays


def test_a_vote_removes_scattered_false_alarms_but_not_bursts():
    timeline = Timeline.of(np.arange(16) >= 12, np.arange(16) // 12, None)
    scattered, burst = (np.isin(np.arange(16), [*at, 12, 13, 15]) for at in ([3, 6, 9], [4, 5, 6]))
    few, many = (vote_effect(timeline, alarm, Vote(2, 3)) for alarm in (scattered, burst))
    assert (few.cycles, few.fpr, few.voted_fpr, few.tpr, few.voted_tpr) == (12, 0.3, 0, 0.5, 1)
    assert (many.fpr, many.voted_fpr) == (0.3, 0.3)
    assert many.independent_fpr == pytest.approx(3 * 0.3**2 * 0.7 + 0.3**3)


def test_a_few_clean_days_promise_little():
    result = counted(np.zeros((68, 13)), vote=(6, 7), max_alarms_per_month=1)
    assert (result.events, result.days, result.limit_shown) == (0, 4.42, False)
    assert result.per_month.high >= -np.log(0.05) * 30 / 4.42


@pytest.mark.parametrize("vote", [(1, 1), (10, 10)])
def test_a_few_long_clean_runs_do_not_rule_out_one_that_flickers(vote):
    """They last 100 days, which would show the limit if events came singly."""
    result = counted(np.zeros((20, 1000)), vote=vote, max_alarms_per_month=1)
    assert (clean_days(1, 0.95), result.days, result.limit_shown) == (90, 100, False)
    assert result.clean_days_needed > 100


def test_the_clean_days_are_enough_to_show_the_limit_and_half_as_many_are_not():
    def recorded(days):
        return counted(np.zeros((days * 200 // 50, 50)), vote=(3, 4), max_alarms_per_month=2)

    days = recorded(20).clean_days_needed
    assert [recorded(days).limit_shown, recorded(days // 2).limit_shown] == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_there_are_never_more_events_than_cycles_that_alarm(seed):
    healthy, faulty = noisy(seed, runs=8)
    result = counted(healthy, faulty)
    assert result.events <= healthy.sum()
    assert result.per_month.value <= (healthy.mean() + 0.05) * 200 * 30


def test_events_that_crowd_into_one_run_widen_the_bounds():
    spread, crowded = np.zeros((2, 20, 40))
    spread[:10, 5], crowded[0, ::4] = 1, 1
    spread, crowded = counted(spread), counted(crowded)
    assert spread.events == crowded.events == 10
    assert crowded.per_month.high > 1.5 * spread.per_month.high


def test_an_alarm_that_never_stops_is_no_single_event():
    result = counted(np.ones((20, 10)), vote=(3, 5))
    assert (result.events, result.share_in_alarm) == (20, 0.99)


def test_a_fault_that_ends_unseen_or_comes_too_late_is_not_caught():
    faulty = [(1, 1, 1, 1)] * 5 + [(0, 0, 1, 1)] * 3 + [(0, 0, 0, 1)] * 2
    delay = counted(np.zeros((10, 10)), faulty, vote=(2, 3)).delay
    assert (delay.caught.value, delay.median, delay.median_at_most, delay.nine_in_ten) == (0.8, 2, None, None)
    assert counted(np.zeros((10, 10)), faulty, vote=(2, 3), max_delay=3).delay.caught.value == 0.5


def noisy(seed, runs=60, length=14):
    rng = np.random.default_rng(seed)
    rates = rng.beta(0.25, 4.75, (runs, 1)), rng.beta(4.5, 0.5, (runs, 1))
    return [rng.random((runs, length)) < rate for rate in rates]


def test_the_chosen_vote_is_quiet_in_time_and_loses_no_more_faults_than_single_cycles():
    healthy, faulty = noisy(0)
    single, chosen = counted(healthy, faulty), counted(healthy, faulty, choose_vote=True, max_delay=6)
    assert chosen.window <= 6
    assert chosen.events < single.events / 4
    assert (
        counted(healthy, faulty, (chosen.votes, chosen.window), max_delay=6).delay.caught.value
        >= faulty.mean()
    )


def test_a_limit_that_the_data_can_show_takes_the_quickest_vote_that_does():
    healthy, faulty = np.random.default_rng(0).random((2000, 20)) < 0.01, np.ones((20, 20))
    result = counted(healthy, faulty, choose_vote=True, max_alarms_per_month=1)
    assert (result.votes, result.limit_shown) in [(2, True), (3, True)]


def test_a_chosen_vote_does_not_promise_what_it_was_tuned_to():
    """One run alone decides the vote, and the next such run may be a little worse."""
    healthy, faulty = np.zeros((100, 400)), np.ones((20, 20))
    healthy[:, 7], healthy[0, ::20], healthy[0, 1::20] = 1, 1, 1
    chosen = counted(healthy, faulty, choose_vote=True, max_alarms_per_month=1)
    assert (chosen.events, chosen.limit_shown) == (0, False)


def test_a_vote_that_still_shows_the_tpr_asked_for_is_better_than_none():
    healthy, faulty = np.zeros((50, 8)), np.ones((54, 8))
    healthy[:25, 3], faulty[:2, 1:3] = 1, 0
    assert counted(healthy, faulty, choose_vote=True, max_delay=3).window == 1
    assert counted(healthy, faulty, choose_vote=True, max_delay=3, min_tpr=0.95).window == 1
    chosen = counted(healthy, faulty, choose_vote=True, max_delay=3, min_tpr=0.8)
    assert (chosen.events, chosen.delay.caught.low >= 0.8) == (0, True)
