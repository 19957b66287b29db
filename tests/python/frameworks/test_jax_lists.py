"""`mut` lists in JAX."""

import jax
import jax.numpy as jnp

import opwright.jax


def test_a_compiled_step_gives_lists_and_writes_what_is_donated(notation):
    ops = opwright.jax.load(notation)
    step = jax.jit(
        lambda params, peaks, grads: ops.step(params, grads, peaks)[1:], donate_argnums=(0, 1)
    )
    params, peaks = ([jnp.zeros((2, 3)), jnp.zeros(5)] for _ in range(2))
    places = [array.unsafe_buffer_pointer() for array in params + peaks]
    params, peaks = step(params, peaks, [jnp.ones((2, 3)), jnp.full(5, 2.0)])
    assert [float(array.mean()) for array in params + peaks] == [-1, -2, 1, 2]
    assert [array.unsafe_buffer_pointer() for array in params + peaks] == places


def test_one_array_in_every_list_is_kept_and_vmap_takes_lists(notation):
    ops = opwright.jax.load(notation)
    x = jnp.float32([[1, 2], [3, 4]])
    _, params, peaks = jax.vmap(lambda x: ops.step([x, x], [x, x + 1], [x, x]))(x)
    assert [(array - x).tolist() for array in peaks] == [[[0, 0]] * 2, [[1, 1]] * 2]
    assert [array.tolist() for array in params] == [[[0, 0]] * 2, [[-1, -1]] * 2]
