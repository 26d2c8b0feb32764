"""Users' own scikit-learn trees on their way out, and a monitor's tree on its way to them."""

import math
from collections.abc import Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Literal

from ...core.errors import InputError, closest
from ...core.workspace.files import AnyPath


def export_estimator(
    estimator: Any,
    out: AnyPath,
    *,
    format: Literal["c", "onnx"] = "c",
    fault: object = None,
    threshold: float = 0.5,
    prefix: str = "rw_model",
    optimize: Literal["speed", "size"] = "speed",
) -> list[Path]:
    """Write a fitted `DecisionTreeClassifier` into the folder `out`, and return the files.

    The score is the fault's column of `predict_proba`, as a float32.

    Args:
        estimator: A fitted scikit-learn classifier. Its columns are the inputs, in their order.
        out: The folder to write.
        format: "c" or "onnx".
        fault: The class to score, or a list of classes. It may be left out for classes 0 and 1.
        threshold: The alarm is `score >= threshold`.
        prefix: What the model's C names start with.
        optimize: "speed" or "size", for the model's code.
    """
    from ...core.models.detector import new_detector
    from ...core.models.estimator import from_estimator
    from ...core.models.model import Model
    from ...core.models.tree import singles
    from ...core.workspace.outputs import write_outputs
    from . import c_sources, onnx_model

    if format not in ("c", "onnx"):
        raise InputError(f'format: "{format}" is not a choice. {closest(str(format), ("c", "onnx"))}')
    if not (isinstance(threshold, Real) and math.isfinite(threshold) and 0 <= threshold <= 1):
        raise InputError(f"threshold: {threshold!r} is not a score. Give a number from 0 to 1.")
    tree = from_estimator(estimator, fault)
    detector = new_detector(Model((tree,)), _feature_names(estimator), float(singles(threshold)))
    files = c_sources(detector, prefix, optimize) if format == "c" else {"model.onnx": onnx_model(detector)}
    paths = {Path(out, name): content for name, content in files.items()}
    write_outputs(Path(out), paths)
    return list(paths)


def monitor_estimator(path: AnyPath) -> Any:
    """The tree of a `monitor.json`, or of the workspace that holds one, as a `DecisionTreeClassifier`.

    A forest comes as a `RandomForestClassifier`. A distance or a compensated model is refused.
    Its columns are `feature_names_in_`, and `predict_proba(X)[:, 1]` is the score. `predict` gives 1 from
    the monitor's `threshold` on; a copy by `clone`, or a converter such as skl2onnx, cuts at one half.

    Args:
        path: A `monitor.json`, or the workspace that holds one.
    """
    import numpy as np

    from ...core.models.estimator import to_estimator
    from ...core.monitor import Monitor
    from ...core.workspace.layout import Layout

    monitor = Monitor.load(Layout(Path(path)).monitor_file if Path(path).is_dir() else Path(path))
    if monitor.distance or monitor.compensation:
        raise InputError(
            f"{path}: the monitor is {monitor.model_in_words()}, which no scikit-learn estimator holds "
            "exactly. Export it as ONNX, or call the monitor's `scores`."
        )
    estimator = to_estimator(monitor.model, len(monitor.features))
    estimator.feature_names_in_ = np.array(monitor.features, object)
    # Converters go by an estimator's exact class, so neither a subclass nor a wrapper would serve.
    estimator.predict = partial(_alarms, estimator, monitor.threshold)
    return estimator


def _alarms(estimator: Any, threshold: float, table: Any) -> Any:
    return (estimator.predict_proba(table)[:, 1] >= threshold).astype(int)


def _feature_names(estimator: Any) -> Sequence[str]:
    if hasattr(estimator, "feature_names_in_"):
        return [str(name) for name in estimator.feature_names_in_]
    return [f"x{column}" for column in range(estimator.n_features_in_)]
