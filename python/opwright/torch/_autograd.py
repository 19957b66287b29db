"""Each operator's autograd kernel, which follows its `grad:` and its `tangent:`."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from opwright import _gradients
from opwright._library import Operator, Parameter
from opwright._namespace import Function
from opwright._results import bare_or_tuple, flat, regrouped, written
from opwright.torch import _autocast, _private, _recording
from opwright.torch._shapes import groups_of, overload, with_defaults
from opwright.torch._undefined import (
    Kind,
    Unfollowed,
    computable,
    is_inexact,
    is_recorded,
    kind_of,
    refuse_gradients,
    unknown_gradient,
)

# For some operators, a quicker way to make a call that needs a gradient.
shortcuts: dict[Operator, Function] = {}


def _owners(parameters: Sequence[Parameter], groups: Sequence[Any]) -> list[Parameter]:
    """The operand that each item of `flat(groups)` belongs to."""
    return [p for p, group in zip(parameters, groups, strict=True) for _ in flat([group])]


def _zeros(kind: Kind) -> torch.Tensor:
    return torch.zeros((), dtype=kind.dtype, device=kind.device).expand(kind.shape)


_overload = functools.cache(overload)


def _call_linked(linked: Operator, arguments: Sequence[Any]) -> list[Any]:
    # What was saved has the types that the call was cast to, even if autocast is still on.
    with _private.without_key(*_autocast.KEYS.values()):
        return groups_of(linked, _overload(linked)(*with_defaults(linked, arguments)))


class _Kernel:
    def __init__(self, op: Operator) -> None:
        self.op = op
        self.overload = overload(op)

    def below_autograd(self, keys: Any, arguments: Sequence[Any]) -> Any:
        return _private.below_autograd(self.overload, keys, arguments)

    def __call__(self, keys: Any, *arguments: Any) -> Any:
        if is_recorded(arguments):
            return self.record(keys, with_defaults(self.op, arguments))
        return self.below_autograd(keys, arguments)

    def record(self, keys: Any, arguments: list[Any]) -> Any:
        """With neither, whatever the call writes gets a history that raises."""
        op = self.op
        changed = [(name, t) for name, t in written(op, arguments) if is_inexact(t)]
        for name, tensor in changed:
            base = _private.base_of(tensor)
            if base.is_leaf and base.requires_grad and torch.is_grad_enabled():
                raise RuntimeError(
                    f"{op.name}: {name} is written in place, but it is a leaf that "
                    "requires grad; call it under torch.no_grad(), or on a clone"
                )
        results = groups_of(op, self.below_autograd(keys, arguments))
        touched = [*results, *(tensor for _, tensor in changed)]
        refuse_gradients(_gradients.no_gradient(op), touched, arguments)
        return bare_or_tuple(results)


class _DifferentiableKernel(_Kernel):
    def __init__(self, op: Operator) -> None:
        super().__init__(op)
        self.taken = {p.name for p in op.library.ops[op.grad].parameters} if op.grad else set()
        # Autograd follows a tensor attribute as it does an input.
        self.places = [i for i, p in enumerate(op.parameters) if p.is_operand]
        self.operands = [op.parameters[i] for i in self.places]
        self.undefined = [i for i in self.places if op.grad and not op.parameters[i].gradient]
        self.function: Any = type(f"{op.library.name}_{op.name}", (_Differentiated,), {})

    def record(self, keys: Any, arguments: list[Any]) -> Any:
        # A node of its own raises only if this very input's gradient is asked for.
        for i in self.undefined:
            if _private.any_requires_grad(arguments[i]):
                message = _gradients.no_gradient_for(self.op, self.op.parameters[i].name)
                guarded = [Unfollowed.run(message, t) for t in flat([arguments[i]])]
                (arguments[i],) = regrouped(guarded, [arguments[i]])
        call = _Call(self, keys, arguments)
        results = self.function.run(*flat(call.inputs), call)
        return bare_or_tuple(regrouped(results, call.outputs))

    def call_grad(self, ctx: Any, call: "_Call", incoming: Sequence[Any]) -> list[Any]:
        op, grad = self.op, _gradients.grad_of(self.op)
        values = dict(zip((p.name for p in op.parameters), call.arguments, strict=True))
        saved = regrouped(ctx.saved_tensors, list(call.saved.values()))
        values.update(zip(call.saved, saved, strict=True))
        filled = [
            _zeros(kind) if gradient is None and kind and p.gradient else gradient
            for p, gradient, kind in zip(
                _owners(op.outputs, call.outputs), incoming, flat(call.outputs), strict=True
            )
        ]
        for p, group in zip(op.outputs, regrouped(filled, call.outputs), strict=True):
            if p.gradient:
                values[p.gradient] = group
        return _call_linked(grad, [values.get(p.name) for p in grad.parameters])

    def backward(self, ctx: Any, call: "_Call", incoming: Sequence[Any]) -> Any:
        if all(gradient is None for gradient in incoming):
            return (None,) * len(ctx.needs_input_grad)
        returned = self.call_grad(ctx, call, incoming) if self.op.grad else []
        return self.gradients(ctx, call, incoming, returned)

    def gradients(
        self, ctx: Any, call: "_Call", incoming: Sequence[Any], returned: Sequence[Any]
    ) -> tuple[Any, ...]:
        """One for each argument of `forward`, from what the gradient operator returned."""
        op = self.op
        names = [p.name for p in _gradients.grad_of(op).outputs] if op.grad else []
        found = dict(zip(names, returned, strict=True))
        ignored = [
            (gradient, _gradients.no_gradient_through(op, p.name))
            for p, gradient in zip(_owners(op.outputs, call.outputs), incoming, strict=True)
            if gradient is not None and op.grad and not p.gradient
        ]
        given = flat(
            [
                found[p.gradient] if p.gradient else regrouped([None] * len(flat([g])), [g])[0]
                for p, g in zip(self.operands, call.inputs, strict=True)
            ]
        )
        rows = zip(_owners(self.operands, call.inputs), given, flat(call.inputs), strict=True)
        gradients: list[Any] = []
        for (p, gradient, kind), needed in zip(rows, ctx.needs_input_grad, strict=False):
            if not needed:
                gradients.append(None)
                continue
            if gradient is None:
                gradient = self.stand_in(p, kind, incoming)
            # Autograd sums a broadcast input's gradient down to its shape.
            if not p.broadcast and gradient.shape != kind.shape:
                raise _gradients.wrong_shape(op, p.name, gradient.shape, kind.shape)
            if (p.broadcast or ignored) and computable(gradient.dtype) != gradient.dtype:
                gradient = gradient.float()
            # Adding the zeros keeps the checks in a compiled graph.
            for flowing, message in ignored:
                gradient = gradient + unknown_gradient(flowing, kind, message)
            gradients.append(gradient)
        return *gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients))

    def stand_in(self, operand: Parameter, kind: Kind, incoming: Sequence[Any]) -> Any:
        """For a gradient that the operator did not give: zero only if all that came in was."""
        op = self.op
        message = (
            _gradients.no_gradient_for(op, operand.name) if op.grad else _gradients.no_gradient(op)
        )
        later = bool(op.grad) and not operand.gradient  # only then is a node waiting
        return sum(unknown_gradient(g, kind, message, later) for g in incoming if g is not None)

    def tangents(self, ctx: Any, incoming: Sequence[Any]) -> list[Any]:
        op, call = self.op, ctx.call
        if not op.tangent:
            raise RuntimeError(_gradients.no_tangent(op))
        filled = []
        owners = _owners(self.operands, call.inputs)
        for p, tangent, kind in zip(owners, incoming, flat(call.inputs), strict=True):
            if tangent is not None and not p.tangent:
                raise RuntimeError(_gradients.no_tangent_for(op, p.name))
            filled.append(kind and (_zeros(kind) if tangent is None else tangent.to(kind.dtype)))
        # Each loses the tangent of this level, and keeps those of the transforms below.
        primals = [t if t is None else forward_ad.unpack_dual(t).primal for t in ctx.saved_tensors]
        groups = regrouped(primals, call.inputs + call.outputs)
        arguments, tangents = list(call.arguments), [None] * len(op.parameters)
        for i, group, moved in zip(
            self.places, groups, regrouped(filled, call.inputs), strict=False
        ):
            arguments[i], tangents[i] = group, moved
        outputs = groups[len(self.places) :]
        found = _gradients.call_tangent(op, _call_linked, arguments, outputs, tangents, is_inexact)
        for i, (tangent, kind) in enumerate(zip(found, flat(call.outputs), strict=True)):
            if tangent is not None and tangent.shape != kind.shape:
                raise _gradients.wrong_tangent(op, tangent.shape, kind.shape)
            found[i] = tangent if tangent is None else tangent.to(kind.dtype)
        return found


def _kinds_of(group: Any) -> Any:
    if isinstance(group, list | tuple):
        return [kind_of(tensor) for tensor in group]
    return None if group is None else kind_of(group)


class _Call:
    """One recorded call. Once it has run, its groups hold only Kinds."""

    def __init__(self, kernel: _DifferentiableKernel, keys: Any, arguments: list[Any]) -> None:
        self.kernel, self.keys, self.arguments = kernel, keys, arguments
        self.inputs = [arguments[i] for i in kernel.places]
        self.modes = torch.is_grad_enabled(), _private.forward_mode_enabled()
        self.outputs: list[Any] = []
        self.saved: dict[str, Any] = {}

    def run(self) -> list[Any]:
        kernel = self.kernel
        if not _private.transforms_active():
            return groups_of(kernel.op, kernel.below_autograd(self.keys, self.arguments))
        reverse, forward = self.modes  # the levels below still record the call
        with torch.set_grad_enabled(reverse), _private.set_forward_mode(forward):
            return groups_of(kernel.op, kernel.below_autograd(self.keys, self.arguments))


class _Differentiated(_private.InDispatcher):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        call: _Call = arguments[-1]
        kernel, inputs, outputs = call.kernel, call.inputs, call.run()
        groups = zip(kernel.operands + kernel.op.outputs, inputs + outputs, strict=True)
        saved = {p.name: group for p, group in groups if p.name in kernel.taken}
        ctx.call = call
        ctx.save_for_backward(*flat(list(saved.values())))
        if kernel.op.tangent and _private.in_dual_level():
            ctx.save_for_forward(*flat(inputs + outputs))
        ctx.set_materialize_grads(False)
        call.inputs, call.outputs = list(map(_kinds_of, inputs)), list(map(_kinds_of, outputs))
        for i in kernel.places:
            call.arguments[i] = None
        call.saved = {
            name: [None] * len(g) if isinstance(g, list) else None for name, g in saved.items()
        }
        return tuple(flat(outputs))

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> Any:
        return ctx.call.kernel.backward(ctx, ctx.call, incoming)

    @staticmethod
    def jvp(ctx: Any, *incoming: Any) -> Any:
        # PyTorch turns forward mode off here, and an outer jvp would then see a constant.
        with _private.set_forward_mode(True):
            return tuple(ctx.call.kernel.tangents(ctx, incoming[:-1]))


def _written_out(kernel: _DifferentiableKernel) -> tuple[Function, Function]:
    """The functions of _recording.py, with their ways back to this kernel."""
    op = kernel.op

    def call_of(ctx: Any) -> _Call:
        *kept, kinds = ctx.kept
        rest = iter(kept)
        call = _Call(kernel, None, [None if p.is_operand else next(rest) for p in op.parameters])
        # Where no zeros can be needed, only the inputs' shapes were kept.
        kinds = kinds or [*(None if s is None else Kind(s, None, None) for s in rest), None]
        call.inputs, call.outputs = kinds[: len(kernel.places)], kinds[len(kernel.places) :]
        call.saved = {p.name: None for p in kernel.operands + op.outputs if p.name in kernel.taken}
        return call

    def backward(ctx: Any, *incoming: Any) -> Any:
        return kernel.backward(ctx, call_of(ctx), incoming)

    def finish(ctx: Any, incoming: Sequence[Any], returned: Any) -> Any:
        groups = groups_of(_gradients.grad_of(op), returned)
        return kernel.gradients(ctx, call_of(ctx), incoming, groups)

    general: dict[str, Function] = {
        "in_general": kernel,
        "backward_in_general": backward,
        "finish": finish,
    }
    return _recording.write_out(op, general)


def _gate(op: Operator) -> bool:
    """Has the library call the parked kernel only when a gradient is needed, if it can."""
    gate = getattr(op.library.native, "opwright_torch_gate_autograd", None)  # a stored one has none
    if gate is None or any(p.several for p in op.inputs):
        return False
    gate.restype = ctypes.c_bool
    return bool(gate(overload(op).name().encode(), _private.PARKING_KEY.encode()))


def register(registry: _private.Defaults, op: Operator) -> None:
    if registry.has(op.name, "Autograd"):
        return
    kernel: Any = _DifferentiableKernel(op) if op.grad or op.tangent else _Kernel(op)
    if not _gate(op):
        registry.impl(op.name, kernel, "Autograd", with_keyset=True)
        return
    if _recording.applies_to(op):
        kernel, shortcuts[op] = _written_out(kernel)
    registry.impl(op.name, kernel, _private.PARKING_KEY, with_keyset=True)
