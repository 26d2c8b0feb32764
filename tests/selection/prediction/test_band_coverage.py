"""The first studies of the band benchmark: too few for its targets, but enough to see a broken band."""

import numpy as np
import pytest
from band_coverage import trial
from scipy import stats
from simulated_studies import SCENARIOS

pytestmark = pytest.mark.slow
SEEDS = range(20)
TAIL = 0.0125


def widths(rates: list[dict]) -> tuple[float, float, float]:
    """The median band, the central 97.5% range of realised minus predicted, and the median binomial width.

    The binomial width takes the predicted rate as known, which is the narrowest that it can be defined.
    """
    band = np.median([rate["high"] - rate["low"] for rate in rates])
    low, high = np.quantile([rate["value"] - rate["predicted"] for rate in rates], [TAIL, 1 - TAIL])
    cycles, predicted = (np.array([rate[key] for rate in rates]) for key in ("cycles", "predicted"))
    binomial = (stats.binom.isf(TAIL, cycles, predicted) - stats.binom.ppf(TAIL, cycles, predicted)) / cycles
    return float(band), float(high - low), float(np.median(binomial))


def width_ratio(rates: list[dict]) -> float:
    band, *references = widths(rates)
    return band / max(references)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_correct_devices_seldom_fail_and_dead_sensors_are_caught(scenario, tmp_path):
    studies = [trial(scenario, seed, tmp_path / str(seed)) for seed in SEEDS]
    studies = [study for study in studies if study]
    assert len(studies) >= 16
    assert sum(study["wrong_fail"] for study in studies) <= 3  # at a true 5%, 98 times in 100
    assert sum(study["caught"]["reads zero"] for study in studies) >= len(studies) / 2
    for rate in ("tpr", "fpr"):
        rates = [study[rate] for study in studies]
        # These studies have no bad runs, but the design's cannot show that, so a band has room for three.
        assert width_ratio(rates) < 3 or widths(rates)[0] < 3.5 / rates[0]["runs"]
