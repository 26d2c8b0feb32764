import numpy as np
import pytest

from rigwatch.selection.prototypes.msops import msops, ranking, thin_out


@pytest.mark.parametrize("power", [4, 1], ids=["convex", "concave"])
def test_it_finds_the_whole_known_front_of_dtlz2(power):
    def dtlz2(x):
        angle, excess = x[:, :1] * np.pi / 2, ((x[:, 1:] - 0.5) ** 2).sum(axis=1, keepdims=True)
        return (1 + 10 * excess) * np.hstack([np.cos(angle), np.sin(angle)]) ** power

    rng = np.random.default_rng(0)
    found = msops(dtlz2, rng.random((40, 8)), (np.zeros(8), np.ones(8)), 80, rng).objectives
    true = dtlz2(np.column_stack([np.linspace(0, 1, 50), np.full((50, 7), 0.5)]))
    assert np.linalg.norm(true[:, None] - found, axis=2).min(axis=1).max() < 0.05


def test_the_most_crowded_targets_go_and_the_outermost_stay():
    assert thin_out(np.array([0.0, 0.01, 0.5, 0.52, 0.6, 1.49, 1.5, 1.5]), 4).tolist() == [0.0, 0.5, 0.6, 1.5]


def test_the_best_on_each_objective_rank_first_and_a_dominated_solution_last():
    scaled = np.array([[0.6, 0.6], [0.3, 0.3], [1e-6, 1.0], [1.0, 1e-6]])
    assert ranking(scaled, np.array([np.pi / 4])).tolist() == [2, 3, 1, 0]
