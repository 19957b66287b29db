"""In TensorFlow a gradient is right, or an error whose advice works."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from support import python

import opwright.tensorflow

FAILURES = (opwright.Error, tf.errors.InvalidArgumentError)
X, SHIFT = np.float64([[0.5, 0.25]]), np.float64(0.5)


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.tensorflow.load(notation)


def traced(function):
    return tf.function(function, autograph=False)


def on_a_tape(function, values, wanted):
    variables = [tf.Variable(value) for value in values]
    with tf.GradientTape() as tape:
        y = function(*variables)
    return tape.gradient(y, variables[wanted])


def around_a_function(function, values, wanted):
    return on_a_tape(traced(function), values, wanted)


def inside_a_function(function, values, wanted):
    @traced
    def gradient(*tensors):
        with tf.GradientTape() as tape:
            tape.watch(tensors)
            y = function(*tensors)
        return tape.gradient(y, tensors[wanted])

    return gradient(*values)


def symbolic(function, values, wanted):
    return traced(lambda *tensors: tf.gradients(function(*tensors), tensors[wanted])[0])(*values)


def through_a_branch(function, values, wanted):
    def branch(*given):
        return tf.cond(given[1] > 0, lambda: function(*given), lambda: -function(*given))

    return around_a_function(branch, values, wanted)


def through_a_loop(function, values, wanted):
    def loop(*given):
        return tf.map_fn(lambda _: function(*given), tf.zeros(1, tf.float64))

    return around_a_function(loop, values, wanted)


@pytest.mark.parametrize(
    "gradient",
    [on_a_tape, around_a_function, inside_a_function, symbolic, through_a_branch, through_a_loop],
)
def test_a_missing_gradient_raises_until_it_is_stopped(ops, gradient):
    def squares(x, shift):
        return ops.moments(x, shift)[0]

    for function, message in [
        (squares, "no gradient for shift"),
        (lambda x, s: squares(x, 0.0) * ops.copy(s), "copy has no gradient; add grad: auto"),
        (lambda x, s: ops.moments(x * s, 0.0, True)[2], "no gradient through total"),
    ]:
        with pytest.raises(FAILURES, match=f"{message}.* tf.stop_gradient"):
            gradient(function, (X, SHIFT), 1)
    stop = tf.stop_gradient
    for function in [
        lambda x, s: squares(x, stop(s) + 1),
        lambda x, s: ops.moments(x, 0.0, True)[0],
        lambda x, s: squares(x, 0.0) * ops.copy(stop(s)) * stop(ops.copy(s)) * 4,
    ]:
        assert_allclose(gradient(function, (X, SHIFT), 0), 2 * X)


@pytest.mark.parametrize("gradient", [on_a_tape, around_a_function])
def test_no_kind_of_operand_loses_its_gradient(ops, bundled, gradient):
    body = opwright.Graph()
    body.output(body.call(ops.copy, body.input("x")))
    group = opwright.tensorflow.load(bundled).fused_group
    for function in [
        lambda x: ops.identity(1, [x])[1][0],
        lambda x: ops.lookup([0], table=x, to="f64"),
        lambda x: ops.axpy(x, [1.0]),
        lambda x: ops.axpy([1.0], x),
        lambda x: ops.copy([x[0], 1]),
        lambda x: group(x, body=body),
        lambda x: ops.positives(tf.cast(x, tf.float32))[1],
    ]:
        with pytest.raises(FAILURES, match="has no gradient"):
            gradient(lambda x, function=function: tf.reduce_sum(function(x)), [np.ones(1)], 0)
    with pytest.raises((*FAILURES, ValueError), match="gain must be float, but got tensor"):
        gradient(lambda gain: ops.affine([1.0], gain=gain), [2.0], 0)


def test_a_result_that_is_not_differentiated_needs_no_gradient(ops):
    both = traced(lambda x: (x * x, ops.copy(x)))
    assert on_a_tape(lambda x: both(x)[0], [3.0], 0) == 6


@pytest.mark.parametrize("mode", [lambda f: f, traced], ids=["eager", "function"])
def test_forward_mode_takes_no_missing_gradient_for_zero(ops, faithful, mode):
    def tangent(function, x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
            return accumulator.jvp(mode(function)(x))

    twist = opwright.tensorflow.load(faithful).twist
    for function, x in [(ops.copy, 1.0), (ops.affine, [1.0]), (lambda x: twist(x)[1], 1j)]:
        with pytest.raises(FAILURES, match="has no gradient"):
            tangent(function, tf.constant(x, tf.complex64 if x == 1j else tf.float32))


def test_complex_gradients_are_tensorflows_own(faithful):
    ops = opwright.tensorflow.load(faithful)

    def plain(z, r):
        return tf.cast(r, z.dtype) * z * z * tf.math.conj(z)

    for wanted in 0, 1:
        ours, theirs = (
            on_a_tape(lambda z, r, f=f: f(z, r) * (2 - 1j), [np.complex64(1 + 2j), 0.5], wanted)
            for f in (ops.turn, plain)
        )
        assert_allclose(ours, theirs, rtol=1e-5)


def test_a_saved_model_loses_no_gradient(ops, notation, tmp_path):
    module = tf.Module()
    module.shift = tf.Variable(SHIFT)
    spec = [tf.TensorSpec([1, 2], tf.float64)]
    module.f = tf.function(lambda x: ops.moments(x, module.shift)[0], spec)
    module.g = tf.function(lambda x: ops.affine(x, gain=0.3), spec)
    module.step = tf.function(lambda x: tf.gradients(ops.moments(x, 0.0, True)[2], x), spec)
    tf.saved_model.save(module, tmp_path)
    source = """
        import sys, tensorflow as tf
        x = tf.Variable(tf.ones((1, 2), tf.float64))

        def gradient(function, of):
            try:
                with tf.GradientTape() as tape:
                    y = function(x)
                print(tape.gradient(y, of).numpy().tolist())
            except Exception as error:
                print(isinstance(error, LookupError), "has no gradient" in str(error))

        raw = tf.load_op_library(sys.argv[1])
        gradient(raw.notation_copy, x)
        gradient(tf.saved_model.load(sys.argv[2]).g, x)
        import opwright.tensorflow
        opwright.tensorflow.load(sys.argv[1])
        saved = tf.saved_model.load(sys.argv[2])
        gradient(saved.g, x)
        gradient(saved.f, saved.shift)
        gradient(saved.step, x)
    """
    wanted = "True False\n" * 2 + "[[0.3, 0.3]]\n" + "False True\n" * 2
    assert python(source, notation, tmp_path) == wanted
