"""A form of an operator that takes the bases of its `mut` inputs, and views them itself.

It serves a compiled function that is given a tensor which does not start at the start of its
storage, such as one layer's part of a cache. Inductor misplaces its views and copies of that, but
can write it in place if it is passed whole.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opwright._library import Operator
from opwright._results import flat, regrouped
from opwright.torch import _private
from opwright.torch._shapes import overload

_PREFIX = "opw_on_bases_"


def replace_written(
    op: Operator, arguments: Sequence[Any], replace: Callable[[Any], Any]
) -> list[Any]:
    given = list(arguments)
    for i, (p, value) in enumerate(zip(op.inputs, arguments, strict=False)):
        if p.mut and value is not None:
            (given[i],) = regrouped(list(map(replace, flat([value]))), [value])
    return given


def _on_views(op: Operator, views: Sequence[Any], *arguments: Any) -> Any:
    """For each written tensor, `views` has a rank, an offset from the base, a shape and strides."""
    numbers = iter(views)

    def view(base: torch.Tensor) -> torch.Tensor:
        rank, offset = next(numbers), next(numbers)
        shape, strides = (list(itertools.islice(numbers, rank)) for _ in range(2))
        return base.as_strided(shape, strides, base.storage_offset() + offset)

    return overload(op)(*replace_written(op, arguments, view))


def can_call(written: Sequence[torch.Tensor]) -> bool:
    same_types = all(_private.traced_base_of(t).dtype == t.dtype for t in written)
    return same_types and _private.place_copies_of_bases(_PREFIX)


def call(op: Operator, arguments: Sequence[Any]) -> Any:
    views: list[Any] = []

    def base_of(tensor: torch.Tensor) -> torch.Tensor:
        base = _private.traced_base_of(tensor)
        offset = tensor.storage_offset() - base.storage_offset()
        views.extend([tensor.dim(), offset, *tensor.shape, *tensor.stride()])
        return base

    bases = replace_written(op, arguments, base_of)
    return overload(op, _PREFIX)(views, *bases)


def register(registry: torch.library.Library, op: Operator) -> None:
    name, rest = _PREFIX + op.name, str(_private.schema_of(overload(op))).partition("(")[2]
    registry.define(f"{name}(SymInt[] opw_views, {rest}", tags=[torch.Tag.needs_exact_strides])
    on_views = functools.partial(_on_views, op)
    registry.impl(name, on_views, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{registry.ns}::{name}", on_views, lib=registry)
