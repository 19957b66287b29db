"""Derived gradients in PyTorch, against its own."""

import functools
import re
import shutil

import formulas
import pytest
import torch
import torch.nn.functional as functional
from formulas import NORM, SCAN, loss
from support import ROOT, build
from torch.func import grad, hessian, jacfwd, jvp, vmap
from torch.testing import assert_close

import opwright.torch

scan, norm = (functools.partial(formula, torch) for formula in (formulas.scan, formulas.norm))


@pytest.fixture(scope="module")
def ops(derived):
    return opwright.torch.load(derived)


def tensors(arrays):
    return [torch.tensor(array) for array in arrays]


def gradients(function, inputs):
    inputs = [value.detach().requires_grad_() for value in inputs]
    return torch.autograd.grad(loss(torch, function)(*inputs), inputs)


@pytest.mark.parametrize("count", [3, 4])
def test_a_recurrence_with_and_without_its_optional_input(ops, count):
    inputs = tensors(SCAN[:count])
    assert_close(gradients(ops.scan, inputs), gradients(scan, inputs))


def test_views(ops):
    u, decay, gain, skip = tensors(SCAN)
    for inputs in (
        [u.permute(1, 0, 2).contiguous().permute(1, 0, 2), decay, gain, skip],
        [u[::2, 1::2], decay[1::2], gain[::2], skip[::2]],
        [u[:1].expand(4, 6, 5), decay[:1].expand(6, 9), gain[:1].expand(4, 9, 5), skip],
    ):
        assert_close(gradients(ops.scan, inputs), gradients(scan, inputs))
    x, weight, bias = tensors(NORM)
    inputs = [x.T.contiguous().T[:, ::2], weight[::2], bias]
    assert_close(gradients(ops.norm, inputs), gradients(norm, inputs))


@pytest.mark.parametrize(
    "axes", [(0, None, 0, None), (0, 0, None, 0), (0, None, None, None), (None, 0, 0, None)]
)
def test_each_item_of_a_vmap_has_its_own_sums(ops, axes):
    inputs = [
        value if axis is None else torch.stack([value, value.flip(0) / 2, -value])
        for value, axis in zip(tensors(SCAN), axes, strict=True)
    ]
    ours, theirs = (vmap(grad(loss(torch, f), (0, 1, 2, 3)), axes) for f in (ops.scan, scan))
    assert_close(ours(*inputs), theirs(*inputs))
    assert_close(gradients(vmap(ops.scan, axes), inputs), gradients(vmap(scan, axes), inputs))


@pytest.mark.parametrize("count", [2, 3])
def test_forward_mode_and_second_derivatives(ops, count):
    inputs, every = tuple(tensors(NORM[:count])), tuple(range(count))
    assert_close(jvp(ops.norm, inputs, inputs), jvp(norm, inputs, inputs))
    for twice in (hessian, lambda f, of: jacfwd(jacfwd(f, of), of)):
        assert_close(*(twice(loss(torch, f), every)(*inputs) for f in (ops.norm, norm)))
    assert torch.autograd.gradgradcheck(
        ops.norm, [value.requires_grad_() for value in inputs], fast_mode=True
    )


MASK = torch.tensor([0, -torch.inf, 0, 0, -torch.inf, 0] * 3)
EXTREME = torch.tensor([[-100.0, -89, 0, 1, 89, 100] * 3, [0] * 18])


@pytest.mark.parametrize(
    ("which", "formula"),
    [
        ("sigmoid", torch.sigmoid),
        ("softplus", functional.softplus),
        ("softmax", lambda x: torch.softmax(x + MASK, -1)),
        ("length", lambda x: torch.linalg.vector_norm(x, dim=-1, keepdim=True).expand_as(x)),
        ("unit", lambda x: functional.normalize(x, dim=-1, eps=1e-6)),
        ("rounded", lambda x: 2 * x + (x.round() - 2 * x).detach()),
        ("detached", lambda x: x * x.detach()),
    ],
)
def test_a_finite_result_has_a_finite_gradient(ops, which, formula):
    x = torch.cat([EXTREME, torch.linspace(-2, 2, 18)[None]]).requires_grad_()
    given = torch.linspace(1, 2, x.numel()).reshape(x.shape)
    ours, theirs = ops.edges(x, MASK, which=which), formula(x)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y, x, given) for y in (ours, theirs)))


@pytest.fixture(scope="module")
def four_types(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    shutil.copytree(ROOT / "bench/plain/kernels", folder / "kernels")
    whole = (ROOT / "bench/plain/ops.yaml").read_text()
    kept = "".join(re.findall(r"^  (?:layer_norm|cross_entropy):\n(?:    .*\n)+", whole, re.M))
    kept = kept.replace("*types", "{T: [f32, f64, f16, bf16]}")
    (folder / "ops.yaml").write_text(f"library: four_types\nops:\n{kept}")
    return opwright.torch.load(build(folder))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_every_real_type(four_types, dtype):
    target = torch.tensor([3, -100, 76, 0, 3])
    x, weight, bias, given = (
        value.to(dtype) for value in tensors(formulas.reals((5, 77), (77,), (77,), (5, 77)))
    )
    for ours, theirs, inputs, incoming in (
        (
            four_types.layer_norm,
            lambda x, *rest: functional.layer_norm(x, (77,), *rest),
            [x, weight, bias],
            given,
        ),
        (
            lambda x: four_types.cross_entropy(x, target),
            lambda x: functional.cross_entropy(x, target, reduction="none"),
            [x * 4],
            given[:, 0],
        ),
    ):
        got = torch.func.vjp(ours, *inputs)[1](incoming)
        wanted = torch.func.vjp(theirs, *(v.double() for v in inputs))[1](incoming.double())
        assert_close(got, tuple(value.to(dtype) for value in wanted))
