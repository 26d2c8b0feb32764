import json
import re
import subprocess

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.model import Model
from rigwatch.core.models.tree import FLOAT32_MAX, LEAF
from rigwatch.deploy.export import c_sources, onnx_model
from rigwatch.hil_tests.checks.generated import generate_cases
from support import needs
from support.exports import (
    STRICT,
    assert_exact,
    awkward_rows,
    awkward_values,
    chain_tree,
    compile_c,
    run_c,
    run_on_avr,
    write_sources,
)
from support.monitors import random_tree

FORMS = ["speed", "size"]
DENORMAL = 2.0**-149


def detector_of(tree, threshold=0.5):
    return new_detector(
        Model((tree,)), [f"f{column}" for column in range(max(max(tree.feature) + 1, 1))], threshold
    )


@pytest.mark.parametrize("route", [*FORMS, "onnx"])
class TestEqualsTheHost:
    @pytest.mark.parametrize(("splits", "features"), [(1, 1), (49, 16), (300, 3), (300, 200)])
    def test_on_awkward_inputs(self, route, splits, features, tmp_path):
        detector = detector_of(random_tree(splits, features))
        values = np.vstack([awkward_rows(detector.tree, features), generate_cases(detector).values])
        assert_exact(detector, values, route, tmp_path)

    @pytest.mark.parametrize("missing_left", [False, True])
    def test_with_awkward_thresholds(self, route, missing_left, tmp_path):
        cuts = [-FLOAT32_MAX, -1.5, -(2.0**-126), -DENORMAL, -0.0, 0.0, DENORMAL, 1.5, FLOAT32_MAX]
        tree = chain_tree(cuts, [missing_left] * len(cuts), list(range(len(cuts))))
        rows = []
        for column in range(len(cuts)):
            block = np.full((len(awkward_values(cuts)), len(cuts)), np.inf, np.float32)
            block[:, column] = awkward_values(cuts)
            rows.append(block)
        assert_exact(detector_of(tree), np.vstack(rows), route, tmp_path)

    def test_at_depth_2000(self, route, tmp_path):
        cuts = np.arange(-1000, 1000)
        assert_exact(detector_of(chain_tree(cuts)), awkward_values(cuts)[:, None], route, tmp_path, ["-O0"])

    @pytest.mark.parametrize("threshold", [0.0, 0.5])
    def test_for_one_leaf(self, route, threshold, tmp_path):
        assert_exact(detector_of(chain_tree([]), threshold), awkward_values([])[:, None], route, tmp_path)

    def test_where_a_score_equals_the_threshold(self, route, tmp_path):
        tree = chain_tree([0, 1, 2])
        values = [[0], [1], [2], [3]]
        detector = detector_of(tree, float(tree.scores(values)[1]))
        assert detector.alarms(values).tolist() == [False, True, True, True]
        assert_exact(detector, values, route, tmp_path)


@pytest.mark.parametrize("optimize", FORMS)
class TestC:
    @pytest.mark.parametrize(
        "flags", [["-Ofast"], ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]]
    )
    def test_is_exact_under_fast_math_and_sanitizers(self, optimize, flags, tmp_path):
        detector = detector_of(random_tree(30, 4))
        assert_exact(detector, awkward_rows(detector.tree, 4), optimize, tmp_path, flags)

    @pytest.mark.parametrize("alarm_only", [False, True])
    @pytest.mark.parametrize(
        "compiler",
        [
            "g++ -x c++ -std=c++11",
            "clang -std=c99",
            "clang++ -x c++ -std=c++20",
            "gcc -std=c99 -Dmemcpy(a,b,c)=no_such_function(a,b,c)",
            "avr-gcc -std=c99 -mmcu=atmega328p",
            "avr-g++ -x c++ -std=gnu++11 -mmcu=atmega328p",
        ],
    )
    def test_builds_without_warnings(self, optimize, alarm_only, compiler, tmp_path):
        program, *flags = compiler.split()
        for tree in (random_tree(20, 4), chain_tree([])):
            write_sources(c_sources(detector_of(tree), optimize=optimize, alarm_only=alarm_only), tmp_path)
            compile_c(needs.tool(program), *flags, *STRICT, "-Os", "-c", "rw_model.c", cwd=tmp_path)

    def test_needs_no_library_on_a_cortex_m0(self, optimize, tmp_path):
        write_sources(c_sources(detector_of(random_tree(49, 16)), optimize=optimize), tmp_path)
        flags = ["-mcpu=cortex-m0", "-mthumb", "-Os", "-ffreestanding", "-nostdlib", "-Wl,-e,rw_model_alarm"]
        compile_c(needs.tool("arm-none-eabi-gcc"), *STRICT, *flags, "rw_model.c", cwd=tmp_path)

    def test_alarm_only_gives_the_same_alarms(self, optimize, tmp_path):
        detector = detector_of(random_tree(49, 5), 0.875)
        sources = c_sources(detector, optimize=optimize, alarm_only=True)
        write_sources(sources, tmp_path)
        values = np.vstack([awkward_rows(detector.tree, 5), generate_cases(detector).values])
        np.testing.assert_array_equal(run_c(tmp_path, values, ["-DALARM_ONLY"])[1], detector.alarms(values))
        assert "rw_model_score" not in sources["rw_model.h"]

    def test_two_prefixes_share_a_translation_unit(self, optimize, tmp_path):
        for seed, prefix in enumerate(["leak", "load"]):
            write_sources(c_sources(detector_of(random_tree(seed=seed)), prefix, optimize), tmp_path)
        write_sources({"both.c": '#include "leak.c"\n#include "load.c"\n'}, tmp_path)
        compile_c(needs.tool("gcc"), *STRICT, "-c", "both.c", cwd=tmp_path)

    @pytest.mark.parametrize(("splits", "features"), [(20, 4), (260, 130)])
    def test_is_exact_on_an_avr_and_keeps_out_of_its_ram(self, optimize, splits, features, tmp_path):
        detector = detector_of(random_tree(splits, features))
        made = generate_cases(detector).values
        values = made[np.random.default_rng(0).permutation(len(made))[: 5000 // features]]
        write_sources(c_sources(detector, optimize=optimize), tmp_path)
        answers = run_on_avr(tmp_path, values)
        expected = zip(detector.scores(values).view(np.uint32), detector.alarms(values), strict=True)
        assert answers == [f"{bits:08x}:{alarm:d}" for bits, alarm in expected]
        sizes = subprocess.check_output([needs.tool("avr-size"), "-A", "rw_model.o"], cwd=tmp_path, text=True)
        assert not re.search(r"^\.(rodata|data|bss)\S* +[1-9]", sizes, re.MULTILINE)


def test_feature_names_stay_comments(tmp_path):
    names = ["*/ #error", "/* x", "a??/", "line\nbreak\\", "Δp \u202e", "{{ id }}"]
    detector = new_detector(Model((random_tree(7, 6),)), names, 0.5)
    assert_exact(detector, awkward_rows(detector.tree, 6, 10), "speed", tmp_path)
    listed = re.findall(r'\[\d\] (".*")', c_sources(detector)["rw_model.h"])
    assert [json.loads(name) for name in listed] == names


@pytest.mark.parametrize("prefix", ["", "9a", "_a", "a__b", "a_", "a b", "../a", "é", "a\n"])
def test_a_prefix_must_be_a_c_name(prefix):
    with pytest.raises(InputError, match="cannot start a C name"):
        c_sources(detector_of(random_tree()), prefix)


def test_a_deep_tree_stays_within_the_nesting_that_c_guarantees():
    source = c_sources(detector_of(chain_tree(np.arange(500))))["rw_model.c"]
    assert " " * 12 + "if" not in source


def test_collapse_keeps_only_splits_that_matter():
    detector = detector_of(chain_tree([0, 1, 2, 3]))
    tree = detector.model.alarm_tree(detector.threshold)
    assert [cut for cut, column in zip(tree.threshold, tree.feature, strict=True) if column != LEAF] == [0, 1]


def test_onnx_has_the_stated_interface_and_is_reproducible():
    import onnxruntime

    detector = detector_of(random_tree())
    session = onnxruntime.InferenceSession(onnx_model(detector))
    assert [(put.name, put.type, put.shape) for put in (*session.get_inputs(), *session.get_outputs())] == [
        ("features", "tensor(float)", ["N", 4]),
        ("score", "tensor(float)", ["N"]),
        ("alarm", "tensor(bool)", ["N"]),
    ]
    assert session.get_modelmeta().custom_metadata_map["id"] == detector.id
    assert onnx_model(detector) == onnx_model(detector)


def test_onnx_comes_from_skl2onnx_in_opsets_that_old_gateways_know():
    import onnx

    model = onnx.load_from_string(onnx_model(detector_of(random_tree())))
    assert (model.producer_name, model.ir_version) == ("skl2onnx", 7)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 13), ("ai.onnx.ml", 1)]
    assert [entry.key for entry in model.metadata_props] == ["id", "features", "threshold"]
