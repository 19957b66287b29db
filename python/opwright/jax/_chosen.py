"""Calls whose results would be very large if they were padded to the bound of a chosen size."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from opwright import _arrays
from opwright._errors import Error, Refused
from opwright._library import Operator
from opwright._results import flat
from opwright.jax._plan import Plan, Room, is_symbolic
from opwright.numpy import call_carried

# The bytes of padded results that an eager call may have, and that a traced one may.
_MOST_IF_EAGER = 16 << 20
_MOST_IF_TRACED = 2 << 30


def checked(op: Operator, name: str, room: Any) -> Any:
    """The argument `max_<name>`, which may also be a symbolic size."""
    if room is None or is_symbolic(room):
        return room
    if not isinstance(room, numbers.Integral) or int(room) < 0:
        raise Refused(f"{op.name}: max_{name} must be a static size, but got {room!r:.100}")
    return int(room)


def goes_unpadded(plan: Plan, rooms: Sequence[Any], operands: Sequence[Any]) -> bool:
    """Raises if it should, but shapes must be static."""
    open_bytes = sum(
        math.prod(size for size in result.shape if isinstance(size, int)) * result.dtype.itemsize
        for view, result in zip(flat(plan.views), plan.results, strict=False)
        if any(isinstance(size, Room) and rooms[size.which] is None for size in view.shape)
    )
    if open_bytes <= _MOST_IF_EAGER:
        return False
    # Under jit, even arithmetic on constants is traced.
    if not any(isinstance(value, jax.core.Tracer) for value in (jax.lax.neg(0), *operands)):
        return True
    if open_bytes <= _MOST_IF_TRACED:
        return False
    names = [name for name, room in zip(plan.op.chosen, rooms, strict=True) if room is None]
    raise Error(
        f"{plan.op.name}: traced shapes are static, and padding the results to the bound of "
        f"{' and '.join(names)} would take {open_bytes / 1e9:.1f} GB; say how much room to leave, "
        f"as in {plan.op.name}(..., max_{names[0]}=100_000), or call it outside jit"
    )


def unpadded(plan: Plan, rooms: Sequence[Any], operands: Sequence[Any]) -> list[Any]:
    """The results, and then the chosen sizes, from a call that XLA has no part in."""
    op, written = plan.op, plan.aliases()
    arrays = [
        (np.array if i in written else np.asarray)(operand, plan.meant_type(i, operand))
        for i, operand in enumerate(operands)
    ]
    carried = plan.carried(arrays)
    changed = [value for p, value in zip(op.inputs, carried, strict=False) if p.mut]
    made = flat([*call_carried(op, carried).groups, *changed])
    sizes = [0] * len(rooms)
    results = []
    for array, view, declared in zip(made, flat(plan.views), plan.results, strict=False):
        array = np.empty(declared.shape, declared.dtype) if array is None else array
        for axis, room in enumerate(view.shape):
            if isinstance(room, Room):
                sizes[room.which] = array.shape[axis]
                array = array if rooms[room.which] is None else _padded(plan, array, axis, room)
        results.append(_narrowed(plan, array, declared.dtype))
    results += [_narrowed(plan, np.asarray(size), plan.results[-1].dtype) for size in sizes]
    devices = {d for o in operands if isinstance(o, jax.Array) and o.committed for d in o.devices()}
    return list(jax.device_put(results, devices.pop() if len(devices) == 1 else None))


def _padded(plan: Plan, array: Any, axis: int, room: Room) -> Any:
    name, size = plan.op.chosen[room.which], array.shape[axis]
    if size > room:
        raise Error(f"{plan.op.name}: {name} is {size}; max_{name} must leave room for that")
    return np.pad(array, [(0, (room - size) * (k == axis)) for k in range(array.ndim)])


def _narrowed(plan: Plan, array: Any, dtype: Any) -> Any:
    if array.dtype != dtype and not _arrays.keeps_values(array, dtype):
        raise Error(f"{plan.op.name}: a result does not fit in {dtype}; turn on jax_enable_x64")
    return array.astype(dtype, copy=False)
