"""The first studies of the band benchmark: too few for its targets, but enough to see a broken band."""

import pytest
from band_coverage import trial, width_ratio, widths
from simulated_studies import SCENARIOS

pytestmark = pytest.mark.slow
SEEDS = range(20)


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
