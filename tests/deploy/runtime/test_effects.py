from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.core.features.compute import compute_feature
from rigwatch.core.features.recipe import Segment
from rigwatch.core.runtime import Limits, RuntimeSettings
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.deploy.runtime.effects import measure_runtime
from rigwatch.deploy.runtime.sensor_limits import check_samples, fit_runtime, trips
from support.devices import recipe

DEFAULTS = RuntimeSettings()


def cycles_of(columns, fault=None, run=None):
    values = np.column_stack(list(columns.values())).astype(np.float32)
    names, fault = np.arange(len(values)).astype(str), fault or [0] * (len(values) - 1) + [1]
    return Cycles(
        features=tuple(columns), values=values, fault=np.array(fault, bool), label=names,
        run=names if run is None else np.array(run).astype(str), run_kind="declared", origin=names,
        ordered=True,
    )  # fmt: skip


def recorded(signals, statistics=("mean", "min", "max")):
    recipes = {one.feature: one for one in (recipe(name, channel) for channel in "ab" for name in statistics)}
    columns = {name: [compute_feature(signal, one) for signal in signals] for name, one in recipes.items()}
    return recipes, cycles_of(columns)


def test_limits_cover_only_the_channels_read_and_the_study_overrides_them():
    recipes, training = recorded([[10, 14], [12, 20]])
    learned = fit_runtime(DEFAULTS, ["a_mean"], recipes, training)
    assert learned.limits == {"a": Limits(low=0, high=30, min_span=1)}
    stated = RuntimeSettings(limits={"a": Limits(high=21, min_samples=2), "b": Limits(low=0)})
    assert fit_runtime(stated, ["a_mean"], recipes, training).limits == {
        "a": Limits(low=0, high=21, min_span=1, min_samples=2)
    }
    assert fit_runtime(RuntimeSettings(learn_limits=False), ["a_mean"], recipes, training).limits == {}


@pytest.mark.parametrize("statistics", [("mean", "min", "max"), ("mean", "std"), ("mean", "variance")])
def test_no_training_cycle_trips_a_device_and_a_flat_one_does(statistics):
    signals = list(np.random.default_rng(0).lognormal(size=(50, 4)))
    recipes, training = recorded(signals, statistics)
    settings = fit_runtime(DEFAULTS, ["a_mean"], recipes, training)
    assert not any(check_samples(settings, [recipes["a_mean"]], {"a": signal}) for signal in signals)
    assert check_samples(settings, [recipes["a_mean"]], {"a": [1, 1, 1]}).faults == ("stuck",)


def test_a_channel_that_is_sometimes_flat_is_reported_as_unchecked():
    recipes, training = recorded([[0, 0], [0, 5], [1, 4], [0, 0]])
    effect = measure_runtime(DEFAULTS, ["a_mean"], recipes, training, np.arange(4) % 2, None)
    assert effect.sensors.unchecked == {"a": ("stuck",)}


def test_a_ready_feature_may_be_missing_only_if_it_was_in_training():
    training = cycles_of({"x": [1, 2], "y": [1, np.nan]})
    settings = fit_runtime(DEFAULTS, ["x", "y"], {}, training)
    later = cycles_of({"x": [np.nan, 1, 3, 3.5], "y": [1, np.nan, 1, 1]})
    assert trips(settings, ["x", "y"], {}, later).tolist() == [True, False, False, True]


def test_false_trips_are_counted_on_cycles_that_the_limits_never_saw():
    cycles = cycles_of({"x": [1, 2, 1, 2, 1, 50]}, fault=[0, 0, 0, 1, 1, 1])
    effect = measure_runtime(DEFAULTS, ["x"], {}, cycles, np.arange(6) // 2, None)
    assert (effect.sensors.healthy_trips, effect.sensors.fault_trips) == (0, 1)
    assert "0 of 3 healthy and 1 of 3 faulty" in effect.notes[0]


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"xx": Limits(low=0)}, 'no feature "xx". Closest: "x"'),
        ({"x": Limits(min_span=1)}, "no samples to check"),
        ({"x": Limits(low=99)}, "every training cycle lies outside"),
    ],
)
def test_limits_that_cannot_be_meant_are_refused(limits, message):
    with pytest.raises(InputError, match=message):
        fit_runtime(RuntimeSettings(limits=limits), ["x"], {}, cycles_of({"x": [1, 2]}))


def test_more_samples_than_the_slice_holds_cannot_be_demanded():
    recipes = {"a_mean": recipe("mean", slice=(30, 150))}
    training = cycles_of({"a_mean": [1, 2]})
    whole, too_many = (RuntimeSettings(limits={"a": Limits(min_samples=n)}) for n in (120, 121))
    assert fit_runtime(whole, ["a_mean"], recipes, training).limits["a"].min_samples == 120
    with pytest.raises(InputError, match="slice holds 120"):
        fit_runtime(too_many, ["a_mean"], recipes, training)


@pytest.mark.parametrize(
    ("read", "fewest", "least"),
    [(20, 200, 191), (3, 200, 180), (20, 190, 171)],
    ids=["the last", "an early one", "one that recorded cycles lack too"],
)
def test_the_least_length_reaches_the_segments_that_are_read(read, fewest, least):
    parts = {n: Segment(number=n, parts=20, length=200) for n in (3, 20)}
    recipes = {f"s{n}": recipe("mean", slice=(10, None), segment=part) for n, part in parts.items()}
    training = cycles_of({name: [1, 2] for name in recipes})
    settings = fit_runtime(DEFAULTS, [f"s{read}"], recipes, training, {"a": (fewest, 210)})
    found = [check_samples(settings, [recipes[f"s{read}"]], {"a": range(10 + n)}) for n in (least - 1, least)]
    assert found == [("a", ("missing",)), None]


def test_a_timeout_must_outlast_the_recorded_cycles():
    recipes, training = {"a_mean": recipe("mean", rate=100)}, cycles_of({"a_mean": [1, 2]})
    given = ["a_mean"], recipes, training, {"a": (200, 300)}
    assert fit_runtime(RuntimeSettings(timeout=3.5), *given).timeout == 3.5
    with pytest.raises(InputError, match=r"runtime\.timeout: 2\.5 s .* takes 3 s"):
        fit_runtime(RuntimeSettings(timeout=2.5, learn_limits=False), *given)


def test_without_faulty_cycles_a_large_fault_is_not_blamed_on_the_sensor():
    settings = fit_runtime(DEFAULTS, ["x"], {}, cycles_of({"x": [1, 2]}, fault=[0, 0]))
    assert trips(settings, ["x"], {}, cycles_of({"x": [20, -9999]})).tolist() == [False, True]


def test_a_vote_on_unordered_cycles_is_said_to_be_unmeasured():
    cycles = replace(
        cycles_of({"x": range(8)}, fault=[0] * 4 + [1] * 4, run=[0] * 4 + [1] * 4), ordered=False
    )
    settings = RuntimeSettings(votes=2, window=3, learn_limits=False)
    effect = measure_runtime(settings, ["x"], {}, cycles, np.arange(8) % 2, None)
    assert effect.vote is None
    assert effect.notes == ("The 2-of-3 vote has an unknown effect, as the study gives no order.",)
