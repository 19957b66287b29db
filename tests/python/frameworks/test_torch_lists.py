"""`mut` lists in PyTorch."""

import pytest
import torch
from support import python
from torch.testing import assert_close

import opwright.torch


@pytest.fixture
def ops(notation):
    torch.compiler.reset()
    return opwright.torch.load(notation)


def ones_like(tensors):
    return [torch.ones(tensor.shape) for tensor in tensors]


def test_every_version_counter_moves(ops):
    assert "Tensor(a0!)[] params" in str(torch.ops.notation.step.default._schema)
    params = [torch.nn.Parameter(torch.ones(3)), torch.nn.Parameter(torch.ones(2, 2))]
    grads, loss = ones_like(params), params[1].square().sum()
    with pytest.raises(RuntimeError, match=r"params\[0\] is written in place, but it is a leaf"):
        ops.step(params, grads, [])
    with torch.no_grad():
        ops.step(params, grads, [])
    assert not any(p.any() for p in params)
    assert not any(g._version for g in grads)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("count", [2, 500])
def test_no_gradient_passes_through_any_tensor_of_the_list(ops, count):
    x = torch.ones(2, requires_grad=True)
    params = [torch.ones(2) for _ in range(count)]
    ops.step(params, [*ones_like(params[1:]), x], [])
    with pytest.raises(RuntimeError, match="step has no gradient"):
        torch.autograd.grad(params[0].sum(), x)


def test_nor_does_one_without_the_python_package(notation):
    printed = python(
        """
        import sys, torch
        torch.ops.load_library(sys.argv[1])
        x = torch.ones(2, requires_grad=True)
        params = [torch.ones(2) for _ in range(3000)]
        torch.ops.notation.step(params, [torch.ones(2)] * 2999 + [x], [])
        assert not torch.stack(params).any()
        try:
            torch.autograd.grad(params[1].sum(), x)
        except RuntimeError as error:
            print(error)
        """,
        notation,
    )
    assert "is not implemented" in printed


def test_a_compiled_step_writes_views_of_one_buffer_and_sees_a_new_overlap(ops):
    def step(params, grads):
        return ops.step(params, [g * 2 for g in grads], [], torch.tensor(0.5)) + params[1].sum()

    compiled = torch.compile(step, fullgraph=True)
    whole = torch.zeros(12)
    params = [whole[:6].view(2, 3), whole[6:10], whole[11]]
    assert compiled(params, ones_like(params)) == 11 - 4
    assert whole.tolist() == [-1] * 10 + [0, -1]
    params[1] = whole[5:9]
    with pytest.raises(Exception, match=r"params\[0\] and params\[1\] are both written in place"):
        compiled(params, ones_like(params))
    assert whole.tolist() == [-1] * 10 + [0, -1]


class Steps(torch.nn.Module):
    def __init__(self, ops):
        super().__init__()
        self.ops = ops

    def forward(self, w, b):
        params, peaks = [w * 1, b * 1], [w * 0, b * 0]
        self.ops.step(params, [w, b + 1], [])
        self.ops.step(params, [w, b], peaks, b)
        return *params, *peaks


def test_an_exported_step_takes_other_sizes(ops):
    given, model = (torch.randn(4, 3), torch.tensor(2.0)), Steps(ops)
    program = torch.export.export(model, given, dynamic_shapes=({0: torch.export.Dim("n")}, None))
    other = torch.randn(7, 3), torch.tensor(0.5)
    for form in program, program.run_decompositions():
        assert_close(form.module()(*other), model(*other))


@pytest.mark.host("onnxruntime")
def test_an_onnx_export_counts_the_lists(ops, notation, tmp_path):
    from hosts.in_onnxruntime import session

    given, model = (torch.randn(4, 3), torch.tensor(2.0)), Steps(ops).eval()
    torch.onnx.export(model, given, tmp_path / "step.onnx", dynamo=True, verbose=False)
    feeds = {"w": given[0].numpy(), "b": given[1].numpy()}
    results = session(tmp_path / "step.onnx", notation).run(None, feeds)
    assert_close(tuple(map(torch.from_numpy, results)), model(*given))


def test_vmap_must_batch_every_tensor_that_is_written(ops):
    w, b = torch.zeros(3, 2), torch.zeros(3)
    torch.vmap(lambda w, b, g: ops.step([w, b], [g.expand(2), g], []))(w, b, torch.arange(3.0))
    assert (w.tolist(), b.tolist()) == ([[0, 0], [-1, -1], [-2, -2]], [0, -1, -2])
    with pytest.raises(RuntimeError, match="so vmap must batch it"):
        torch.vmap(lambda w: ops.step([w, b], [w, b], []))(w)
