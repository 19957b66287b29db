"""rms_norm against PyTorch's own, eager and compiled."""

import torch
from measure import ROOT, build, heading, race, target, times
from torch._inductor.utils import run_and_get_code

import opwright.torch

EPS = 1e-6
SHAPES = {(64, 1024): (20, 60), (2048, 4096): (1, 15)}  # calls in a row, and rounds
TYPES = torch.float32, torch.float16, torch.bfloat16


def built_in(x, weight):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, EPS)


def compiled_for(x, weight):
    torch.compiler.reset()
    compiled = torch.compile(built_in, fullgraph=True, dynamic=False)
    _, code = run_and_get_code(compiled, x, weight)
    if "Vectorized" not in "".join(code):
        raise SystemExit("Inductor made no vector code, so it would be no fair peer")
    return compiled


def one_thread(tuned, x, weight):
    kernels = {"ours": tuned, "eager": built_in, "compile": compiled_for(x, weight)}
    for kernel in kernels.values():
        torch.testing.assert_close(
            kernel(x, weight), built_in(x.double(), weight.double()).to(x.dtype)
        )
    calls = {name: lambda kernel=kernel: kernel(x, weight) for name, kernel in kernels.items()}
    best = race({**calls, "copy": x.clone}, *SHAPES[x.shape])
    cell = f"{x.shape[0]}x{x.shape[1]} {str(x.dtype).removeprefix('torch.')}"
    times(cell, best)
    eager, compiler, copy = (best[peer] / best["ours"] for peer in ("eager", "compile", "copy"))
    figure = f"{eager:.2f}x; {1 / copy:.2f} of a copy"
    target(f"{cell}, 2.5x eager or within 1.4 of a copy", figure, eager >= 2.5 or 1 / copy <= 1.4)
    target(f"{cell}, 1.1x torch.compile", f"{compiler:.2f}x", compiler >= 1.1)


def two_threads(tuned, x, weight):
    def on(threads, call):
        return lambda: (torch.set_num_threads(threads), call())

    def ours():
        return tuned(x, weight)

    best = race({"one": on(1, ours), "two": on(2, ours), "two-thread copy": on(2, x.clone)}, 3, 15)
    times(x.dtype, best)
    gain, copy = best["one"] / best["two"], best["two"] / best["two-thread copy"]
    figure = f"{gain:.2f}x; {copy:.2f} of a copy"
    target(
        f"{x.dtype}, 1.5x one thread or within 1.2 of a copy", figure, gain >= 1.5 or copy <= 1.2
    )


@torch.no_grad()
def run():
    ops = opwright.torch.load(build(ROOT / "ops"))

    def inputs(shape, dtype):
        return torch.randn(shape, dtype=dtype), torch.randn(shape[-1], dtype=dtype)

    heading(f"rms_norm on one thread, at level {ops.__isa__}")
    torch.set_num_threads(1)
    for shape in SHAPES:
        for dtype in TYPES:
            one_thread(ops.rms_norm, *inputs(shape, dtype))
    heading("rms_norm on two threads, 2048x4096")
    for dtype in TYPES:
        two_threads(ops.rms_norm, *inputs((2048, 4096), dtype))
    torch.set_num_threads(1)
