"""A detector as an ONNX model: trees through skl2onnx, a distance and compensation as plain arithmetic."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...core.models.compensation import Effect
from ...core.models.detector import Detector
from ...core.models.distance import MOST_DEVIATION, MOST_STEPS, SCORE_BITS, Distance, typical_total
from ...core.models.estimator import to_regressor
from ...core.models.model import Model

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

_OPSETS = {"": 13, "ai.onnx.ml": 1}  # old enough for the runtimes that gateways carry
_IR_VERSION = 7  # that of opset 13


def onnx_model(detector: Detector) -> bytes:
    """Input `features` (float32, N by F); outputs `score` (float32, N) and `alarm` (bool, N).

    The metadata holds `id`, `features` (a JSON list) and `threshold`.
    """
    from onnx import TensorProto, checker, helper

    width = len(detector.features)
    graph = helper.make_graph(
        [],
        f"rigwatch_{detector.id}",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["N", width])],
        [
            helper.make_tensor_value_info("score", TensorProto.FLOAT, ["N"]),
            helper.make_tensor_value_info("alarm", TensorProto.BOOL, ["N"]),
        ],
    )
    nodes, inputs = _Nodes(graph), "features"
    for effect in detector.compensation:
        inputs = _compensated(nodes, inputs, effect, width)
    distance = detector.distance
    scores = _distance(nodes, inputs, distance) if distance else _trees(nodes, inputs, detector)
    nodes.add("Reshape", scores, nodes.constant([-1], np.int64), output="score")
    nodes.add("GreaterOrEqual", "score", nodes.constant(detector.threshold, np.float32), output="alarm")
    model = helper.make_model(
        graph,
        producer_name="rigwatch" if distance else "skl2onnx",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()],
    )
    helper.set_model_props(
        model,
        {"id": detector.id, "features": json.dumps(detector.features), "threshold": repr(detector.threshold)},
    )
    checker.check_model(model)
    return bytes(model.SerializeToString())


class _Nodes:
    """Appends to a graph. Each method returns the name of the tensor that it made."""

    def __init__(self, graph: "GraphProto") -> None:
        self.graph = graph

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float64) -> str:
        from onnx import numpy_helper

        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        from onnx import helper

        output = output or f"{operator}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        from onnx import helper

        return self.add("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, table: str, columns: ArrayLike) -> str:
        return self.add("Gather", table, self.constant(columns, np.int64), axis=1)

    def within(self, tensor: str, most: int) -> str:
        """Of float64, for which older runtimes have no `Clip`."""
        return self.add("Max", self.add("Min", tensor, self.constant(most)), self.constant(-most))


def _compensated(nodes: _Nodes, table: str, effect: Effect, width: int) -> str:
    """As `compensated`. Each operator rounds its result to float32."""
    sizes = np.zeros((len(effect.sizes), width))
    sizes[:, effect.feature] = effect.sizes
    condition = nodes.columns(table, [effect.condition])
    size = nodes.constant(sizes[0], np.float32)
    if effect.edges:
        for edge, row in zip(effect.edges, sizes[1:], strict=True):
            above = nodes.add("Greater", condition, nodes.constant(edge, np.float32))
            size = nodes.add("Where", above, nodes.constant(row, np.float32), size)
        size = nodes.add("Where", nodes.add("IsNaN", condition), condition, size)
    else:
        size = nodes.add("Mul", nodes.add("Sub", condition, nodes.constant(effect.origin, np.float32)), size)
    affected = nodes.constant(np.isin(np.arange(width), effect.feature), np.bool_)
    return nodes.add("Where", affected, nodes.add("Sub", table, size), table)


def _distance(nodes: _Nodes, table: str, distance: Distance) -> str:
    """As `Distance.scores`, N by 1. Its whole numbers are int64 or float64, so sums may go in any order."""
    values = nodes.columns(table, distance.feature)
    missing = nodes.add("IsNaN", values)
    known = nodes.cast(nodes.add("Where", missing, nodes.constant(0, np.float32), values), np.float64)
    steps = nodes.add("Mul", known, nodes.constant(np.exp2(np.negative(distance.exponent, dtype=np.float64))))
    steps = nodes.cast(nodes.cast(nodes.within(steps, MOST_STEPS), np.int64), np.float64)  # towards zero
    deviations = nodes.within(nodes.add("Sub", steps, nodes.constant(distance.centre)), MOST_DEVIATION)
    if_missing = nodes.constant(np.where(distance.gaps, 0, MOST_DEVIATION), np.int64)
    deviations = nodes.add("Where", missing, if_missing, nodes.cast(deviations, np.int64))
    sums = nodes.add("Abs", nodes.add("MatMul", deviations, nodes.constant(distance.matrix().T, np.int64)))
    parts = nodes.add("Div", sums, nodes.constant(1 << distance.shift, np.int64))
    parts = nodes.within(nodes.cast(parts, np.float64), MOST_DEVIATION)
    total = nodes.cast(nodes.within(nodes.add("ReduceSumSquare", parts, axes=[1]), MOST_STEPS), np.int64)
    whole = nodes.add("Add", total, nodes.constant(typical_total(len(distance.feature)), np.int64))
    votes = nodes.add("Div", nodes.add("Mul", total, nodes.constant(1 << SCORE_BITS, np.int64)), whole)
    return nodes.add("Mul", nodes.cast(votes, np.float32), nodes.constant(2.0**-SCORE_BITS, np.float32))


def _trees(nodes: _Nodes, table: str, detector: Detector) -> str:
    """As a regressor, whose leaves hold the score itself, N by 1: no classes come into it.

    Thresholds are float32 already, so skl2onnx keeps them. A forest's leaves lie on a binary grid, so
    their sum is the same in any order.
    """
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    width, trees = len(detector.features), detector.model.trees
    converted: ModelProto = convert_sklearn(
        to_regressor(Model(trees), width),
        initial_types=[(table, FloatTensorType([None, width]))],
        target_opset=_OPSETS,
    )
    (ensemble,) = (node for node in converted.graph.node if node.op_type == "TreeEnsembleRegressor")
    # skl2onnx ignores scikit-learn's `missing_go_to_left`, and sends every NaN right.
    columns = {attribute.name: attribute.ints for attribute in ensemble.attribute}
    columns["nodes_missing_value_tracks_true"][:] = [
        int(trees[tree].missing_left[node])
        for tree, node in zip(columns["nodes_treeids"], columns["nodes_nodeids"], strict=True)
    ]
    nodes.graph.node.extend(converted.graph.node)
    nodes.graph.initializer.extend(converted.graph.initializer)
    return str(converted.graph.output[0].name)
