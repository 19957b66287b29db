"""Gaudi's glue for every test, compiled against PyTorch and the stand-in in tests/vendors/gaudi."""

import functools
import importlib.metadata
import importlib.util
import re
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, SANITIZED, opwright, run, write

from hosts.vendors import PROJECTS, compiled, once

STAND_IN = ROOT / "tests/vendors/gaudi"
# What both APIs take.
PLAIN = """
  norm:
    types: {T: [f32, bf16, f16]}
    inputs: {x: "T[*rows, D]", weight: "T[D]"}
    attrs: {eps: float = 1e-6, step: int = 1, keep: bool = false}
    require: [step > 0]
    outputs: {y: "T[*rows, cdiv(D, step)]", scale: "f32[*rows] if keep"}
  scatter_grad:
    types: {T: [f32, bf16], I: [i32, i64]}
    inputs: {table: "mut T[N, D]", at: "I[K]", seen: "mut i32[N]"}
    outputs: {rows: "T[K, D]"}
  cast:
    types: {U: [f32, i8]}
    inputs: {x: "f32[N]"}
    attrs: {to: dtype(U) = i8}
    outputs: {y: "U[N]"}
  bump:
    inputs: {x: "mut f32[N]"}
"""
# What only the current one takes.
RICH = """
  pad:
    inputs: {x: "f32[N]", bias: "f32[N]?"}
    attrs:
      sides: int[2] = [1, 2]
      mode: enum(zero, edge, wrap) = edge
      gains: float[] = [0.5]
      tag: str = "hi"
      limit: int?
      round: enum(up, down)?
    outputs: {y: "f32[N + sum(sides)]"}
"""
# What only `gen` takes: no rule, fields whose first names are not free, and a callback.
LOOSE = """
  loose:
    inputs: {x: f32}
    attrs: {a_len: int, a: "int[]", has_b: int, b: "int?", restrict: int, new: int}
    outputs: {y: f32}
  guarded:
    inputs: {x: "f32[N]"}
    outputs: {y: "f32[N]"}
    callbacks: {validate: is_sorted}
"""
# Their kernels are written in the test, in PyTorch.
TRAINED = """
  affine:
    inputs: {x: "f32[N]", scale: "f32[N]?", bias: "broadcast f32[*S]?", gate: "f32[N]?"}
    attrs: {gain: float = 1, power: "int?", more: bool = false, floor: float = -inf}
    outputs: {y: "f32[N]", twice: "f32[N] if more", spare: "f32[N]"}
    grad: affine_grad
  affine_grad:
    inputs: {d_twice: "f32[N]?", y: "f32[N]", scale: "f32[N]?", d_y: "f32[N]", x: "f32[N]"}
    attrs: {power: int = 7, extra: int = 5, floor: float = 3, gain: float}
    outputs: {d_bias: "f32[N]", d_scale: "f32[N] if gain > 0", d_x: "f32[N]"}
  lonely:
    inputs: {x: "f32[N]"}
    outputs: {y: "f32[N]"}
    grad: lonely_grad
  lonely_grad:
    inputs: {d_y: "f32[N]"}
    outputs: {d_x: "f32[N]"}
  pick:
    inputs: {at: "i32[K] in 0..4 ascending", lengths: "i64[M]? sum K"}
    attrs: {top: int = 2}
    outputs: {y: "i32[K] in 0..top"}
"""


def gen(folder, ops, *flags, library="mine", unit="gaudi2", **options):
    write(folder, {f"{library}.yaml": f"library: {library}\nops:{ops}"})
    words = "-i", f"{library}.yaml", "-c", unit, "-out", library, *flags
    return opwright("gen", *words, cwd=folder, **options)


def generate_project(folder, project):
    """Adds each operator that `gen` takes, and gives what it says of each other."""
    library = f"{project}_gaudi"  # PyTorch may have the built library too
    text = (PROJECTS[project] / "ops.yaml").read_text()
    write(folder, {"ops.yaml": text.replace(f"library: {project}", f"library: {library}")})
    refusals = {}
    for op in re.findall(r"(?m)^  (\w+):$", text.partition("\nops:")[2]):
        words = [
            SANITIZED,
            "gen",
            "-i",
            "ops.yaml",
            "-c",
            "gaudi3",
            "-out",
            library,
            "-m",
            "1",
            "-op",
            op,
        ]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        if done.returncode:
            refusals[op] = done.stderr
    return refusals


def compile_glue(folder, library):
    """In one translation unit, since PyTorch's headers take most of the time."""
    lines = []
    for source in sorted(folder.glob("*/glue/*.cpp")):
        names = f"{source.stem}_glue", f"{source.stem.title().replace('_', '')}Params"
        lines += [f"#define {name} {source.parts[-3]}_{name}" for name in names]
        lines.append(f'#include "{source}"')
        lines += [f"#undef {name}" for name in (*names, f"{source.stem.upper()}_PARAMS_H")]
    lines.append('extern "C" const char *launched() { return stand_in::launched.c_str(); }\n')
    write(folder, {"all.cpp": "\n".join(lines)})
    torch = Path(importlib.util.find_spec("torch").origin).parent
    flags = "-std=c++20 -fmax-errors=3 -O0 -Wall -Wextra -Werror -shared -fPIC all.cpp"
    folders = f"-isystem{torch}/include", f"-I{STAND_IN}", f"-L{torch}/lib"
    run("c++", *folders, *flags.split(), "-o", library, "-lc10", "-ltorch_cpu", cwd=folder)


@once
def library():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gen(folder, PLAIN + RICH + LOOSE + TRAINED, library="current")
        (folder / "current/glue/lonely_grad.cpp").unlink()
        gen(folder, PLAIN, "--legacy", library="legacy", unit="gaudi")
        for project in PROJECTS:
            generate_project(folder, project)
        torch = importlib.metadata.version("torch")
        return compiled(
            f"gaudi_{torch}", [folder, STAND_IN], functools.partial(compile_glue, folder)
        )
