"""Nodes whose lists differ in length."""

import numpy as np
import onnx
import pytest
from hosts.in_onnxruntime import session
from hosts.nodes import model_of
from onnx import TensorProto, helper

import opwright.numpy
from opwright import Graph


def test_a_saved_graph_counts_its_lists(notation, tmp_path):
    ops, graph = opwright.numpy.load(notation), Graph()
    w, b = graph.input("w", "f32[n, 2]"), graph.input("b", "f32[]")
    grads = [graph.input("g", "f32[n, 2]"), np.float32(4)]
    _, params, peaks = graph.call(ops.step, [w, b], grads, [])
    assert peaks == []
    _, params, peaks = graph.call(ops.step, params, grads, [w, b], np.float32(0.5))
    for value in params + peaks:
        graph.output(value)
    graph.save(tmp_path / "step.onnx")
    nodes = onnx.load(tmp_path / "step.onnx").graph.node
    assert [node.attribute[0].ints for node in nodes] == [[2, 2, 0, 0], [2, 2, 2, 1]]
    feeds = {"w": np.float32([[1, 3]]), "g": np.float32([[2, 2]]), "b": np.zeros((), np.float32)}
    results = session(tmp_path / "step.onnx", notation).run(None, feeds)
    assert [result.tolist() for result in results] == [[[-2, 0]], -6, [[2, 3]], 4]


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({}, "give it the ints attribute opw_counts, .* params, grads, peaks, rate"),
        ({"opw_counts": [1, 1, 1, 1]}, "opw_counts adds up to 4, but the node has 3 inputs"),
        ({"opw_counts": [1.0, 1.0, 0.0, 1.0]}, "it needs 4 numbers in the ints attribute"),
        ({"opw_counts": [1, 1, 1, 0]}, "gives 3 results, but the node has 2 outputs"),
    ],
)
def test_a_node_that_cannot_be_divided_is_refused(notation, attrs, message):
    node = helper.make_node("step", ["x"] * 3, ["count", "y"], domain="notation", **attrs)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    count = helper.make_tensor_value_info("count", TensorProto.INT64, [])
    model = model_of([node], [x], [count, y], "notation")
    with pytest.raises(Exception, match=message):
        session(model, notation).run(None, {"x": np.float32([1, 2])})
