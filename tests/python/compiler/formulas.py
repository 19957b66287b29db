"""The operators of tests/projects/derived, in any framework's own arithmetic."""

import numpy as np


def reals(*shapes):
    rng = np.random.default_rng(0)
    return [rng.uniform(-1, 1, shape) for shape in shapes]


SCAN = reals((4, 6, 5), (6, 9), (4, 9, 5), (6,))
NORM = reals((3, 11), (11,), (3,))


def scan(m, u, decay, gain, skip=None):
    """`m` is the framework's module."""
    state, steps = 0, []
    for t in range(u.shape[2]):
        state = decay * state + u[:, :, t, None] * gain[:, None, :, t]
        steps.append(m.sum(state, -1))
    return m.stack(steps, -1) + (0 if skip is None else skip[:, None] * u)


def norm(m, x, weight, bias=None):
    shifted = x if bias is None else x + bias[..., None]
    y = shifted / m.sqrt(1 + m.sum(x * x, -1)[..., None]) * weight
    return y, m.sum(y * y, 0)


def loss(m, function):
    """A number that depends on each result, and not linearly."""

    def of(*inputs):
        results = function(*inputs)
        results = results if isinstance(results, (tuple, list)) else [results]
        return sum(m.sum(m.sin(result)) for result in results)

    return of
