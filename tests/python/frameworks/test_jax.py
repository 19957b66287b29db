"""JAX's transformations, mostly without x64, as is its default."""

import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hosts.in_jax import x64
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal
from support import python

import opwright.jax


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.jax.load(notation)


def reals(*shape):
    return jnp.asarray(np.random.default_rng(sum(shape)).random(shape) / 2)


def test_gradients(ops):
    with x64():
        for function, given in [
            (lambda x, b: ops.affine(x, None, b), (reals(2, 3), reals(3))),
            (lambda x: ops.moments(x, jnp.zeros(()), True)[1], (reals(2, 3),)),
            (
                lambda a, b: ops.split(ops.concat([a, b], 1), [2, 2], 1)[1],
                (reals(2, 1), reals(2, 3)),
            ),
            (ops.product, (reals(2, 1), reals(3))),
        ]:
            check_grads(jax.jit(function), given, 1, ["rev"])


def test_an_undefined_gradient_is_an_error_only_when_asked(ops):
    x = reals(2, 3)
    for function, message in [
        (lambda x: ops.copy(x).sum(), "copy has no gradient; add grad: auto"),
        (lambda x: ops.moments(x, x.sum())[0].sum(), "no gradient for shift"),
        (lambda x: ops.moments(x, 0.0, True)[2].sum(), "no gradient through total"),
        (lambda x: ops.axpy(x, x).sum(), "writes in place"),
    ]:
        with pytest.raises(opwright.Error, match=message):
            jax.grad(function)(x)
    assert_allclose(jax.grad(lambda x: (ops.copy(x), x.sum())[1])(x), 1)


def test_vmap_with_batched_and_shared_operands(ops):
    x, scale = reals(4, 2, 3), reals(4, 3)
    assert_allclose(jax.vmap(ops.affine, (0, None))(x, scale[0]), x * scale[0] * 0.1, rtol=1e-6)
    assert_allclose(
        jax.vmap(ops.affine, (None, 1))(x[0], scale.T), x[0] * scale[:, None] * 0.1, rtol=1e-6
    )
    each = jax.vmap(jax.grad(lambda s, x: ops.affine(x, s).sum()), (None, 0))(scale[0], x)
    assert_allclose(each, x.sum(1) * 0.1, rtol=1e-6)
    assert jax.vmap(ops.gate)(jnp.ones((0, 4))).shape == (0, 2)


def test_chosen_sizes_are_padded(ops):
    index, both, count = jax.jit(jax.vmap(ops.positives))(jnp.array([[1.0, -2, 3], [-1, 2, -3]]))
    assert (index.tolist(), count.tolist()) == ([[0, 2, 0], [1, 0, 0]], [2, 1])
    assert both[0].tolist() == [[1, 3, 0], [-1, -3, 0]]


def test_32_bits_stand_for_64(ops):
    assert_array_equal(ops.widths(jnp.array([2, 2, 7])), np.int32([0, 5]), strict=True)
    assert ops.identity(3, True, [1, 2], 0.5, "é", [None]) == (3, True, [1, 2], 0.5, "é", [None])
    with pytest.raises(Exception, match="does not fit in i32; turn on jax_enable_x64"):
        ops.widths(jnp.array([-(2**31), 2**31 - 1])).block_until_ready()
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        ops.widths(np.int64([0, 2**40]))


def test_mut_reuses_a_donated_buffer_and_no_other(ops):
    y, x = jnp.ones(1000) + 1, jnp.ones(1000)
    assert ops.axpy(y, y)[0] == 4
    p, q = jax.jit(lambda y: ops.swap(y * 2, y * 2 + 1)[1:])(y)
    assert (p[0], q[0], y[0]) == (5, 4, 2)
    address = y.unsafe_buffer_pointer()
    result = jax.jit(ops.axpy, donate_argnums=0)(y, x)
    assert (result[0], result.unsafe_buffer_pointer()) == (3, address)


def test_a_shape_from_values_needs_them_while_tracing(ops):
    x = jnp.array([7.0, 8, 9])
    assert [len(piece) for piece in jax.jit(lambda x: ops.cut(x, np.array([1, 2])))(x)] == [1, 2]
    with pytest.raises(opwright.Error, match="needs to know pieces before the call"):
        jax.jit(ops.cut)(x, jnp.array([1, 2]))


def test_export_keeps_a_size_symbolic(ops):
    importlib.import_module("jax.export")  # older versions do not
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 4"), np.float32)
    allowed = [jax.export.DisabledSafetyCheck.custom_call("notation::gate")]
    exported = jax.export.export(jax.jit(ops.gate), disabled_checks=allowed)(spec)
    assert exported.call(jnp.ones((5, 4))).shape == (5, 2)


def test_the_handler_checks_what_xla_does_not(ops):
    x = jnp.ones(4)
    for results, operands, message in [
        (jax.ShapeDtypeStruct((1,), x.dtype), [x], "was declared otherwise, but is f32\\[4\\]"),
        ([x, x], [x], "gives 1 results, but 2 were declared"),
        (x, [x, x], "2 operands do not fit"),
    ]:
        with pytest.raises(Exception, match=message):
            jax.block_until_ready(jax.ffi.ffi_call("notation::copy", results)(*operands))


def test_attributes_are_told_apart_by_their_bits(ops):
    gains = (-0.0, 0.0, jnp.float32(-1))
    signs = [bool(jnp.signbit(ops.axpy(-jnp.zeros(1), jnp.ones(1), gain))[0]) for gain in gains]
    assert signs == [True, False, True]


def test_two_devices(notation, faithful):
    source = """
        import functools, sys, jax, jax.numpy as jnp, opwright.jax
        from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
        ops, ticket = opwright.jax.load(sys.argv[1]), opwright.jax.load(sys.argv[2]).ticket
        mesh = Mesh(jax.devices(), ["d"])
        if hasattr(jax, "shard_map"):
            shard_map = functools.partial(jax.shard_map, mesh=mesh)
        else:
            from jax.experimental.shard_map import shard_map
            shard_map = functools.partial(shard_map, mesh=mesh, check_rep=False)

        doubled = lambda x, s: ops.affine(x, s, gain=2)
        sharded = shard_map(doubled, in_specs=(P("d"), P()), out_specs=P("d"))
        x, s = jnp.arange(8.0).reshape(4, 2), jnp.ones(2)
        print(sharded(x, s)[3], jax.jit(jax.grad(lambda s: sharded(x, s).sum()))(s))
        total = lambda x, s: jax.lax.psum(ops.affine(x, s, gain=1).sum(), "d")
        print(shard_map(total, in_specs=(P("d"), P()), out_specs=P())(x, s))

        each = shard_map(lambda s: ticket(s[0])[0][None], in_specs=P(), out_specs=P("d"))
        print(*jax.jit(jax.value_and_grad(lambda s: each(s).sum()))(s))
        spread = jax.device_put(s, NamedSharding(mesh, P("d")))
        print(jax.jit(lambda s: s * ticket(s.sum())[0])(spread), ticket(1.0)[1])

        if hasattr(jax, "set_mesh"):
            explicit = jax.make_mesh((2,), ["d"])
            with jax.set_mesh(explicit):
                rows = jax.device_put(x, NamedSharding(explicit, P("d")))
                assert jax.grad(lambda x: doubled(x, s).sum())(rows).sum() == 16
                assert jax.jit(jax.grad(lambda x: ticket(x.sum())[0]))(rows).sum() == 8 * 5
    """
    two = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    printed = python(source, notation, faithful, env=two)
    assert printed == "[12. 14.] [24. 32.]\n28.0\n3.0 [3. 0.]\n[6. 6.] 4.0\n"
