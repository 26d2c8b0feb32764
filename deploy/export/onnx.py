"""A detector as an ONNX model, through skl2onnx."""

import json
from typing import TYPE_CHECKING

import numpy as np

from ...core.models.detector import Detector
from ...core.models.estimator import to_regressor

if TYPE_CHECKING:
    from onnx import ModelProto

_OPSETS = {"": 13, "ai.onnx.ml": 1}  # old enough for the runtimes that gateways carry


def onnx_model(detector: Detector) -> bytes:
    """Input `features` (float32, N by F); outputs `score` (float32, N) and `alarm` (bool, N).

    The metadata holds `id`, `features` (a JSON list) and `threshold`.
    """
    from onnx import checker, helper

    model = _converted(detector)
    _route_missing_values(model, detector)
    _add_outputs(model, detector.threshold)
    helper.set_model_props(
        model,
        {"id": detector.id, "features": json.dumps(detector.features), "threshold": repr(detector.threshold)},
    )
    checker.check_model(model)
    return bytes(model.SerializeToString())


def _converted(detector: Detector) -> "ModelProto":
    """As a regressor, whose leaves hold the score itself: no classes come into it.

    Thresholds are float32 already, so skl2onnx keeps them. A forest's leaves lie on a binary grid, so
    their sum is the same in any order.
    """
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    width = len(detector.features)
    model: ModelProto = convert_sklearn(
        to_regressor(detector.model, width),
        f"rigwatch_{detector.id}",
        initial_types=[("features", FloatTensorType([None, width]))],
        target_opset=_OPSETS,
    )
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "N"
    return model


def _route_missing_values(model: "ModelProto", detector: Detector) -> None:
    """skl2onnx ignores scikit-learn's `missing_go_to_left`, and sends every NaN right."""
    (ensemble,) = (node for node in model.graph.node if node.op_type == "TreeEnsembleRegressor")
    columns = {attribute.name: attribute.ints for attribute in ensemble.attribute}
    trees = detector.model.trees
    columns["nodes_missing_value_tracks_true"][:] = [
        int(trees[tree].missing_left[node])
        for tree, node in zip(columns["nodes_treeids"], columns["nodes_nodeids"], strict=True)
    ]


def _add_outputs(model: "ModelProto", threshold: float) -> None:
    """Replace the regressor's N by 1 output with `score` and `alarm`."""
    from onnx import TensorProto, helper, numpy_helper

    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array([-1], np.int64), "flat"))
    graph.initializer.append(numpy_helper.from_array(np.array(threshold, np.float32), "threshold"))
    graph.node.append(helper.make_node("Reshape", [graph.output.pop().name, "flat"], ["score"]))
    graph.node.append(helper.make_node("GreaterOrEqual", ["score", "threshold"], ["alarm"]))
    graph.output.append(helper.make_tensor_value_info("score", TensorProto.FLOAT, ["N"]))
    graph.output.append(helper.make_tensor_value_info("alarm", TensorProto.BOOL, ["N"]))
    # skl2onnx declares only the opsets that its own nodes need, in no fixed order.
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(domain, version) for domain, version in _OPSETS.items())
