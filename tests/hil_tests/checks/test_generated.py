import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.distance import Cloud
from rigwatch.core.models.model import Model
from rigwatch.core.models.tree import FLOAT32_MAX, LEAF
from rigwatch.deploy.export import c_sources
from rigwatch.hil_tests.checks.agreement import explain
from rigwatch.hil_tests.checks.generated import generate_cases
from support.exports import chain_tree, run_c, write_sources
from support.forests import forest_of
from support.monitors import random_distance, random_effects, random_tree

WIDTH = 3
UP, DOWN = np.float32(np.inf), np.float32(-np.inf)


def cases_of(tree, width=WIDTH):
    return generate_cases(new_detector(Model((tree,)), [f"f{column}" for column in range(width)], 0.5)).values


def hard_tree(seed):
    """Two scores and three thresholds, so that many changes show only in a corner, or nowhere."""
    rng, tree = np.random.default_rng(seed), random_tree(12, WIDTH, seed)
    splits = np.asarray(tree.feature) != LEAF
    changes = {
        "feature": np.where(splits, rng.integers(WIDTH, size=len(splits)), LEAF),
        "threshold": np.where(splits, rng.choice([-1.0, 0.0, 1.0], len(splits)), 0.0),
        "score": rng.choice([0.0, 1.0], len(splits), p=[0.7, 0.3]),
    }
    return tree.model_copy(update={name: tuple(column.tolist()) for name, column in changes.items()})


def mutants(tree):
    for node, feature in enumerate(tree.feature):
        cut = np.float32(tree.threshold[node])
        changes = [("score", 1 - tree.score[node])]
        if feature != LEAF:
            changes = [("threshold", float(np.nextafter(cut, end))) for end in (UP, DOWN)]
            changes += [("feature", other) for other in range(WIDTH) if other != feature]
            changes += [("missing_left", not tree.missing_left[node])]
        for name, value in changes:
            column = getattr(tree, name)
            yield tree.model_copy(update={name: (*column[:node], value, *column[node + 1 :])})


@pytest.mark.parametrize("seed", range(25))
def test_every_single_change_that_matters_changes_a_generated_case(seed):
    cuts = np.array([-1, 0, 1], np.float32)
    axis = [*cuts, *np.nextafter(cuts, UP), *np.nextafter(cuts, DOWN), -2, -0.5, 0.5, 2, np.nan]
    everything = np.array(list(itertools.product(axis, repeat=WIDTH)), np.float32)
    tree = hard_tree(seed)
    cases = cases_of(tree)
    for mutant in mutants(tree):
        matters = (mutant.scores(everything) != tree.scores(everything)).any()
        assert (mutant.scores(cases) != tree.scores(cases)).any() == matters


def test_every_leaf_and_both_sides_of_every_threshold_are_reached():
    tree = random_tree(40, WIDTH)
    cases = cases_of(tree)
    assert set(tree.leaves(cases)) == {node for node, feature in enumerate(tree.feature) if feature == LEAF}
    visits = {(node, row[tree.feature[node]]) for row in cases for node in tree.path(row)[:-1]}
    for node in np.flatnonzero(np.asarray(tree.feature) != LEAF):
        cut = np.float32(tree.threshold[node])
        assert {(node, cut), (node, np.nextafter(cut, UP))} <= visits


def test_the_ends_of_float32_and_both_signs_of_zero_and_nan_are_there():
    bits = set(cases_of(chain_tree([FLOAT32_MAX]), 1).view(np.uint32).ravel().tolist())
    assert {0x7F7FFFFF, 0x7F800000, 0xFF800000, 0, 0x80000000, 1, 0x7FC00000, 0xFFC00000} <= bits


def test_a_change_to_one_tree_of_a_forest_changes_a_generated_case():
    forest = forest_of([hard_tree(seed) for seed in range(3)], WIDTH)
    cases, caught = generate_cases(forest).values, 0
    for at, tree in enumerate(forest.forest):
        own = cases_of(tree)
        for mutant in mutants(tree):
            changed = Model((*forest.forest[:at], mutant, *forest.forest[at + 1 :]))
            matters = (mutant.scores(own) != tree.scores(own)).any()
            assert (changed.scores(cases) != forest.scores(cases)).any() == matters
            caught += matters
    assert caught > 50


def detector_of(model, width, threshold=0.75):
    return new_detector(model, [f"f{column}" for column in range(width)], threshold)


def changed(record, name, at, value):
    column = getattr(record, name)
    return record.model_copy(update={name: (*column[:at], value, *column[at + 1 :])})


def distance_mutants(distance):
    for name in ("weights", "centre", "exponent"):
        for at, value in enumerate(getattr(distance, name)):
            yield from (changed(distance, name, at, value + step) for step in (-1, 1))
    for at, column in enumerate(distance.feature):
        yield changed(distance, "gaps", at, not distance.gaps[at])
        yield changed(distance, "feature", at, (column + 1) % (len(distance.feature) + 1))
    yield distance.model_copy(update={"shift": distance.shift + 1})


@pytest.mark.parametrize(("features", "compensated"), [(1, False), (5, False), (5, True), (22, False)])
def test_any_number_of_a_distance_that_is_off_by_one_changes_a_generated_case(features, compensated):
    distance = random_distance(features, features, decades=0 if compensated else 5)[0]
    model = Model((), distance, random_effects(features) if compensated else ())
    inputs = model.inputs(generate_cases(detector_of(model, features + 2)).values)
    scores = distance.scores(inputs)
    assert not [one for one in distance_mutants(distance) if (one.scores(inputs) == scores).all()]


@pytest.mark.parametrize("threshold", [0.25, 0.75, 0.96875])
def test_a_distance_gets_the_two_scores_around_its_threshold(threshold):
    detector = detector_of(Model((), random_distance(8)[0], random_effects(8)), 10, threshold)
    assert {threshold - 2.0**-15, threshold} <= set(detector.scores(generate_cases(detector).values).tolist())


def effect_mutants(effect):
    """A size or an origin that is off by a thousandth of a spread, and an edge that is one float off."""
    for regime, row in enumerate(effect.sizes):
        for at, size in enumerate(row):
            for error in (-1e-3, 1e-3):
                yield changed(effect, "sizes", regime, (*row[:at], size + error, *row[at + 1 :]))
    for at, edge in enumerate(np.float32(effect.edges)):
        yield from (changed(effect, "edges", at, float(np.nextafter(edge, end))) for end in (UP, DOWN))
    if not effect.edges:
        yield effect.model_copy(update={"origin": effect.origin + 1e-3})


@pytest.mark.parametrize("seed", range(3))
def test_an_effect_that_is_slightly_off_changes_a_generated_case(seed):
    effects, tree = random_effects(WIDTH, seed), random_tree(12, WIDTH, seed)
    for model in (Model((tree,), None, effects), Model((), random_distance(WIDTH, seed)[0], effects)):
        cases = generate_cases(detector_of(model, WIDTH + 2)).values
        for at, effect in enumerate(effects):
            for mutant in effect_mutants(effect):
                other = replace(model, compensation=(*effects[:at], mutant, *effects[at + 1 :]))
                assert (other.scores(cases) != model.scores(cases)).any()


def test_compensation_hides_no_change_to_a_tree():
    tree, line = hard_tree(3), random_effects(WIDTH)[:1]
    model, plain = Model((tree,), None, line), cases_of(tree)
    inputs = model.inputs(generate_cases(detector_of(model, WIDTH + 1)).values)
    for mutant in mutants(tree):
        assert (mutant.scores(inputs) != tree.scores(inputs)).any() == (
            mutant.scores(plain) != tree.scores(plain)
        ).any()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (r"\(steps > RW_MODEL_FURTHEST \? RW_MODEL_FURTHEST", "(steps > RW_MODEL_FURTHEST ? steps"),
        (r"\? -RW_MODEL_FURTHEST", "? steps"),
        (r"part = part > .*;", ""),
        (r"total = total > .*;", ""),
        (r"size = places <= 0 [^?]*\?", "size = 0 ?"),
        (r"places > 30 \? 0 :", ""),
        (r"x.bits << 1 > UINT32_C", "x.bits << 1 >= UINT32_C"),
        (r"\? condition.number : size.number", "? 0.0f : size.number"),
    ],
)
def test_c_that_lacks_a_limit_differs_on_a_generated_case(right, wrong, tmp_path):
    effects = random_effects(12) if "condition" in right else ()
    rows = random_distance(12, 2)[1]
    rows[:, 11] = rows[:, 0]  # so that one part can be far out alone
    detector = detector_of(Model((), Cloud.of(rows).distance(np.arange(12)), effects), 14)
    sources, cases = c_sources(detector), generate_cases(detector).values
    sources["rw_model.c"], found = re.subn(right, wrong, sources["rw_model.c"])
    write_sources(sources, tmp_path)
    assert found
    assert (run_c(tmp_path, cases)[0] != detector.scores(cases)).any()


def test_a_difference_is_explained_on_the_compensated_features():
    effects = random_effects(WIDTH)
    row = np.float32([0.1, 0.2, 0.3, 9, 1])
    for model in (
        Model((random_tree(12, WIDTH),), None, effects),
        Model((), random_distance(WIDTH)[0], effects),
    ):
        detector, score = (
            detector_of(model, WIDTH + 2),
            replace(model, compensation=effects[1:]).scores([row])[0],
        )
        found = explain(detector, row, score, True, "case")
        assert found.path[0].startswith(f"compensated: f0 = {model.inputs([row])[0, 0]!s}")
        assert found.path[-1].endswith(f"score {found.host.score}" if model.is_tree else " sd")
        assert "Leaving the effect of f3 on would" in found.hint
        assert "f4" not in found.hint
    assert explain(detector, row, np.float32(0.1), True, "case").hint == "No distance has the device's score."
