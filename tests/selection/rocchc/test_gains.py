import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.selection.rocchc.pareto import gains

WEIGHTS = np.linspace(0, 1, 20_001)


def least_cost(points):
    return np.min(
        [WEIGHTS * (1 - tpr) + (1 - WEIGHTS) * fpr for tpr, fpr in [(0, 0), (1, 1), *points]], axis=0
    )


@pytest.mark.parametrize("min_beta", [0, 6])
def test_a_gain_is_the_greatest_lead_over_all_that_is_cheaper(tmp_path, min_beta):
    random = np.random.default_rng(3)
    fault = np.arange(300) % 2
    scores = random.normal(size=(300, 8)) + np.outer(fault, [0.5, 1, 1, 1.05, 1.1, 2, 2, 2.05])
    header = ",".join(["state", *"abcdefgh"])
    np.savetxt(tmp_path / "scores.csv", np.c_[fault, scores], "%g", ",", header=header, comments="")
    costs = "".join(
        f"{name},{cost}\n" for name, cost in zip("abcdefgh", [1, 2, 2, 3, 4, 5, 6, 7], strict=True)
    )
    (tmp_path / "costs.csv").write_text(f"name,cost\n{costs}")

    def compared(beta):
        return workflow.compare(
            tmp_path / "scores.csv", label="state", costs=tmp_path / "costs.csv", min_beta=beta
        )

    everything, shown = compared(0).pareto, compared(min_beta)
    found = gains(shown.pareto, shown.hulls)
    for entry, gain in zip(shown.pareto, found, strict=True):
        cheaper = [(v.tpr, v.fpr) for one in everything if one.cost < entry.cost for v in one.vertices]
        lead = least_cost(cheaper) - least_cost((v.tpr, v.fpr) for v in entry.vertices)
        assert gain.amount == pytest.approx(lead.max(), abs=1e-4)
    assert min_beta or {gain.worthwhile for gain in found} == {True, False}
