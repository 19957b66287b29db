"""What a build and a call cost, against PyTorch's own ways to add an operator."""

import shutil
import tempfile
import time
from pathlib import Path

import torch
from measure import ROOT, build, heading, race, target, times
from torch.utils.cpp_extension import load_inline

import opwright.torch


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cold_builds(folder):
    """Leaves the C++ operator loaded."""
    operators = (ROOT / "ops/ops.yaml").read_text().split("\nops:\n")[1]
    first_operator = "library: cold\nops:\n" + operators.split("    grad:")[0]
    ours = []
    for attempt in "abc":
        shutil.copytree(ROOT / "ops/kernels", folder / attempt / "kernels")
        (folder / attempt / "ops.yaml").write_text(first_operator)
        ours.append(seconds(lambda attempt=attempt: build(folder / attempt)))
    source = (ROOT / "bench/peer.cpp").read_text()
    options = {"extra_cflags": ["-O3"], "is_python_module": False, "build_directory": str(folder)}
    peer = seconds(lambda: load_inline("peer", source, **options))
    heading("Cold build of one operator")
    times("rms_norm in four types and three levels", {"ours": min(ours), "load_inline": peer}, "s")
    target("20x load_inline", f"{peer / min(ours):.1f}x", peer / min(ours) >= 20)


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
    times(
        "recording a gradient",
        race(statements, 1000, 15, {**names, "x": torch.randn(8, requires_grad=True)}),
    )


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
