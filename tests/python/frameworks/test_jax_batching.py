"""vmap, sharding and chosen sizes in JAX."""

import importlib
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import run
from vmap_cases import CASES, item_by_item

import opwright.jax
import opwright.numpy


@pytest.fixture(scope="module")
def ops(batched):
    return opwright.jax.load(batched)


@pytest.fixture(scope="module")
def plain(batched):
    return opwright.numpy.load(batched)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_vmap_joins_what_it_may(ops, plain, case):
    wanted = case.mapped(item_by_item, plain)(*case.arrays())
    plain.runs()
    results = jax.block_until_ready(jax.jit(case.mapped(jax.vmap, ops))(*case.arrays()))
    runs = plain.runs()
    for result, expected in zip(results, wanted, strict=True):
        assert_array_equal(result, expected, strict=True)
    assert runs == case.calls


def test_gradients_of_each_item_and_of_all(ops, plain):
    x, weight = jnp.arange(24.0).reshape(4, 2, 3), jnp.ones(3)
    each = jax.vmap(jax.grad(lambda w, x: ops.scale(x, w).sum()), (None, 0))(weight, x)
    assert_array_equal(each, x.sum(1))
    plain.runs()
    whole = jax.grad(lambda w: jax.vmap(ops.scale, (0, None))(x, w).sum())(weight)
    assert_array_equal(whole, x.sum((0, 1)))
    assert plain.runs() == 2

    def total(vmap, weights, x):
        inner = vmap(lambda w, x: (ops.scale(x, w, x[..., 0]) ** 2,), (None, 0))
        return (
            vmap(inner, (0, None))(weights, x)[0].sum()
            + vmap(inner, (None, 1))(weights[0], x)[0].sum()
        )

    def unrolled(function, axes):
        def mapped(*arrays):
            pairs = list(zip(arrays, axes, strict=True))
            count = next(a.shape[axis] for a, axis in pairs if axis is not None)
            items = (
                [a if axis is None else a.take(i, axis) for a, axis in pairs] for i in range(count)
            )
            return (jnp.stack([function(*item)[0] for item in items]),)

        return mapped

    gradients = jax.jit(jax.grad(total, (1, 2)), static_argnums=0)
    given = jnp.arange(6.0).reshape(2, 3), x[:2]
    for found, wanted in zip(gradients(jax.vmap, *given), gradients(unrolled, *given), strict=True):
        assert_array_equal(found, wanted)


def test_each_item_writes_its_own_copy(ops, plain):
    x, steps = jnp.zeros((2, 3)), jnp.arange(8.0).reshape(4, 2)
    plain.runs()
    assert_array_equal(jax.vmap(ops.bump, (None, 0))(x, steps), x + steps[..., None])
    assert plain.runs() == 1
    tables = jax.vmap(ops.put, (None, 0))(jnp.zeros(3), jnp.array([[0], [2]]))
    assert tables.tolist() == [[-1, 0, 0], [0, 0, -1]]


def test_empty_batches(ops):
    assert jax.vmap(ops.heads, (0, None))(jnp.ones((0, 2, 3, 4)), jnp.ones(4))[0].shape == (0, 4, 2)
    assert jax.vmap(ops.flip)(jnp.ones((0, 2))).shape == (0, 2)
    totals = jax.vmap(lambda x: ops.heads(x, jnp.ones(4), True)[1])(jnp.ones((2, 0, 3, 4)))
    assert_array_equal(totals, np.zeros((2, 4)))


def test_without_jit(ops):
    with jax.disable_jit():
        assert jax.vmap(ops.flip)(jnp.array([[1.0, 2]])).tolist() == [[2, 1]]


def test_a_bad_item_is_an_error(ops):
    with pytest.raises(Exception, match="index"):
        jax.vmap(ops.look_up)(jnp.ones((2, 3)), jnp.array([[0], [3]])).block_until_ready()


def test_the_handler_checks_the_form_of_a_vmap(ops):
    x = jnp.ones((2, 3))
    for form, operand in ([1, 0], x), ([3, 0, 0], x), ([-1, 0, 0], x), ([1, 0, 0], x.T):
        call = jax.ffi.ffi_call("batched::flip", x)
        with pytest.raises(Exception, match="opw_vmap does not fit"):
            call(operand, opw_vmap=np.int64(form)).block_until_ready()


def test_export_keeps_the_items_symbolic(ops, plain):
    importlib.import_module("jax.export")  # older versions do not
    case = CASES["a sum has the second axis"]
    shapes = jax.export.symbolic_shape("v, b, 3, 4"), (4,)
    allowed = [jax.export.DisabledSafetyCheck.custom_call("batched::heads")]
    export = jax.export.export(jax.jit(case.mapped(jax.vmap, ops)), disabled_checks=allowed)
    exported = export(*(jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes))
    wanted = case.mapped(item_by_item, plain)(*case.arrays())
    for result, expected in zip(exported.call(*case.arrays()), wanted, strict=True):
        assert_array_equal(result, expected)


def test_a_chosen_size_with_a_huge_bound(ops):
    points = jnp.arange(60_000).at[8].set(7)
    pairs, count = ops.equal_pairs(points)
    assert (pairs.tolist(), pairs.dtype, int(count)) == ([[7, 8]], np.int32, 1)
    with pytest.raises(opwright.Error, match=r"28\.8 GB.*max_E="):
        jax.jit(ops.equal_pairs)(points)
    pairs, count = jax.jit(lambda p: ops.equal_pairs(p, max_E=2))(points)
    assert (pairs.tolist(), int(count)) == ([[7, 8], [0, 0]], 1)
    with pytest.raises(Exception, match="max_E must leave room"):
        jax.block_until_ready(ops.equal_pairs(jnp.zeros(4, int), max_E=2))
    with pytest.raises(opwright.Refused, match="max_E must be a static size"):
        ops.equal_pairs(points, max_E=-1)
    assert ops.equal_pairs(jnp.zeros(3, int))[0].shape == (9, 2)


def test_four_devices(batched, tmp_path):
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    run(sys.executable, Path(__file__).with_name("jax_shards.py"), batched, tmp_path, env=flags)
