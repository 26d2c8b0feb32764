"""A stored frontier is used again only for the problem, and by the code, that it came from."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from rigwatch.core.models.settings import TreeSettings
from rigwatch.selection.engine import Evaluator, evaluate_sets
from rigwatch.selection.evidence import nested
from rigwatch.selection.searches import checkpoint
from rigwatch.selection.searches.exhaustive import exhaustive
from rigwatch.selection.sets.problem import Problem, SetLimits, code_digest
from support.problems import all_sets, catalog_of, noisy_problem, rows_of


def checkpointed(problem, folder):
    return exhaustive(problem, checkpoint=folder / "search.npz").frontier


def in_nested_validation(problem, folder):
    return nested._cached_search(problem, None, 0, folder)


@pytest.fixture(params=[checkpointed, in_nested_validation])
def search(request, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0)
    return lambda problem: rows_of(request.param(problem, tmp_path))


def forests():
    return noisy_problem(sensors=3, variants=(TreeSettings(trees=4),))


def test_other_runs_in_the_same_folds_get_their_own_frontier(search):
    problem = forests()
    paired = np.arange(len(problem.run)) // 40 * 100 + 2 * problem.fold + problem.fault
    other = replace(problem, run=np.unique(paired, return_inverse=True)[1])
    expected = rows_of(evaluate_sets(other, all_sets(other)))
    assert search(problem) != expected
    assert search(other) == expected


@pytest.mark.parametrize(
    ("edited", "searches_again"),
    [
        ("selection/engine/splits.py", True),
        ("selection/rocchc/frontier.py", True),
        ("core/models/settings.py", True),
        ("data/study/catalog.py", True),
        ("reports/page.py", False),
    ],
)
def test_other_code_searches_again(search, edited, searches_again, monkeypatch, request):
    search(forests())
    read_text, evaluate, evaluated = Path.read_text, Evaluator.evaluate_sets, []

    def as_edited(path, **options):
        return read_text(path, **options) + "# edited" * path.match(edited)

    def watched(self, masks):
        evaluated.append(masks)
        return evaluate(self, masks)

    monkeypatch.setattr(Path, "read_text", as_edited)
    monkeypatch.setattr(Evaluator, "evaluate_sets", watched)
    code_digest.cache_clear()
    request.addfinalizer(code_digest.cache_clear)
    search(forests())
    assert bool(evaluated) == searches_again


@pytest.mark.parametrize("name", [field.name for field in fields(Problem)])
def test_every_field_counts_in_the_fingerprint(name):
    problem = forests()
    others = {
        "catalog": catalog_of([2] * 3, [1, 2, 3]),
        "variants": (TreeSettings(trees=5),),
        "limits": SetLimits(max_sensors=2),
    }
    other = others.get(name) or np.roll(getattr(problem, name), 1, axis=0)
    assert problem.fingerprint == forests().fingerprint != replace(problem, **{name: other}).fingerprint
