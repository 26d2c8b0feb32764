"""The compiled code as a later run meets it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rigwatch.selection.engine import evaluate_sets, jit
from support.needs import REPOSITORY
from support.problems import all_sets, awkward_problem, rows_of

SEARCH = """
import json
from rigwatch.selection.engine import evaluate_sets, state, sweep, walk
from support.problems import all_sets, awkward_problem, rows_of
problem = awkward_problem(3, 600, 6)
rows = rows_of(evaluate_sets(problem, all_sets(problem)))
kernels = (walk._advance, sweep._climb, sweep._group_by_set)
print(json.dumps([rows, sum(len(kernel.stats.cache_misses) for kernel in kernels)]))
"""
OUT_OF_BOUNDS = """
import numpy as np
from rigwatch.selection.engine import evaluate_sets, grow, state
from support.problems import all_sets, awkward_problem
state.PACKING_FROM, state.PACKED_SHARE = 200, 2
for seed in range(300):
    problem = awkward_problem(seed, 600, 6)
    evaluate_sets(problem, all_sets(problem))
    grow(problem.values, problem.fault, problem.variants[0])
"""


def fresh_process(script, **variables):
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY / "tests")} | variables
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def expected_rows():
    problem = awkward_problem(3, 600, 6)
    return [list(row) for row in rows_of(evaluate_sets(problem, all_sets(problem)))]


def test_a_fresh_process_compiles_nothing_and_agrees():
    rows = expected_rows()
    assert rows
    assert json.loads(fresh_process(SEARCH)) == [rows, 0]


def test_an_edit_to_any_file_of_the_engine_renames_the_cache(tmp_path, monkeypatch):
    copy = shutil.copytree(
        Path(jit.__file__).parent, tmp_path / "engine", ignore=shutil.ignore_patterns("__pycache__")
    )
    original = jit.sources_digest()
    monkeypatch.setattr(jit, "__file__", str(copy / "jit.py"))
    assert jit.sources_digest.__wrapped__() == original
    (copy / "bits.py").write_text("", encoding="utf-8")
    assert jit.sources_digest.__wrapped__() != original


@pytest.mark.slow
def test_no_index_is_out_of_bounds_and_a_plain_processor_agrees(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert json.loads(fresh_process(OUT_OF_BOUNDS + SEARCH, **checked)) == [expected_rows(), 3]
