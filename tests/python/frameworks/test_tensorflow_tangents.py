"""Second derivatives and forward mode in TensorFlow, against the same function in its own ops."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import opwright.tensorflow

COUNT = np.int32([2, -1])
P, V = np.random.default_rng(0).standard_normal((2, 11))


@pytest.fixture(scope="module")
def ops(curved):
    return opwright.tensorflow.load(curved)


def plain(x, weight, count, bias, gain):
    angle = x * weight + (0 if bias is None else bias[:, None])
    scale = gain * count[:, None]
    return scale * tf.sin(angle), tf.reduce_sum(scale * tf.cos(angle), 0)


def loss(wave, has_bias=True):
    def function(p):
        y, total = wave(tf.reshape(p[:6], (2, 3)), p[6:9], COUNT, p[9:] if has_bias else None, 0.3)
        return tf.reduce_sum(y**3) + tf.reduce_sum(total * p[:3])

    return function


def backward(f):
    def gradient(p):
        with tf.GradientTape() as tape:
            tape.watch(p)
            result = f(p)
        return tape.gradient(result, p)

    return gradient


def forward(f):
    def tangent(p):
        with tf.autodiff.ForwardAccumulator(p, tf.cast(V[: p.shape[0]], p.dtype)) as accumulator:
            return accumulator.jvp(f(p))

    return tangent


def traced(f):
    return tf.function(f, autograph=False)


WAYS = {
    "two tapes": lambda f: backward(backward(f)),
    "two tapes in a function": lambda f: traced(backward(backward(f))),
    "two tapes around a function": lambda f: backward(backward(traced(f))),
    "forward": forward,
    "forward around a function": lambda f: forward(traced(f)),
    "forward over a tape": lambda f: forward(backward(f)),
    "forward over a tape in a function": lambda f: traced(forward(backward(f))),
    "a tape over forward": lambda f: backward(forward(f)),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_the_second_order_is_right(ops, way):
    for has_bias in True, False:
        ours, theirs = (WAYS[way](loss(w, has_bias))(tf.constant(P)) for w in (ops.wave, plain))
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


def test_a_tangent_is_right_as_far_as_it_goes_and_then_raises(ops):
    x, rate = tf.constant(P[:3], tf.float32), tf.constant(2.0)

    def grown(x):
        return ops.grow([x, tf.ones(3), 2 * x], rate)[0]

    assert_allclose(forward(grown)(x), 3 * grown(x) * V[:3], rtol=1e-6)
    for function, given, message in [
        (backward(grown), x, "grow has no gradient; add grad: auto"),
        (forward(lambda x: ops.grow([x], x[0])[0]), x, "takes no tangent of it"),
        (forward(lambda x: ops.grow([x], rate, True)[1]), x, "through twice"),
        (backward(backward(backward(loss(ops.wave)))), tf.constant(P), "wave of order 3 needs"),
    ]:
        with pytest.raises((opwright.Error, tf.errors.InvalidArgumentError), match=message):
            function(given)
