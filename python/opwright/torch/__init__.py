"""Operators in PyTorch, with autograd, torch.compile, torch.export and ONNX export."""

import functools
from typing import Any, cast

import torch

from opwright import _abi, _inline, _names, _process
from opwright._library import Library, Operator, PathLike, open_library
from opwright._namespace import Function, Operators, define_function
from opwright.torch import _supported  # noqa: F401

# isort: split
from opwright.torch import (
    _attributes,
    _autocast,
    _autograd,
    _caches,
    _flops,
    _functional,
    _onnx,
    _private,
    _script,
    _shapes,
    _stateful,
    _values,
    _vmap,
)

__all__ = ["inline", "load"]

# A call with nothing to convert goes straight to the dispatcher, since each frame costs.
_BODY = """
if UNUSUAL:
    return _unusual({arguments})
try:
    if RECORDED:
        return _shortcut({arguments})
    return _entry({arguments})
except RuntimeError as _error:
    _reword(_error, {inputs})
    raise
"""
_HELPERS = {
    "_compiling": torch.compiler.is_dynamo_compiling,
    "_is_plain_list": _attributes.is_plain_list,
    "_type": type,
    "_grad_enabled": torch.is_grad_enabled,
    "_any_requires_grad": _private.any_requires_grad,
    **{f"_plain_{kind}": types for kind, types in _attributes.PLAIN.items()},
}


def load(path: PathLike) -> Operators:
    """Loads a built library, and returns a module with a function for each of its operators.

    `path` is the library's file, its project's folder or its build folder. After a rebuild, call it
    again to get the new kernels. It raises `FileNotFoundError` if the path does not exist, and
    `opwright.Error` if it finds no built library there that it can use. Another project's library
    of the same name, if it is already loaded, is an `Error` too.

    The operators stay registered for the life of the process, as `torch.ops.<name>.<op>`, where
    `<name>` is the module's `__name__`.
    """
    library = open_library(path)
    _abi.call(library.native.opwright_register_torch)
    # The torch.library.Library is kept too, since PyTorch drops its registrations with it.
    operators, *_ = (
        _process.once(("torch", name), functools.partial(_register, library.under(name)))[0]
        for name in _names.taken(library, "PyTorch")
    )
    return operators


inline = _inline.for_host(load)


def _register(library: Library) -> tuple[Operators, torch.library.Library]:
    registry = _private.Defaults(library.name)
    _caches.note_library(library)
    hand_over = getattr(getattr(torch.ops, library.name), "opw_hand_over", None)
    if hand_over:  # a stored library may have no autograd kernels of its own to take back
        hand_over()
    for op in library.ops.values():
        _shapes.register(registry, op)
        _autocast.register(registry, op)
        _vmap.register(registry, op)
        _private.on_dtensors(_shapes.overload(op), "call", op)
        _autograd.register(registry, op)
        _stateful.register(registry, op)
        _functional.register(registry, op)
        _attributes.register(op)
        _flops.register(op)
        _onnx.register(op)
        _forward_stored_twin(registry, op)
    return Operators(library, "torch", _define), registry


def _forward_stored_twin(registry: _private.Defaults, op: Operator) -> None:
    """A stored library also defines each operator as _<op>, which a saved model may name."""
    if hasattr(getattr(torch.ops, op.library.name), f"_{op.name}"):
        for key in ("Autograd", "Meta"):
            registry.impl(f"_{op.name}", _shapes.overload(op), key)


def _define(op: Operator) -> Function:
    plain = all(p.kind == "tensor" for p in op.inputs + op.outputs)
    plain &= not op.stateful and not any(p.kind in ("dtype", "tensor", "graph") for p in op.attrs)
    function: Any = _define_plain(op) if plain else _define_converting(op)
    function.__prepare_scriptable__ = functools.cache(lambda: _script.scriptable(op))
    return cast(Function, function)


def _define_converting(op: Operator) -> Function:
    public = _shapes.overload(op)

    def call(*arguments: Any) -> Any:
        return _values.from_dispatcher(op, public(*_values.carried(op, arguments)))

    return define_function(op, "return _call({arguments})", {"_call": call})


def _define_plain(op: Operator) -> Function:
    public = _shapes.overload(op)

    def reword(error: RuntimeError, *inputs: Any) -> None:
        """The dispatcher's own complaints speak of backends for a None."""
        missing = [
            p for p, t in zip(op.inputs, inputs, strict=True) if t is None and not p.optional
        ]
        if missing:
            error.args = (f"{op.name}: input {missing[0].name} must be a tensor, but got nothing",)

    entry = _private.entry_of(public)
    helpers = {**_HELPERS, "_unusual": public, "_entry": entry, "_reword": reword}
    conditions = ["_compiling()"]
    for place, p in _attributes.numeric(op):
        plain = f"_plain_{p.kind.removesuffix('[]')}"
        conditions.append(
            f"not _is_plain_list({plain}, {{{place}}})"
            if p.kind.endswith("[]")
            else f"_type({{{place}}}) not in {plain}"
        )
    helpers["_shortcut"] = shortcut = _autograd.shortcuts.get(op)
    recorded = "_grad_enabled() and _any_requires_grad({inputs})" if shortcut else "False"
    body = _BODY.replace("UNUSUAL", " or ".join(conditions)).replace("RECORDED", recorded)
    return define_function(op, body, helpers)
