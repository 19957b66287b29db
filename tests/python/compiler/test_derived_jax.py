"""Derived gradients in JAX, against its own. Run as a program, it tries them on shards."""

import functools
import sys

import formulas
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from formulas import NORM, SCAN, loss
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose

import opwright.jax

scan, norm = (functools.partial(formula, jnp) for formula in (formulas.scan, formulas.norm))


@pytest.fixture(scope="module")
def ops(derived):
    from hosts.in_jax import x64  # not on the path when this is a program

    with x64():
        yield opwright.jax.load(derived)


def gradient(function, count=4):
    return jax.grad(loss(jnp, function), tuple(range(count)))


def assert_agree(ours, theirs, *inputs):
    got, wanted = (jax.tree.leaves(jax.jit(function)(*inputs)) for function in (ours, theirs))
    for pair in zip(got, wanted, strict=True):
        assert_allclose(*pair, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("count", [3, 4])
def test_a_recurrence_with_and_without_its_optional_input(ops, count):
    assert_agree(gradient(ops.scan, count), gradient(scan, count), *SCAN[:count])


@pytest.mark.parametrize("axes", [(0, None, 0, None), (0, 0, None, 0), (0, None, None, None)])
def test_each_item_of_a_vmap_has_its_own_sums(ops, axes):
    inputs = [
        value if axis is None else np.stack([value, value[::-1] / 2, -value])
        for value, axis in zip(SCAN, axes, strict=True)
    ]
    assert_agree(*(jax.vmap(gradient(f), axes) for f in (ops.scan, scan)), *inputs)
    assert_agree(*(gradient(jax.vmap(f, axes)) for f in (ops.scan, scan)), *inputs)


@pytest.mark.parametrize("count", [2, 3])
def test_forward_mode_and_second_derivatives(ops, count):
    inputs, every = tuple(NORM[:count]), tuple(range(count))
    assert_agree(*(functools.partial(jax.jvp, f) for f in (ops.norm, norm)), inputs, inputs)
    assert_agree(*(jax.hessian(loss(jnp, f), every) for f in (ops.norm, norm)), *inputs)
    assert_agree(*(jax.jacrev(gradient(f, count)) for f in (ops.norm, norm)), *inputs)


def test_shards(derived):
    from support import run

    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "JAX_ENABLE_X64": "1"}
    run(sys.executable, __file__, derived, env=flags)


def try_shards(ops):
    """A gradient that is a sum is reduced over one axis of the mesh, and kept along the other."""
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("a", "b"))
    for specs in (
        [("a", "b"), ("b",), ("a",), ("b",)],
        [(("a", "b"),), (), (("a", "b"),), ()],
        [(None, "a"), ("a",), (), ("a",)],
    ):
        placed = jax.device_put(SCAN, [NamedSharding(mesh, PartitionSpec(*s)) for s in specs])
        assert_agree(gradient(ops.scan), gradient(scan), *placed)
        assert "all-gather" not in jax.jit(gradient(ops.scan)).lower(*placed).compile().as_text()


if __name__ == "__main__":
    try_shards(opwright.jax.load(sys.argv[1]))
    if hasattr(jax.config, "jax_use_shardy_partitioner"):
        jax.config.update("jax_use_shardy_partitioner", not jax.config.jax_use_shardy_partitioner)
        try_shards(opwright.jax.load(sys.argv[1]))
