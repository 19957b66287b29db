"""What a build and a call cost, against PyTorch's own ways to add an operator."""

import functools
import os
import shutil
import tempfile
import time
import unittest.mock
from pathlib import Path

import torch
from measure import ROOT, build, heading, race, target, times
from torch.utils.cpp_extension import load_inline

import opwright.torch

RMS_NORM = """\
library: cold
ops:
  rms_norm:
    types:
      T: [f32, f64, f16, bf16]
    inputs:
      x: T[*rows, D]
      weight: T[D]
    attrs:
      eps: float = 1e-6
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 4 * rows * D
"""
GRAD = "    grad: auto\n"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cold_build(folder, kernels, definition):
    """The best of three, in seconds."""
    projects = [Path(tempfile.mkdtemp(dir=folder)) for _ in range(3)]
    for project in projects:
        shutil.copytree(ROOT / kernels, project / "kernels")
        (project / "ops.yaml").write_text(definition)
    return min(seconds(lambda project=project: build(project)) for project in projects)


def inline_builds(folder):
    """From the text to an operator: the best of three in an empty cache, and then in a full one."""
    source = (ROOT / "bench/plain/kernels/rms_norm.c").read_text()
    cold, cached = [], []
    for number in range(3):
        # Each is a new library, so that the cold call registers its operators too.
        text = (RMS_NORM + GRAD).replace("cold", f"cell{number}")
        define = functools.partial(opwright.torch.inline, text, rms_norm=source)
        with unittest.mock.patch.dict(os.environ, OPWRIGHT_CACHE=str(folder / "cache")):
            cold.append(seconds(define))
            cached.append(seconds(define))
    return min(cold), min(cached)


def cold_builds(folder):
    """Leaves the C++ operator loaded."""
    best = {
        "tuned": cold_build(folder, "bench/written/kernels", RMS_NORM),
        "plain with grad: auto": cold_build(folder, "bench/plain/kernels", RMS_NORM + GRAD),
    }
    source = (ROOT / "bench/peer.cpp").read_text()
    options = {"extra_cflags": ["-O3"], "is_python_module": False, "build_directory": str(folder)}
    peer = seconds(lambda: load_inline("peer", source, **options))
    heading("Cold build of one operator")
    times("rms_norm in four types and three levels", {**best, "load_inline": peer}, "s")
    for (name, ours), wanted in zip(best.items(), (20, 15), strict=True):
        target(f"{name}, {wanted}x load_inline", f"{peer / ours:.1f}x", peer / ours >= wanted)
    cold, cached = inline_builds(folder)
    times("inline of the plain one", {"cold": cold, "cached": cached}, "s")
    target("inline, 20x load_inline", f"{peer / cold:.1f}x", peer / cold >= 20)
    target("cached, under a tenth of cold", f"{cached / cold:.3f}", cached / cold < 0.1)


@torch.library.custom_op("python_peer::neg", mutates_args=())
def python_neg(x: torch.Tensor) -> torch.Tensor:
    return torch.neg(x)


python_neg.register_autograd(lambda _, d_y: -d_y)


def calls():
    names = {
        "ours": opwright.torch.load(build(ROOT / "bench/project")).neg,
        "cxx": torch.ops.peer.neg.default,
        "custom_op": python_neg,
    }
    statements = {name: f"{name}(x)" for name in names}
    heading("One call on 8 floats")
    with torch.no_grad():
        best = race(statements, 1000, 60, {**names, "x": torch.randn(8)})
    times("no_grad", best)
    cxx, python = best["ours"] / best["cxx"], best["custom_op"] / best["ours"]
    target("at most 1.3 of a C++ operator", f"{cxx:.2f}", cxx <= 1.3)
    target("4x custom_op", f"{python:.2f}x", python >= 4)
    times("grad mode", race(statements, 1000, 30, {**names, "x": torch.randn(8)}))
    del statements["cxx"]  # it has no gradient
    names |= {"x": torch.randn(8, requires_grad=True), "d_y": torch.randn(8)}
    for label, then in {
        "recording a gradient": "",
        "forward and backward": ".backward(d_y)",
    }.items():
        best = race({name: call + then for name, call in statements.items()}, 200, 150, names)
        times(label, best)
        ratio = best["ours"] / best["custom_op"]
        target(f"{label}, at most 0.8 of custom_op", f"{ratio:.2f}", ratio <= 0.8)


def alternating():
    names = {"neg": opwright.torch.load(build(ROOT / "bench/project")).neg}
    shapes = {"a": (2, 6), "b": (3, 4), "c": (4, 3), "d": (6, 2)}
    names |= {name: torch.randn(shape) for name, shape in shapes.items()}
    statements = {"one shape": "neg(a); " * 4, "four in turn": "neg(a); neg(b); neg(c); neg(d)"}
    with torch.no_grad():
        best = race(statements, 250, 60, names)
    times("shapes", {name: time / 4 for name, time in best.items()})
    ratio = best["four in turn"] / best["one shape"]
    target("four shapes in turn, at most 1.1 of one", f"{ratio:.2f}", ratio <= 1.1)


def run():
    with tempfile.TemporaryDirectory() as folder:
        cold_builds(Path(folder))
    calls()
    alternating()
