from dataclasses import replace
from math import comb

import numpy as np
import pytest

from rigwatch.data.catalog import Ledger
from rigwatch.selection.allowed import allowed_blocks, count_allowed
from rigwatch.selection.problem import Limits
from support.problems import all_sets, noisy_problem


@pytest.mark.parametrize("seed", range(40))
def test_blocks_hold_exactly_the_allowed_sets_in_order(seed):
    rng = np.random.default_rng(seed)
    required, forbidden = (int(np.bitwise_and.reduce(rng.integers(512, size=3))) for _ in range(2))
    power = Ledger(own=tuple(rng.integers(0, 9, 9).tolist()), shared=((0b111000, 6),))
    limits = Limits(
        required, forbidden, rng.choice([None, 2, 5]), ((power, int(rng.integers(50))),)[: seed % 3]
    )
    problem, size = noisy_problem(sensors=9, limits=limits), int(rng.choice([1, 7, 64]))
    expected = all_sets(problem)[limits.allow(all_sets(problem))].tolist()
    blocks = [block.tolist() for block in allowed_blocks(problem, size)]
    assert [mask for block in blocks for mask in block] == expected
    assert all(0 < len(block) <= size for block in blocks)
    assert count_allowed(problem) == len(expected)
    assert sorted(mask for block in allowed_blocks(problem, size, rng) for mask in block.tolist()) == expected


def test_sixty_sensors_are_counted_without_being_listed():
    problem = noisy_problem(sensors=60, width=1)

    def count(most):
        return count_allowed(replace(problem, limits=Limits(max_sensors=most)))

    assert count(None) == 2**60 - 1
    assert count(3) == 60 + comb(60, 2) + comb(60, 3)
    for most in (4, 10):
        assert count(most) == pytest.approx(sum(comb(60, k + 1) for k in range(most)), rel=0.1)
