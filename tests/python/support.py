"""Paths and helpers that the tests share."""

import functools
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Without this, CUDA means the test device.
ON_GPU = bool(os.environ.get("OPWRIGHT_ON_GPU"))
# `make gpu-test` names the one command that it has.
COMMAND = os.environ.get("OPWRIGHT_COMMAND")
INSTALLED = Path(COMMAND or Path(sys.executable).with_name("opwright"))
# `make test-c` builds this one with ASan and UBSan.
SANITIZED = Path(COMMAND or ROOT / "build/dev/opwright")


def run(*words, cwd=None, env=None, status=0):
    done = subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env={
            **os.environ,
            "ASAN_OPTIONS": "exitcode=99",
            "UBSAN_OPTIONS": "exitcode=99",
            **(env or {}),
        },
        capture_output=True,
        text=True,
        errors="replace",
        timeout=900,
    )
    assert done.returncode == status, f"{words} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def opwright(*words, **options):
    return run(SANITIZED, *words, **options)


def python(source, *arguments, **options):
    """Runs the source in a fresh process, and returns what it printed."""
    return run(sys.executable, "-c", textwrap.dedent(source), *arguments, **options).stdout


def build(project, *flags, **options):
    opwright("build", project, *flags, **options)
    (library,) = Path(project).glob("build/lib*.so")
    return library


@functools.cache
def stand_in_cuda():
    """The environment in which --cuda builds for the test device of tests/device."""
    run("flock", ROOT / "tests/device/Makefile", "make", "-C", ROOT / "tests/device")
    return {"NVCC": str(ROOT / "build/device/bin/nvcc")}


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


def copy_project(project, folder):
    """With what has been compiled, which no other build is changing meanwhile."""
    run("flock", project / "build/objects/lock", "cp", "-a", project, folder)
    return folder / project.name


def rms_norm_project(folder):
    """ops/ cut down to a plain kernel and a tuned one, for tests that compile it another way."""
    shutil.copytree(ROOT / "ops/kernels", folder / "kernels")
    whole = (ROOT / "ops/ops.yaml").read_text()
    kept = re.findall(r"^  (?:rms_norm|silu_and_mul\w*|fused_group):\n(?:    .*\n)+", whole, re.M)
    return write(folder, {"ops.yaml": "library: opwright_ops\nops:\n" + "".join(kept)})


def constant_project(folder, value, library="constant", head="", op="f"):
    """One operator, which fills its output with the C expression `value`."""
    return write(
        folder,
        {
            "ops.yaml": f"library: {library}\n{head}\nops:\n  {op}:\n    inputs:\n      x: f32[N]\n"
            "    outputs:\n      y: f32[N]\n",
            f"kernels/{op}.c": f'#include "{op}.h"\nfloat helper(void);\nOPW_KERNEL({op}) {{\n'
            f"  for (int64_t i = 0; i < a->N; i++) a->y[i] = {value};\n  return OPW_OK;\n}}\n",
        },
    )
