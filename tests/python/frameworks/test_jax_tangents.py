"""Forward mode and second derivatives in JAX, against the same function in its own operators."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import opwright.jax

COUNT = np.int32([2, -1])
P, V = np.random.default_rng(0).standard_normal((2, 11), np.float32)
BOTH = np.stack([P, V])


@pytest.fixture(scope="module")
def ops(curved):
    return opwright.jax.load(curved)


def plain(x, weight, count, bias=None, gain=1.0):
    angle = x * weight + (0 if bias is None else bias[:, None])
    return gain * count[:, None] * jnp.sin(angle), (gain * count[:, None] * jnp.cos(angle)).sum(0)


def loss(wave, has_bias=True):
    def function(p):
        y, total = wave(p[:6].reshape(2, 3), p[6:9], COUNT, p[9:] if has_bias else None, 0.5)
        return (y**3).sum() + (total * p[:3]).sum()

    return function


def in_a_loop(f):
    return lambda p: jax.lax.scan(lambda c, s: (c + f(p * s + c), None), 0.0, V[:2])[0]


WAYS = {
    "jvp": lambda f: lambda p: jax.jvp(f, (p,), (V,))[1],
    "linearize": lambda f: lambda p: jax.linearize(f, p)[1](V),
    "transposed": lambda f: lambda p: jax.linear_transpose(jax.linearize(f, p)[1], p)(1.0)[0],
    "hessian": jax.hessian,
    "jacrev of jacfwd": lambda f: jax.jacrev(jax.jacfwd(f)),
    "jacfwd twice": lambda f: jax.jacfwd(jax.jacfwd(f)),
    "jacrev twice": lambda f: jax.jacrev(jax.grad(f)),
    "vmap of hessian": lambda f: lambda p: jax.vmap(jax.hessian(f))(p * BOTH),
    "hessian of vmap": lambda f: jax.hessian(lambda p: jax.vmap(f)(p * BOTH).sum()),
    "hessian of a loop": lambda f: jax.hessian(in_a_loop(jax.checkpoint(f))),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_the_second_order_is_right(ops, way):
    ours, theirs = (jax.jit(WAYS[way](loss(wave)))(P) for wave in (ops.wave, plain))
    assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


def test_eagerly_with_an_absent_input_and_one_that_has_no_tangent(ops):
    x = P[:6].reshape(2, 3)
    ours, theirs = (
        jax.hessian(lambda weight, wave=wave: wave(x, weight, COUNT)[1])(V[:3])
        for wave in (ops.wave, plain)
    )
    assert_allclose(ours, theirs, atol=1e-5)


def test_each_mode_calls_only_its_own_operators(ops):
    def called(function):
        text = jax.jit(function).lower(P).as_text()
        return sorted(re.findall(r'custom_call @"curved::wave_?(\w*)"', text))

    f = loss(ops.wave)
    assert called(jax.grad(f)) == ["", "grad"]
    assert called(jax.jacfwd(f)) == ["", "tangent"]
    assert called(jax.hessian(f)) == ["", "grad", "grad_tangent", "tangent"]


def test_a_tangent_is_right_as_far_as_it_goes_and_then_raises(ops):
    x, rate = P[:3], np.float32(2)

    def grown(x):
        return ops.grow([x, jnp.ones(3), 2 * x], rate)[0]

    assert_allclose(jax.jacfwd(grown)(x), np.diag(3 * grown(x)), rtol=1e-6)
    for function, given, message in [
        (jax.jacrev(grown), x, "grow has no gradient; add grad: auto"),
        (jax.jacfwd(jax.jacfwd(grown)), x, "write grad: all for grow"),
        (jax.jacfwd(lambda r: ops.grow([x], r)[0]), rate, "takes no tangent of it"),
        (jax.jacfwd(lambda x: ops.grow([x], rate, True)[1]), x, "through twice"),
        (jax.jacfwd(jax.hessian(loss(ops.wave))), P, "wave of order 3 needs"),
    ]:
        with pytest.raises(opwright.Error, match=message):
            jax.jit(function)(given)
