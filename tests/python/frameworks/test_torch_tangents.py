"""Forward mode and second derivatives in PyTorch, against the same function in its own terms."""

import pytest
import torch
from torch import func
from torch.autograd import forward_ad, functional, gradcheck, gradgradcheck
from torch.testing import assert_close

import opwright.torch

COUNT = torch.tensor([2, -1], dtype=torch.int32)


@pytest.fixture(scope="module")
def ops(curved):
    return opwright.torch.load(curved)


def reals(*shape, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)), dtype=dtype)


def plain(x, weight, count, bias=None, gain=1.0):
    angle = x * weight + (0 if bias is None else bias[..., None])
    return gain * count[..., None] * angle.sin(), (gain * count[..., None] * angle.cos()).sum(0)


def loss(wave, has_bias=True):
    def function(p):
        y, total = wave(p[:6].reshape(2, 3), p[6:9], COUNT, p[9:] if has_bias else None, 0.5)
        return (y**3).sum() + (total * p[:3]).sum()

    return function


P, V = reals(11), reals(12)[1:]


def dual(f):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(P, V))).tangent


def dual_over_backward(f):
    return dual(lambda p: torch.autograd.grad(f(p.requires_grad_()), p)[0])


def backward_over_dual(f):
    p = P.clone().requires_grad_()
    with forward_ad.dual_level():
        return torch.autograd.grad(forward_ad.unpack_dual(f(forward_ad.make_dual(p, V)))[1], p)


WAYS = {
    "jvp": lambda f: func.jvp(f, (P,), (V,)),
    "jacfwd": lambda f: func.jacfwd(f)(P),
    "hessian": lambda f: func.hessian(f)(P),
    "jacrev of jacfwd": lambda f: func.jacrev(func.jacfwd(f))(P),
    "jacfwd twice": lambda f: func.jacfwd(func.jacfwd(f))(P),
    "jacrev twice": lambda f: func.jacrev(func.jacrev(f))(P),
    "vmap of hessian": lambda f: torch.vmap(func.hessian(f))(torch.stack([P, V])),
    "jvp of vmap": lambda f: func.jvp(torch.vmap(f), (torch.stack([P, V]),), (reals(2, 11),)),
    "linearize": lambda f: func.linearize(f, P)[1](V),
    "functional.hessian": lambda f: functional.hessian(f, P),
    "dual": dual,
    "dual over backward": dual_over_backward,
    "backward over dual": backward_over_dual,
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_the_second_order_is_right(ops, way):
    for has_bias in True, False:
        assert_close(WAYS[way](loss(ops.wave, has_bias)), WAYS[way](loss(plain, has_bias)))


def test_pytorchs_own_checks_pass(ops):
    def wave(x, weight, bias):
        return ops.wave(x, weight, COUNT, bias)

    given = [t.requires_grad_() for t in (reals(2, 3), reals(3), reals(2))]
    assert gradcheck(wave, given, check_forward_ad=True, check_batched_forward_grad=True)
    assert gradgradcheck(wave, given, check_fwd_over_rev=True)


def test_an_input_with_no_tangent_is_given_zeros(ops):
    x, weight, bias = reals(2, 3), reals(3), reals(2)
    ours, theirs = (func.jacfwd(wave, 1)(x, weight, COUNT, bias) for wave in (ops.wave, plain))
    assert_close(ours, theirs)


@pytest.mark.parametrize("outer", [func.jacfwd, func.jacrev])
@pytest.mark.parametrize("inner", [func.jacfwd, func.jacrev])
def test_a_third_derivative_raises(ops, outer, inner):
    with pytest.raises(RuntimeError, match="wave of order 3 needs; grad: all stops at order 2"):
        outer(inner(inner(loss(ops.wave))))(P)


def test_a_tangent_is_right_as_far_as_it_goes_and_then_raises(ops):
    x, rate = reals(3, dtype=torch.float32), torch.tensor(2.0)

    def grown(x):
        return ops.grow([x, torch.ones(3), 2 * x], rate)[0]

    assert_close(func.jacfwd(grown)(x), torch.diag(3 * grown(x)))
    for ask, message in [
        (lambda: func.jacrev(grown)(x), "grow has no gradient; add grad: auto"),
        (lambda: func.jacfwd(func.jacfwd(grown))(x), "write grad: all for grow"),
        (lambda: func.jacfwd(lambda r: ops.grow([x], r)[0])(rate), "takes no tangent of it"),
        (lambda: func.jacfwd(lambda x: ops.grow([x], rate, True)[1])(x), "through twice"),
    ]:
        with pytest.raises((RuntimeError, opwright.Error), match=message):
            ask()
