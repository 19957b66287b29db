"""Each op's gradient function, which follows its `grad:`."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from opwright import _gradients
from opwright._errors import Error
from opwright._library import Operator, Parameter
from opwright._results import flat, present_groups, regrouped
from opwright.tensorflow._op import Op


def _is_inexact(tensor: Any) -> bool:
    return tensor is not None and bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


def _zero_or_raise(incoming: Any, message: str) -> Any:
    """A tape gives an unused output zeros, so only their values can tell. The op that fails here is
    stateless, so that it runs only if the gradient is wanted."""
    return tf.strings.to_number(tf.where(tf.reduce_any(incoming != 0), message, "0"))


def _fitted(op: Operator, parameter: Parameter, gradient: Any, operand: Any) -> Any:
    if parameter.broadcast:
        shape = tf.shape(operand)
        axes, _ = tf.raw_ops.BroadcastGradientArgs(s0=shape, s1=tf.shape(gradient))
        gradient = tf.reshape(tf.reduce_sum(gradient, axes), shape)
    if not gradient.shape.is_compatible_with(operand.shape):
        raise _gradients.wrong_shape(op, parameter.name, gradient.shape, operand.shape)
    return tf.cast(gradient, operand.dtype)


def _undefined(op: Operator, parameter: Parameter, operand: Any, asked_for: bool) -> Any:
    """Across the edge of a tf.function, TensorFlow wants every input's gradient, used or not."""
    if asked_for:
        raise Error(_gradients.no_gradient_for(op, parameter.name))
    return tf.fill(tf.shape(operand), tf.cast(float("nan"), operand.dtype))


def gradients(ops: Mapping[str, Op], tf_op: Op, node: Any, *incoming: Any) -> list[Any]:
    op = tf_op.op
    if op.grad is None:
        raise Error(f"{_gradients.no_gradient(op)} (tf.stop_gradient says that none is wanted)")
    arguments = tf_op.arguments_of(node, node.inputs)
    views = tf_op.output_views(arguments)
    outputs = present_groups(node.outputs, views)
    flowing = [
        None
        if output is None
        else tf.zeros_like(output)
        if given is None
        else tf.convert_to_tensor(given)
        for output, given in zip(flat(outputs), incoming, strict=True)
    ]
    d_outputs = regrouped(flowing, views)
    checks = [
        _zero_or_raise(gradient, _gradients.no_gradient_through(op, p.name))
        for p, group in zip(op.outputs, d_outputs, strict=True)
        for gradient in filter(_is_inexact, flat([group]))
        if not _gradients.takes_gradient_of(op, p.name)
    ]
    found = _gradients.call_grad(
        op,
        lambda grad, given: ops[grad.name].call(given)[0],
        arguments,
        outputs,
        d_outputs,
    )
    skipped = getattr(node, "skip_input_indices", None)
    on_a_tape = not isinstance(node, tf.Operation)
    returned: list[Any] = []
    for i in tf_op.operands:
        for item, operand in enumerate(t for t in flat([arguments[i]]) if t is not None):
            if not _is_inexact(operand) or len(returned) in (skipped or ()):
                returned.append(None)
            elif found[i] is None:
                returned.append(_undefined(op, op.parameters[i], operand, on_a_tape))
            else:
                gradient = _fitted(op, op.parameters[i], flat([found[i]])[item], operand)
                returned.append(sum((tf.cast(zero, operand.dtype) for zero in checks), gradient))
    return returned
