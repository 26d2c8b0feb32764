import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, export_text

from rigwatch.core.errors import InputError
from rigwatch.core.models.tree import singles
from rigwatch.deploy import export_estimator, monitor_estimator
from support.exports import awkward_rows, awkward_values, run_c, run_onnx
from support.monitors import make_monitor, random_distance, random_effects

NAN = np.nan


@pytest.fixture(params=["speed", "size", "onnx"])
def exported(request, tmp_path):
    """Exports an estimator by one route, runs the result, and returns its scores and alarms."""

    def run(estimator, values, **options):
        if request.param == "onnx":
            (path,) = export_estimator(estimator, tmp_path, format="onnx", **options)
            return run_onnx(path.read_bytes(), values)
        source, _ = export_estimator(estimator, tmp_path, optimize=request.param, **options)
        assert not re.search(r"[(\s,](inf|nan)f?[),;]", source.read_text(encoding="utf-8"))
        return run_c(tmp_path, values)

    return run


def fit(values, labels, **settings):
    table = np.asarray(values, float).reshape(len(labels), -1)
    return DecisionTreeClassifier(random_state=0, **settings).fit(table, labels)


@pytest.mark.parametrize(
    ("train", "labels", "predict", "scores"),
    [
        ([0, 1, NAN, NAN], [0, 0, 1, 1], [0, 1, 3e38, NAN], [0, 0, 0, 1]),
        ([0, 1, 2, 3], [1, 1, 1, 0], [NAN], [1]),
        ([0, 1, 2, 3], [1, 0, 0, 0], [NAN], [0]),
        (
            [1000.00006103515625, 1000.0001220703125],
            [0, 1],
            [1000.00006103515625, 1000.0001220703125],
            [0, 1],
        ),
        ([1, 2], [0, 1], [1.500000001, 1.5000001], [0, 1]),
        ([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1], [0, 1], [0.25, 0.75]),
        ([5, 5, 5, 5], [0, 0, 0, 1], [5, NAN], [0.25, 0.25]),
        ([1, 2], [0, 0], [1], [0]),
        ([1, 2], [1, 1], [1], [1]),
    ],
    ids=["NaN split", "NaN left", "NaN right", "neighbours", "float32 first", "shares", "leaf", "0s", "1s"],
)
def test_known_traps(exported, train, labels, predict, scores):
    got, alarms = exported(fit(train, labels), np.array(predict)[:, None])
    assert got.tolist() == scores
    assert alarms.tolist() == [score >= 0.5 for score in scores]


def test_only_the_last_of_300_features_is_useful(exported):
    values = np.zeros((4, 300))
    values[:, -1] = [0, 1, 2, 3]
    assert exported(fit(values, [0, 0, 1, 1]), values)[0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("labels", "fault", "scores"),
    [
        ([7, 7, 3], 3, [0, 0, 1]),
        (["ok", "ok", "leak"], "leak", [0, 0, 1]),
        (list("abc"), ["a", "c"], [1, 0, 1]),
    ],
)
def test_the_score_is_the_faults(exported, labels, fault, scores):
    assert exported(fit([0, 1, 2], labels), [[0], [1], [2]], fault=fault)[0].tolist() == scores


@pytest.mark.parametrize(
    "settings", [{"max_leaf_nodes": 40}, {"ccp_alpha": 0.002, "class_weight": {0: 1, 1: 3}}]
)
def test_equals_scikit_learn_around_every_threshold(exported, settings):
    values, labels = make_classification(600, 6, flip_y=0.1, random_state=0)
    values[np.random.default_rng(0).random(values.shape) < 0.05] = NAN
    estimator = fit(values, labels, **settings)
    tree, rows = estimator.tree_, []
    visits = estimator.decision_path(values).toarray()
    for node in np.flatnonzero(tree.feature >= 0):
        probes = awkward_values([tree.threshold[node]])
        block = np.tile(singles(values[visits[:, node].argmax()]), (len(probes), 1))
        block[:, tree.feature[node]] = probes
        rows.append(block[~np.isinf(probes)])  # scikit-learn refuses infinities
    table = np.vstack(rows)
    expected = singles(estimator.predict_proba(table, check_input=False)[:, 1])
    scores, alarms = exported(estimator, table, threshold=0.3)
    np.testing.assert_array_equal(scores, expected)
    np.testing.assert_array_equal(alarms, expected >= np.float32(0.3))


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (DecisionTreeClassifier(), {}, "not fitted"),
        (RandomForestClassifier(), {}, "Pass a DecisionTreeClassifier"),
        (fit([0, 1], [[0, 1], [1, 0]]), {}, "2 outputs"),
        (fit([0, 1], [3, 7]), {}, "Say which is the fault"),
        (fit([0, 1], ["ok", "leak"]), {"fault": "Leak"}, "not a class"),
        (fit([0, 1], [0, 1]), {"threshold": NAN}, "from 0 to 1"),
        (fit([0, 1], [0, 1]), {"format": "C++"}, "not a choice"),
        (fit([0, 1], [0, 1]), {"optimize": "fast"}, "not a choice"),
    ],
)
def test_refusals_write_nothing(estimator, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export_estimator(estimator, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_monitor_becomes_a_working_estimator(tmp_path):
    monitor = make_monitor()
    monitor.save(tmp_path / "monitor.json")
    estimator = monitor_estimator(tmp_path)
    values = awkward_rows(monitor.tree, 4)
    values = values[~(np.abs(values) > 1e30).any(axis=1)]
    values[np.isnan(values)] = NAN
    table = pd.DataFrame(values, columns=monitor.features)
    np.testing.assert_array_equal(estimator.predict_proba(table)[:, 1], monitor.scores(values))
    for threshold in np.unique(monitor.scores(values))[1:].tolist():
        (cut := monitor.model_copy(update={"threshold": threshold})).save(tmp_path / "monitor.json")
        carried = pickle.loads(pickle.dumps(monitor_estimator(tmp_path)))
        np.testing.assert_array_equal(carried.predict(table), cut.alarms(values))
    assert "f0 <=" in export_text(estimator, feature_names=monitor.features)
    assert estimator.get_n_leaves() == 8


def test_a_monitor_that_no_estimator_holds_exactly_is_refused(tmp_path):
    monitor = make_monitor(features=[f"f{at}" for at in range(6)])
    others = [{"compensation": random_effects(4)}, {"tree": None, "distance": random_distance()[0]}]
    for changes in others:
        monitor.model_copy(update=changes).save(tmp_path / "monitor.json")
        with pytest.raises(InputError, match="no scikit-learn estimator holds exactly"):
            monitor_estimator(tmp_path)
