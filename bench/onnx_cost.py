"""What one node costs in ONNX Runtime."""

import functools

import numpy as np
import onnxruntime as ort
from measure import ROOT, build, heading, per_node, target, times
from onnx import TensorProto, helper

LONG = 1001


def chain(kind, domain, length):
    """A function that runs `length` such nodes in a row on an array."""
    nodes = [helper.make_node(kind, [f"v{i}"], [f"v{i + 1}"], domain=domain) for i in range(length)]
    ends = ([helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, [4])] for i in (0, length))
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("bench", 1)]
    model = helper.make_model(
        helper.make_graph(nodes, "chain", *ends), opset_imports=opsets, ir_version=9
    )
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.register_custom_ops_library(str(build(ROOT / "bench/project")))
    session = ort.InferenceSession(model.SerializeToString(), options)
    return lambda x: session.run(None, {"v0": x})


def run():
    x = np.ones(4, np.float32)
    kinds = {"ours": ("neg", "bench"), "Neg": ("Neg", "")}
    node = per_node(lambda kind, n: functools.partial(chain(*kind, n), x), kinds, LONG, 10, 60)
    heading("One ONNX Runtime node on 4 floats")
    times(f"from a chain of {LONG}, less a chain of 1", node)
    ratio = node["ours"] / node["Neg"]
    target("at most 1.2 of the built-in Neg", f"{ratio:.2f}", ratio <= 1.2)
