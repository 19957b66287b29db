"""Each op's gradient function, which follows its `grad:`, and its rule for forward mode.

A tape says which inputs it watches, so a gradient that is missing raises at once. A graph does not
say which are wanted. There the missing one is an op that fails, and that is pruned if unused.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from opwright import _gradients
from opwright._errors import Error
from opwright._library import Operator, Parameter
from opwright._results import flat, present_groups, regrouped
from opwright.tensorflow._op import Op
from opwright.tensorflow._operands import is_8_bit_real
from opwright.tensorflow._private import unwatched_inputs


def _is_inexact(tensor: Any) -> bool:
    return tensor is not None and bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


def _computable(tensor: Any) -> Any:
    """TensorFlow does no arithmetic on 8-bit reals."""
    return tf.cast(tensor, tf.float32) if is_8_bit_real(tensor) else tensor


def _zeros_or_raise(tf_op: Op, flowing: Any, like: Any, message: str) -> Any:
    """An unused output is given zeros, so only the values that flow can tell that it was used."""
    dtype = tf.float32 if is_8_bit_real(like) else like.dtype

    # Its own gradient fails likewise, or forward mode and second derivatives would take it for 0.
    @tf.custom_gradient  # type: ignore[untyped-decorator]
    def zeros(flowing: Any) -> Any:
        zero = tf_op.zero_unless(tf.reduce_any(flowing != 0), message)
        filled = tf.fill(tf.shape(like), tf.cast(zero, dtype))
        return filled, lambda back: _zeros_or_raise(
            tf_op, tf.convert_to_tensor(back), flowing, message
        )

    return zeros(_computable(flowing))


def _advised(reason: str, name: str) -> str:
    return (
        f"{reason}. If none is wanted, put tf.stop_gradient around {name} right at the call, "
        "inside any tf.function"
    )


def _missing(tf_op: Op, node: Any, flowing: Sequence[Any], operand: Any, message: str) -> Any:
    if not isinstance(node, tf.Operation):
        raise Error(message)
    zeros = [_zeros_or_raise(tf_op, gradient, operand, message) for gradient in flowing]
    return tf.cast(tf.add_n(zeros), operand.dtype) if zeros else None


def _fitted(op: Operator, parameter: Parameter, gradient: Any, operand: Any) -> Any:
    gradient = _computable(gradient)
    if parameter.broadcast:
        shape = tf.shape(operand)
        axes, _ = tf.raw_ops.BroadcastGradientArgs(s0=shape, s1=tf.shape(gradient))
        gradient = tf.reshape(tf.reduce_sum(gradient, axes), shape)
    if not gradient.shape.is_compatible_with(operand.shape):
        raise _gradients.wrong_shape(op, parameter.name, gradient.shape, operand.shape)
    if gradient.dtype.is_complex and not operand.dtype.is_complex:
        gradient = tf.math.real(gradient)
    return tf.cast(gradient, tf.float32 if is_8_bit_real(operand) else operand.dtype)


def _defined(
    ops: Mapping[str, Op], tf_op: Op, node: Any, arguments: Sequence[Any], incoming: Sequence[Any]
) -> tuple[list[Any], list[tuple[Any, str]]]:
    """What `grad:` gives each parameter; and each gradient that it ignores, with what to say."""
    op = tf_op.op
    views = tf_op.output_views(arguments)
    outputs = present_groups(node.outputs, views)
    filled = [
        None if output is None else tf.zeros_like(output) if given is None else given
        for output, given in zip(flat(outputs), incoming, strict=True)
    ]
    ignored = [
        (gradient, _advised(_gradients.no_gradient_through(op, p.name), p.name))
        for p, group in zip(op.outputs, regrouped(incoming, views), strict=True)
        for gradient in filter(_is_inexact, flat([group]))
        if not p.gradient
    ]
    found = _gradients.call_grad(
        op,
        lambda grad, given: ops[grad.name].call(given)[0],
        arguments,
        outputs,
        regrouped(filled, views),
    )
    return found, ignored


def gradients(ops: Mapping[str, Op], tf_op: Op, node: Any, *given: Any) -> list[Any]:
    return of_call(ops, tf_op, tf_op.arguments_of(node, node.inputs), node, given)


def of_call(
    ops: Mapping[str, Op], tf_op: Op, arguments: Sequence[Any], node: Any, given: Sequence[Any]
) -> list[Any]:
    op = tf_op.op
    incoming = [None if g is None else tf.convert_to_tensor(g) for g in given]
    flowing = list(filter(_is_inexact, incoming))
    found, ignored = (
        _defined(ops, tf_op, node, arguments, incoming)
        if op.grad
        else ([None] * len(arguments), [])
    )
    returned: list[Any] = []
    for i in tf_op.operands:
        p = op.parameters[i]
        for item, operand in enumerate(t for t in flat([arguments[i]]) if t is not None):
            if not flowing or not _is_inexact(operand) or len(returned) in unwatched_inputs(node):
                returned.append(None)
            elif found[i] is None:
                why = (
                    _gradients.no_gradient_for(op, p.name)
                    if op.grad
                    else _gradients.no_gradient(op)
                )
                returned.append(_missing(tf_op, node, flowing, operand, _advised(why, p.name)))
            else:
                gradient = _fitted(op, p, flat([found[i]])[item], operand)
                zeros = (_zeros_or_raise(tf_op, g, operand, message) for g, message in ignored)
                returned.append(tf.cast(sum(zeros, gradient), operand.dtype))
    return returned


def tangents(ops: Mapping[str, Op], tf_op: Op, node: Any, given: Sequence[Any]) -> list[Any]:
    """An accumulator gives zeros for an input that it does not watch."""
    op = tf_op.op
    arguments = tf_op.arguments_of(node, node.inputs)
    filled = [
        tf.zeros_like(operand) if tangent is None else tangent
        for operand, tangent in zip(node.inputs, given, strict=True)
    ]
    incoming = tf_op.arguments_of(node, filled)
    ignored = [
        (tangent, _advised(_gradients.no_tangent_for(op, p.name), p.name))
        for p, group in zip(op.parameters, incoming, strict=True)
        if p.is_operand and not p.tangent
        for tangent in filter(_is_inexact, flat([group]))
    ]
    found = _gradients.call_tangent(
        op,
        lambda linked, values: ops[linked.name].call(values)[0],
        arguments,
        present_groups(node.outputs, tf_op.output_views(arguments)),
        incoming,
        _is_inexact,
    )
    for i, (tangent, output) in enumerate(zip(found, node.outputs, strict=True)):
        if tangent is None:
            found[i] = tf.zeros_like(output) if _is_inexact(output) else None
        elif not tangent.shape.is_compatible_with(output.shape):
            raise _gradients.wrong_tangent(op, tangent.shape, output.shape)
        else:
            zeros = (_zeros_or_raise(tf_op, t, output, message) for t, message in ignored)
            found[i] = sum(zeros, tf.cast(tangent, output.dtype))
    return found
