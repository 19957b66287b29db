"""`opwright check` gives a kernel its `strided` inputs as views."""

import shlex

import pytest
from planted import SLICE, Op, check, project

READS = "inputs: {x: 'strided f32[N, D]'}, outputs: {y: 'f32[N, D]'}, parallel: N"
WRITES = "inputs: {x: 'mut strided f32[*rows, D]'}, batch: rows"
BOTH = "inputs: {p: 'strided f32[N]', q: 'strided f32[N]?'}, outputs: {y: 'f32[N]'}, batch: N"
CELL = f"const int64_t *s = a->x_stride; {SLICE} for (int64_t d = 0; d < a->D; d++)"


def reads(place, *finding):
    return Op(READS, f"{CELL} a->y[i * a->D + d] = a->x[{place}];", *finding)


def adds(p, q, *finding):
    body = f"{SLICE} a->y[i] = a->p[{p}] + (a->q ? a->q[{q}] : 0);"
    return Op(BOTH, f"const int64_t p = *a->p_stride, q = *a->q_stride; {body}", *finding)


# fmt: off
WRONG = {
    "ignores": reads("i * a->D + d", "on dense inputs", "when x has gaps between its"),
    "last_is_1": reads("i * s[0] + d", "on dense inputs", "elements: a->x_stride = {2, "),
    "by_rows": reads("a->N > 1 && s[0] < s[1] && s[0] > 0 ? i * a->D + d : i * s[0] + d * s[1]",
                     "on dense inputs", "when x is transposed: a->x_stride = {1, 2}"),
    "unsigned_step": reads("i * llabs(s[0]) + d * s[1]", "", "a negative step"),
    "never_0": reads("i * (s[0] ? s[0] : a->D) + d * s[1]", "out of bounds", "a step of 0"),
    "dense_start": reads("ctx->begin * a->D * s[1] + (i - ctx->begin) * s[0] + d * s[1]",
                         "on dense inputs", "gaps between its rows"),
    "borrows": adds("i * p", "i * p", "", "when "),
    "when_equal": adds("p > 1 && p == q ? i : i * p", "i * q", "dense", ", and q has gaps"),
    "clears_gaps": Op(WRITES, f"{CELL} {{ a->x[i * s[0] + d * s[1]] = 1;"
                      "if (i + 1 < a->rows && s[1] == 1 && s[0] > a->D)"
                      "a->x[i * s[0] + a->D] = 0; }",
                      "writes a->x[1], which is in a gap", "gaps between its rows"),
}
RIGHT = {
    "copies": reads("i * s[0] + d * s[1]"),
    "sums": adds("i * p", "i * q"),
    "scales": Op(WRITES, f"{CELL} a->x[i * s[0] + d * s[1]] *= d;"),
    "spreads": Op("inputs: {x: 'broadcast strided f32[*n, D]', y: 'mut f32[*n, D]'}, batch: n",
                  f"{CELL} a->y[i * a->D + d] += a->x[i * s[0] + d * s[1]];"),
    "lengths": Op("inputs: {x: 'f32[K]', n: 'strided i32[M] sum K'}, outputs: {y: 'i32[M]'}",
                  "for (int64_t i = 0; i < a->M; i++) a->y[i] = a->n[i * *a->n_stride];"),
}
# fmt: on


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    return check(project(tmp_path_factory.mktemp("views"), WRONG), status=1)["findings"]


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_step_is_a_finding_that_names_the_layout(findings, name):
    (finding,) = [f for f in findings if f["op"] == name]
    assert finding["kind"] == "strides"
    assert WRONG[name].kind in finding["message"]
    assert WRONG[name].says in finding["message"]
    assert check(*shlex.split(finding["replay"])[2:], status=1)["findings"] == [finding]


def test_kernels_that_follow_their_steps_pass(tmp_path):
    assert [op["status"] for op in check(project(tmp_path, RIGHT))["ops"]] == ["ok"] * len(RIGHT)
