"""A call's results, as the library reports them and as Python returns them."""

from collections.abc import Callable, Sequence
from typing import Any

from opwright import _abi, _kinds
from opwright._library import Operator, Parameter


class Results:
    """For each result a tensor or a list of them, from `make`; and the kinds of those of `any`."""

    def __init__(
        self, results: Sequence[Parameter], make: Callable[[_abi.Tensor, bool], Any]
    ) -> None:
        self.groups: list[Any] = [[] if p.several else None for p in results]
        self.kinds = ""
        self._make = make
        self._raised: BaseException | None = None

    def _receive(self, output: int, tensor: Any, present: bool, letter: bytes) -> bool:
        try:
            if not tensor:
                self.kinds += letter.decode()
            elif isinstance(self.groups[output], list):
                self.groups[output].append(self._make(tensor.contents, present))
            else:
                self.groups[output] = self._make(tensor.contents, present)
        except BaseException as exception:  # ctypes would print it, and return garbage
            self._raised = exception
            return False
        return True

    def gather(self, function: Any, *arguments: Any) -> "Results":
        try:
            _abi.call(function, *arguments, _abi.Receive(self._receive))
        except MemoryError:
            if self._raised:
                raise self._raised from None
            raise
        return self


def bare_or_tuple(results: Sequence[Any]) -> Any:
    """No result is None, one is itself, and several are a tuple."""
    return tuple(results) if len(results) > 1 else results[0] if results else None


def spread_any(
    op: Operator,
    groups: Sequence[Any],
    kinds: str,
    read: Callable[[str, Any], Any],
    last: Sequence[Any] = (),
) -> Any:
    """What the operator's function returns."""
    if op.gives_any:
        groups = [*groups[:-1], *_kinds.from_tensors(kinds, groups[-1], read)]
    return bare_or_tuple([*groups, *last])


def flat(groups: Sequence[Any]) -> list[Any]:
    return [
        item for group in groups for item in (group if isinstance(group, list | tuple) else [group])
    ]


def written(op: Operator, inputs: Sequence[Any]) -> list[tuple[str, Any]]:
    """Each tensor that a call changes in place, with its name for a message."""
    return [
        (f"{p.name}[{i}]" if p.several else p.name, tensor)
        for p, value in zip(op.inputs, inputs, strict=False)
        if p.mut and value is not None
        for i, tensor in enumerate(flat([value]) if p.several else [value])
    ]


def node_groups(op: Operator, inputs: Sequence[Any]) -> list[list[Any]]:
    """What each input has in a node's row. An absent one keeps its position, as None, unless it
    follows a list: ONNX Runtime refuses a gap there."""
    groups: list[list[Any]] = []
    after_a_list = False
    for p, value in zip(op.inputs, inputs, strict=False):
        after_a_list |= p.several
        groups.append(
            list(value) if p.several else [value] * (value is not None or not after_a_list)
        )
    return groups


def regrouped(items: Sequence[Any], like: Sequence[Any]) -> list[Any]:
    """Undoes `flat`."""
    rest = iter(items)
    return [[next(rest) for _ in g] if isinstance(g, list | tuple) else next(rest) for g in like]


def present_groups(tensors: Sequence[Any], views: Sequence[Any]) -> list[Any]:
    """A host's results, grouped like `views`, with None for each that the call does not have."""
    kept = [t if view.present else None for t, view in zip(tensors, flat(views), strict=True)]
    return regrouped(kept, views)
