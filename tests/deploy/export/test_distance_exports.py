"""A distance, and models with compensation, as C and ONNX."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rigwatch.core.models.compensation import Effect
from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.model import Model
from rigwatch.core.models.votes import VoteGrid
from rigwatch.deploy.export import c_sources
from support import needs
from support.exports import STRICT, assert_exact, awkward_values, compile_c, run_c, run_on_avr, write_sources
from support.monitors import random_distance, random_effects, random_tree

KINDS = ["distance", "compensated distance", "compensated tree", "compensated forest"]
FORMS = [(kind, form) for kind in KINDS for form in ("speed", "size")[: 1 if "distance" in kind else 2]]


def example(kind, features=5, seed=0, decades=0, count=4000):
    """A detector, and rows: usual ones, far ones, some with an awkward value, and any bits at all."""
    rng = np.random.default_rng(seed)
    distance, usual = random_distance(features, seed, decades)
    effects = random_effects(features, seed) if "compensated" in kind else ()
    trees = [random_tree(12, features, seed + at) for at in range(4 if "forest" in kind else 1)]
    if "forest" in kind:
        step = VoteGrid.of(4).step
        trees = [
            one.model_copy(update={"score": tuple(s / 4 // step * step for s in one.score)}) for one in trees
        ]
    model = Model((), distance, effects) if "distance" in kind else Model(tuple(trees), None, effects)
    rows = rng.normal(size=(count, features + len(effects))).astype(np.float32)
    if model.distance:
        far = 10 ** rng.uniform(-1, 2.5, (count, 1)) * np.nanstd(usual.astype(float), axis=0)
        rows[:, :features] = usual[rng.integers(len(usual), size=count)] + far * rows[:, :features]
    else:
        on_cuts(rows[: count // 2], model, rng)
    odd = rng.random(rows.shape) < 0.3 / rows.shape[1]
    rows[odd] = rng.choice(awkward_values([-0.75, 0.5, 0.3]), odd.sum())
    rows[-count // 10 :] = rng.integers(1 << 32, size=rows[-count // 10 :].shape, dtype=np.uint32).view("f4")
    return new_detector(model, [f"f{at}" for at in range(rows.shape[1])], 0.625), rows


def on_cuts(rows, model, rng):
    """Put each compensated feature within a rounding of a threshold, where one wrong bit shows."""
    tree = model.trees[0]
    for column in tree.features_read():
        cuts = rng.choice(np.asarray(tree.threshold)[np.asarray(tree.feature) == column], len(rows))
        rows[:, column] += cuts - model.inputs(rows)[:, column]


@pytest.mark.parametrize(("kind", "route"), [*FORMS, *((kind, "onnx") for kind in KINDS)])
def test_equals_the_host(kind, route, tmp_path):
    detector, rows = example(kind)
    assert 0.05 < detector.alarms(rows).mean() < 0.95
    assert_exact(detector, rows, route, tmp_path)


@pytest.mark.parametrize("route", ["speed", "onnx"])
@pytest.mark.parametrize(("features", "decades"), [(1, 0), (2, 35), (22, 30), (255, 3)])
def test_a_distance_equals_the_host_at_any_size_and_scale(route, features, decades, tmp_path):
    flags = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
    assert_exact(*example("distance", features, features, decades, 1000), route, tmp_path, flags)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 21))
def test_random_models_equal_the_host(seed, tmp_path):
    for kind in KINDS:
        for route in (("speed", "size")[seed % 2], "onnx"):
            assert_exact(*example(kind, 1 + seed * 7 % 12, seed, seed % 4), route, tmp_path, ["-O2"])


@pytest.mark.parametrize("route", ["speed", "onnx"])
@pytest.mark.parametrize("slope", [0.0, 1.0, 2.0**-149, 3e38])
def test_lines_that_an_optimiser_would_simplify(route, slope, tmp_path):
    effect = Effect(condition=1, feature=(0,), sizes=((float(np.float32(slope)),),))
    detector = new_detector(Model((random_tree(5, 2),), compensation=(effect,)), ["x", "load"], 0.5)
    values = awkward_values([1.0])
    assert_exact(detector, np.dstack(np.meshgrid(values, values)).reshape(-1, 2), route, tmp_path)


@pytest.mark.parametrize("flags", ["-O3 -mfma -ffp-contract=fast", "-Ofast -mfma", "-O2 -mfpmath=387"])
def test_no_compiler_option_changes_the_rounding(flags, tmp_path):
    info = Path("/proc/cpuinfo")
    if not info.exists() or " fma " not in info.read_text(encoding="utf-8"):
        pytest.skip("needs an x86 processor with fused multiply-adds")
    detector, rows = example("compensated tree")
    denormal = (rows.view(np.uint32) << 1) - 1 < 0x00FFFFFF  # -Ofast makes the processor flush them
    assert_exact(detector, rows[~denormal.any(axis=1)], "speed", tmp_path, flags.split())


@pytest.mark.parametrize(("kind", "optimize"), FORMS)
def test_alarm_only_gives_the_same_alarms(kind, optimize, tmp_path):
    detector, rows = example(kind, count=500)
    write_sources(c_sources(detector, optimize=optimize, alarm_only=True), tmp_path)
    np.testing.assert_array_equal(run_c(tmp_path, rows, ["-DALARM_ONLY"])[1], detector.alarms(rows))


@pytest.mark.parametrize(
    "compiler",
    [
        "g++ -x c++ -std=c++11",
        "clang -std=c99",
        "clang++ -x c++ -std=c++20",
        "avr-gcc -std=c99 -mmcu=atmega328p",
        "avr-g++ -x c++ -std=gnu++11 -mmcu=atmega328p",
    ],
)
def test_all_forms_build_together_without_warnings(compiler, tmp_path):
    detectors = [(example(kind, count=10)[0], form) for kind, form in FORMS]
    detectors.append((example("distance", 1, count=10)[0], "speed"))
    sources = {}
    for at, (detector, form) in enumerate(detectors):
        sources |= c_sources(detector, f"m{at}", form) | c_sources(detector, f"a{at}", form, alarm_only=True)
    sources["all.c"] = "".join(f'#include "{name}"\n' for name in sources if name.endswith(".c"))
    write_sources(sources, tmp_path)
    program, *flags = compiler.split()
    compile_c(needs.tool(program), *flags, *STRICT, "-Os", "-c", "all.c", cwd=tmp_path)


@pytest.mark.parametrize("kind", KINDS[1:3])
def test_is_exact_on_an_avr_and_keeps_out_of_its_ram(kind, tmp_path):
    detector, rows = example(kind, count=600)
    write_sources(c_sources(detector), tmp_path)
    expected = zip(detector.scores(rows).view(np.uint32), detector.alarms(rows), strict=True)
    assert run_on_avr(tmp_path, rows) == [f"{bits:08x}:{alarm:d}" for bits, alarm in expected]
    sizes = subprocess.check_output([needs.tool("avr-size"), "-A", "rw_model.o"], cwd=tmp_path, text=True)
    assert not re.search(r"^\.(rodata|data|bss)\S* +[1-9]", sizes, re.MULTILINE)


MOVED = """
#include <stdio.h>
#include "rw_model.c"
int main(void)
{
    float row[RW_MODEL_FEATURES], deviations[RW_MODEL_MOVED];
    uint16_t which[RW_MODEL_MOVED];
    while (fread(row, sizeof row, 1, stdin) == 1) {
        rw_model_moved(row, which, deviations);
        for (unsigned at = 0; at < RW_MODEL_MOVED; at++) {
            printf("f%d %a\\n", which[at], (double)deviations[at]);
        }
    }
    return 0;
}
"""


@pytest.mark.parametrize(("kind", "features"), [("distance", 2), ("compensated distance", 30)])
def test_c_names_the_features_that_moved_in_the_order_of_the_host(kind, features, tmp_path):
    detector, rows = example(kind, features, count=1000)
    distance = detector.distance
    centre = rows[:1].copy()  # on which many are tied
    centre[0, list(distance.feature)] = np.ldexp(distance.centre, distance.exponent)
    rows = np.vstack([rows, centre])
    write_sources(c_sources(detector) | {"main.c": MOVED}, tmp_path)
    compile_c(
        needs.tool("gcc"), *STRICT, "-fsanitize=address,undefined", "main.c", "-o", "main", cwd=tmp_path
    )
    output = subprocess.check_output([tmp_path / "main"], input=rows.tobytes()).decode()
    found = [(name, float.fromhex(size)) for name, size in map(str.split, output.splitlines())]
    assert found == [(name, float(np.float32(size))) for row in detector.moved(rows) for name, size in row]


def test_a_distance_needs_no_library_on_a_cortex_m0_until_moved_is_called(tmp_path):
    write_sources(c_sources(example("distance", count=10)[0]), tmp_path)
    flags = [
        "-mcpu=cortex-m0",
        "-mthumb",
        "-Os",
        "-nostdlib",
        "-ffreestanding",
        "-ffunction-sections",
        "-fdata-sections",
    ]
    gcc = needs.tool("arm-none-eabi-gcc")
    compile_c(gcc, *STRICT, *flags, "-Wl,--gc-sections,-e,rw_model_score", "rw_model.c", cwd=tmp_path)
    symbols = subprocess.check_output([needs.tool("arm-none-eabi-nm"), "a.out"], cwd=tmp_path, text=True)
    assert re.findall("rw_model_(?:moved|spread|cloud)", symbols) == ["rw_model_cloud"]
