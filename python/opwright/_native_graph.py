"""The part of libopwright that makes graphs, as include/opwright/graph.h declares it."""

import contextlib
import ctypes
import functools
import importlib.resources
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from opwright import _abi
from opwright._library import COUNTS


class Named(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("value", _abi.Value))


def counts_attribute(items: Any, count: int) -> Named:
    """The caller keeps the items alive."""
    named = Named(COUNTS.encode())
    named.value.kind, named.value.list = _abi.Kind.INTS, _abi.List(ctypes.addressof(items), count)
    return named


class Port(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("type", ctypes.c_char_p))


def _counted(item: Any) -> Any:
    """A struct of items and their count, made from a sequence."""

    class Counted(ctypes.Structure):
        _fields_ = (("items", ctypes.POINTER(item)), ("count", ctypes.c_int))

        def __init__(self, items: Sequence[Any]) -> None:
            super().__init__((item * len(items))(*items), len(items))

    return Counted


Names, Attrs, Ports = _counted(ctypes.c_char_p), _counted(Named), _counted(Port)


class Node(ctypes.Structure):
    _fields_ = (
        ("op", ctypes.c_char_p),
        ("inputs", Names),
        ("outputs", Names),
        ("attrs", Attrs),
        ("name", ctypes.c_char_p),
        ("device", ctypes.c_int32 * 2),
    )


Nodes = _counted(Node)


class Parts(ctypes.Structure):
    _fields_ = (("inputs", Ports), ("constants", Attrs), ("nodes", Nodes), ("outputs", Ports))


@functools.cache
def library() -> ctypes.CDLL:
    native = ctypes.CDLL(str(importlib.resources.files("opwright") / "libopwright.so"))
    native.opw_registry_new.restype = ctypes.c_void_p
    native.opw_graph_text.restype = ctypes.c_int64
    return native


@contextlib.contextmanager
def verified(parts: Parts, libraries: Iterable[Path]) -> Iterator[ctypes.c_void_p]:
    native = library()
    registry, graph = ctypes.c_void_p(native.opw_registry_new()), ctypes.c_void_p()
    if not registry:
        raise MemoryError
    try:
        for path in libraries:
            _abi.call(native.opw_load_library, registry, os.fsencode(path))
        _abi.call(native.opw_graph_new, registry, ctypes.byref(parts), ctypes.byref(graph))
        yield graph
    finally:
        native.opw_graph_free(graph)
        native.opw_registry_free(registry)
