"""Fitted estimators as ONNX graphs: float64 rows in; a value, or a score for each class, out.

They are written from the estimators' arrays. A general converter takes longer over a tree ensemble
than training it does, and computes a network in float32, whose sums depend on the size of the batch.
"""

from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from casetwin_models.table import Array


class Tree(NamedTuple):
    """Each field has a row for each node. `values` is (nodes, outputs), added from `first_output` on."""

    is_leaf: Array
    feature: Array
    threshold: Array
    missing_goes_left: Array
    left: Array
    right: Array
    values: Array
    first_output: int = 0


class Graph:
    """A chain of operators, each of which takes the one before."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *constants: Array, **attributes: Any) -> NodeProto:
        step = len(self.nodes)
        names = [f"constant{step}.{at}" for at in range(len(constants))]
        for name, constant in zip(names, constants, strict=True):
            self.constants.append(numpy_helper.from_array(np.asarray(constant, np.float64), name))
        source = self.nodes[-1].output[0] if self.nodes else "rows"
        self.nodes.append(helper.make_node(operator, [source, *names], [f"step{step}"], **attributes))
        return self.nodes[-1]

    def finish(self) -> bytes:
        self.nodes[-1].output[0] = "answers"
        rows, answers = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, None])
            for name in ("rows", "answers")
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
        graph = helper.make_graph(self.nodes, "builtin", [rows], [answers], self.constants)
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def network(weights: list[Array], biases: list[Array], classify: bool) -> bytes:
    """A linear model is a network of one layer."""
    graph = Graph()
    for layer, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        if layer:
            graph.add("Relu")
        if classify and layer == len(weights) - 1 and weight.shape[1] == 1:
            # One score is the second class's, against 0 for the first.
            weight, bias = np.pad(weight, [(0, 0), (1, 0)]), np.pad(bias, (1, 0))
        graph.add("Gemm", weight, bias)
    return graph.finish()


def constant(width: int, value: float) -> bytes:
    return network([np.zeros((width, 1))], [np.array([value])], classify=False)


def boosted(estimator: Any, classify: bool) -> bytes:
    baseline = estimator._baseline_prediction.ravel()
    binary = int(classify and len(baseline) == 1)
    fields = ("is_leaf", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right")
    trees = [
        Tree._make([*(tree.nodes[name] for name in fields), tree.nodes["value"][:, None], output + binary])
        for iteration in estimator._predictors
        for output, tree in enumerate(iteration)
    ]
    return _ensemble(trees, np.pad(baseline, (binary, 0)))


def forest(estimator: Any) -> bytes:
    trees = []
    for tree in (member.tree_ for member in estimator.estimators_):
        left, right, values = tree.children_left, tree.children_right, tree.value[:, 0] / len(estimator)
        trees.append(
            Tree(left < 0, tree.feature, tree.threshold, tree.missing_go_to_left, left, right, values)
        )
    return _ensemble(trees, np.zeros(trees[0].values.shape[1]))


def _ensemble(trees: list[Tree], baseline: Array) -> bytes:
    def joined(field: str) -> Array:
        return np.concatenate([getattr(tree, field) for tree in trees])

    sizes = [len(tree.is_leaf) for tree in trees]
    owner, number = np.repeat(np.arange(len(trees)), sizes), np.concatenate([*map(np.arange, sizes)])
    leaf, values = joined("is_leaf").astype(bool), joined("values")
    weighted = (values != 0) & leaf[:, None]
    weighted[:, 0] |= leaf & ~weighted.any(axis=1)
    nodes, outputs = np.nonzero(weighted)
    # Rows are float32, as in training, so the next float32 down from a threshold splits them the same way.
    exact = np.minimum(joined("threshold"), np.finfo(np.float32).max)
    thresholds = exact.astype(np.float32)
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, np.float32(-np.inf)), thresholds)
    lists = {
        "nodes_treeids": owner,
        "nodes_nodeids": number,
        "nodes_featureids": np.where(leaf, 0, joined("feature")),
        "nodes_values": thresholds,
        "nodes_missing_value_tracks_true": joined("missing_goes_left"),
        "nodes_truenodeids": np.where(leaf, 0, joined("left")),
        "nodes_falsenodeids": np.where(leaf, 0, joined("right")),
        "nodes_modes": np.array([b"BRANCH_LEQ", b"LEAF"], object)[leaf.astype(int)],
        "target_treeids": owner[nodes],
        "target_nodeids": number[nodes],
        "target_ids": outputs + np.array([tree.first_output for tree in trees])[owner[nodes]],
        "target_weights": values[nodes, outputs],
        "base_values": baseline,
    }
    graph = Graph()
    graph.add("Cast", to=TensorProto.FLOAT)
    node = graph.add("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=len(baseline))
    for name, items in lists.items():  # `make_node` would check the type of every item
        field = {"f": "floats", "O": "strings"}.get(items.dtype.kind, "ints")
        node.attribute.add(name=name, type=field.upper(), **{field: items.tolist()})
    graph.add("Cast", to=TensorProto.DOUBLE)
    return graph.finish()
