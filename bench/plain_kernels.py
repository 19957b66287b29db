"""Plain loops and their derived gradients, against the better of eager and torch.compile."""

import collections
import functools
import statistics

import torch
from measure import ROOT, build, heading, target, times
from plain_cases import (
    BF16,
    ERRORS,
    F32,
    THREADS,
    agree,
    case,
    chosen,
    is_real,
    race_on_threads,
    setting,
)
from torch._inductor.utils import run_and_get_code

import opwright.torch


@torch.no_grad()
def forward(call, args, _):
    return [call(*args)]


def forward_and_backward(call, args, d_y):
    y = call(*args)
    return [y.detach(), *torch.autograd.grad(y, [x for x in args if is_real(x)], d_y)]


PASSES = {"forward": forward, "with backward": forward_and_backward}


def speed_up(label, calls, wanted, dtype):
    # This drops Dynamo's graphs, so each case is compiled for its own type and threads.
    _, code = run_and_get_code(calls["compile"])
    if "Vectorized" not in "".join(code):
        raise SystemExit(f"{label}: Inductor made no vector code, so it would be no fair peer")
    for name, call in calls.items():
        # PyTorch adds up some gradients in bf16, such as that of layer_norm's weight.
        agree(f"{label}, {name}", call(), wanted, ERRORS[dtype] * (1 if name == "ours" else 20))
    best = race_on_threads(calls, 1, 7)
    times(label, best)
    gain = min(best["eager"], best["compile"]) / best["ours"]
    target(f"{label}, 0.9x the better peer", f"{gain:.2f}x", gain >= 0.9)
    return gain


def speed_ups(name, ours, dtype):
    size, args, eager, compiler = case(name, dtype)
    heading(f"{name}, {size}")
    args = [x.requires_grad_() if is_real(x) else x for x in args]
    wide = [x.detach().float().requires_grad_() if is_real(x) else x for x in args]
    d_y = torch.randn_like(ours(*args))
    contenders = {"ours": ours, "eager": eager, "compile": compiler}
    for kind, work in PASSES.items():
        wanted = work(eager, wide, d_y.float())
        calls = {who: functools.partial(work, call, args, d_y) for who, call in contenders.items()}
        for count in THREADS:
            torch.set_num_threads(count)
            cell = f"{kind}, {setting(dtype)}"
            yield cell, speed_up(f"{name} {cell}", calls, wanted, dtype)


def run():
    names, ops = chosen(), opwright.torch.load(build(ROOT / "bench/plain"))
    gains = collections.defaultdict(list)
    for name in names:
        for dtype in F32, BF16:
            for cell, gain in speed_ups(name, getattr(ops, name), dtype):
                gains[cell].append(gain)
    heading(f"Plain kernels at level {ops.__isa__}: gains of {', '.join(names)}")
    for cell, row in sorted(gains.items()):
        print(f"  {cell}: " + " ".join(f"{gain:.2f}" for gain in row))
        mean = statistics.geometric_mean(row)
        target(f"Plain kernels {cell}, geometric mean 1.5x", f"{mean:.2f}x", mean >= 1.5)
