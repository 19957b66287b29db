"""Calls on views, against the same calls on dense tensors."""

import ctypes
import functools
import time
from pathlib import Path

import torch
from measure import ROOT, build, heading, race, target, times

import opwright.torch

SHAPES = {(256, 1024): (10, 60), (2048, 4096): (1, 25)}  # calls in a row, and rounds


def status_bytes(key):
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if key in line)
    return 1024 * int(line.split()[1])


def peak_growth(call):
    """How far one call raises the process's memory, its result included."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    result = call()
    growth = status_bytes("VmHWM") - before
    del result
    return growth


def compare(label, op, views, number, rounds, room):
    """`room` is the size of a copy that the call must not make."""
    dense = [view.contiguous() for view in views]
    calls = {"view": functools.partial(op, *views), "dense": functools.partial(op, *dense)}
    torch.testing.assert_close(calls["view"](), calls["dense"](), rtol=0, atol=0)
    best = race(calls, number, rounds, clock=time.thread_time)
    times(label, best)
    ratio = best["view"] / best["dense"]
    target(f"{label}, at most 1.2 of dense", f"{ratio:.2f}", ratio <= 1.2)
    more = peak_growth(calls["view"]) - peak_growth(calls["dense"])
    target(f"{label}, no buffer of its size", f"{max(more, 0) >> 10} KiB more", more < room / 2)


def batch_operators():
    rms_norm = opwright.torch.load(build(ROOT / "ops")).rms_norm
    add = opwright.torch.load(build(ROOT / "bench/project")).add
    heading("batch: operators on views, on one thread")
    for (rows, width), effort in SHAPES.items():
        x, apart = torch.randn(rows, width), torch.randn(rows, 2 * width)[:, :width]
        row, column = torch.randn(width), torch.randn(rows, 1)
        cases = {
            "rms_norm, rows apart": (rms_norm, [apart, row]),
            "add, rows apart": (add, [apart, x]),
            "add, one row broadcast": (add, [x, row.expand_as(x)]),
            "add, one column broadcast": (add, [x, column.expand_as(x)]),
        }
        for label, (op, views) in cases.items():
            compare(f"{rows}x{width} {label}", op, views, *effort, x.nbytes)


def paged_cache():
    ops = opwright.torch.load(build(ROOT / "examples/paged"))
    blocks, page, heads, width, tokens = 2048, 16, 8, 128, 4
    cache = torch.randn(blocks, 2, page, heads, width)
    keys, values = cache[:, 0], cache[:, 1]
    heading(f"Views of one cache of {cache.nbytes >> 20} MiB")
    new, slots = torch.randn(tokens, heads, width), torch.arange(tokens) * 1000
    compare("four tokens written", ops.cache_write, [new, keys, slots], 100, 60, keys.nbytes)
    table = torch.randperm(blocks, dtype=torch.int32)[: tokens * 16].view(tokens, 16)
    lengths = torch.full((tokens,), 16 * page, dtype=torch.int32)
    inputs = [torch.randn(tokens, 4 * heads, width), keys, values, table, lengths]
    decode = functools.partial(ops.paged_decode, scale=width**-0.5)
    compare("four tokens decoded", decode, inputs, 1, 40, keys.nbytes)


def run():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with torch.no_grad():
        batch_operators()
        paged_cache()
    torch.set_num_threads(threads)
