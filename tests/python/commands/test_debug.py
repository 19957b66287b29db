"""Findings name the user's lines, and --debug has sanitizers, and stops a real gdb at them."""

import json
import re
import shlex
import sys

import pytest
from planted import COPY, EACH, MAP
from support import INSTALLED, constant_project, opwright, run, write

HELPER = """
static inline float neighbour(const float *x, int64_t i) {
  return x[i + 1];
}
"""
# Each kernel's lines from the second on, and the line of its fault.
KERNELS = {
    "past": ([EACH, "a->y[i + (a->N == 17)] = a->x[i] * 2;"], 3),
    "null": ([COPY, "volatile float *volatile p = NULL;", "if (a->N > 2) *p = 1;"], 4),
    "called": ([EACH, "a->y[i] = neighbour(a->x, i);"], 3),
    "hangs": ([COPY, "for (volatile int spin = a->N > 2; spin;) {}"], 3),
    "scratch": (["volatile char *s = opw_scratch(ctx, 10);", "s[10] = 1;", COPY], 3),
    # Only a sanitizer sees these two.
    "heap": (["volatile char *p = malloc(3);", "p[a->N > 2 ? 3 : 0] = 1;",
              "free((char *)p);", COPY], 3),
    "overflow": (["volatile int n = INT32_MAX;", "if (a->N > 2) n = n + 1;", COPY], 3),
    "sound": ([EACH, "a->y[i] = a->x[i] * 2;"], 3),
}  # fmt: skip


class Project:
    """Its kernels leave out their own headers, and its folder's name needs quotes."""

    def __init__(self, parent, compiler):
        self.options = {"cwd": parent, "env": {"CC": compiler}}
        self.compiler = compiler
        self.folder = parent / "my ops"
        rules = "".join(f"  {op}: {{{MAP}}}\n" for op in KERNELS)
        files = {"ops.yaml": f"library: faulty\nops:\n{rules}", "kernels/near.h": HELPER}
        for op, (lines, _) in KERNELS.items():
            first = '#include "near.h"' if op == "called" else "#include <stdlib.h>"
            files[f"kernels/{op}.c"] = "\n".join(
                [first, f"OPW_KERNEL({op}) {{ {lines[0]}", *lines[1:], "return OPW_OK; }"]
            )
        write(self.folder, files)

    def findings(self, ops, *words):
        words = ["check", "my ops", "--json", "--timeout", "1", "--op", ops, *words]
        report = json.loads(run(INSTALLED, *words, status=1, **self.options).stdout)
        return {finding["op"]: finding for finding in report["findings"]}

    def gdb(self, command, *steps):
        asked = [word for step in steps for word in ("-ex", step)]
        words = ["gdb", "-nx", "-batch", *asked, "--args", *command]
        return run(*words, **self.options).stdout


@pytest.fixture(scope="module", params=["gcc", "clang"])
def project(request, tmp_path_factory):
    return Project(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="module")
def findings(project):
    return project.findings("past,null,called,hangs,scratch")


def place(op):
    return {"file": f"my ops/kernels/{op}.c", "line": KERNELS[op][1]}


def with_debug(finding):
    _, *words = shlex.split(finding["replay"])
    return [INSTALLED, *words, *([] if "--debug" in words else ["--debug"])]


def stopped_in(op):
    return rf"#\d+ .*opw_kernel_{op} .* at kernels/{op}\.c:{KERNELS[op][1]}\n"


def test_a_finding_names_the_users_lines_by_default(findings):
    inner = {"called": [{"file": "my ops/kernels/near.h", "line": 2}]}
    assert len(findings) == 5
    assert {op: finding["at"] for op, finding in findings.items()} == {
        op: [*inner.get(op, []), place(op)] for op in findings
    }
    assert findings["called"]["message"].endswith(
        "; at my ops/kernels/near.h:2, called from my ops/kernels/called.c:3"
    )


def test_gdb_stops_a_replay_at_the_fault(project, findings):
    shown = project.gdb(with_debug(findings["past"]), "run", "backtrace", "print i", "print a->N")
    assert re.search(stopped_in("past"), shown)
    assert "$1 = 16\n$2 = 17\n" in shown
    assert re.search(r"^#0 .*opw_kernel_past", shown, re.M)


def test_gdb_stops_at_a_hang_and_in_the_padding_of_scratch(project, findings):
    op = {"gcc": "hangs", "clang": "scratch"}[project.compiler]  # one each, to save time
    assert re.search(stopped_in(op), project.gdb(with_debug(findings[op]), "run", "backtrace"))


def test_sanitizers_find_what_fences_cannot(project):
    found = project.findings("heap,overflow", "--debug")
    assert "heap-buffer-overflow, in a write" in found["heap"]["message"]
    assert "signed integer overflow" in found["overflow"]["message"]
    assert [finding["at"] for finding in found.values()] == [[place("heap")], [place("overflow")]]
    assert found["heap"]["replay"].endswith(" --debug")
    shown = project.gdb(with_debug(found["heap"]), "run", "backtrace")
    assert re.search(stopped_in("heap"), shown)


def test_a_breakpoint_is_reached_in_a_case_that_passes(project):
    command = [INSTALLED, "check", "my ops", "--op", "sound", "--case", "N=5", "--debug"]
    steps = ["set breakpoint pending on", "break sound.c:3", "run", "print a->N", "delete"]
    shown = project.gdb(command, *steps, "continue")
    assert "No findings" in shown
    assert "$1 = 5\n" in shown
    assert "exited normally" in shown


def test_a_host_loads_a_debug_build_and_the_real_one_is_kept(project, findings):
    library = project.folder / "build/libfaulty.so"
    before = library.read_bytes()
    said = run(INSTALLED, "build", "my ops", "--debug", **project.options).stdout
    assert "load my ops/build/debug/libfaulty.so" in said
    assert library.read_bytes() == before
    program = (
        "import numpy as np, opwright.numpy;"
        "opwright.numpy.load('my ops/build/debug/libfaulty.so').null(np.ones(4, np.float32))"
    )
    shown = project.gdb([sys.executable, "-c", program], "run", "backtrace 2")
    assert re.search(stopped_in("null"), shown)


def test_a_derived_kernel_and_the_projects_other_sources_have_lines_too(tmp_path):
    files = {
        "ops.yaml": f"library: sine\nbuild: {{sources: [cos.c]}}\nops:\n  f: {{{MAP}, grad: auto}}",
        "kernels/f.c": f"OPW_KERNEL(f) {{ {EACH} a->y[i] = sinf(a->x[i]); return OPW_OK; }}",
        "cos.c": "float cosf(float x) {\n  return x + *(volatile float *)0;\n}\n",
    }
    words = ["check", "--op", "f_grad", "--case", "N=3", "--json"]
    done = opwright(*words, cwd=write(tmp_path, files), status=1)
    inner, outer = json.loads(done.stdout)["findings"][0]["at"]
    assert inner == {"file": "cos.c", "line": 2}
    assert outer["file"] == "build/derived/f_grad.c"
    assert "cos(" in (tmp_path / outer["file"]).read_text().splitlines()[outer["line"] - 1]


def test_a_gradient_that_is_checked_alone_reports_a_fault_of_its_forward_kernel(tmp_path):
    files = {
        "ops.yaml": f"library: past\nops:\n  f: {{{MAP}, grad: auto}}",
        "kernels/f.c": f"OPW_KERNEL(f) {{ {EACH}\n a->y[i] = a->x[i + 1];\n return OPW_OK; }}",
    }
    write(tmp_path, files)
    for op in "f_grad", "f":
        done = opwright("check", "--op", op, "--case", "N=3", "--json", cwd=tmp_path, status=1)
        (finding,) = json.loads(done.stdout)["findings"]
        assert (finding["op"], finding["at"]) == (op, [{"file": "kernels/f.c", "line": 2}])
        assert ("in f, whose results it takes" in finding["message"]) == (op == "f_grad")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_exception_that_cpp_catches_is_no_finding(tmp_path, compiler):
    constant_project(tmp_path, "helper()", head="build: {sources: [t.cpp], libraries: [stdc++]}")
    source = 'extern "C" float helper() { try { throw 2; } catch (int n) { return n; } }'
    write(tmp_path, {"t.cpp": source})
    words = ["check", "--op", "f", "--case", "N=3", "--debug"]
    assert "No findings" in run(INSTALLED, *words, cwd=tmp_path, env={"CC": compiler}).stdout


def test_debug_is_not_for_cuda():
    done = opwright("check", "--debug", "--device", "cuda", status=2)
    assert "compute-sanitizer" in done.stderr
