"""The baseline that fronts are compared with."""

import numpy as np

from rigwatch.core.arrays import Bools, Floats, Singles
from rigwatch.selection.fold_counts import Counts, count_by_fold
from rigwatch.selection.summary.cost_curves import Picks, pick_points


def count_alarms(scores: Floats | Singles, fault: Bools, thresholds: Floats | Singles) -> Counts:
    return count_by_fold(scores, fault, np.zeros(len(fault), np.int64), thresholds).total(np.array([True]))


def pick_thresholds(
    train_scores: Floats | Singles, train_fault: Bools, test_scores: Floats | Singles, test_fault: Bools
) -> Picks:
    """One scorer with a moving threshold, which is set midway between two training scores."""
    levels = np.unique(train_scores).astype(np.float64)
    thresholds = (levels[:-1] + levels[1:]) / 2
    return pick_points(
        count_alarms(train_scores, train_fault, thresholds), count_alarms(test_scores, test_fault, thresholds)
    )
