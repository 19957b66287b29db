"""Whether `mut` inputs share memory, where no one call sees them whole. The tests are those of
src/runtime/call/layout.c, which cannot be given a tensor that has no data."""

from collections.abc import Sequence
from typing import Any

import torch

from opwright._errors import Refused
from opwright._library import Operator
from opwright._results import written
from opwright._spans import touching
from opwright.torch._shapes import example_of


class _Layout:
    """In bytes, and with the example's sizes where they are symbols."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.storage, self.width = tensor.untyped_storage(), tensor.element_size()
        self.start = example_of(tensor.storage_offset()) * self.width
        if type(tensor) is torch.Tensor and not tensor.is_meta:
            # Two storages may wrap the same memory.
            self.storage, self.start = None, tensor.data_ptr()  # type: ignore[assignment]
        axes = zip(map(example_of, tensor.stride()), map(example_of, tensor.shape), strict=True)
        self.axes = sorted((step * self.width, size) for step, size in axes if size != 1)
        self.is_judged = self.start >= 0 and all(step >= 0 and size > 0 for step, size in self.axes)

    def length(self, pitch: int = 0) -> int:
        """Leaving out the axes whose step is a multiple of `pitch`."""
        reaches = (step * (size - 1) for step, size in self.axes if not pitch or step % pitch)
        return int(self.width + sum(reaches))

    def may_repeat(self) -> bool:
        reach = 0
        for step, size in self.axes:
            if step <= reach:
                return True
            reach += step * (size - 1)
        return False

    def may_overlap(self, other: "_Layout") -> bool:
        """Of two whose spans in one storage touch."""
        gap = other.start - self.start
        pitches = [step for step, _ in self.axes + other.axes if step]
        return not any(self.length(p) <= gap % p <= p - other.length(p) for p in pitches)


def refuse_shared(op: Operator, arguments: Sequence[Any]) -> None:
    layouts = [
        (name, _Layout(torch.func.debug_unwrap(tensor)))  # with every vmap's axis
        for name, tensor in written(op, arguments)
    ]
    layouts = [(name, layout) for name, layout in layouts if layout.is_judged]
    by_storage: dict[int, list[tuple[str, _Layout]]] = {}
    for name, layout in layouts:
        by_storage.setdefault(id(layout.storage), []).append((name, layout))
        if layout.may_repeat():
            raise Refused(
                f"{op.name}: {name} is written in place, but some of its elements share memory; "
                "pass a dense copy"
            )
    for group in by_storage.values():
        _refuse_overlaps(op, group)


def _refuse_overlaps(op: Operator, layouts: Sequence[tuple[str, _Layout]]) -> None:
    for i, j in touching([(layout.start, layout.start + layout.length()) for _, layout in layouts]):
        (name, layout), (other_name, other) = layouts[i], layouts[j]
        if layout.may_overlap(other):
            raise Refused(
                f"{op.name}: {name} and {other_name} are both written in place, but they overlap "
                "in memory; pass a copy for one"
            )
