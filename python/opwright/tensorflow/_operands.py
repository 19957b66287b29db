"""A call's operands as tensors. TensorFlow's conversion would wrap a number that is too big."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from opwright import _abi, _arrays
from opwright._arguments import dtype_code
from opwright._errors import Refused
from opwright._graph import text_of
from opwright._library import Operator, Parameter
from opwright._results import flat

DTYPES = {code: tf.as_dtype(name) for code, name in _abi.DTYPES.items()}


def as_tensor(value: Any) -> Any:
    """An older TensorFlow's graphs take only the machine's own byte order."""
    if isinstance(value, np.ndarray) and not value.dtype.isnative:
        value = value.astype(value.dtype.newbyteorder("="))
    return tf.convert_to_tensor(value)


def is_8_bit_real(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating and tensor.dtype.size == 1)


def _can_mean(array: NDArray[Any], dtype: Any) -> bool:
    kinds = "b" if dtype.is_bool else "iu" if dtype.is_integer else "iuf" + "c" * dtype.is_complex
    return not array.size or array.dtype.kind in kinds


def _is_kept_whole(array: NDArray[Any], dtype: Any) -> bool:
    """Every integer stays itself, and no float becomes zero."""
    with np.errstate(all="ignore"):
        cast = array.astype(dtype.as_numpy_dtype)
    if array.dtype.kind in "iu" and not dtype.is_integer:
        return bool(cast.astype(np.complex128).tolist() == array.tolist())
    return np.array_equal(cast == 0, array == 0)


def _type_for(name: str, arrays: Sequence[NDArray[Any]], choices: Sequence[Any]) -> Any:
    """The first that holds the numbers, or else only rounds them. None if no kind suits."""
    meant = [dtype for dtype in choices if all(_can_mean(array, dtype) for array in arrays)]
    roomy = [d for d in meant if all(_arrays.keeps_values(a, d.as_numpy_dtype) for a in arrays)]
    if meant and not roomy:
        types = " or ".join(_abi.SHORT_DTYPES[dtype_code(dtype.name)] for dtype in meant)
        raise Refused(f"{name} holds a number that does not fit in {types}")
    whole = (dtype for dtype in roomy if all(_is_kept_whole(array, dtype) for array in arrays))
    return next(whole, roomy[0] if roomy else None)


def _from_numbers(array: NDArray[Any], dtype: Any) -> Any:
    return tf.convert_to_tensor(array if dtype is None else array.astype(dtype.as_numpy_dtype))


def _typed(name: str, value: Any) -> Any:
    """A tensor, or else the value as an array, if it has no type of its own."""
    if hasattr(value, "dtype"):
        return as_tensor(value)
    tensor = next(filter(tf.is_tensor, tf.nest.flatten(value)), None)
    if tensor is None:
        array = _arrays.array_of(value)
        if array.dtype == object:
            raise Refused(f"{name} must be numbers that fit in 64 bits, but got {value!r:.100}")
        return array

    def beside_tensor(item: Any) -> Any:
        if tf.is_tensor(item):
            return item
        array = np.asarray(item)
        return _from_numbers(array, _type_for(name, [array], [tensor.dtype]))

    # TensorFlow stacks a list that has tensors in it, and their gradients flow.
    return tf.convert_to_tensor(tf.nest.map_structure(beside_tensor, value))


def _narrowness(dtype: Any) -> int:
    return max(4 - int(dtype.size), 0) if dtype.is_floating else 0


def _types_among(items: Sequence[Any]) -> list[int]:
    codes = (dtype_code(item.dtype.name) for item in items if tf.is_tensor(item))
    return [code for code in codes if code != _abi.FOREIGN]


def _choices(op: Operator, parameter: Parameter, sharing: dict[str, list[Any]]) -> list[Any]:
    known = _types_among(sharing[parameter.variable or parameter.name])
    if parameter.acc_of:
        known += [_abi.ACC_DTYPES[code] for code in _types_among(sharing.get(parameter.acc_of, []))]
    if known:
        return [DTYPES[known[0]]]
    computed = {p.variable or "" for p in op.inputs if p.acc_of and p.acc_of == parameter.variable}
    accs = _types_among([item for variable in computed for item in sharing.get(variable, [])])
    declared = [dtype_code(name) for name in parameter.dtypes]
    suitable = [code for code in declared if _abi.ACC_DTYPES[code] in accs]
    return sorted((DTYPES[code] for code in suitable or declared), key=_narrowness)


def converted(op: Operator, arguments: Sequence[Any]) -> list[Any]:
    """What has no type of its own takes that of its neighbours, as in TensorFlow's own ops."""
    given = [value.name if isinstance(value, tf.DType) else text_of(value) for value in arguments]
    items: dict[int, list[Any]] = {}
    sharing: dict[str, list[Any]] = {}  # the items of each type variable, or of a lone operand
    for i, (p, value) in enumerate(zip(op.parameters, given, strict=True)):
        if value is not None and p.kind.startswith("tensor"):
            listed = flat([value]) if p.several else [value]
            items[i] = [_typed(f"{op.name}: {p.name}", item) for item in listed]
            sharing.setdefault(p.variable or p.name, []).extend(items[i])
    for i, tensors in sorted(items.items(), key=lambda item: bool(op.parameters[item[0]].acc_of)):
        p = op.parameters[i]
        if any(isinstance(item, np.ndarray) for item in tensors):
            neighbours = sharing[p.variable or p.name]
            arrays = [item for item in neighbours if isinstance(item, np.ndarray)]
            dtype = _type_for(f"{op.name}: {p.name}", arrays, _choices(op, p, sharing))
            tensors[:] = [t if tf.is_tensor(t) else _from_numbers(t, dtype) for t in tensors]
            neighbours.extend(tensors)  # for a T_acc, which comes later
        given[i] = tensors if p.several and isinstance(given[i], list | tuple) else tensors[0]
    return given
