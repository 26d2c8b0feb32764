"""A forest through every export, run for real."""

import json
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from rigwatch.core.models.detector import Detector
from rigwatch.deploy import monitor_estimator
from rigwatch.deploy.export import c_sources, onnx_model
from rigwatch.hil_tests.checks.generated import generate_cases
from support import needs
from support.exports import STRICT, awkward_rows, chain_tree, compile_c, run_c, run_onnx, write_sources
from support.forests import forest_of, random_forest
from support.monitors import make_monitor, random_tree

FORMS = ["speed", "size"]


def rows_for(detector):
    width = len(detector.features)
    awkward = [awkward_rows(tree, width, 300) for tree in detector.forest[:4]]
    return np.vstack([*awkward, generate_cases(detector).values])


def assert_exact(detector, route, folder, values=None):
    values = rows_for(detector) if values is None else values
    if route == "onnx":
        scores, alarms = run_onnx(onnx_model(detector), values)
    else:
        write_sources(c_sources(detector, optimize=route), folder)
        scores, alarms = run_c(folder, values, ["-O0", "-fsanitize=undefined", "-fno-sanitize-recover=all"])
    np.testing.assert_array_equal(scores.view(np.uint32), detector.scores(values).view(np.uint32))
    np.testing.assert_array_equal(alarms, detector.alarms(values))


@pytest.mark.parametrize("route", [*FORMS, "onnx"])
class TestEqualsTheHost:
    @pytest.mark.parametrize(("trees", "splits"), [(3, 20), (32, 9), (255, 1)])
    def test_on_awkward_inputs(self, route, trees, splits, tmp_path):
        assert_exact(random_forest(trees, splits), route, tmp_path)

    def test_where_children_lie_too_far_away_for_a_byte(self, route, tmp_path):
        detector = random_forest(2, 1500, 200)
        assert_exact(detector, route, tmp_path, awkward_rows(detector.forest[0], 200, 500))

    @pytest.mark.parametrize("threshold", [0.0, 0.5, 0.501, 1.0])
    def test_from_no_votes_to_all(self, route, threshold, tmp_path):
        step = chain_tree([0]).model_copy(update={"score": (0.5, 0.0, 1.0)})
        other = step.model_copy(update={"threshold": (1.0, 0.0, 0.0)})
        detector = forest_of([step, other], 1, float(np.float32(threshold)))
        assert detector.scores([[0], [1], [2]]).tolist() == [0, 0.5, 1]
        assert_exact(detector, route, tmp_path)

    @pytest.mark.parametrize("other", [random_tree(), chain_tree([])])
    def test_with_trees_that_are_one_leaf(self, route, other, tmp_path):
        leaf = chain_tree([]).model_copy(update={"score": (0.75,)})
        assert_exact(forest_of([leaf, other, leaf]), route, tmp_path)


@pytest.mark.parametrize("optimize", FORMS)
class TestC:
    @pytest.mark.parametrize(
        "compiler",
        [
            "clang++ -x c++ -std=c++20 -c",
            "avr-gcc -std=c99 -mmcu=atmega328p -c",
            "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -ffreestanding -nostdlib -Wl,-e,rw_model_score",
        ],
    )
    def test_builds_without_warnings_or_a_library(self, optimize, compiler, tmp_path):
        program, *flags = compiler.split()
        write_sources(c_sources(random_forest(), optimize=optimize), tmp_path)
        compile_c(needs.tool(program), *flags, *STRICT, "-Os", "rw_model.c", cwd=tmp_path)

    def test_alarm_only_gives_the_same_alarms(self, optimize, tmp_path):
        detector = random_forest()
        write_sources(c_sources(detector, optimize=optimize, alarm_only=True), tmp_path)
        values = rows_for(detector)
        np.testing.assert_array_equal(run_c(tmp_path, values, ["-DALARM_ONLY"])[1], detector.alarms(values))


@pytest.mark.parametrize("trees", [2, 7])
def test_a_stored_forest_comes_back_as_a_scikit_learn_forest(trees, tmp_path):
    detector = random_forest(trees)
    monitor = make_monitor().model_copy(update=dict(detector))
    monitor.save(tmp_path / "monitor.json")
    estimator = monitor_estimator(tmp_path / "monitor.json")
    del estimator.feature_names_in_
    values = rows_for(detector)
    values = values[~(np.abs(values) > 1e30).any(axis=1)]
    values[np.isnan(values)] = np.nan  # scikit-learn warns of signalling ones
    assert np.isnan(values).any()
    np.testing.assert_array_equal(estimator.predict_proba(values)[:, 1], detector.scores(values))


def test_a_forest_whose_sum_could_round_is_refused():
    document = json.loads(random_forest().to_json())
    document["forest"][0]["score"][-1] = float(np.float32(0.1))
    with pytest.raises(ValidationError, match="a leaf's score must be 0 to 102 times"):
        Detector.model_validate(document)


def test_c_does_not_wait_for_scikit_learn_to_load(tmp_path):
    (tmp_path / "forest.json").write_text(random_forest().to_json(), encoding="utf-8")
    script = """
import sys
from rigwatch.core.models.detector import Detector
from rigwatch.deploy.export import c_sources
detector = Detector.model_validate_json(open("forest.json").read())
assert c_sources(detector) and not {"sklearn", "skl2onnx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
