"""The CUDA that is generated from bench/plain, against a device copy and torch.compile.

`make gpu-test` runs this, with one of: bandwidth, f32, bf16. In a rehearsal the same steps run on
the CPU, and no time is shown.
"""

import functools
import os
import statistics
import sys
import traceback

import torch
from measure import ROOT, build, heading, missed, target, times
from plain_cases import BF16, ERRORS, F16, F32, agree, case, chosen, is_real
from plain_kernels import PASSES

import opwright.torch

DEVICE = "cuda" if os.environ.get("OPWRIGHT_ON_GPU") else "cpu"
ROWS, WIDTH, CALLS, ROUNDS = 16384, 4096, 20, 15


def race_on_the_gpu(calls):
    """Each one's best time for one call, in microseconds, by the GPU's own clock."""
    best = dict.fromkeys(calls, float("inf"))
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(ROUNDS):
        for name, call in calls.items():
            call()
            torch.cuda._sleep(10**7)  # all are queued meanwhile, so no launch's cost is counted
            start.record()
            for _ in range(CALLS):
                call()
            end.record()
            end.synchronize()
            best[name] = min(best[name], start.elapsed_time(end) * 1e3 / CALLS)
    return best


def captured(call):
    """A backward pass takes longer to queue than to run, so it is timed as a graph."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        call()
    return graph.replay


def bandwidth(ops):
    for dtype in F32, F16, BF16:
        x, weight = (torch.randn(s, dtype=dtype, device=DEVICE) for s in ((ROWS, WIDTH), WIDTH))
        label = f"rms_norm at {ROWS}x{WIDTH} in {dtype}"
        wanted = torch.nn.functional.rms_norm(x.float(), [WIDTH], weight.float(), 1e-6)
        agree(label, [ops.rms_norm(x, weight)], [wanted], ERRORS[dtype])
        if DEVICE == "cuda":
            best = race_on_the_gpu(
                {"ours": functools.partial(ops.rms_norm, x, weight), "copy": x.clone}
            )
            times(f"{label}, {2 * x.nbytes / best['ours'] / 1e3:.0f} GB/s", best)
            share = best["copy"] / best["ours"]
            target(f"{label}, 85% of a copy's bandwidth", f"{share:.0%}", share >= 0.85)


def gains_of(name, ours, dtype):
    torch.compiler.reset()
    size, args, eager, compiled = case(name, dtype)
    heading(f"{name}, {size}")
    args = [x.to(DEVICE) if torch.is_tensor(x) else x for x in args]
    args = [x.requires_grad_() if is_real(x) else x for x in args]
    wide = [x.detach().float().requires_grad_() if is_real(x) else x for x in args]
    d_y = torch.randn_like(ours(*args))
    for kind, work in PASSES.items():
        wanted = work(eager, wide, d_y.float())
        contenders = {"ours": ours, "compile": compiled}
        calls = {who: functools.partial(work, call, args, d_y) for who, call in contenders.items()}
        for who, call in calls.items():
            # PyTorch adds up some gradients in bf16.
            agree(
                f"{name} {kind}, {who}",
                call(),
                wanted,
                ERRORS[dtype] * (2 if who == "ours" else 20),
            )
        if DEVICE == "cuda":
            best = race_on_the_gpu({who: captured(call) for who, call in calls.items()})
            times(kind, best)
            yield kind, best["compile"] / best["ours"]


def speed(ops, dtype):
    gains = {kind: {} for kind in PASSES}
    for name in chosen():
        try:
            for kind, gain in gains_of(name, getattr(ops, name), dtype):
                gains[kind][name] = gain
        except (Exception, SystemExit):  # the others' figures are still wanted
            traceback.print_exc()
            target(f"{name} runs and agrees", "no", False)
    for kind, row in gains.items():
        if row:
            heading(f"{kind}, {dtype}: " + ", ".join(f"{n} {gain:.2f}" for n, gain in row.items()))
            mean = statistics.geometric_mean(row.values())
            target(f"geometric mean of {len(row)}, 1x torch.compile", f"{mean:.2f}x", mean >= 1)


PARTS = {
    "bandwidth": bandwidth,
    "f32": functools.partial(speed, dtype=F32),
    "bf16": functools.partial(speed, dtype=BF16),
}


def run(part):
    ops = opwright.torch.load(build(ROOT / "bench/plain", "--cuda"))
    if DEVICE == "cuda":
        heading(f"On {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}")
        torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured
        torch.backends.cudnn.allow_tf32 = False  # or a convolution is no reference for f32
    PARTS[part](ops)


if __name__ == "__main__":
    run(sys.argv[1])
    sys.exit(bool(missed))
