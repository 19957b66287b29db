"""What `batch:` allows: how a call may be cut into shards, and how calls may be joined into one.

The library says where the batch axes are, this module decides, and a host only applies that. A call
is given as the values that its operator carries, with a View for each tensor. Its operands are
those Views, in a row. Its results are the groups of `op.results`, whose axes count from the end.
"""

import ctypes
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opwright import _abi
from opwright._arguments import Arguments, View
from opwright._errors import Refused
from opwright._library import Operator, Parameter
from opwright._results import flat
from opwright._symbolic import map_sizes

# Copying this many elements for an item costs less than a call of its own would.
_FREE_COPY = 4096


@dataclass(frozen=True)
class Cut:
    """One axis along which each shard may be called by itself."""

    operands: tuple[int | None, ...]  # None for one that every shard needs whole
    results: tuple[int | None, ...]  # None for one that is absent, or is the sum of the shards'


@dataclass(frozen=True)
class Place:
    """How the items of one operand become one tensor."""

    padding: int  # axes of size 1 to put first, where a `broadcast` input leaves them out
    axis: int  # the items' axis goes before this one
    is_full: bool  # it must have every item, and all of an axis that they merge with


@dataclass(frozen=True)
class Join:
    """One call that does the work of every item's."""

    operands: tuple[Place | None, ...]  # None for one that all the items share as it is
    results: tuple[int | None, ...]  # the axis that has the items; None for one that is absent
    merges: bool  # the items' axis becomes one with the next; else it is a new axis of a run
    size: Any  # of that next axis


@dataclass(frozen=True)
class _Operand:
    parameter: Parameter
    shape: Sequence[Any]
    after: int | None  # how many of its axes follow those of a name; None if it lacks the name

    def size(self, from_end: int) -> Any:
        return self.shape[-from_end] if from_end <= len(self.shape) else 1

    def stretches(self, from_end: int) -> bool:
        return self.parameter.broadcast and _is_one(self.size(from_end))


@dataclass(frozen=True)
class _Name:
    """One name under `batch:`, in one call."""

    index: int
    width: int
    is_run: bool
    operands: list[_Operand]
    results: list[tuple[Parameter, int]]  # with `after`, as the library gives it

    def size(self, behind: int) -> Any:
        """Of the axis that is so far from the name's end, where the last is 1."""
        sizes = [o.size(o.after + behind) for o in self.operands if o.after is not None]
        return next((size for size in sizes if not _is_one(size)), 1)

    def lacking(self) -> list[Parameter]:
        return [p for p, after in self.results if after == _abi.LACKS_AXIS]

    def in_results(self, behind: int) -> tuple[int | None, ...]:
        return tuple(None if after < 0 else -after - behind for _, after in self.results)


def _is_one(size: Any) -> bool:
    """Comparing a symbol would fix its value."""
    return isinstance(size, int) and size == 1


def _locate(op: Operator, given: Sequence[Any]) -> Sequence[_abi.Axis]:
    def known(size: Any) -> Any:
        return size if size is None or isinstance(size, int | float | str) else _abi.UNKNOWN

    plain = [
        value if p.kind == "dtype" else map_sizes(value, known)
        for p, value in zip(op.carried, given, strict=True)
    ]
    held, axes, count = Arguments(op, plain), (_abi.Axis * _abi.MAX_AXES)(), ctypes.c_int()
    _abi.call(op.library.native.opwright_locate, op.index, held.values, axes, ctypes.byref(count))
    return axes[: count.value]


def _names(op: Operator, given: Sequence[Any], axes: Sequence[_abi.Axis]) -> Iterator[_Name]:
    inputs = len(op.inputs)
    rows = [
        *range(inputs, inputs + len(op.outputs)),
        *(i for i, p in enumerate(op.inputs) if p.mut),
    ]
    for index, axis in enumerate(axes):
        if not axis.is_batch:
            continue
        operands = [
            _Operand(p, view.shape, axis.after[i] if i < inputs and axis.after[i] >= 0 else None)
            for i, (p, value) in enumerate(zip(op.carried, given, strict=True))
            for view in flat([value])
            if isinstance(view, View)
        ]
        results = [(p, axis.after[row]) for p, row in zip(op.results, rows, strict=True)]
        if any(operand.after is not None for operand in operands):
            yield _Name(index, axis.width, axis.is_run, operands, results)


def cuts(op: Operator, given: Sequence[Any]) -> list[Cut]:
    """Any number of them may be made at once."""
    if not op.batch or op.is_stateful_with(given):
        return []
    return [
        Cut(tuple(_cut_axis(name, o, behind) for o in name.operands), name.in_results(behind))
        for name in _names(op, given, _locate(op, given))
        if all(p.sum for p in name.lacking())  # else each shard would write its own copy
        for behind in range(name.width, 0, -1)
    ]


def _cut_axis(name: _Name, operand: _Operand, behind: int) -> int | None:
    if operand.after is None or (from_end := operand.after + behind) > len(operand.shape):
        return None
    if operand.stretches(from_end) and not _is_one(name.size(behind)):
        return None
    return len(operand.shape) - from_end


def join(
    op: Operator, given: Sequence[Any], maps: Sequence[Sequence[bool]], has_strides: bool
) -> Join | None:
    """From one item's call, and for each vmap, which operands it maps. None means a loop.

    A host that has strides repeats an operand for free, unless two axes must then be merged.
    """
    if not op.batch or op.is_stateful_with(given):
        return None
    axes = _locate(op, given)
    mapped = [any(flags) for flags in zip(*maps, strict=True)]
    names = [
        name
        for name in _names(op, given, axes)
        if not name.lacking()
        and all(o.after is not None for o, m in zip(name.operands, mapped, strict=True) if m)
    ]
    ways = [(name, False) for name in names if name.is_run]
    ways += [(name, True) for name in names if name.width]
    for name, merges in ways:
        found = _join_along(name, mapped, merges)
        is_free = has_strides and _is_one(found.size)
        if (is_free or _copies_little(name, found, maps)) and (
            merges or _takes_new_axis(op, given, axes, name, found)
        ):
            return found
    return None


def _join_along(name: _Name, mapped: Sequence[bool], merges: bool) -> Join:
    def place(operand: _Operand, is_mapped: bool) -> Place | None:
        if operand.after is None:
            return None
        from_end = operand.after + name.width
        spare = len(operand.shape) - from_end
        stretches = operand.stretches(from_end) if merges else operand.parameter.broadcast
        return Place(max(-spare, 0), max(spare, 0), is_mapped or not stretches)

    places = tuple(map(place, name.operands, mapped))
    size = name.size(name.width) if merges else 1
    return Join(places, name.in_results(name.width + (not merges)), merges, size)


def _copies_little(name: _Name, found: Join, maps: Sequence[Sequence[bool]]) -> bool:
    """A large operand that the items share is not worth repeating for each of them."""
    copied = own = 0
    for i, (operand, place) in enumerate(zip(name.operands, found.operands, strict=True)):
        if not place or not place.is_full or operand.after is None:
            continue
        elements = math.prod(size for size in operand.shape if isinstance(size, int))
        if found.merges and operand.stretches(operand.after + name.width):
            copied += elements * (found.size if isinstance(found.size, int) else 1)
        elif all(flags[i] for flags in maps):
            own += elements
        else:
            copied += elements
    return copied <= max(own, _FREE_COPY)


def _takes_new_axis(
    op: Operator, given: Sequence[Any], axes: Sequence[_abi.Axis], name: _Name, found: Join
) -> bool:
    """An anchor, as in `S at axis`, may give a new axis to another run, or take it for itself."""
    places = iter(found.operands)

    def grown(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [grown(item) for item in value]
        if not isinstance(value, View) or not (place := next(places)):
            return value
        shape = [1] * place.padding + list(value.shape)
        return replace(value, shape=[*shape[: place.axis], 1, *shape[place.axis :]])

    try:
        widths = [axis.width for axis in _locate(op, grown(given))]
    except Refused:
        return False
    return widths == [axis.width + (i == name.index) for i, axis in enumerate(axes)]
