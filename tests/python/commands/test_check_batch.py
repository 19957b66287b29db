"""`opwright check` holds an operator to the promise of `batch:`, and suggests it where it holds."""

import shlex

import pytest
from planted import SLICE, Op, X, check, project, types

ROWS = "inputs: {x: 'f32[N, D]'}, outputs: {y: 'f32[N, D]'}"
RUN = "inputs: {x: 'f32[*n]'}, outputs: {y: 'f32[*n]'}"
GRID = "inputs: {x: 'f32[B, H]'}, outputs: {y: 'f32[B, H]'}"
TOTAL = "inputs: {x: 'f32[N]'}, outputs: {y: 'sum f32[]'}"
CELL = f"{SLICE} for (int64_t d = 0, at = i * a->D; d < a->D; d++, at++)"
DOUBLE = f"{SLICE} a->y[i] = 2 * a->x[i];"
HEADS = "inputs: {q: 'f32[S, H]', k: 'f32[S, HK]'}, outputs: {y: 'f32[S, H]'}, require: [HK > 0, H % HK == 0]"  # noqa: E501
GROUPED = f"{SLICE} a->y[i] = a->q[i] * a->k[i / a->H * a->HK + i % a->H / (a->H / a->HK)];"
DROPOUT = f"{SLICE} a->y[i] = (uint64_t)(i + 1) * 0x9e3779b97f4a7c15 >> 62 ? a->x[i] : 0;"
PARENTS = "inputs: {x: 'f32[N]', up: 'i64[N] fill 0..N'}, outputs: {y: 'f32[N]'}"

# fmt: off
BROKEN = {
    "dropout": Op(RUN + ", batch: n", DROPOUT, "its position along n",
                  "write `parallel: n` in place of `batch: n`"),
    "centres": Op(ROWS + ", batch: N", f"{CELL} {{ float s = 0; for (int64_t r = 0; r < a->N; r++)"
                  "s += a->x[r * a->D + d]; a->y[at] = a->x[at] - s / a->N; }",
                  "other items along N", case="x: f32[2, 1]"),
    "neighbour": Op(ROWS + ", batch: N", f"{CELL} a->y[at] = a->x[at] + (i ? a->x[at - a->D] : 0);",
                    "other items along N", case="x: f32[2, 1]"),
    "grouped": Op(HEADS + ", batch: [S, H]", GROUPED, "its position along H",
                  "write `batch: S` and `parallel: [S, H]` in place of `batch: [S, H]`"),
    "scaled": Op(RUN + ", batch: n", f"{SLICE} a->y[i] = a->x[i] / a->n;", "the size of n",
                 case="x: f32[2]"),
    "when_long": Op(RUN + ", batch: n", f"{SLICE} a->y[i] = a->x[i] + (a->n > 3000);",
                    "the size of n"),
    "by_rank": Op(RUN + ", batch: n", f"{SLICE} a->y[i] = a->x[i] + ctx->inputs[0].tensor.rank;",
                  "the shape of n"),
    "mean": Op(TOTAL + ", batch: N", f"{SLICE} *a->y += a->x[i] / a->N;",
               "not the total of its parts along N", case="x: f32[2]"),
    "weighs": Op(TOTAL + ", batch: N", f"{SLICE} *a->y += a->x[i] * i;", "their order along N"),
    "in_place": Op("inputs: {x: 'mut f32[N]'}, batch: N", f"{SLICE} a->x[i] += i;",
                   "its position along N"),
    "listed": Op("inputs: {xs: 'f32[B, n[i]] for i < K'}, outputs: {y: 'f32[B]'}, batch: B",
                 f"{SLICE} a->y[i] = a->K && a->n[0] ? a->xs[0][0] : 0;", "other items along B"),
}

# Each with what is to be suggested for it, as its `says`.
KEPT = {
    "plain": Op(RUN + ", parallel: n", DOUBLE, says="`batch: n` in place of `parallel: n`"),
    "product": Op(GRID + ", let: {both: H * B}, parallel: both", DOUBLE,
                  says="`batch: [B, H]` in place of `parallel: both`"),
    "leading": Op(HEADS + ", let: {SH: S * H}, parallel: SH", GROUPED,
                  says="`batch: S` and `parallel: [S, H]` in place of `parallel: SH`"),
    "further": Op(GRID + ", batch: B, parallel: [B, H]", DOUBLE, says="`batch: [B, H]` in place"),
    "seeded": Op(RUN + ", parallel: n", DROPOUT),
    "climbs": Op(PARENTS + ", parallel: N", f"{SLICE} a->y[i] = a->x[a->up[i]];"),
    "uncompiled": Op("inputs: {x: 'f32[N]', pad: 'f32[N + 1]'}, outputs: {y: 'f32[N]'},"
                     "parallel: N", DOUBLE),
    "counted": Op(RUN + ", parallel: n, stateful: true", DOUBLE),
    "cancels": Op(types("bf16, f16, f32, i8, u64, bool") + "inputs: {x: 'T[*n]'},"
                  "outputs: {y: 'sum T[]'}, batch: n", f"{SLICE} *a->y += {X};"),
    "tails": Op(RUN + ", batch: n", f"{SLICE} a->y[i] = i < a->n / 4 * 4 ? a->x[i] / 3"
                ": a->x[i] * (1 / 3.f);"),
    "counts": Op("inputs: {bin: 'i32[N] in 0..K', seen: 'mut i32[K]'}, batch: N",
                 f"{SLICE} __atomic_add_fetch(a->seen + a->bin[i], 1, __ATOMIC_RELAXED);"),
    "broadcasts": Op("inputs: {p: 'broadcast f32[*n]', q: 'broadcast f32[*n]?'},"
                     "outputs: {y: 'f32[*n]'}, batch: n",
                     f"{SLICE} a->y[i] = a->p[i] + (a->q ? a->q[i] : 0);"),
    "along": Op("inputs: {x: 'f32[*A, N at dim, *F]'}, attrs: {dim: int = -1},"
                "outputs: {y: 'f32[*A]'}, batch: A",
                f"{SLICE} a->y[i] = a->N && a->F ? a->x[i * a->N * a->F] + a->N : 0;"),
}
# fmt: on


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    return check(project(tmp_path_factory.mktemp("batch"), BROKEN), status=1)["findings"]


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    report = check(project(tmp_path_factory.mktemp("batch"), KEPT))
    return {op["name"]: op["notes"] for op in report["ops"]}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_promise_is_explained_shrunk_and_replayed(broken, name):
    op = BROKEN[name]
    (finding,) = [f for f in broken if f["op"] == name]
    assert finding["kind"] == "batch"
    assert f" {op.kind}: " in finding["message"]
    assert op.says in finding["message"]
    assert op.case in finding["arguments"]
    assert check(*shlex.split(finding["replay"])[2:], status=1)["findings"] == [finding]


@pytest.mark.parametrize("name", KEPT)
def test_batch_is_suggested_only_where_it_holds_and_compiles(kept, name):
    suggestions = [note for note in kept[name] if "batch:" in note]
    assert len(suggestions) == bool(KEPT[name].says)
    assert all(f"write {KEPT[name].says}" in note for note in suggestions)
