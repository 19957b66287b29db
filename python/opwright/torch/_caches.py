"""Keys for torch.compile's disk caches, which know an operator only by its name.

What a graph was compiled from is hashed into the tag that all those caches share.
"""

import functools
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from opwright._library import Library, Operator
from opwright._results import Results
from opwright.torch import _aliases, _private

_facts: dict[str, set[str]] = {}  # by library


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@functools.cache
def _own_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return _digest(b"\0".join(file.read_bytes() for file in files))


def _tag(of_graph: str = "") -> None:
    """The tag may be the user's too, and other copies of this package add their libraries."""
    parts = torch.compiler.config.cache_key_tag.split("+opwright.")
    entries = {part.partition("-")[0]: part for part in parts[1:]}
    for name, facts in list(_facts.items()):
        entries[name] = f"{name}-{_digest(repr([sorted(facts), of_graph]).encode())}"
    tag = "+opwright.".join([parts[0], *sorted(entries.values())])
    torch.compiler.config.cache_key_tag = tag


def note_library(library: Library) -> None:
    _facts[library.name] = {_own_digest(), _digest(library.path.read_bytes())}
    _tag()


def note_results(op: Operator, arguments: Sequence[Any], results: Results) -> None:
    stateful = op.is_stateful_with(arguments)
    if stateful != op.stateful or op.gives_any or any(p.shape for p in op.outputs):
        # A callback or a subgraph may get its answer from code in another file.
        answer = re.sub(r"\bu\d+", "u", f"{op.name} {stateful} {results.kinds} {results.groups}")
        _facts[op.library.name].add(answer)


def note_call(op: Operator, arguments: Sequence[Any]) -> None:
    """A call is traced before its graph is looked up. The tag is set again here, since each thread
    may have its own, and the user may have replaced it."""
    graph = _private.dynamo_graph()
    if graph is None:
        _tag()
    else:
        _tag(_aliases.guard(graph, op, arguments))
        _private.skip_precompile_cache(graph)
