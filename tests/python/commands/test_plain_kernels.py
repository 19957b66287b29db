"""Each command, on a project whose kernel is made into vector code and has a derived gradient."""

import json
import os
import re
import zipfile

import numpy as np
import pytest
from support import SANITIZED, build, copy_project, opwright, run, stand_in_cuda, write

from opwright.numpy import load

RULES = """
library: plain
ops:
  f:
    inputs: {x: 'f32[N]'}
    outputs: {y: 'f32[N]'}
    grad: auto
"""
KERNEL = """
#include "f.h"
#include "factor.h"
OPW_KERNEL(f) {
  for (int64_t i = 0; i < a->N; i++) a->y[i] = FACTOR * a->x[i] * a->x[i];
  return OPW_OK;
}
"""
FILES = {"ops.yaml": RULES, "kernels/f.c": KERNEL, "kernels/factor.h": "#define FACTOR 2\n"}
X = np.full(1, 3, "f4")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def results(project, **options):
    ops = load(build(project, **options))
    return ops.f(X)[0], ops.f_grad(X, X / 3)[0]


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = write(tmp_path_factory.mktemp("plain") / 'it\'s "a" $path é\\*', FILES)
    assert opwright("build", project).stderr == ""
    assert sorted(os.listdir(project / "build/vectors")) == ["f.c", "f_grad.c"]
    return project


@pytest.fixture
def project(built, tmp_path):
    return copy_project(built, tmp_path)


def test_an_edit_reaches_the_vector_code_and_the_gradient(project):
    assert "up to date" in opwright("build", project).stdout
    assert results(project) == (18, 12)
    edit(project / "kernels/factor.h", "2", "5")
    assert results(project) == (45, 30)
    edit(project / "kernels/f.c", " * a->x[i];", ";")
    assert results(project) == (15, 5)
    assert "up to date" in opwright("build", project).stdout


def test_what_is_no_longer_derived_or_vectorised_goes(project):
    edit(project / "ops.yaml", "grad: auto", "as_written: true")
    assert not hasattr(load(build(project)), "f_grad")
    left = [path.name for path in project.glob("build/[dvi]*/*")]
    assert left == ["f.h"]
    edit(project / "ops.yaml", "as_written: true", "grad: auto")
    assert results(project) == (18, 12)
    assert "up to date" in opwright("build", project).stdout


def test_an_edit_between_reading_and_compiling_is_not_lost(tmp_path):
    """The edit is undone afterwards, so only what the compiler really read can show it."""
    compiler = """
        cc "$@" || exit
        case "$*" in *names.c*) [ ! -f edit ] || echo '#define FACTOR 5' > kernels/factor.h;; esac
    """
    rules = RULES.replace("    grad: auto\n", "")
    kernel = KERNEL.replace("  return", '  __asm__("");\n  return')
    write(tmp_path, {**FILES, "ops.yaml": rules, "kernels/f.c": kernel, "my": compiler, "edit": ""})
    one_core = ("taskset", "-c", min(os.sched_getaffinity(0)))
    run(*one_core, SANITIZED, "build", tmp_path, env={"CC": "sh my"})
    assert load(tmp_path / "build/libplain.so").f(X) == 45
    (tmp_path / "edit").unlink()
    write(tmp_path, {"kernels/factor.h": FILES["kernels/factor.h"]})
    assert load(build(tmp_path, env={"CC": "sh my"})).f(X) == 18


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_compiler_speaks_once_and_only_of_the_users_lines(tmp_path, compiler):
    kernel = write(tmp_path, FILES) / "kernels/f.c"
    env = {"CC": compiler, "CFLAGS": "-Wextra -Wshadow -Wconversion -Wfloat-equal -Wpedantic"}

    def places(status=0):
        said = opwright("build", cwd=tmp_path, env=env, status=status).stderr
        assert "opwright's fault" not in said
        return re.findall(r"^(\S+:\d+):\d+: (?:warning|error)", said, re.M)

    # Only gcc's optimiser sees this.
    edit(kernel, "  return", "  float two[2] = {0};\n  a->y[0] += two[2];\n  return")
    assert places() == ["kernels/f.c:6"]
    assert (tmp_path / "build/vectors/f.c").exists()
    edit(kernel, "two[2];", "two[0] + none;")
    assert places(status=1) == ["kernels/f.c:6"]


def test_an_error_in_the_vector_code_is_called_opwrights(project):
    compiler = """
        case "$*" in *vectors/f.c*) sed -i s/OPW_OK/none/ build/vectors/f.c;; esac
        exec cc "$@"
    """
    said = opwright("build", write(project, {"my": compiler}), env={"CC": "sh my"}, status=1).stderr
    assert said.count("kernels/f.c: note: an error in generated code is opwright's fault") == 1


def test_the_library_has_no_unused_kernel(built):
    assert "opw_as_written" in run("nm", built / "build/objects/kernels/f/baseline-.o").stdout
    assert "opw_as_written" not in run("nm", built / "build/libplain.so").stdout


def test_check_loads_a_helper_for_the_kernel_as_written_too(project):
    write(project, {"ops.yaml": RULES + "build: {libraries: lib/libh.so}", "lib/h.c": "int h;"})
    run("cc", "-shared", "h.c", "-o", "libh.so", cwd=project / "lib")
    assert "No findings" in opwright("check", project, "--op", "f", "--case", "N=3").stdout


def test_a_kernel_may_be_saved_on_windows_and_ask_for_features(project):
    text = "\ufeff#define _GNU_SOURCE 1\n#define _DEFAULT_SOURCE" + KERNEL
    (project / "kernels/f.c").write_bytes(text.replace("\n", "\r\n").encode())
    assert opwright("build", project).stderr == ""
    assert results(project) == (18, 12)
    assert "kernels/f.c:6: vectorised" in opwright("show", project).stdout


def test_a_debugger_gets_the_users_lines(project):
    env = {"CFLAGS": "-O0 -g"}
    shown = run("gdb", "-nx", "-batch", "-ex", "info line f.c:4", build(project, env=env)).stdout
    assert 'Line 4 of "kernels/f.c" starts at address' in shown
    assert "f is compiled as written, for -O0" in opwright("show", project, env=env).stdout


def test_a_file_for_a_derived_operator_is_not_passed_over(project):
    write(project, {"kernels/f_grad.c": ""})
    message = "kernels/f_grad.c: this file is not used, since f has `grad: auto`"
    assert message in opwright("build", project, status=1).stderr
    shown = opwright("show", project)
    assert message in shown.stderr
    definition, kernel = shown.stdout.split("ops.yaml\n")[1].split("\n// kernels/f_grad.c\n")
    rules = RULES.replace("auto", "f_grad") + definition
    assert results(write(project, {"ops.yaml": rules, "kernels/f_grad.c": kernel})) == (18, 12)


def test_show_writes_nothing_and_takes_only_harmless_flags(tmp_path):
    flags = "build: {cflags: -D FACTOR=2 -wrapper ./trap -B. -D @more -I@more}"
    trap = "#!/bin/sh\ntouch ran\n"
    files = {"ops.yaml": RULES + flags, "kernels/factor.h": "", "more": "X -fplugin=./trap"}
    write(tmp_path, {**FILES, **files, "trap": trap, "cc1": trap})
    run("chmod", "+x", "trap", "cc1", cwd=tmp_path)
    before = files_in(tmp_path)
    assert "OPW_KERNEL(f_grad)" in opwright("show", tmp_path).stdout
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("form", ["--json", "--markdown"])
def test_show_gives_a_project_the_operators_of_its_library(built, form):
    shown = opwright("show", built, form).stdout
    assert "f_grad" in shown
    assert shown == opwright("show", built / "build/libplain.so", form).stdout


def test_pack_and_bench_have_the_derived_operator(project):
    opwright("pack", project)
    (wheel,) = project.glob("build/*.whl")
    assert b"def f_grad(" in zipfile.ZipFile(wheel).read("plain/numpy.pyi")
    words = ("--op", "f_grad", "--size", "N=64", "--time", "0.001", "--json")
    (result,) = json.loads(opwright("bench", project, *words).stdout)["results"]
    assert (result["op"], result["outcome"]) == ("f_grad", "timed")


def test_definitions_keep_the_word(built, tmp_path):
    opwright("convert", built, "--to", "yaml", "-o", tmp_path / "same.yaml")
    assert "grad: auto" in (tmp_path / "same.yaml").read_text()
    opwright("new", tmp_path / "next", "--from", built)
    assert os.listdir(tmp_path / "next/kernels") == ["f.c"]
    assert hasattr(load(build(tmp_path / "next")), "f_grad")


def test_a_derived_operator_may_have_a_cuda_kernel_of_the_users(project):
    kernel = '#include "f_grad.h"\nOPW_KERNEL(f_grad) { return OPW_OK; }\n'
    write(project, {"kernels/f_grad.cu": kernel})
    assert "its CUDA kernels need --cuda" in opwright("build", project, env={"CFLAGS": "-w"}).stdout
    opwright("build", project, "--cuda", env=stand_in_cuda())
    assert "up to date" in opwright("pack", project).stdout


def test_gen_gives_gaudi_the_gradient_or_says_why_not(project, tmp_path):
    opwright("gen", "-i", project, "-c", "gaudi2", "-op", "f", "-out", "g", cwd=tmp_path)
    assert '"plain::f_grad"' in (tmp_path / "g/glue/f.cpp").read_text()
    opwright("gen", "-i", project, "-c", "gaudi2", "-op", "f_grad", "-m", "1", cwd=tmp_path / "g")
    assert (tmp_path / "g/kernels/f_grad.c").exists()
    (project / "kernels/f.c").unlink()
    said = opwright("gen", "-i", project, "-c", "gaudi2", "-out", tmp_path / "h").stderr
    assert "kernels/f.c: there is no such file" in said
    assert "no gradient is derived" in said


def test_gen_gives_an_ai_cpu_the_derived_kernel(project, tmp_path):
    edit(project / "kernels/f.c", "FACTOR * a->x[i]", "opw_times(sqrtf(a->x[i]), opw_detach(2.0f))")
    opwright("gen", "-i", project, "-c", "aicpu", "-out", tmp_path / "a")
    sources = sorted(tmp_path.glob("a/cpukernel/impl/f*.c"))
    assert len(sources) == 2
    run("cc", "-fsyntax-only", "-Werror", *sources)
