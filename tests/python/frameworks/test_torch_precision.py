"""8-bit reals and T_acc operands under autograd, tracing and export."""

import pytest
import torch

import opwright.torch


@pytest.fixture(scope="module")
def ops(precision):
    return opwright.torch.load(precision)


def test_stores_agree_with_pytorchs_casts(ops):
    x = torch.arange(-(2**15), 2**15).to(torch.int16).view(torch.float16).float()
    for ours, given in zip(ops.encode(x), (x.clamp(-448, 448), x), strict=True):
        assert torch.equal(ours.view(torch.uint8), given.to(ours.dtype).view(torch.uint8))


def test_a_broadcast_8_bit_gradient_is_rounded_once(ops):
    x = torch.ones(2, requires_grad=True)
    ops.scale(ops.quantise(x), torch.ones(97, 2)).sum().backward()
    assert x.grad.tolist() == [96, 96]
    with pytest.raises(RuntimeError, match="decode has no gradient"):
        ops.decode(ops.quantise(x)).sum().backward()


def test_a_saved_acc_output_reaches_the_gradient(ops):
    x = torch.full((1, 2), 300, dtype=torch.bfloat16, requires_grad=True)
    shift = torch.zeros((), requires_grad=True)
    with torch.autocast("cpu"):
        y, lse = ops.softmax(x, shift)
    lse.sum().backward()
    assert (y.dtype, lse.dtype) == (torch.bfloat16, torch.float32)
    assert (x.grad.tolist(), shift.grad.item()) == ([[0.5, 0.5]], 1)


def test_a_traced_call_has_the_types_of_a_real_one(ops):
    class Model(torch.nn.Module):
        def forward(self, x):
            y, lse = ops.softmax(x)
            return y, lse, *ops.encode(lse)

    x = torch.ones(2, 3, dtype=torch.bfloat16)
    (output,) = torch.export.export(Model(), (x,)).graph.find_nodes(op="output")
    assert [node.meta["val"].dtype for node in output.args[0]] == [t.dtype for t in Model()(x)]
