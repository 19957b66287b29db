"""`opwright check` finds sizes and offsets that are kept in 32 bits, and no others."""

import pytest
from planted import COPY, EACH, MAP, PYTHON, ROWS, SLICE, SLICED, Op, check, project

ROW = "for (int64_t j = 0; j < a->D; j++)"
BYTES = "inputs: {x: 'u8[N, D]'}, outputs: {y: 'u8[N, D]'}"
BOUNDED = ROWS + ", require: N < 2000000 and D < 2000000"
TABLE = "inputs: {x: 'f32[M, D]', at: 'i32[N] in 0..M'}, outputs: {y: 'f32[N, D]'}"
ONE = "inputs: {x: 'f32[N]'}, outputs: {y: 'f32[]'}, require: N > 0"
FILL = "attrs: {n: int}, outputs: {y: 'f32[n]'}, require: n >= 0"
CHOSEN = "inputs: {x: 'f32[N]'}, outputs: {y: 'f32[K <= N]'}"
SUMS = "inputs: {x: 'f32[N]'}, outputs: {y: 'sum f32[]'}, parallel: N"
GRID = "inputs: {x: 'strided f32[B, H]'}, outputs: {y: 'f32[B, H]'}, parallel: [B, H]"
FROM_ROW = "memcpy(a->y + at, a->x + at, a->D * sizeof *a->x); }"

# With `int64_t` for SIZE, each is right.
KERNELS = {
    "length": (MAP, "SIZE n = a->N; for (int64_t i = 0; i < n; i++) a->y[i] = a->x[i];"),
    "cast": (ONE, "*a->y = a->x[(SIZE)a->N - 1];"),
    "backwards": (MAP, "for (SIZE i = a->N; i--;) a->y[i] = a->x[i];"),
    "slice": (SUMS, "for (SIZE i = ctx->begin; i < ctx->end; i++) *a->y += a->x[i];"),
    "width": (ROWS, f"SIZE d = a->D; {SLICE} memset(a->y + i * a->D, 0, (size_t)d * 4);"),
    "offset": (ROWS, f"{SLICE} {{ SIZE at = i * a->D; {FROM_ROW}"),
    "product": (BOUNDED, f"{SLICE} {{ SIZE at = i * a->D; {FROM_ROW}"),
    "unsliced": (BYTES, f"{EACH} {{ SIZE at = i * a->D; {FROM_ROW}"),
    "lookup": (TABLE, f"{EACH} {{ SIZE d = a->at[i] * a->D; {ROW} *a->y = a->x[d + j]; }}"
                      "memset(a->y, 0, a->N * a->D * 4);"),
    "two_axes": (GRID, f"{SLICE} {{ SIZE b = i / a->H; int64_t h = i % a->H;"
                       "a->y[i] = a->x[b * a->x_stride[0] + h * a->x_stride[1]]; }"),
    "step": (GRID, f"SIZE s = a->x_stride[0]; {SLICE}"
                   "a->y[i] = a->x[i / a->H * s + i % a->H * a->x_stride[1]];"),
    "attribute": (FILL, "for (SIZE i = a->n; i--;) a->y[i] = 1;"),
    "chosen": (CHOSEN, "for (SIZE i = a->N; i--;) if (a->x[i] > 0) a->y[(*a->K)++] = 1;"),
}  # fmt: skip
SHORT = "int n = a->N; for (int i = 0; i < n; i++) a->y[i] = a->x[i];"
WRONG = {f"{k}_int": Op(rule, body.replace("SIZE", "int")) for k, (rule, body) in KERNELS.items()}
WRONG["slice_unsigned"] = Op(SUMS, KERNELS["slice"][1].replace("SIZE", "unsigned"))
WRONG["unsliced_unsigned"] = Op(BYTES, KERNELS["unsliced"][1].replace("SIZE", "unsigned"))
WRONG["in_header"] = Op(BYTES, '#include "rows.h"')
RIGHT = {k: Op(rule, body.replace("SIZE", "int64_t")) for k, (rule, body) in KERNELS.items()} | {
    "bounded": Op(MAP + ", require: N < 2147483648", SHORT),
    "refuses": Op(MAP, f'if (a->N > INT32_MAX) return opw_fail(ctx, "too long"); {SHORT}'),
    "remainder": Op(SLICED, f"int odd = a->N % 2; {SLICE} a->y[i] = a->x[i] + odd;"),
    "first_few": Op(ONE, "*a->y = 0; for (int i = 0; i < 999 && i < a->N; i++) *a->y += a->x[i];"),
    "looks_back": Op(
        BYTES + ", require: D > 0",
        f"{EACH} {{ volatile unsigned k = *a->x; int64_t at = i * a->D; {FROM_ROW}",
    ),
    "on_stack": Op(MAP, f"volatile char row[a->N + 1]; row[0] = 0; {COPY}"),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("sizes"), WRONG | RIGHT)
    (folder / "kernels/rows.h").write_text(WRONG["unsliced_int"].body)
    return {f["op"]: f for f in check(folder, status=1, env=PYTHON)["findings"]}


@pytest.mark.parametrize("name", WRONG)
def test_a_size_in_32_bits_is_found(findings, name):
    assert findings[name]["kind"] == "huge-size"
    assert "int64_t" in findings[name]["message"]


@pytest.mark.parametrize("name", RIGHT)
def test_what_is_right_at_any_size_passes(findings, name):
    assert findings.get(name) is None
