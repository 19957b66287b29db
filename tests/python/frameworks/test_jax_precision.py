"""Gradients through 8-bit reals and T_acc operands, and T_acc without x64."""

import jax
import jax.numpy as jnp
import pytest

import opwright.jax


@pytest.fixture(scope="module")
def ops(precision):
    return opwright.jax.load(precision)


def test_a_broadcast_8_bit_gradient_is_rounded_once(ops):
    found = jax.grad(lambda x: ops.scale(ops.quantise(x), jnp.ones((97, 2))).sum())(jnp.ones(2))
    assert found.tolist() == [96, 96]


def test_a_saved_acc_output_reaches_the_gradient(ops):
    x = jnp.full((1, 2), 300, jnp.bfloat16)
    found = jax.grad(lambda x, shift: ops.softmax(x, shift)[1].sum(), (0, 1))(x, jnp.zeros(()))
    assert [(g.dtype, g.tolist()) for g in found] == [(x.dtype, [[0.5, 0.5]]), (jnp.float32, 1)]


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float32])
def test_without_x64_an_acc_input_is_widened_when_its_variable_is(ops, dtype):
    weight, master = ops.step(jnp.ones(1), jnp.zeros((), dtype), [jnp.ones(1)])
    assert (weight.dtype, master.dtype, master.tolist()) == (dtype, jnp.float32, [2])
