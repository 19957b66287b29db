"""Run on four devices with tests/projects/batched's library, and a folder for JAX's cache."""

import contextlib
import importlib
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose

import opwright.jax
import opwright.numpy

ops, plain = opwright.jax.load(sys.argv[1]), opwright.numpy.load(sys.argv[1])
# The devices are out of order, as on real hardware.
AUTO = Mesh(np.array(jax.devices())[[2, 0, 3, 1]].reshape(2, 2), ("a", "b"))
BOTH = ("a", "b")


def reals(*shape):
    return np.random.default_rng(sum(shape)).integers(-9, 9, shape).astype(np.float32)


def placed(mesh, arrays, specs):
    shardings = [NamedSharding(mesh, PartitionSpec(*spec)) for spec in specs]
    return jax.device_put(list(arrays), shardings)


def check(mesh, function, arrays, specs, gathers=False, runs=None):
    """Against the same function on one device."""
    wanted = jax.block_until_ready(jax.jit(function)(*arrays))
    with contextlib.nullcontext() if mesh is AUTO else jax.set_mesh(mesh):
        given = placed(mesh, arrays, specs)
        compiled = jax.jit(function).lower(*given).compile()
        plain.runs()
        results = jax.block_until_ready(compiled(*given))
    made, text = plain.runs(), compiled.as_text()
    for result, expected in zip(*map(jax.tree.leaves, (results, wanted)), strict=True):
        for shard in result.addressable_shards:
            assert_allclose(shard.data, np.asarray(expected)[shard.index], rtol=1e-5)
    moves = any(f" {name}(" in text for name in ("all-gather", "all-to-all", "collective-permute"))
    assert gathers or not moves, text
    assert runs in (None, made), made
    return results


def training_step(weight, bias, x):
    def loss(weight, bias):
        return (ops.product(ops.scale(x, weight), bias) ** 2).mean()

    value, (d_weight, d_bias) = jax.value_and_grad(loss, (0, 1))(weight, bias)
    return value, weight - d_weight / 64, bias - d_bias / 64


def check_everything(mesh):
    for spec in (BOTH,), ("b", "a"), (None, "a"):
        check(mesh, training_step, [reals(3), reals(1, 3), reals(4, 2, 3)], [(), (), spec])
    y = check(mesh, ops.scale, [reals(8, 3), reals(3)], [(BOTH,), ()], runs=4)
    assert y.addressable_shards[0].data.shape == (2, 3)
    totals = [reals(4, 3, 2), reals(2)]
    check(mesh, lambda x, gain: ops.heads(x, gain, True), totals, [("a", None, "b"), ("b",)])
    check(mesh, ops.heads, totals, [(None, None, "b"), ()])
    check(mesh, ops.bump, [reals(4, 3), reals(4)], [(BOTH,), (BOTH,)])
    check(mesh, lambda *xs: ops.doubled(list(xs)), [reals(4, 3), reals(4, 1)], [("a",), ()])

    # An axis that is not a batch axis, a tied one, no promise, and a write that lacks the axis.
    check(mesh, ops.scale, [reals(2, 4), reals(4)], [("a", "b"), ("b",)], gathers=True)
    check(mesh, ops.few, [reals(4)], [(BOTH,)], gathers=True)
    check(mesh, jax.grad(lambda x: (ops.flip(x) * x).sum()), [reals(8)], [(BOTH,)], gathers=True)
    check(mesh, ops.put, [reals(6), np.int32([0, 5, 2, 3])], [(), (BOTH,)], gathers=True)

    # The items of a vmap are sharded whether they are joined or looped over.
    each = jax.vmap(jax.grad(lambda w, x: ops.scale(x, w).sum()), (None, 0))
    check(mesh, each, [reals(3), reals(4, 2, 3)], [(), ("a", "b")], runs=8)
    whole = jax.grad(lambda w, x: (jax.vmap(ops.scale, (0, None))(x, w) ** 2).sum())
    check(mesh, whole, [reals(3), reals(4, 2, 3)], [(), ("a", "b")], runs=8)
    check(mesh, jax.vmap(ops.flip), [reals(8, 3)], [(BOTH,)], runs=8)
    merged = jax.vmap(lambda x, gain: ops.heads(x, gain, True), (0, None))
    check(mesh, merged, [reals(2, 2, 3, 4), reals(4)], [("a", None, None, "b"), ("b",)], runs=4)
    check(mesh, merged, [reals(2, 2, 3, 4), reals(4)], [("b", "a"), ()], runs=4)


def check_uneven_shards():
    """XLA pads them, and the padding must not reach a sum."""

    def gradient(x, weight):
        x = jax.lax.with_sharding_constraint(x + 1, NamedSharding(AUTO, PartitionSpec(BOTH)))
        return ops.scale_grad(x, weight, x)[1]

    check(AUTO, gradient, [reals(6, 3), reals(3)], [(), ()], gathers=True)


def check_a_failure_on_one_shard():
    """The other devices must not wait for it in the sum."""
    total = jax.jit(lambda table, index: ops.look_up(table, index).sum())
    check(AUTO, total, [reals(3), np.int32([0, 1, 2, 2])], [(), (BOTH,)], runs=4)
    x, weight = placed(AUTO, [reals(8, 3), reals(3)], [(BOTH,), ()])
    assert "all-reduce" in jax.jit(ops.doubled).lower([x]).compile().as_text()  # it has opw_fail
    assert "all-reduce" not in jax.jit(ops.scale).lower(x, weight).compile().as_text()
    with pytest.raises(Exception, match=r"look_up: index\[0\] is [79], but"):
        total(*placed(AUTO, [reals(3), np.int32([0, 7, 9, 2])], [(), (BOTH,)])).block_until_ready()


def over(axes, function, in_specs, out_specs):
    if hasattr(jax, "shard_map"):
        specs = {"in_specs": in_specs, "out_specs": out_specs}
        return jax.shard_map(function, mesh=AUTO, axis_names=axes, **specs)
    older = importlib.import_module("jax.experimental.shard_map")
    return older.shard_map(function, AUTO, in_specs, out_specs, False, frozenset(BOTH) - axes)


def check_shard_map():
    rows, whole = PartitionSpec("a"), PartitionSpec()
    for axes in {"a", "b"}, {"a"}:
        mapped = over(axes, jax.vmap(ops.scale, (0, None)), (rows, whole), rows)
        x, weight = placed(AUTO, [reals(4, 3), reals(3)], [("a",), ()])
        assert_allclose(jax.jit(mapped)(x, weight).block_until_ready(), reals(4, 3) * reals(3))
        gradient = jax.jit(jax.grad(lambda w, x, mapped=mapped: mapped(x, w).sum()))(weight, x)
        assert_allclose(gradient.block_until_ready(), reals(4, 3).sum(0))

        stateful = over(axes, lambda x: ops.runs(x[0, 0])[None], rows, PartitionSpec(tuple(axes)))
        plain.runs()
        plain.scale(reals(3), reals(3))  # one run, which only one device will be told of
        counts = jax.jit(stateful)(x)
        assert np.asarray(counts).sum() == 1
        for shard in counts.addressable_shards:  # copies along an automatic axis agree
            assert_allclose(shard.data, np.asarray(counts)[shard.index])


def check_export():
    importlib.import_module("jax.export")  # older versions do not
    given = placed(AUTO, [reals(8, 3), reals(3)], [(BOTH,), ()])
    allowed = [jax.export.DisabledSafetyCheck.custom_call("batched::scale")]
    exported = jax.export.export(jax.jit(ops.scale), disabled_checks=allowed)(*given)
    assert_allclose(jax.jit(exported.call)(*given), reals(8, 3) * reals(3))


def check_the_cache():
    """A second lowering finds what the first one stored."""
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    given = placed(AUTO, [reals(8, 3), reals(3), reals(8, 3)], [(BOTH,), (), (BOTH,)])
    stored = []
    for _ in range(2):
        jax.clear_caches()
        assert_allclose(ops.scale_grad(*given)[1], (reals(8, 3) ** 2).sum(0))
        stored.append(sorted(Path(sys.argv[2]).glob("*-cache")))
    assert stored[0] == stored[1] != []


jax.config.update("jax_compilation_cache_dir", sys.argv[2])
check_everything(AUTO)
check_uneven_shards()
check_shard_map()
check_export()
if hasattr(jax, "set_mesh"):
    check_everything(jax.make_mesh((2, 2), BOTH, axis_types=(jax.sharding.AxisType.Explicit,) * 2))
if hasattr(jax.config, "jax_use_shardy_partitioner"):
    jax.config.update("jax_use_shardy_partitioner", not jax.config.jax_use_shardy_partitioner)
    check_everything(AUTO)
    check_uneven_shards()
    if jax.__version_info__ >= (0, 5, 3):  # before, Shardy fails this with JAX's own sin too
        check_shard_map()
    jax.config.update("jax_use_shardy_partitioner", not jax.config.jax_use_shardy_partitioner)
check_the_cache()
check_a_failure_on_one_shard()  # last, since JAX 0.5 fails every later call too
