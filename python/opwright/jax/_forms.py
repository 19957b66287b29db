"""The buffers that the handler is given for a call under vmap, and how XLA may shard them.

A call's tensors are its operands and then its results. Each starts with one axis for each vmap. In
its buffer the axes that are looped over stay first, and those that are joined move to the batch
axis. The handler merges them there, since a reshape would undo the sharding of all but the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax

from opwright import _batch
from opwright._results import flat
from opwright.jax._plan import Plan

Maps = tuple[tuple[bool, ...], ...]  # for each vmap from the outermost, which operands it maps
# For each way to shard a call, that axis of each tensor. A result that has none is summed.
Cuts = tuple[tuple[int | None, ...], ...]


@dataclass(frozen=True)
class Buffer:
    tensor: tuple[Any, ...]  # the shape of what it holds
    sources: tuple[int | None, ...]  # for each of its axes, the tensor's; None for a new one
    shape: tuple[Any, ...]
    merged: int  # a bit for each axis that the handler merges with the next

    def arranged(self, operand: Any) -> Any:
        """An operand that takes no part in a join loses those axes, which have size 1."""
        kept = [source for source in self.sources if source is not None]
        dropped = [axis for axis in range(len(self.tensor)) if axis not in kept]
        ordered = jax.lax.squeeze(jax.lax.transpose(operand, dropped + kept), range(len(dropped)))
        return jax.lax.broadcast_in_dim(ordered, self.shape, [*map(self.sources.index, kept)])

    def as_seen(self, arranged: Any) -> Any:
        """By the kernel, if nothing is looped over."""
        sizes, size = [], 1
        for axis, length in enumerate(self.shape):
            size *= length
            if not self.merged >> axis & 1:
                sizes.append(size)
                size = 1
        return arranged.reshape(sizes)

    def restored(self, result: Any) -> Any:
        kept = [axis for axis in range(len(self.tensor)) if axis in self.sources]
        ordered = jax.lax.transpose(result, [*map(self.sources.index, kept)])
        return jax.lax.broadcast_in_dim(ordered, self.tensor, kept)


@dataclass(frozen=True)
class Form:
    looped: int
    buffers: tuple[Buffer, ...]
    cuts: Cuts

    def merges(self) -> bool:
        return any(buffer.merged for buffer in self.buffers)


def counts_of(maps: Maps, operands: Sequence[Any]) -> list[Any]:
    return [operands[flags.index(True)].shape[level] for level, flags in enumerate(maps)]


def _in_each_result(plan: Plan, axes: Sequence[int | None]) -> list[int | None]:
    """From an axis for each group, counted from the end."""
    return [
        None if axis is None else len(view.shape) + axis
        for group, axis in zip(plan.views, axes, strict=True)
        for view in flat([group])
    ]


def cuts_of(plan: Plan, maps: Maps, operands: Sequence[Any]) -> Cuts:
    """Of the tensors. The items of a vmap are calls of their own, whatever the operator."""
    cuts = [
        (*(level if is_mapped else None for is_mapped in flags), *[level] * len(plan.results))
        for level, flags in enumerate(maps)
    ]
    for cut in _batch.cuts(plan.op, plan.described(operands, len(maps))):
        axes = (*cut.operands, *_in_each_result(plan, cut.results))
        cuts.append(tuple(None if axis is None else len(maps) + axis for axis in axes))
    return tuple(cuts)


def _choose(plan: Plan, maps: Maps, operands: Sequence[Any]) -> tuple[list[int], Any]:
    """As many of the vmaps as can be joined, and how."""
    item = plan.described(operands, len(maps))
    joined: list[int] = []
    join = None
    for level in reversed(range(len(maps))):
        if wider := _batch.join(plan.op, item, [maps[k] for k in (level, *joined)], False):
            joined, join = [level, *joined], wider
    return joined, join


def _places(plan: Plan, join: _batch.Join) -> list[_batch.Place | None]:
    """A result's axis counts from the end of what the kernel sees, where a new axis is one more."""
    return [
        *join.operands,
        *(
            None if axis is None else _batch.Place(0, axis + (not join.merges), True)
            for axis in _in_each_result(plan, join.results)
        ),
    ]


def form_of(plan: Plan, maps: Maps, operands: Sequence[Any]) -> Form:
    levels, counts = len(maps), counts_of(maps, operands)
    joined, join = _choose(plan, maps, operands)
    looped = [level for level in range(levels) if level not in joined]
    shapes = [o.shape for o in operands] + [(*counts, *r.shape) for r in plan.results]
    places = _places(plan, join) if join else [None] * len(shapes)
    cuts, written = cuts_of(plan, maps, operands), plan.aliases()
    # What an operand may be repeated along: each axis's size, under the number of its cut.
    sizes = dict(enumerate(counts))
    spanned = list(joined)
    if join and join.merges:
        spanned.append(_merged_cut(cuts, places, levels))
        sizes[spanned[-1]] = join.size
    buffers, columns = [], []
    for i, (shape, place) in enumerate(zip(shapes, places, strict=True)):
        sources: list[int | None] = [*looped, *range(levels, len(shape))]
        full = {level: axis for axis, level in enumerate(looped) if i in written}
        merged = 0
        if place:
            first = len(looped) + place.axis
            sources[first:first] = [*joined, *[None] * place.padding]
            merged = (1 << len(spanned) - 1) - 1 << first
            full |= {cut: first + k for k, cut in enumerate(spanned) if place.is_full}
        dims = [1 if source is None else shape[source] for source in sources]
        for cut, axis in full.items():
            dims[axis] = sizes[cut]
        buffers.append(Buffer(tuple(shape), tuple(sources), tuple(dims), merged))
        moved: dict[Any, int] = {
            source: axis for axis, source in enumerate(sources) if source is not None
        }
        columns.append([full.get(k, moved.get(cut[i])) for k, cut in enumerate(cuts)])
    return Form(len(looped), tuple(buffers), tuple(zip(*columns, strict=True)))


def _merged_cut(cuts: Cuts, places: Sequence[_batch.Place | None], levels: int) -> int:
    return next(
        k
        for k, cut in enumerate(cuts)
        for axis, place in zip(cut, places, strict=True)
        if place and not place.padding and axis == levels + place.axis
    )
