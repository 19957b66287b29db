"""Building a graph of custom operators."""

import ctypes
import inspect
import keyword
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opwright import _abi, _arrays, _kinds
from opwright import _native_graph as native
from opwright._arguments import Arguments, View, set_tensor
from opwright._errors import Error, Refused
from opwright._library import Operator, PathLike, open_library
from opwright._results import bare_or_tuple, flat, node_groups, regrouped


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph, as `Graph.input` and `Graph.call` give it. No other graph takes it."""

    graph: "Graph"
    index: int


@dataclass(frozen=True)
class _Node:
    op: Operator
    inputs: list[Value | None]
    results: list[Value]
    held: Arguments
    counts: Any  # the items of its opw_counts, or None

    def attrs(self) -> list[native.Named]:
        given = zip(self.op.carried, self.held.values, strict=True)
        named = [native.Named(p.name.encode(), value) for p, value in given]
        if self.counts is not None:
            named.append(native.counts_attribute(self.counts, len(self.op.inputs)))
        return named


class Graph:
    """A graph of custom operators: a model to save, or the value of a `graph` attribute.

    Build it with `input`, `call` and `output`. It is verified as a whole only when it is saved or
    used as an attribute.
    """

    def __init__(self) -> None:
        self._names: list[str | None] = []
        self._inputs: list[tuple[Value, str | None]] = []
        self._outputs: list[tuple[Value, str | None]] = []
        self._constants: list[tuple[Value, View]] = []
        self._nodes: list[_Node] = []
        self._libraries: dict[Path, None] = {}
        self._text: str | None = None

    def input(self, name: str, type: str | None = None) -> Value:
        """Adds the graph's next input, and returns its value, to pass to `call` or `output`.

        The type is written as in "f32[batch, 4]". `save` needs it, but a subgraph's inputs need
        none.
        """
        self._inputs.append((self._new_value(name), type))
        return self._inputs[-1][0]

    def call(
        self, function: Callable[..., Any], /, *args: Any, _results: int | None = None, **named: Any
    ) -> Any:
        """Adds a node for one of a loaded library's operators, with the arguments that it takes.

        An array or a number becomes a constant. It returns a value for each output, and then for
        each `mut` input; for a `mut` list, that is a list of values. With a variadic or `any`
        output, `_results` says how many values there are in all.
        """
        op = _operator_of(function)
        if _results is None and any(p.several for p in op.outputs):
            raise Refused(f"{op.name}: say how many results this node has, as in _results=2")
        signature = inspect.signature(function)
        bound = signature.bind(
            *args, **{k + "_" * keyword.iskeyword(k): v for k, v in named.items()}
        )
        given = [bound.arguments.get(name) for name in signature.parameters]
        inputs, attrs = given[: len(op.inputs)], given[len(op.inputs) :]
        for p, value in zip(op.attrs, attrs, strict=True):
            if p.kind == "graph" and isinstance(value, Graph):
                self._libraries |= value._libraries
        attrs = [
            _snapshot(v) if p.kind == "tensor" and v is not None else text_of(v)
            for p, v in zip(op.attrs, attrs, strict=True)
        ]
        if op.takes_any:
            inputs[-1], kinds = _kinds.to_tensors(
                inputs[-1] or (), _arrays.letter_of, _arrays.unless_tensor
            )
            attrs.append(kinds if kinds.strip("t") else None)
        held = Arguments(op, [None] * len(inputs) + attrs)
        for p, value in zip(op.inputs, inputs, strict=True):
            if p.several and not isinstance(value, list | tuple):
                raise Refused(f"{op.name}: input {p.name} must be a list")
        groups = node_groups(op, inputs)
        row = [None if v is None else self._value_for(v) for v in flat(groups)]
        changed = [
            v if p.several else None for p, v in zip(op.inputs, inputs, strict=True) if p.mut
        ]
        count = len(op.outputs) + len(flat(changed)) if _results is None else _results
        first = count - len(flat(changed))
        if first < 0:
            raise Refused(f"{op.name}: _results is {count}, but it counts the `mut` tensors too")
        results = [self._new_value() for _ in range(count)]
        counts = _abi.sizes(list(map(len, groups))) if op.needs_counts else None
        self._nodes.append(_Node(op, row, results, held, counts))
        self._libraries[op.library.path] = None
        return bare_or_tuple(results[:first] + regrouped(results[first:], changed))

    def output(self, value: Value, name: str | None = None, type: str | None = None) -> None:
        """Makes a value the graph's next output.

        The type is needed only by `save`, and only if it cannot be inferred. Giving a second name
        to a value that has one, such as an input, raises `opwright.Refused`.
        """
        value = self._value_for(value)
        known = self._names[value.index]
        if name and known and name != known:
            raise Refused(f"this value is already named '{known}', so it cannot be '{name}'")
        self._names[value.index] = known or name
        self._outputs.append((value, type))
        self._text = None

    def text(self) -> str:
        """Verifies the graph, and returns a string that any host takes as a `graph` attribute.

        A graph with a fault raises `opwright.Error`.
        """
        if self._text is None:
            with native.verified(self._parts(), self._libraries) as graph:
                spell = native.library().opw_graph_text
                room = ctypes.create_string_buffer(spell(graph, None, ctypes.c_size_t(0)) + 1)
                if (
                    spell(graph, room, ctypes.c_size_t(len(room))) + 1 != len(room)
                    or not room.value
                ):
                    raise MemoryError
                self._text = room.value.decode()
        return self._text

    def save(self, path: PathLike, *, for_onnxruntime: bool = True) -> None:
        """Verifies the graph, and writes it as an ONNX file, or raises `opwright.Error`.

        A subgraph is saved as text, since ONNX Runtime cannot load a custom node's graph attribute.
        With `for_onnxruntime=False` it is saved as such an attribute, which a viewer can draw.
        """
        with native.verified(self._parts(), self._libraries) as graph:
            _abi.call(
                native.library().opw_graph_save, graph, os.fsencode(path), int(for_onnxruntime)
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is the graph's text, which every `graph` attribute takes as well."""
        return str, (self.text(),)

    def _new_value(self, name: str | None = None) -> Value:
        self._names.append(name)
        self._text = None
        return Value(self, len(self._names) - 1)

    def _value_for(self, given: Any) -> Value:
        if not isinstance(given, Value):
            self._constants.append((self._new_value(), _snapshot(given)))
            return self._constants[-1][0]
        if given.graph is not self:
            raise Refused("this value belongs to another graph; make it an input of this one")
        return given

    def _parts(self) -> native.Parts:
        given = set(self._names)

        def name_of(value: Value | None) -> bytes:
            if value is None:
                return b""
            made_up = f"_{value.index}"
            while made_up in given:
                made_up += "_"
            return _c_text(self._names[value.index] or made_up)

        def ports(items: list[tuple[Value, str | None]]) -> Any:
            return native.Ports([native.Port(name_of(v), t and _c_text(t)) for v, t in items])

        constants = [native.Named(name_of(value)) for value, _ in self._constants]
        for named, (_, view) in zip(constants, self._constants, strict=True):
            set_tensor(named.value, view)
        nodes = [
            native.Node(
                f"{node.op.library.declared_name}::{node.op.name}".encode(),
                native.Names(list(map(name_of, node.inputs))),
                native.Names(list(map(name_of, node.results))),
                native.Attrs(node.attrs()),
            )
            for node in self._nodes
        ]
        return native.Parts(
            ports(self._inputs), native.Attrs(constants), native.Nodes(nodes), ports(self._outputs)
        )


def _operator_of(function: Any) -> Operator:
    op = getattr(function, "__opwright__", None)
    if op is None:
        raise TypeError(f"{function!r} is not an operator of a loaded library")
    if isinstance(op, Operator):
        return op
    # A wheel's, whose own copy of this package may be of any release.
    library = open_library(op.library.path)
    if op.name in library.refusals:
        raise Error(library.refusals[op.name])
    return library.ops[op.name]


def _c_text(text: str) -> bytes:
    if "\0" in text:
        raise Refused(f"{text!r} has a NUL, which a name or a type in a graph cannot hold")
    return text.encode()


def _snapshot(tensor: Any) -> View:
    return _arrays.view_of(
        np.asarray(tensor.detach() if hasattr(tensor, "detach") else tensor).copy()
    )


def text_of(value: Any) -> Any:
    """A graph's text, and any other value as it is. A packed wheel has a Graph class of its own."""
    return value.text() if hasattr(value, "text") else value
