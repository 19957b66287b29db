"""Operators in JAX, under jit, grad, vmap and shard_map."""

import ctypes
import functools
import hashlib

import jax

from opwright import _process
from opwright._library import Library, PathLike, open_library
from opwright._namespace import Operators, define_function
from opwright.jax import _supported  # noqa: F401

# isort: split
from opwright.jax._call import returned

__all__ = ["load"]


def load(path: PathLike) -> Operators:
    """The operators of a built library."""
    library = open_library(path)
    digest = hashlib.sha256(library.path.read_bytes()).digest()
    return _process.once(("jax", digest), lambda: _register(library))


def _register(library: Library) -> Operators:
    # XLA cannot redefine a target, so each later build of a library has names of its own.
    builds: list[Library] = _process.once(("jax builds", library.name), list)
    prefix = f"{library.name}{f'#{len(builds)}' if builds else ''}::"
    builds.append(library)
    library.native.opwright_xla_handler.restype = ctypes.c_void_p
    for op in library.ops.values():
        handler = ctypes.c_void_p(library.native.opwright_xla_handler(op.index))
        jax.ffi.register_ffi_target(prefix + op.name, jax.ffi.pycapsule(handler), platform="cpu")
    body = "return _call(({arguments}))"
    return Operators(
        library,
        "jax",
        lambda op: define_function(op, body, {"_call": functools.partial(returned, prefix, op)}),
    )
