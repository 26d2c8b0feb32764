"""Trees and monitors for tests that do not go through selection."""

import numpy as np

from rigwatch.core.models.compensation import Effect
from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.distance import Cloud
from rigwatch.core.models.model import Model
from rigwatch.core.models.settings import TreeSettings
from rigwatch.core.models.tree import LEAF, Tree
from rigwatch.core.monitor import Monitor, Rates, Rule
from rigwatch.core.requirement import Requirement
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.core.validation.bands import BandModel, RateModel
from rigwatch.core.validation.evidence import Evidence


def random_tree(splits=7, features=4, seed=0):
    """A tree of 2 * splits + 1 nodes for standard normal inputs. Its leaves lie on both sides of 0.5."""
    rng = np.random.default_rng(seed)
    size = 2 * splits + 1
    feature, left, right = ([LEAF] * size for _ in range(3))
    threshold, missing_left = [0.0] * size, [False] * size
    boxes = {0: np.tile([-2.0, 2.0], (features, 1))}
    for child in range(1, size, 2):
        node = int(rng.choice(list(boxes)))
        box, column = boxes.pop(node), child // 2 % features
        cut = float(np.float32(np.interp(rng.uniform(0.3, 0.7), [0, 1], box[column])))
        feature[node], threshold[node], missing_left[node] = column, cut, bool(rng.integers(2))
        left[node], right[node] = child, child + 1
        boxes[child], boxes[child + 1] = box.copy(), box.copy()
        boxes[child][column, 1] = boxes[child + 1][column, 0] = cut
    score = (rng.uniform(0.01, 0.49, size) + 0.5 * (np.arange(size) % 2 == 0)).astype(np.float32)
    return Tree(
        feature=feature, threshold=threshold, missing_left=missing_left, left=left, right=right,
        score=score.tolist(), cycles=[1] * size,
    )  # fmt: skip


def random_effects(features, seed=0):
    """A line in column `features`, and four regimes in the next. Each is taken off most earlier columns."""
    rng = np.random.default_rng(seed)
    line, regimes = (sorted({0, *rng.integers(features, size=2 * features).tolist()}) for _ in range(2))
    sizes = rng.normal(0, 0.3, (5, features)).astype(np.float32)
    return (
        Effect(
            condition=features, feature=line, origin=float(np.float32(0.3)), sizes=sizes[:1, line].tolist()
        ),
        Effect(
            condition=features + 1, feature=regimes, edges=(-0.75, 0, 0.5), sizes=sizes[1:, regimes].tolist()
        ),
    )


def random_distance(features=4, seed=0, decades=0):
    """With the correlated rows that it was fitted on. Their spreads lie within so many `decades` of 1."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(400, features)) @ rng.normal(size=(features, features)) / np.sqrt(features)
    rows = (rows + rng.normal(0, 3, features)) * 10 ** rng.uniform(-decades, decades, features)
    rows[:20, 1::3] = np.nan
    rows = rows.astype(np.float32)
    return Cloud.of(rows).distance(rng.permutation(features)), rows


def bands_around(tpr=0.9, fpr=0.05, weight=200, run_correlation=0.0, units=(), **changes):
    """A band model that expects these rates. `BandModel()` knows nothing, so it never gives PASS."""
    shared = {
        "weight": weight,
        "run_correlation": run_correlation,
        "units": {u: 1 / len(units) for u in units},
    }
    models = {
        name: RateModel(centre=min(max(rate, 1e-3), 1 - 1e-3), **shared)
        for name, rate in (("tpr", tpr), ("fpr", fpr))
    }
    return BandModel(**models | changes)


def make_monitor(tree=None, features=None, threshold=0.5, **changes):
    tree = tree or random_tree()
    features = features or [f"f{column}" for column in range(max(tree.feature) + 1)]
    fields = {
        "id": new_detector(Model((tree,)), features, threshold).id,
        "tree": tree,
        "features": features,
        "threshold": threshold,
        "sensors": ["A"],
        "cost": 35,
        "attributes": {"price": 35},
        "recipe": None,
        "runtime": RuntimeSettings(),
        "settings": TreeSettings(),
        "requirement": Requirement(),
        "rule": Rule(name="test", text="Made for a test."),
        "cross_validated": Rates(tpr=0.9, fpr=0.05),
        "bands": BandModel(),
        "evidence": Evidence(verdict="pilot_only"),
        "simulated": True,
        "snapshot_id": "",
        "selection_id": "",
    }
    monitor = Monitor(**fields | changes).identified()
    return monitor.model_copy(update={key: changes[key] for key in changes.keys() & {"config_id"}})
