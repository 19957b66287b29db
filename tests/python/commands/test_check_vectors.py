"""`opwright check` holds vector code to the kernel as it is written, and says whose a fault is."""

import sys

import pytest
from planted import EACH, MAP, SLICE, SLICED, Op, check, project
from support import INSTALLED, run, write

SLOPE = "inputs: {x: 'f64[N]'}, outputs: {y: 'f64[N]'}, grad: auto"
OURS = "this is opwright's fault, and not that of kernels/{0}.c: give {0} `as_written: true`"

# It rounds the constants in the vector code of one derived kernel.
SPOILING_COMPILER = """
    #!/bin/sh
    case "$*" in *vectors/spoilt_grad*) exec cc -fsingle-precision-constant "$@";; esac
    exec cc "$@"
"""
ENV = {"PYTHON": sys.executable, "CC": "sh compiler", "CFLAGS": "-w"}


def misread(written, read):
    """Plants a fault of opwright's, by showing its reader another text."""
    return f"#ifdef OPW_READING\n{read}\n#else\n{written}\n#endif"


def miscopied(value, *finding):
    return Op(MAP, misread(f"{EACH} a->y[i] = a->x[i];", f"{EACH} a->y[i] = {value};"), *finding)


GUARD = 'if (a->N == 3) return opw_fail(ctx, "three");'
TWICE = f"{EACH} a->y[i] = 2 * a->x[i];"
TOTAL = f"float total = 0; {EACH} total += expf(a->x[i]);"
ROOM = "float room[32];"
# fmt: off
OPS = {
    "sound": Op(MAP, f"{TOTAL} {EACH} a->y[i] = erff(a->x[i]) / total;"),
    "differs": miscopied("a->x[i] * 1.001f", "vector-code", "as the kernel is written, but"),
    "special": miscopied("a->x[i] + 0 * a->x[i]", "vector-code", "nan in its vector code"),
    "strays": miscopied("a->x[i + 1]", "vector-code", "in its vector code alone: reads out of"),
    "accepts": Op(MAP, misread(GUARD, "") + f"\n{TWICE}", "vector-code", "only the kernel as it"),
    # The faults from here on are the user's, though the vector code lacks them.
    "hidden": Op(MAP, misread(f"{EACH} a->y[i] = a->x[i + 1];", TWICE), "out-of-bounds", "input x"),
    "overlaps": Op(
        SLICED, misread(TWICE, f"{SLICE} a->y[i] = 2 * a->x[i];"), "slicing", "two slices write"
    ),
    "narrow": Op(
        SLICED, "for (int i = ctx->begin; i < (int)ctx->end; i++) a->y[i] = 2 * a->x[i];",
        "huge-size", "int64_t",
    ),
    # A huge size that only the vector code shows is still laid at an int in the user's text.
    "cut": Op(
        MAP, misread(TWICE, "for (int i = 0; i < (int)a->N; i++) a->y[i] = 2 * a->x[i];"),
        "huge-size", "int64_t",
    ),
    "unzeroed": Op(
        MAP, f"{ROOM} {EACH} room[i % 32] += 1; {EACH} a->y[i] = a->x[i] + room[i % 32];",
        "unwritten", "from memory that is uninitialised",
    ),
}
# fmt: on


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    ops = {
        **OPS,
        "spoilt": Op(SLOPE, f"{EACH} a->y[i] = 0.1 * a->x[i];"),
        "wrong": Op(SLOPE, f"{EACH} a->y[i] = opw_with_derivative(2 * a->x[i], a->x[i], 3);"),
    }
    return write(project(tmp_path_factory.mktemp("vectors"), ops), {"compiler": SPOILING_COMPILER})


@pytest.mark.parametrize("name", OPS)
def test_a_fault_is_laid_at_the_right_door(folder, name):
    op = OPS[name]
    findings = check(folder, "--op", name, status=int(bool(op.kind)), env=ENV)["findings"]
    assert (folder / f"build/vectors/{name}.c").exists()
    assert [finding["kind"] for finding in findings] == ([op.kind] if op.kind else [])
    for finding in findings:
        assert op.says in finding["message"]
        assert (OURS.format(name) in finding["message"]) == (op.kind == "vector-code")


def test_a_derived_kernel_is_compared_too_and_as_written_cures_it(folder):
    (finding,) = check(folder, "--op", "spoilt", status=1, env=ENV)["findings"]
    assert (finding["op"], finding["kind"]) == ("spoilt_grad", "vector-code")
    assert OURS.format("spoilt") in finding["message"]
    cured = project(folder / "cured", {"spoilt": Op(SLOPE + ", as_written: true", "")})
    files = {name: (folder / name).read_text() for name in ("compiler", "kernels/spoilt.c")}
    assert check(write(cured, files), env=ENV)["ok"]


def test_a_finding_in_a_derived_kernel_names_the_users_file(folder):
    (finding,) = check(folder, "--op", "wrong", status=1, env=ENV)["findings"]
    assert finding["kind"] == "gradient"
    assert "derived from kernels/wrong.c" in finding["message"]


def test_the_projects_build_is_left_alone(folder):
    run(INSTALLED, "build", folder, env=ENV)
    before = (folder / "build/libtried.so").read_bytes()
    check(folder, "--op", "sound", "--case", "N=3", env=ENV)
    assert "up to date" in run(INSTALLED, "build", folder, env=ENV).stdout
    assert (folder / "build/libtried.so").read_bytes() == before
