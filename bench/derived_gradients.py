"""What the compiler makes of bench/plain, against bench/written, which is tuned by hand."""

import functools

import torch
from kernel_speed import SHAPES
from measure import ROOT, build, heading, target, times
from plain_cases import (
    BF16,
    ERRORS,
    F16,
    F32,
    THREADS,
    agree,
    case,
    chosen,
    normal,
    race_on_threads,
    setting,
)

import opwright.torch

ELEMENTWISE_AND_NORMS = {"gelu", "silu_and_mul", "layer_norm", "rms_norm"}
# What a written gradient takes before d_y, where that is not the forward call's tensors.
SAVED = {
    "softmax": lambda x: [x.softmax(-1)],
    "layer_norm": lambda x, weight, _: [x, weight],
    "cross_entropy": lambda logits, target: [logits, target, logits.float().logsumexp(-1)],
    "causal_conv": lambda x, weight, _: [x, weight],
}


def compare(name, calls, dtype, limit, number=1, rounds=15):
    results = [call() for call in calls.values()]
    agree(name, *([x] if isinstance(x, torch.Tensor) else x for x in results), ERRORS[dtype])
    for count in THREADS:
        torch.set_num_threads(count)
        best = race_on_threads(calls, number, rounds)
        label = f"{name}, {setting(dtype)}"
        times(label, best)
        ours, written = best.values()
        ratio = ours / written
        target(f"{label}, at most {limit} of the written one", f"{ratio:.2f}", ratio <= limit)


def gradient(plain, written, name, dtype):
    _, args, *_ = case(name, dtype)
    tensors = [x for x in args if isinstance(x, torch.Tensor)]
    rest = [torch.randn_like(getattr(plain, name)(*args)), *args[len(tensors) :]]
    saved = SAVED[name](*tensors) if name in SAVED else tensors
    calls = {
        "derived": functools.partial(getattr(plain, f"{name}_grad"), *tensors, *rest),
        "written": functools.partial(getattr(written, f"{name}_grad"), *saved, *rest),
    }
    compare(f"{name}_grad", calls, dtype, 1.15 if name in ELEMENTWISE_AND_NORMS else 1.5)


def rms_norm(plain, written, shape, dtype):
    args = normal(dtype, shape, shape[-1])
    libraries = {"plain": plain, "written": written}
    calls = {who: functools.partial(ops.rms_norm, *args) for who, ops in libraries.items()}
    compare(f"rms_norm {shape[0]}x{shape[1]}", calls, dtype, 1.1, *SHAPES[shape])


@torch.no_grad()
def run():
    names = chosen()
    plain, written = (opwright.torch.load(build(ROOT / "bench" / p)) for p in ("plain", "written"))
    heading(f"Derived gradients against written ones, at level {plain.__isa__}")
    for name in names:
        for dtype in F32, BF16:
            gradient(plain, written, name, dtype)
    if "rms_norm" in names:
        heading("The plain rms_norm against the tuned one")
        for shape in SHAPES:
            for dtype in F32, BF16, F16:
                rms_norm(plain, written, shape, dtype)
