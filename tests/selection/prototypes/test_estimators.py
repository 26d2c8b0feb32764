import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from rigwatch.selection import CfsSelector, PrototypeClassifier, PrototypeFront
from rigwatch.selection.prototypes.glvq import centred, glvq, loss_and_gradient, random_model


def noisy_xor(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    corner = rng.integers(2, size=(rows, 2))
    return corner + rng.normal(scale=0.3, size=(rows, 2)), corner[:, 0] != corner[:, 1]


@parametrize_with_checks(
    [PrototypeClassifier(4), PrototypeFront(2, population=4, generations=2), CfsSelector()]
)
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_score_is_the_difference_of_nearest_distances_on_standardised_features():
    values, fault = noisy_xor()
    values *= [1e-6, 1e4]
    model = PrototypeClassifier(6, random_state=0).fit(values, fault)
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    healthy, faulty = (cdist(standard, side).min(axis=1) for side in model.prototypes_)
    np.testing.assert_allclose(model.decision_function(values), healthy - faulty, atol=1e-6)
    assert model.score(values, fault) > 0.85


def test_glvq_gradient_matches_finite_differences():
    values, fault = noisy_xor(60)
    model = np.random.default_rng(1).normal(size=(2, 3, 2))
    numeric = approx_fprime(model.ravel(), lambda m: loss_and_gradient(m.reshape(2, 3, 2), values, fault)[0])
    np.testing.assert_allclose(loss_and_gradient(model, values, fault)[1].ravel(), numeric, atol=1e-6)


def test_glvq_lowers_its_loss():
    values, fault = noisy_xor()
    start = random_model(values, fault, 3, np.random.default_rng(0))
    models = start, centred(start, values, fault), glvq(start, values, fault)
    random, spread, trained = (loss_and_gradient(model, values, fault)[0] for model in models)
    assert trained < spread < random


def test_front_members_have_the_errors_it_states_and_none_dominates_another():
    values, fault = noisy_xor()
    labels = np.where(fault, "worn", "ok")
    front = PrototypeFront(4, population=20, generations=30, random_state=0).fit(values, labels)
    alarm = front.predict_members(values) == "worn"
    fnr, fpr = (~alarm[fault]).mean(axis=0), alarm[~fault].mean(axis=0)
    np.testing.assert_allclose(front.errors_, np.column_stack([fnr, fpr]))
    assert len(fnr) > 5
    assert (np.diff(fnr) > 0).all()
    assert (np.diff(fpr) < 0).all()
    assert ((front.predict(values) == "worn") == alarm[:, (fnr + fpr).argmin()]).all()


def test_evolution_improves_on_its_first_population():
    values, fault = noisy_xor()
    first, last = (
        PrototypeFront(4, population=20, generations=n, random_state=0).fit(values, fault).errors_
        for n in (0, 40)
    )
    assert all((last <= errors).all(axis=1).any() for errors in first)
    assert last.sum(axis=1).min() < first.sum(axis=1).min()


def test_a_perfect_model_is_the_whole_front():
    values = np.r_[np.zeros((10, 1)), np.ones((10, 1))]
    with np.errstate(all="raise", under="ignore"):
        front = PrototypeFront(2, population=8, generations=5, random_state=0).fit(values, values[:, 0])
    assert front.errors_.tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (PrototypeClassifier(3), "must be even"),
        (PrototypeClassifier(0), "n_prototypes"),
        (PrototypeFront(population=2), "population"),
        (PrototypeFront(generations=-1), "generations"),
    ],
)
def test_bad_settings_are_named(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(*noisy_xor(20))


def test_without_pymoo_a_front_names_the_extra(monkeypatch):
    from rigwatch.core.errors import InputError

    monkeypatch.delitem(sys.modules, "rigwatch.selection.prototypes.msops", raising=False)
    monkeypatch.setitem(sys.modules, "pymoo.operators.crossover.sbx", None)
    with pytest.raises(InputError, match=r"rigwatch\[fronts\]"):
        PrototypeFront().fit(*noisy_xor(20))


def test_importing_selection_does_not_load_scikit_learn():
    code = "import sys, rigwatch.selection; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
