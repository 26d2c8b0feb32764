import re

import numpy as np
import pytest

from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.model import Model
from rigwatch.core.models.settings import TreeSettings
from rigwatch.core.text import percent
from rigwatch.reports.model_words import PlainTree
from rigwatch.reports.wording import prose, slopes
from rigwatch.selection.engine import grow

FEATURES = ("P_mean", "P_max", "flow")
LABELS = ["P mean", "P max", "Q: flow"]


def holds(condition, values):
    """Reads a condition as a person would."""
    label, words = condition.split(" is ")
    value = values[LABELS.index(label)]
    if np.isnan(value) or words == "missing":
        return np.isnan(value) and words.endswith("missing")
    low, high = (re.search(rf"(?:{lead}) (\S+)", words) for lead in ("above|between", "at most|and"))
    return (not low or value > float(low[1])) and (not high or value <= float(high[1]))


@pytest.mark.parametrize(("seed", "level"), [*((seed, 0) for seed in range(6)), (0, 101_325), (1, 2**23)])
def test_the_rule_in_words_alarms_exactly_when_the_tree_does(seed, level):
    random = np.random.default_rng(seed)
    values = random.integers(0, 8, (400, 3)).astype(np.float32)
    fault = (abs(values[:, 0] - 4) < 2) ^ (values[:, 2] > 5) ^ (random.random(400) < 0.1)
    values[random.random((400, 3)) < 0.05 * seed * (1 + fault[:, None])] = np.nan
    values += level  # pascals, or the counts of a 24-bit converter
    tree = grow(values, fault, TreeSettings(), np.arange(3))
    detector = new_detector(Model((tree,)), FEATURES, 0.625)
    cases = PlainTree.of(detector, LABELS, values).alarm_cases()
    matches = np.array(
        [[all(holds(one, row) for one in case.conditions) for case in cases] for row in values]
    )
    assert matches.sum(axis=1).tolist() == detector.alarms(values).tolist()
    assert matches.sum(axis=0).tolist() == [case.cycles for case in cases]
    assert len(cases) > 2


def test_only_a_perfect_rate_reads_as_perfect():
    assert list(map(percent, [0, 0.0004, 0.05, 0.9996, 1])) == ["0%", "<0.1%", "5.0%", ">99.9%", "100%"]


def test_open_ranges_of_slope_are_put_in_words():
    ranges = [(0, None), (0, 2.5), (0.25, 3), (3, None)]
    assert [slopes(*span) for span in ranges] == ["any", "below 2.5", "0.25 to 3", "above 3"]


def test_prose_marks_commands_and_leaves_the_rest_as_text():
    assert prose("`rigwatch plan <W>` for TPR >= 0.9 of `a>=b`") == (
        "<code>rigwatch plan &lt;W&gt;</code> for TPR ≥ 0.9 of `a&gt;=b`"
    )
