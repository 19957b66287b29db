"""Derived gradients in TensorFlow, against its own."""

import functools
import types

import formulas
import pytest
import tensorflow as tf
from formulas import NORM, SCAN, loss
from numpy.testing import assert_allclose

import opwright.tensorflow

OWN = types.SimpleNamespace(sum=tf.reduce_sum, stack=tf.stack, sqrt=tf.sqrt, sin=tf.sin)
scan, norm = (functools.partial(formula, OWN) for formula in (formulas.scan, formulas.norm))


@pytest.fixture(scope="module")
def ops(derived):
    return opwright.tensorflow.load(derived)


def gradient(function):
    def of(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            value = loss(OWN, function)(*inputs)
        return tape.gradient(value, inputs)

    return of


def assert_agree(ours, theirs, arrays):
    inputs = [tf.constant(array) for array in arrays]
    for function in (ours, tf.function(ours, autograph=False)):
        for pair in zip(function(*inputs), theirs(*inputs), strict=True):
            assert_allclose(*pair, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("count", [3, 4])
def test_a_recurrence_with_and_without_its_optional_input(ops, count):
    assert_agree(gradient(ops.scan), gradient(scan), SCAN[:count])


@pytest.mark.parametrize("count", [2, 3])
def test_nested_tapes(ops, count):
    assert_agree(gradient(gradient(ops.norm)), gradient(gradient(norm)), NORM[:count])
