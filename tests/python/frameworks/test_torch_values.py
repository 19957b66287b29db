"""What is passed to an operator reaches its kernel unchanged, through every tracer."""

import math

import numpy as np
import onnxruntime
import pytest
import torch
from support import ROOT, build
from torch._subclasses.fake_tensor import FakeTensorMode
from torch_models import Calls

import opwright.torch

script, trace = torch.jit._script.script, torch.jit._trace.trace
ZERO = torch.zeros(())


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.torch.load(notation)


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("direct", [False, True])
def test_a_trace_follows_sizes_into_attributes(ops, direct):
    called = torch.ops.notation if direct else ops

    def model(x):
        n = x.size(0)
        return (
            called.echo(x[0], n, n / 2, n > 3, ints=[7, n + 1], reals=[n * 0.25], maybe=x.numel()),
            called.vector_bytes(x.shape).sum(),
            called.split(x, [1, n - 1])[1],
        )

    traced, other = trace(model, torch.ones(2)), torch.ones(5)
    assert [r.tolist() for r in traced(other)] == [r.tolist() for r in model(other)]


@pytest.mark.parametrize("n", [2**31, -(2**31) - 1, 2**62, -(2**62) - 1, -(2**63), 2**63 - 1])
def test_integers_keep_64_bits(ops, n):
    assert ops.echo(ZERO, n, ints=[n], maybe=n)[[0, 5, 6]].tolist() == [float(n)] * 3
    assert ops.identity(n, [n]) == (n, [n])


@pytest.mark.parametrize("n", [2**63, -(2**63) - 1, np.uint64(2**63), 2**64 + 1])
def test_larger_integers_are_refused(ops, n):
    for named in {"n": n}, {"ints": [n]}, {"maybe": n}:
        with pytest.raises(RuntimeError):
            ops.echo(ZERO, **named)
    for value in n, [n]:
        with pytest.raises(RuntimeError, match="does not fit in 64 bits"):
            ops.identity(value)


@pytest.mark.parametrize("half", [1.5, np.float32(1.5), np.float16(1.5), torch.tensor(1.5)])
def test_a_fraction_is_not_cut_off(ops, half):
    for echo in ops.echo, torch.ops.notation.echo:
        for named in {"n": half}, {"ints": [1, half]}, {"flag": half}:
            with pytest.raises(RuntimeError, match="echo: attribute .* must be (int|bool)"):
                echo(ZERO, **named)
        assert echo(ZERO, real=half)[1] == 1.5
    with pytest.raises(RuntimeError, match="ints must be int"):
        ops.echo(ZERO, ints=torch.tensor([1.5, 2.5]))


def test_torchscript_takes_any_text_as_a_value(ops):
    @script
    def echo(text: str):
        return ops.identity(text, 1)

    for text in "<no argument>", "", "meta", "é\u4e2d":
        assert echo(text) == [text, 1]


def test_onnx_keeps_every_bit_of_a_float(ops, notation):
    reals = [0.5, 1 / 3, 1e300, -1e-300, -math.inf]
    model = Calls(lambda x: ops.echo(x, 2**40, 0.1, text="é", reals=reals)).eval()
    proto = torch.onnx.export(model, (ZERO,), dynamo=True, verbose=False).model_proto
    (node,) = proto.graph.node
    attrs = {attr.name: attr for attr in node.attribute}
    assert attrs["opw_exact_real"].s == b"3fb999999999999a"
    assert attrs["real"].f == np.float32(0.1)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(notation))
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    assert session.run(None, {"x": ZERO.numpy()})[0].tolist() == model(ZERO).tolist()


def test_tracers_put_results_where_the_devices_callback_does():
    length = opwright.torch.load(build(ROOT / "tests/projects/effects")).length
    with FakeTensorMode():
        x = torch.empty(3, device="cuda")
        assert (length(x).device.type, length(x, home=False).device) == ("cpu", x.device)
        assert length(torch.empty(3), home=False).device.type == "cpu"


def _device_under_fake_tensors(model, *inputs):
    return model(inputs).device


def _device_under_export(model, *inputs):
    graph = torch.export.export(model, (inputs,)).graph
    return graph.output_node().args[0][0].meta["val"].device


def _device_under_compile(model, *inputs):
    seen = []

    def backend(module, _):
        seen.append(module.graph.output_node().args[0][0].meta["example_value"].device)
        return module

    torch.compiler.reset()
    torch.compile(model, backend=backend, fullgraph=True, dynamic=True)(inputs)
    return seen[0]


@pytest.mark.parametrize(
    "device_of", [_device_under_fake_tensors, _device_under_export, _device_under_compile]
)
def test_a_devices_callback_may_look_at_a_tensor_attribute_but_for_its_values(device_of):
    ops = opwright.torch.load(build(ROOT / "tests/projects/placed"))
    listed = Calls(lambda pair: ops.listed(pair[0], table=pair[1]))
    scale = Calls(lambda pair: ops.scale(*pair)[0])
    with FakeTensorMode():
        x = torch.empty(3, device="cuda")
        assert device_of(scale, x, torch.empty(())) == x.device
        assert device_of(listed, x, torch.empty(1, dtype=torch.int32)).type == "cpu"
        with pytest.raises(Exception, match="it reads a tensor attribute.{1,2}s values"):
            device_of(listed, x, torch.empty(2, dtype=torch.int32))
