"""`opwright check` on 8-bit reals, `T_acc` operands, `or` and lists: right kernels and wrong."""

import pytest
from planted import EACH, SLICE, Op, X, check, project, types

NARROW = types("f8e4m3, f8e5m2") + "inputs: {x: 'strided T[N]'}, outputs: {y: 'T[N]'}, batch: N"
TOTALS = types("bf16, f8e4m3") + (
    "inputs: {x: 'T[N]'}, outputs: {y: 'sum T[]', wide: 'sum T_acc[]'}, batch: N"
)
PADDED = "inputs: {x: 'f32[M]', at: 'i32[N] in 0..M or -1'}, outputs: {y: 'f32[N]'}, batch: N"
LISTS = (
    "inputs: {ps: 'mut f32[*s[i]] for i < N', gs: 'f32[*s[i]] for i < N',"
    "cs: 'f32[] for j < K', seen: 'mut strided i32[D]'}"
)
ROWS = "inputs: {ps: 'mut f32[*s[i], B] for i < N', x: 'f32[B]'}, batch: B"
HALVES = "(x): return x * 1.5"
STEPS = """(ps, gs, cs, seen):
    for p, g in zip(ps, gs): p -= g * sum(cs)
    seen += 1"""


def narrow(factor, *finding):
    body = f"{SLICE} opw_store(a->y + i, opw_load(a->x + i * *a->x_stride) * {factor});"
    return Op(NARROW, body, *finding, reference=HALVES)


def step(count, *finding):
    body = (
        f"float c = 0; for (int64_t j = 0; j < a->{count}; j++) c += *a->cs[j];"
        f"{EACH} for (int64_t k = 0; k < a->s[i]; k++) a->ps[i][k] -= a->gs[i][k] * c;"
        "for (int64_t d = 0; d < a->D; d++) a->seen[d * *a->seen_stride]++;"
    )
    return Op(LISTS, body, *finding, reference=STEPS)


def rows(term, *finding):
    each = f"{EACH} for (int64_t b = ctx->begin; b < ctx->end; b++)"
    body = f"{each} for (int64_t k = 0; k < a->s[i]; k++) a->ps[i][k * a->B + b] += {term};"
    return Op(ROWS, body, *finding)


OPS = {
    "narrow": narrow("1.5f"),
    "narrow_wrong": narrow("2.5f", "reference"),
    "totals": Op(TOTALS, f"{SLICE} {{ *a->y += {X}; *a->wide += {X}; }}"),
    "totals_wrong": Op(TOTALS, f"{SLICE} {{ *a->y += {X}; *a->wide += {X} / a->N; }}", "batch"),
    "padded": Op(PADDED, f"{SLICE} a->y[i] = a->at[i] < 0 ? 0 : a->x[a->at[i]];"),
    "padded_wrong": Op(PADDED, f"{SLICE} a->y[i] = a->x[a->at[i]];", "out-of-bounds"),
    "step": step("K"),
    "step_wrong": step("N", "out-of-bounds"),
    "listed": rows("a->x[b]"),
    "listed_wrong": rows("a->x[0]", "batch"),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return check(project(tmp_path_factory.mktemp("notation"), OPS), status=1)


@pytest.mark.parametrize("name", OPS)
def test_only_the_wrong_kernel_has_a_finding(report, name):
    assert [f["kind"] for f in report["findings"] if f["op"] == name] == OPS[name].kind.split()
    (op,) = [op for op in report["ops"] if op["name"] == name]
    assert op["compared"] > 50 or OPS[name].kind or not OPS[name].reference
