"""Each operator's autograd kernel, which follows its `grad:`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from opwright._library import Operator
from opwright._namespace import bare_or_tuple
from opwright.torch._shapes import overload, with_defaults
from opwright.torch._undefined import InDispatcher, NoGradient, zero_or_raise


def _as_list(op: Operator, returned: Any) -> list[Any]:
    return [returned] if len(op.outputs) == 1 else list(returned or ())


def _is_inexact(value: Any) -> bool:
    return value is not None and (value.is_floating_point() or value.is_complex())


class _Kernel:
    def __init__(self, op: Operator) -> None:
        self.op = op
        self.overload = overload(op)

    def below_autograd(self, keys: Any, arguments: Sequence[Any]) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return self.overload.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

    def __call__(self, keys: Any, *arguments: Any) -> Any:
        reverse = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)
        if reverse or forward_ad._current_level >= 0:
            return self.record(keys, with_defaults(self.op, arguments))
        return self.below_autograd(keys, arguments)

    def record(self, keys: Any, arguments: list[Any]) -> Any:
        """With no `grad:`, whatever the call writes gets a history that raises."""
        op = self.op
        inputs = arguments[: len(op.inputs)]
        changed = [
            (p, t) for p, t in zip(op.inputs, inputs, strict=True) if p.mut and _is_inexact(t)
        ]
        for parameter, tensor in changed:
            base = tensor if tensor._base is None else tensor._base
            if base.is_leaf and base.requires_grad and torch.is_grad_enabled():
                raise RuntimeError(
                    f"{op.name}: {parameter.name} is written in place, but it is a leaf that "
                    "requires grad; call it under torch.no_grad(), or on a clone"
                )
        results = _as_list(op, self.below_autograd(keys, arguments))
        advice = (
            "an operator that writes in place has none" if changed else "add a grad: to ops.yaml"
        )
        message = f"{op.name} has no gradient; {advice}"
        sources = [tensor for tensor in inputs if _is_inexact(tensor)]
        for tensor in filter(_is_inexact, results + [tensor for _, tensor in changed]):
            NoGradient.run(message, tensor, *(s for s in sources if s is not tensor))
        return bare_or_tuple(results)


class _DifferentiableKernel(_Kernel):
    def __init__(self, op: Operator, grad: Operator) -> None:
        super().__init__(op)
        self.grad = grad
        self.grad_overload = overload(grad)
        self.taken = {p.name for p in grad.parameters}
        self.given = {p.name for p in grad.outputs}
        self.undefined = [i for i, p in enumerate(op.inputs) if f"d_{p.name}" not in self.given]
        self.saved = {
            p.name: i for i, p in enumerate(op.inputs + op.outputs) if p.name in self.taken
        }
        self.function: Any = type(f"{op.library.name}_{op.name}", (_Differentiated,), {})

    def no_gradient_for(self, name: str) -> str:
        return f"{self.op.name} has no gradient for {name}: {self.grad.name} gives no d_{name}"

    def record(self, keys: Any, arguments: list[Any]) -> Any:
        # A node of its own raises only if this very input's gradient is asked for.
        for i in self.undefined:
            if torch._C._any_requires_grad(arguments[i]):
                message = self.no_gradient_for(self.op.inputs[i].name)
                arguments[i] = NoGradient.run(message, arguments[i].clone())
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        return self.function.run((self, keys, modes), *arguments)

    def call_grad(self, ctx: Any, incoming: Sequence[Any]) -> dict[str, Any]:
        op, grad = self.op, self.grad
        values = dict(zip(self.saved, ctx.saved_tensors, strict=True))
        values.update(zip((p.name for p in op.attrs), ctx.attrs, strict=True))
        for p, gradient, kind in zip(
            op.outputs, incoming, ctx.kinds[len(op.inputs) :], strict=True
        ):
            if f"d_{p.name}" in self.taken:
                unused = gradient is None and kind is not None
                values.setdefault(
                    f"d_{p.name}", _filled(torch.zeros(()), *kind) if unused else gradient
                )
        returned = self.grad_overload(
            *with_defaults(grad, [values.get(p.name) for p in grad.parameters])
        )
        return dict(zip((p.name for p in grad.outputs), _as_list(grad, returned), strict=True))

    def gradients(self, ctx: Any, incoming: Sequence[Any]) -> list[Any]:
        op, found = self.op, self.call_grad(ctx, incoming)
        ignored = f"{op.name} has no gradient through {{0}}: {self.grad.name} takes no d_{{0}}"
        checks = [
            zero_or_raise(gradient.detach(), ignored.format(p.name))
            for p, gradient in zip(op.outputs, incoming, strict=True)
            if gradient is not None and f"d_{p.name}" not in self.taken
        ]
        gradients = []
        for p, needed, kind in zip(op.inputs, ctx.needs_input_grad[1:], ctx.kinds, strict=False):
            gradient = found.get(f"d_{p.name}") if needed else None
            if gradient is not None and gradient.shape != kind[0]:
                raise RuntimeError(
                    f"{self.grad.name}: d_{p.name} has shape {list(gradient.shape)}, "
                    f"but {p.name} has {list(kind[0])}"
                )
            if needed and gradient is None:
                gradient = _filled(self.stand_in(p.name, incoming), *kind)
            # Adding the zeros keeps the checks in a compiled graph.
            gradients.append(None if gradient is None else sum(checks, gradient))
        return gradients

    def stand_in(self, name: str, incoming: Sequence[Any]) -> Any:
        """For a gradient that the operator did not give: zero only if all that came in was."""
        flowing = torch.stack(
            [gradient.any() for gradient in incoming if gradient is not None]
        ).any()
        if f"d_{name}" in self.given:  # its `if` was false, and no node is waiting to raise
            return zero_or_raise(flowing, self.no_gradient_for(name))
        return flowing


def _filled(scalar: torch.Tensor, shape: Any, dtype: torch.dtype, device: Any) -> torch.Tensor:
    return scalar.to(device, dtype).expand(shape)


class _Differentiated(InDispatcher):
    @staticmethod
    def forward(ctx: Any, call: Any, *arguments: Any) -> Any:
        kernel, keys, (reverse, forward) = call
        if torch._C._are_functorch_transforms_active():  # the levels below still record the call
            with torch.set_grad_enabled(reverse), forward_ad._set_fwd_grad_enabled(forward):
                returned = kernel.below_autograd(keys, arguments)
        else:
            returned = kernel.below_autograd(keys, arguments)
        count = len(kernel.op.inputs)
        tensors = (*arguments[:count], *_as_list(kernel.op, returned))
        ctx.kernel, ctx.attrs = kernel, arguments[count:]
        ctx.kinds = [None if t is None else (t.shape, t.dtype, t.device) for t in tensors]
        ctx.save_for_backward(*[tensors[i] for i in kernel.saved.values()])
        ctx.set_materialize_grads(False)
        return returned

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> Any:
        if all(gradient is None for gradient in incoming):
            return (None,) * len(ctx.needs_input_grad)
        return None, *ctx.kernel.gradients(ctx, incoming), *[None] * len(ctx.kernel.op.attrs)

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        raise RuntimeError(
            f"{ctx.kernel.op.name} has no forward-mode gradient; grad: is reverse-mode"
        )


def register(registry: Any, op: Operator) -> None:
    kernel = _DifferentiableKernel(op, op.library.ops[op.grad]) if op.grad else _Kernel(op)
    registry.impl(op.name, kernel, "Autograd", with_keyset=True)
