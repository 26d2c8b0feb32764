import numpy as np
import pytest

from rigwatch.core.requirement import Requirement
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.core.validation.bands import BandModel, Grouping, RateModel, RateModels, alarm_counts
from rigwatch.core.validation.evidence import Evidence
from rigwatch.core.verdict import judge, worst
from rigwatch.core.workspace.layout import Layout
from rigwatch.hil_tests.records.wear import record_holdout_use
from support.monitors import bands_around, make_monitor

MONITOR = make_monitor(bands=bands_around(0.9, 0.1))


def cases(tpr=0.9, fpr=0.1, runs=20):
    """Runs of 20 cycles, as many faulty as healthy, each with exactly its class's rate."""
    run = np.arange(2 * runs * 20) // 20
    fault = run < runs
    return fault, np.arange(len(run)) % 20 < np.where(fault, tpr, fpr) * 20 - 1e-9, run


def test_rates_as_predicted_pass():
    result = judge(MONITOR, *cases())
    assert (result.verdict, result.exit_status, result.cases, result.reasons) == ("PASS", 0, 800, ())
    assert result.tpr.low < result.tpr.value == 0.9 < result.tpr.high
    assert result.line().startswith("PASS: 800 cases; requirement not yet proven")


def test_limits_do_not_depend_on_the_answers():
    good, dead = judge(MONITOR, *cases()), judge(MONITOR, *cases(0, 0))
    assert (good.tpr.low, good.fpr.high) == (dead.tpr.low, dead.fpr.high)
    assert (dead.verdict, dead.exit_status, dead.tpr.position) == ("FAIL", 1, "worse")


def test_a_rate_that_is_too_good_fails_unless_the_test_is_one_sided():
    both, one = judge(MONITOR, *cases(tpr=1)), judge(MONITOR, *cases(tpr=1), one_sided=True)
    assert (both.verdict, both.tpr.position, one.verdict) == ("FAIL", "better", "PASS")
    assert "better than predicted" in both.reasons[0]
    assert judge(MONITOR, *cases(tpr=1, fpr=0.5), one_sided=True).verdict == "FAIL"


@pytest.mark.parametrize(
    ("test", "options", "verdict"),
    [
        (cases(tpr=0), {"finished": False}, "ERROR"),
        (cases(tpr=0, runs=4), {}, "FAIL"),
        (cases(runs=4), {}, "INCONCLUSIVE"),
        (cases(runs=5), {}, "PASS"),
        (cases(runs=0), {}, "INCONCLUSIVE"),
        ([column[:400] for column in cases()], {}, "INCONCLUSIVE"),
    ],
)
def test_the_order_of_verdicts(test, options, verdict):
    assert judge(MONITOR, *test, **options).verdict == verdict


def test_bands_that_guessing_could_meet_are_inconclusive():
    result = judge(make_monitor(bands=bands_around(0.6, 0.4, weight=10)), *cases(0.6, 0.4))
    assert (result.verdict, result.exit_status) == ("INCONCLUSIVE", 4)


def test_new_units_without_a_model_for_them_are_inconclusive():
    result = judge(make_monitor(bands=bands_around(0.9, 0.1, units=("A",))), *cases(), ["B"] * 800)
    assert (result.verdict, result.tpr.low) == ("INCONCLUSIVE", None)
    assert "new units" in result.reasons[0]


@pytest.mark.parametrize(
    ("limits", "bands", "status"),
    [
        ({"min_tpr": 0.75, "max_fpr": 0.25}, {}, "shown"),
        ({"min_tpr": 0.75, "max_fpr": 0.15}, {}, "not_shown"),
        ({"min_tpr": 0.95, "max_fpr": 0.15}, {}, "violated"),
        ({"max_fpr": 0.05}, {}, "violated"),
        ({"min_tpr": 0.85}, {"run_correlation": 0.0}, "not_shown"),
        ({"min_tpr": 0.5}, {"run_kind": "time_blocks"}, "not_shown"),
        ({}, {}, "not_shown"),
    ],
)
def test_the_requirement_is_shown_by_run_aware_bounds(limits, bands, status):
    monitor = make_monitor(bands=bands_around(0.9, 0.1, **bands), requirement=Requirement(**limits))
    result = judge(monitor, *cases())
    assert (result.verdict, result.requirement) == ("FAIL" if status == "violated" else "PASS", status)


def test_errors_that_cluster_in_the_test_weaken_its_bounds():
    fault, spread_out, run = cases()
    clustered = np.where(fault, run >= 2, spread_out)
    assert judge(MONITOR, fault, clustered, run).tpr.bounds.low < 0.72
    assert judge(MONITOR, fault, spread_out, run).tpr.bounds.low > 0.77


@pytest.mark.parametrize(
    ("min_tpr", "evidence", "verdict"),
    [
        (0.75, "supported", "PASS"),
        (0.75, "pilot_only", "INCONCLUSIVE"),
        (0.9, "supported", "INCONCLUSIVE"),
        (0.75, "not_established", "FAIL"),
        (0.99, "supported", "FAIL"),
    ],
)
def test_strict_demands_shown_and_supported(min_tpr, evidence, verdict):
    monitor = make_monitor(
        bands=MONITOR.bands, requirement=Requirement(min_tpr=min_tpr), evidence=Evidence(verdict=evidence)
    )
    assert judge(monitor, *cases(), strict=True).verdict == verdict


def test_the_worst_of_several_verdicts():
    assert worst(["PASS", "INCONCLUSIVE", "ERROR"]) == "ERROR"
    assert worst(["ERROR", "FAIL"]) == "FAIL"


def test_held_out_runs_are_fresh_only_for_the_first_monitor(tmp_path):
    uses = [("a", "12"), ("a", "12"), ("b", "23"), ("a", "12"), ("c", "45"), ("d", "3")]
    reused = [record_holdout_use(Layout(tmp_path), monitor, runs) for monitor, runs in uses]
    assert reused == [False, False, True, False, False, True]


def test_a_proven_violation_fails_although_the_bands_hold():
    result = judge(make_monitor(bands=MONITOR.bands, requirement=Requirement(max_fpr=0.05)), *cases())
    assert (result.fpr.position, result.verdict, result.exit_status) == ("inside", "FAIL", 1)
    assert "proves that the monitor misses FPR <= 0.05" in result.reasons[0]


def healthy_runs(runs, units=None, known=("a", "b", "c", "d")):
    """Clean runs of 50 cycles, on these units in turn, for a monitor that expects independent cycles."""
    bands = bands_around(0.9, 0.002, units=known, new_units=RateModels())
    monitor = make_monitor(bands=bands, requirement=Requirement(max_fpr=0.05))
    run = np.arange(runs * 50) // 50
    unit = None if units is None else np.array(units)[run % len(units)]
    return judge(monitor, np.zeros(len(run), bool), np.zeros(len(run), bool), run, unit)


def test_it_takes_59_clean_runs_to_prove_an_fpr_of_five_percent():
    few, enough = healthy_runs(58, known=()), healthy_runs(59, known=())
    assert (few.requirement, enough.requirement, enough.standing) == ("not_shown", "shown", "proven")
    assert "takes about 59 healthy runs (this test has 58)" in few.proof


def test_runs_on_the_designs_units_prove_the_requirement_for_those_alone():
    result = healthy_runs(60, list("abcd"))
    assert (result.requirement, result.fpr.counted) == ("shown", "runs")
    assert "requirement proven for these units" in result.line()


@pytest.mark.parametrize(
    "units", ["wxyz", "abcz", "abc", "a" * 57 + "bcd"], ids=["new", "mixed", "spared", "lopsided"]
)
def test_many_runs_on_a_few_other_units_prove_nothing(units):
    result = healthy_runs(120, list(units))
    assert (result.requirement, result.fpr.counted) == ("not_shown", "units")
    assert "healthy units" in result.proof


def test_enough_new_units_prove_the_requirement_for_any():
    assert healthy_runs(59, [f"new{number}" for number in range(59)]).standing == "proven"


def test_leaving_the_units_out_of_the_test_earns_no_proof():
    result = healthy_runs(120)
    assert result.requirement == "not_shown"
    assert "name each cycle's unit" in result.proof


TYPES = ("crack", "jam", "leak", "play", "wear")


def typed(lost=None, types=TYPES, **changes):
    """A test in which each fault type has four runs, and none of the `lost` type alarms."""
    models = dict.fromkeys(types, RateModel(centre=0.9, weight=60, run_correlation=0.2))
    bands = bands_around(0.9, 0.1, weight=30, run_correlation=0.3, fault_types=models, **changes)
    fault, alarm, run = cases()
    label = np.where(fault, np.array(TYPES)[run % 5], "ok")
    return judge(make_monitor(bands=bands), fault, alarm & (label != lost), run, label=label)


def test_a_lost_fault_type_fails_although_the_overall_tpr_is_inside_its_band():
    sound, blind = typed(), typed("leak")
    assert (sound.verdict, blind.verdict, blind.tpr.position) == ("PASS", "FAIL", "inside")
    assert [name for name, rate in blind.fault_types.items() if rate.position == "worse"] == ["leak"]
    assert 'TPR of "leak" 0.000 is outside its band' in blind.reasons[0]


def test_a_monitor_without_bands_for_fault_types_keeps_its_wider_tail_and_says_what_it_cannot_see():
    old, new = typed("leak", types=()), typed()
    assert (old.verdict, old.tpr.low > new.tpr.low) == ("PASS", True)
    assert 'no band that would show the loss of one fault type: "crack"' in old.sensitivity


def test_all_bands_together_leave_no_more_than_the_stated_chance():
    model = RateModel(centre=0.8, weight=1e9)
    bands = BandModel(fault_types=dict.fromkeys(TYPES, model), detectors=2)
    test = Grouping.even(5000, 1)
    _, band = bands.fault_type_band("jam", test, test)
    below = alarm_counts(5000, 0.8, 1 / 5000)[: round(band.low * 5000)].sum()
    assert 0.045 < 2 * (4 * bands.tail + len(TYPES) * below) <= 0.05


@pytest.mark.parametrize("runs", [6, 40])
def test_the_stated_drop_is_noticed_four_times_in_five_even_as_whole_runs(runs):
    rng, (fault, alarm, run) = np.random.default_rng(0), cases(runs=runs)
    tpr = judge(MONITOR, fault, alarm, run).tpr

    def noticed(drop):
        lost = rng.random((2000, runs)) < drop / tpr.predicted
        return (rng.binomial(20, tpr.predicted * ~lost).mean(axis=1) / 20 < tpr.low).mean()

    assert noticed(tpr.noticeable / 2) < 0.7 < 0.77 < noticed(tpr.noticeable)


def test_a_stored_proof_that_counted_no_runs_is_not_called_proven():
    result = healthy_runs(59, known=())
    stored = result.model_copy(update={"fpr": result.fpr.model_copy(update={"counted": None})})
    assert "earlier, laxer rule" in stored.line()


def test_no_test_proves_a_design_whose_evidence_is_not_established():
    refuted = Evidence(verdict="not_established")
    monitor = make_monitor(bands=MONITOR.bands, requirement=Requirement(min_tpr=0.75), evidence=refuted)
    result = judge(monitor, *cases())
    assert (result.tpr.bounds.low > 0.75, result.requirement) == (True, "not_shown")
    assert "what the evidence found" in result.proof


def healthy_only(weight=200, **changes):
    bands = BandModel(tpr=None, fpr=RateModel(centre=0.1, weight=weight, units={"a": 0.5, "b": 0.5}))
    return make_monitor(bands=bands, requirement=Requirement(max_fpr=0.3), **changes)


def healthy_cases(fpr=0.1, runs=20):
    return [column[runs * 20 :] for column in cases(fpr=fpr, runs=runs)]


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        (healthy_cases(), "PASS"),
        (healthy_cases(fpr=0.5), "FAIL"),
        (healthy_cases(runs=4), "INCONCLUSIVE"),
        (cases(tpr=0), "PASS"),
        (cases(fpr=0.5), "FAIL"),
        ([column[:400] for column in cases()], "INCONCLUSIVE"),
    ],
)
def test_a_healthy_only_monitor_is_judged_by_its_fpr_alone(test, verdict):
    fault, alarm, run = test
    monitor = healthy_only(runtime=RuntimeSettings(votes=2, window=3))
    for unit in (None, np.where(run % 2, "a", "b")):
        result = judge(monitor, *test, unit, label=np.where(fault, np.where(run % 2, "leak", "wear"), "ok"))
        assert (result.verdict, result.tpr.low, result.tpr.position) == (verdict, None, None)
        assert result.tpr.value == (alarm[fault].mean() if fault.any() else None)
        assert "no TPR promised" in result.line()


def test_a_healthy_only_band_that_a_coin_could_meet_is_inconclusive():
    result = judge(healthy_only(weight=3), *healthy_cases())
    assert (result.verdict, result.fpr.position) == ("INCONCLUSIVE", "inside")
    assert "tossing a coin could pass" in result.reasons[0]
