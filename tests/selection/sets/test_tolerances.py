import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core.features.compute import features_of_slices
from rigwatch.core.features.recipe import FeatureRecipe
from rigwatch.selection.sets.tolerances import Statistics
from support.studies import table_study

KINDS = (
    "mean",
    "variance",
    "std",
    "skewness",
    "kurtosis",
    "min",
    "max",
    "rms",
    "peak_to_peak",
    "crest",
    "slope",
)


def features_of(signals):
    recipes = [FeatureRecipe(feature=kind, channel="c", statistic=kind) for kind in KINDS]
    return features_of_slices(signals, recipes).astype(np.float32)


@pytest.mark.parametrize(("offset", "gain"), [(0.7, 1.0), (0.0, 1.2), (-3.0, 0.9)])
def test_features_move_as_they_would_if_the_samples_had(offset, gain):
    signals = np.random.default_rng(0).gamma(2, size=(20, 50))
    known = Statistics(KINDS, ("one channel",) * len(KINDS), guessed=False)
    moved = [known.moved(features_of(signals), column, offset, gain) for column in range(len(KINDS))]
    assert np.column_stack(moved) == pytest.approx(features_of(gain * signals + offset), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "sensors"),
    [("apply_tolerances = false", ("A",)), ("", ("C",)), ("drop_level_features = true", ("C",))],
)
def test_selection_prefers_a_design_that_survives_the_tolerances(tmp_path, model, sensors):
    """The cheap sensor shows the fault perfectly, but only as a level far smaller than its tolerance."""
    study = table_study(tmp_path, sensor="tolerance = { offset = 0.5 }", extra=f"[model]\n{model}")
    table = pd.read_csv(tmp_path / "cycles.csv")
    table = table.assign(A_mean=10 + 0.01 * (table.state != "ok"), C_std=table.C_mean)
    table.to_csv(tmp_path / "cycles.csv", index=False)
    workflow.select(study, tmp_path / "work")
    assert workflow.choose(tmp_path / "work").sensors == sensors
