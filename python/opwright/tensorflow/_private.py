"""Every name of TensorFlow's that is used here and is not public, each with its reason."""

from collections.abc import Callable, Collection, Sequence
from types import SimpleNamespace
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import backprop, forwardprop, forwardprop_util, record
from tensorflow.python.ops.parallel_for import pfor

from opwright.tensorflow._operands import is_8_bit_real

# The fast path compares exact types, and tf.Tensor is only their base. Making a tensor to learn its
# type would start the runtime, after which its threads and devices cannot be set.
EagerTensor = tf.__internal__.EagerTensor


def leave_unconverted(function: Any) -> None:
    """Marks it as tf.autograph.experimental.do_not_convert does, without that wrapper's cost."""
    function.autograph_info__ = None


def positional_wrapper(wrappers: Any, op_type: str) -> Any:
    """The function under a raw op. That takes only keywords, and costs a call more."""
    return getattr(wrappers, op_type).__wrapped__


def keep_out_of_clusters(node: Any) -> None:
    """Only jit_compile=True then gives it to XLA. The public jit_scope sets this attribute too, but
    adds one that differs for each node, so that equal calls would no longer be merged."""
    node._set_attr("_XlaCompile", tf.compat.v1.AttrValue(b=False))


def unwatched_inputs(node: Any) -> Collection[int]:
    """The inputs whose gradient a tape does not want. Nothing public tells a gradient function."""
    return getattr(node, "skip_input_indices", None) or ()


def record_if_passed_over(
    op_type: str, inputs: Sequence[Any], outputs: Sequence[Any], backward: Callable[..., Any]
) -> None:
    """A tape takes 8-bit reals for integers, and so passes over a call whose only watched inputs
    are those. It goes by a tensor's id and type, so it is shown each of them as an f32."""
    if not record.could_possibly_record() or record.should_record_backprop(inputs):
        return
    shown = [
        SimpleNamespace(_id=t._id, dtype=tf.float32) if is_8_bit_real(t) else t for t in inputs
    ]
    unwatched = [i for i, item in enumerate(shown) if not record.should_record_backprop([item])]
    if len(unwatched) < len(shown):
        node = SimpleNamespace(outputs=outputs, skip_input_indices=unwatched)
        record.record_operation_backprop_only(
            op_type, outputs, shown, lambda *incoming: backward(node, incoming)
        )


def have_tangents(tensors: Sequence[Any]) -> bool:
    """Whether a ForwardAccumulator follows any. The public way to ask needs that accumulator."""
    return bool(forwardprop_util.pack_tangents(list(tensors)).tangents)


def in_forward_mode(op_type: str, rule: Callable[[Any, Sequence[Any]], Any]) -> None:
    """Gives `rule` a node as a tape has it, and its inputs' tangents. Nothing public takes such a
    rule, and without one a ForwardAccumulator differentiates the gradient."""

    def special_case(attrs: Any, inputs: Any, outputs: Any, tangents: Any) -> Any:
        return rule(backprop._MockOp(attrs, inputs, outputs, op_type, None), tangents)

    forwardprop._SPECIAL_CASES[op_type] = special_case


def before_vectorising(op_type: str, check: Callable[[Any], None]) -> None:
    """Shows `check` each node that tf.vectorized_map meets. Nothing public hooks into that."""

    def convert(item: Any) -> None:
        check(item.op)
        raise pfor.ConversionNotImplementedError("opwright calls it once for each item")

    pfor.RegisterPFor(op_type)(convert)
