"""Models that PyTorch exports, in ONNX Runtime."""

import onnx
import pytest
import torch
from hosts.in_onnxruntime import session
from numpy.testing import assert_allclose
from onnxscript import opset18
from torch_models import Calls

import opwright.torch


def in_place(ops, x):
    doubled, ones = x * 2, torch.ones_like(x)
    ops.axpy(doubled[:, 1:], x[:, :-1], 0.25)
    return ops.swap(doubled, ones), doubled, ones


def chosen(ops, x):
    index, both = ops.positives(x.flatten())
    return index + 1, both.reshape(-1), torch.arange(index.shape[0]), ops.positives(-x[0])[0]


TABLE = torch.tensor([0.1, 0.2], dtype=torch.float64)
MODELS = {
    "formulas": lambda ops, x: (ops.pool(ops.gate(x), 2, pad=(1, 0)).relu(),),
    "optional": lambda ops, x: (ops.affine(x, None, x[0]), ops.affine(x.double(), gain=2)),
    "attributes": lambda ops, x: (ops.echo(x.sum(), 5, 1, False, "é", "sum", [], [1, 2.5], 0),),
    "conditional": lambda ops, x: ops.moments(x.double(), x.sum().double())[:2],
    "mut": in_place,
    "chosen": chosen,
    "variadic": lambda ops, x: (ops.concat([x, *ops.split(x, [3, 5], -1)], 1).relu(),),
    "absent_and_variadic": lambda ops, x: (ops.total(None, [x[0], x[1] * 2]),),
    "broadcast": lambda ops, x: (ops.product(x[:, None], x).relu(),),
    "objects": lambda ops, x: (ops.lookup((x[:, 0] > 0).long(), TABLE, torch.float64) + 1,),
    "callback": lambda ops, x: ops.cut(
        x[0] * 0 + 7, torch.stack([x.new_ones(()).long() * n for n in (3, 5)])
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_plain_export_runs_at_another_batch(notation, tmp_path, name):
    ops = opwright.torch.load(notation)

    class Model(torch.nn.Module):
        def forward(self, x):
            return MODELS[name](ops, x)

    path = tmp_path / "model.onnx"
    torch.onnx.export(
        Model().eval(), (torch.randn(2, 8),), path, dynamo=True, dynamic_shapes=({0: "batch"},)
    )
    onnx.checker.check_model(path)
    x = torch.randn(5, 8)
    results = session(path, notation).run(None, {"x": x.numpy()})
    for result, wanted in zip(results, Model()(x), strict=True):
        assert_allclose(result, wanted.numpy(), rtol=1e-5, strict=True)


@pytest.mark.parametrize("decomposed", [False, True])
def test_a_saved_program_that_calls_torch_ops_is_exported(notation, tmp_path, decomposed):
    opwright.torch.load(notation)

    def calls(x):
        by_name = torch.ops.notation
        names = "formulas", "mut", "chosen", "variadic", "objects"
        return [y for name in names for y in MODELS[name](by_name, x)]

    shapes = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(Calls(calls), (torch.randn(2, 8),), dynamic_shapes=shapes)
    torch.export.save(
        program.run_decompositions() if decomposed else program, tmp_path / "model.pt2"
    )
    proto = torch.onnx.export(torch.export.load(tmp_path / "model.pt2"), verbose=False).model_proto
    x = torch.randn(5, 8)
    results = session(proto, notation).run(None, {"x": x.numpy()})
    for result, wanted in zip(results, calls(x), strict=True):
        assert_allclose(result, wanted.numpy(), rtol=1e-5, strict=True)


def test_a_translation_of_the_users_takes_the_place_of_a_node(notation):
    ops = opwright.torch.load(notation)
    table = {torch.ops.notation.root.default: lambda x: opset18.Sqrt(x)}
    model = Calls(lambda x: ops.gate(ops.root(x))).eval()
    exported = torch.onnx.export(model, (torch.ones(2),), custom_translation_table=table)
    assert [node.op_type for node in exported.model_proto.graph.node] == ["Sqrt", "gate"]


def test_a_tensor_attribute_that_is_no_constant_is_refused(notation):
    ops = opwright.torch.load(notation)
    model = Calls(lambda x: ops.lookup(x.long(), x.double())).eval()
    with pytest.raises(torch.onnx.OnnxExporterError, match="a tensor attribute is a constant"):
        torch.onnx.export(model, (torch.zeros(2),))


def test_8_bit_reals_and_acc_operands_are_exported(precision, tmp_path):
    ops = opwright.torch.load(precision)

    class Model(torch.nn.Module):
        def forward(self, x):
            _, lse = ops.softmax(x.bfloat16(), x[0, 0])
            return lse, ops.decode(ops.convert(lse, torch.float8_e4m3fn))

    x = torch.randn(2, 8)
    torch.onnx.export(Model().eval(), (x,), tmp_path / "model.onnx", dynamo=True)
    results = session(tmp_path / "model.onnx", precision).run(None, {"x": x.numpy()})
    for result, wanted in zip(results, Model()(x), strict=True):
        assert_allclose(result, wanted.numpy(), rtol=0, strict=True)
