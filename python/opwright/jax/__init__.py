"""Operators in JAX, under jit, grad, vmap and shard_map."""

import ctypes
import functools
import hashlib

import jax

from opwright import _process
from opwright._library import Library, Operator, PathLike, open_library
from opwright._namespace import Function, Operators, define_function
from opwright.jax import _supported  # noqa: F401

# isort: split
from opwright.jax._call import returned

__all__ = ["load"]

# An operator with no CUDA kernel has a handler too, so that the error is ours.
_HANDLERS = {"cpu": "opwright_xla_handler", "CUDA": "opwright_xla_cuda_handler"}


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
    for platform, function in _HANDLERS.items():
        find = getattr(library.native, function)
        find.restype = ctypes.c_void_p
        for op in library.ops.values():
            handler = jax.ffi.pycapsule(ctypes.c_void_p(find(op.index)))
            jax.ffi.register_ffi_target(prefix + op.name, handler, platform=platform)
    return Operators(library, "jax", functools.partial(_define, prefix))


def _define(prefix: str, op: Operator) -> Function:
    rooms = [f"max_{name}" for name in op.chosen]
    body = f"return _call(({{arguments}}), ({''.join(f'{room}, ' for room in rooms)}))"
    return define_function(op, body, {"_call": functools.partial(returned, prefix, op)}, rooms)
