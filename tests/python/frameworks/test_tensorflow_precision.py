"""Gradients through 8-bit reals and T_acc operands, and the types of Python's own numbers."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import opwright.tensorflow

E4M3 = tf.as_dtype("float8_e4m3fn")
each_mode = pytest.mark.parametrize(
    "mode", [lambda f: f, lambda f: tf.function(f, autograph=False)], ids=["eager", "graph"]
)


@pytest.fixture(scope="module")
def ops(precision):
    return opwright.tensorflow.load(precision)


def gradient(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


@each_mode
def test_a_tape_follows_8_bit_reals(ops, mode):
    def through(x):
        return tf.reduce_sum(ops.scale(ops.quantise(x), tf.ones([97, 2])), 0) + x

    assert mode(lambda x: gradient(through, x))(tf.ones(2)).numpy().tolist() == [97, 97]


@each_mode
def test_a_missing_gradient_raises_only_if_it_is_needed(ops, mode):
    with pytest.raises(Exception, match="decode has no gradient"):
        mode(lambda x: gradient(lambda x: ops.decode(ops.quantise(x)) + x, x))(tf.ones(2))

    def straight_through(x):
        return x + tf.stop_gradient(ops.decode(ops.quantise(x)) - x)

    assert mode(lambda x: gradient(straight_through, x))(tf.ones(1)) == 1
    frozen = tf.cast([3.0], E4M3)
    assert gradient(mode(lambda s: ops.scale(frozen, s) * ops.decode(frozen)), tf.ones(1)) == 9


@each_mode
@pytest.mark.parametrize("dtype", [tf.bfloat16, tf.float64])
def test_a_saved_acc_output_reaches_the_gradient(ops, mode, dtype):
    found = gradient(mode(lambda x: ops.softmax(x)[1]), tf.constant([[300, 300]], dtype))
    assert found.dtype == dtype
    assert_allclose(found.numpy().astype(np.float64), [[0.5, 0.5]], rtol=1e-3)


def test_numbers_take_the_type_that_suits(ops):
    assert ops.softmax(tf.zeros([1, 1], tf.float64), 0.1)[1].numpy() == np.float64(0.1)
    assert ops.softmax(tf.zeros([1, 1], tf.bfloat16), 0.1)[1].numpy() == np.float32(0.1)
    assert ops.softmax([[0.0]], tf.constant(1, tf.float64))[0].dtype == tf.float64
    assert ops.decode([2.5, 512]).numpy().tolist() == [2.5, 512]
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be f8e4m3 or f8e5m2"):
        ops.decode(tf.ones(1))


def test_forward_mode_is_refused_only_where_it_would_drop_a_tangent(ops):
    x, frozen = tf.ones(1), tf.cast([3.0], E4M3)
    with tf.autodiff.ForwardAccumulator(x, x):
        with pytest.raises(opwright.Error, match="forward mode does not follow 8-bit reals"):
            ops.quantise(x)
        assert ops.decode(ops.quantise(tf.stop_gradient(x))) + ops.decode(frozen) == 4
