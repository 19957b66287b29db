"""All that is static about one call: what XLA is told, and how its results are grouped."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from opwright import _abi, _arrays, _symbolic
from opwright._arguments import View, dtype_code
from opwright._errors import Refused
from opwright._library import COUNTS, Operator, Parameter
from opwright._results import flat

_WIDER = {"i32": "i64", "u32": "u64", "f32": "f64"}
_NUMBERS = {"int": np.int64, "int[]": np.int64, "float[]": np.float64}


@dataclass(frozen=True, repr=False)
class Plan:
    prefix: str  # of the library's targets
    op: Operator
    attrs: tuple[Any, ...] = field(compare=False)  # for each value carried; None for an operand
    spelt_attrs: str  # compared in their place, since 0.0 == -0.0
    counts: tuple[int, ...]  # of each parameter's tensors
    widened: tuple[int, ...]
    results: tuple[Any, ...]  # a ShapeDtypeStruct for each, and then for each chosen size
    views: Any = field(compare=False)  # the results, in their groups
    layout: tuple[Any, ...]  # compared in their place: each group's length, or its presence
    kinds: str
    is_stateful: bool

    def grouped(self, operands: Sequence[Any]) -> list[Any]:
        """The call's arguments, with these in place of its tensors."""
        rest = iter(operands)
        lists = [[next(rest) for _ in range(count)] for count in self.counts]
        return [
            items if p.several else items[0] if items else attr
            for p, items, attr in zip(self.op.parameters, lists, self.attrs, strict=False)
        ]

    def __repr__(self) -> str:
        """As a jaxpr shows it."""
        given = zip(self.op.carried, self.attrs, strict=True)
        attrs = ", ".join(f"{p.name}={v!r:.40}" for p, v in given if v is not None)
        return f"{self.target}({attrs})"

    @property
    def target(self) -> str:
        return self.prefix + self.op.name

    def carried(self, operands: Sequence[Any]) -> list[Any]:
        return [*self.grouped(operands), *self.attrs[len(self.counts) :]]

    def described(self, operands: Sequence[Any], skipped: int = 0) -> list[Any]:
        """What the operator carries, for the library. Each operand loses some leading axes."""
        views = [
            View(dtype_code(self.meant_type(i, operand)), operand.shape[skipped:])
            for i, operand in enumerate(operands)
        ]
        return self.carried(views)

    def meant_type(self, place: int, operand: Any) -> Any:
        if place not in self.widened:
            return operand.dtype
        return _arrays.dtype_of(dtype_code(_WIDER[_abi.SHORT_DTYPES[dtype_code(operand.dtype)]]))

    def attributes(self) -> dict[str, Any]:
        op = self.op
        named = {
            p.name: _attribute(p, v)
            for p, v in zip(op.carried, self.attrs, strict=True)
            if v is not None
        }
        if self.counts != tuple(int(p.is_operand) for p in op.parameters):
            named[COUNTS] = np.array(self.counts, np.int64)
        if self.widened:
            named["opw_widen"] = np.array(self.widened, np.int64)
        return named

    def aliases(self) -> dict[int, int]:
        """Each operand that is written in place, and its result."""
        op = self.op
        pairs: dict[int, int] = {}
        result = len(flat(self.views[: len(op.outputs)]))
        changed = [i for i, p in enumerate(op.inputs) if p.mut]
        for i, group in zip(changed, self.views[len(op.outputs) :], strict=True):
            pairs |= {sum(self.counts[:i]) + k: result + k for k in range(self.counts[i])}
            result += len(flat([group]))
        return pairs

    def run(self, *operands: Any) -> Sequence[Any]:
        """JAX's own foreign call, which it repeats for each item of a vmap, and never shards."""
        call = jax.ffi.ffi_call(
            self.target,
            self.results,
            has_side_effect=self.is_stateful,
            vmap_method="sequential",
            input_output_aliases=self.aliases(),
        )
        results: Sequence[Any] = call(*operands, **self.attributes())
        return results


class _Real(float):
    """JAX reuses what it made for equal attributes, and would take 0.0 for -0.0."""

    __hash__ = float.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Real) and self.hex() == other.hex()


def _attribute(parameter: Parameter, value: Any) -> Any:
    if parameter.kind == "dtype":
        return np.int64(dtype_code(value))
    if parameter.kind == "float":
        return _Real(value)
    if parameter.kind in _NUMBERS:
        return np.array(value, _NUMBERS[parameter.kind])[()]
    return bool(value) if parameter.kind == "bool" else value


def _meant_type(allowed: Sequence[str], operand: Any, is_number: bool) -> int:
    """Without x64, a 32-bit array stands for a 64-bit one where only that will do."""
    code = dtype_code(operand.dtype)
    name = _abi.SHORT_DTYPES.get(code, "")
    needed = is_number or (name not in allowed and _WIDER.get(name) in allowed)
    has_x64 = jax.dtypes.canonicalize_dtype(np.int64) == np.int64
    return dtype_code(_WIDER[name]) if needed and name in _WIDER and not has_x64 else code


def _allowed_types(op: Operator, parameter: Parameter, given: Sequence[Any]) -> Sequence[str]:
    """A T_acc has just one, once T is known."""
    for p, value in zip(op.carried, given, strict=True):
        if not parameter.acc_of or p.variable != parameter.acc_of:
            continue
        if p.kind == "dtype" and (named := p.default if value is None else value) is not None:
            code = dtype_code(named)
        elif tensors := [item for item in flat([value]) if item is not None]:
            code = _meant_type(p.dtypes, tensors[0], is_number=False)
        else:
            continue
        if code != _abi.FOREIGN:
            return [_abi.SHORT_DTYPES[_abi.ACC_DTYPES[code]]]
    return parameter.dtypes


def _view(op: Operator, code: int, operand: Any) -> View:
    """A shape function may read an input's values, where they are known by now."""
    if (
        isinstance(operand, jax.core.Tracer)
        or not any(p.shape for p in op.outputs)
        or code == _abi.FOREIGN
    ):
        return View(code, operand.shape)
    return _arrays.view_of(np.asarray(operand, _arrays.dtype_of(code)))


class Room(int):
    """The length of an axis that is padded, since the kernel chooses its size."""

    which: int  # among the chosen sizes


def _infer(op: Operator, given: Sequence[Any], rooms: Sequence[Any]) -> tuple[Any, int]:
    """The results, with room for the sizes that the kernel chooses, and how many those are."""
    bounds: list[Any] = []

    def at_bound(bound: Any, _: Any) -> Any:
        if bound is None:
            raise _symbolic.undecided(op, next(p for p in op.outputs if p.shape or p.kind == "any"))
        if rooms and rooms[len(bounds)] is not None:
            bound = rooms[len(bounds)]
        if isinstance(bound, int):
            bound = Room(bound)
            bound.which = len(bounds)
        bounds.append(bound)
        return bound

    sizes = [size for view in flat(given) if isinstance(view, View) for size in view.shape]
    symbol_type = next((type(size) for size in sizes if not isinstance(size, int)), type(...))
    operations = {"<": jax.core.min_dim, ">": jax.core.max_dim, "~": jax.core.max_dim}
    algebra = _symbolic.Algebra(symbol_type, {**operations, "=": lambda a, _: a, "?": at_bound})
    return _symbolic.infer(op, given, algebra), len(bounds)


def is_symbolic(size: Any) -> bool:
    """Only jax.export makes such a size, and older versions do not import it themselves."""
    return hasattr(jax, "export") and jax.export.is_symbolic_dim(size)


def has_symbol(value: Any) -> bool:
    return any(map(has_symbol, value)) if isinstance(value, list | tuple) else is_symbolic(value)


def _frozen(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic | jax.Array) else value
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def plan_call(
    prefix: str, op: Operator, given: Sequence[Any], rooms: Sequence[Any]
) -> tuple[Plan, list[Any]]:
    """From the values that the operator carries. Also gives the call's operands."""
    letters = [letter for letter in given[-1] if letter not in "n[]"] if op.takes_any else []
    operands: list[Any] = []
    described, counts, widened = [], [], []
    for p, value in zip(op.carried, given, strict=True):
        if not p.is_operand and has_symbol(value):
            raise Refused(
                f"{op.name}: attribute {p.name} is static, but {value} has a symbolic size; give "
                "that axis a fixed size, or declare an input for it"
            )
        views = []
        allowed = _allowed_types(op, p, given)
        for item, operand in enumerate(flat([value]) if p.is_operand and value is not None else []):
            code = _meant_type(allowed, operand, p.kind == "any" and letters[item] != "t")
            widened += [len(operands)] * (code != dtype_code(operand.dtype))
            operands.append(operand)
            views.append(_view(op, code, operand))
        described.append(
            views if p.several and isinstance(value, list) else views[0] if views else value
        )
        counts.append(len(views))
    inferred, chosen = _infer(op, described, rooms)
    narrowed = jax.dtypes.canonicalize_dtype
    results = [
        jax.ShapeDtypeStruct(
            tuple(int(size) if isinstance(size, Room) else size for size in v.shape),
            narrowed(_arrays.dtype_of(v.dtype)),
        )
        for v in flat(inferred.groups)
    ]
    results += [jax.ShapeDtypeStruct((), narrowed(np.int64))] * chosen
    attrs = tuple(
        None if p.is_operand else _frozen(v) for p, v in zip(op.carried, given, strict=True)
    )
    counted = tuple(counts[: len(op.parameters)])
    return Plan(
        prefix,
        op,
        attrs,
        repr(attrs),
        counted,
        tuple(widened),
        tuple(results),
        inferred.groups,
        tuple(len(g) if isinstance(g, list) else g.present for g in inferred.groups),
        inferred.kinds,
        op.is_stateful_with(attrs),
    ), operands
