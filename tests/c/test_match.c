/* The interpreter of rules. */
#include <inttypes.h>
#include <stdio.h>

#include "rules.h"
#include "schema/match/refuse.h"

/* The outputs' shapes as text, or the refusal. */
static const char *outcome(const opw_schema *schema, const opw_value *args, opw_trace *trace) {
  static opw_error text;
  opw_match match;
  text.message[0] = '\0';
  opw_workspace_open(&match.workspace);
  if (opw_match_args(&match, schema, args, trace, &text)) return text.message;
  for (const opw_operand *out = schema->outputs; out < schema->outputs + schema->output_count;
       out++) {
    int64_t count = 0;
    opw_shape shape;
    if (opw_match_count(&match, out, &count) || opw_match_shape(&match, out, &shape)) break;
    if (count && shape.rank >= 0) opw_error_add_sizes(&text, shape.sizes, shape.rank);
    if (!count || shape.rank < 0) opw_error_add(&text, count ? "unknown" : "absent");
  }
  return text.message;
}

static const char *value_of(const char *expression, int64_t p, int64_t q) {
  char yaml[256];
  snprintf(yaml, sizeof yaml,
           "attrs: {p: int, q: int, v: 'int[] = [4, 9, 2]'}, outputs: {y: 'f32[100 + (%s)]'}",
           expression);
  return outcome(schema_of(yaml), ARGS(INT(p), INT(q)), NULL);
}

TEST(division_rounds_down) {
  assert_string_equal(value_of("p / q", -7, 2), "[96]");
  assert_string_equal(value_of("p % q", -7, 2), "[101]");
  assert_string_equal(value_of("p % q", 7, -2), "[99]");
  assert_string_equal(value_of("cdiv(p, q)", -7, 2), "[97]");
  assert_string_equal(value_of("cdiv(p, q)", 7, 2), "[104]");
}

TEST(precedence_and_functions) {
  assert_string_equal(value_of("p - q - 2 * -q", 9, 3), "[112]");
  assert_string_equal(value_of("min(p, q, 1) + max(v) + v[-1] + len(v) + sum(v)", 9, 3), "[130]");
  assert_string_equal(value_of("(q == 0 or p / q > 1) + (not 1 < p < 5)", 9, 0), "[102]");
}

TEST(arithmetic_is_checked) {
  assert_contains(value_of("p / q", 1, 0), "divides by zero; here p = 1, q = 0");
  assert_contains(value_of("p * q", INT64_C(1) << 32, INT64_C(1) << 32), "overflows 64 bits");
  assert_contains(value_of("p / q", INT64_MIN, -1), "overflows 64 bits");
  assert_contains(value_of("v[p]", 3, 0), "reads past a list's end");
}

TEST(a_later_input_can_fix_a_run) {
  const opw_schema *schema = schema_of(
      "inputs: {src: 'f32[*A, E, *F]', ptr: 'f32[*A, M + 1]'}, outputs: {y: 'f32[*A, M, *F]'}");
  assert_string_equal(outcome(schema, ARGS(SHAPE(2, 9, 4, 5), SHAPE(2, 4)), NULL), "[2, 3, 4, 5]");
  assert_contains(outcome(schema, ARGS(SHAPE(2, 9), SHAPE(3, 4)), NULL), "axis 0 differs from A");
}

TEST(axes_of_an_absent_input_are_zero_and_unchecked) {
  const opw_schema *schema = schema_of(
      "inputs: {q: 'f32[HQ * hs]', k: 'f32[HK * hs]?'}, attrs: {hs: int}, require: [HQ % HK == 0],"
      "outputs: {y: 'f32[HQ, HK]', z: 'f32[HK] if has(k)'}");
  assert_string_equal(outcome(schema, ARGS(SHAPE(12), SHAPE(4), INT(2)), NULL), "[6, 2][2]");
  assert_string_equal(outcome(schema, ARGS(SHAPE(12), ABSENT, INT(2)), NULL), "[6, 0]absent");
  assert_contains(outcome(schema, ARGS(SHAPE(12), SHAPE(8), INT(2)), NULL),
                  "requires HQ % HK == 0");
}

TEST(only_the_comparisons_of_what_is_absent_are_skipped) {
  const opw_schema *schema = schema_of(
      "attrs: {lo: int, hi: 'int?'}, require: [0 <= lo <= hi, not hi == 0], outputs: {y: 'f32[]'}");
  assert_string_equal(outcome(schema, ARGS(INT(5)), NULL), "[]");
  assert_contains(outcome(schema, ARGS(INT(-5)), NULL), "requires 0 <= lo <= hi");
}

TEST(a_condition_speaks_before_a_let_divides) {
  const opw_schema *schema = schema_of(
      "inputs: {x: 'f32[N]'}, attrs: {s: int}, let: {M: N / s}, require: [s > 0], outputs: {y: "
      "'f32[M]'}");
  assert_string_equal(outcome(schema, ARGS(SHAPE(4), INT(0)), NULL),
                      "f: requires s > 0; here s = 0");
}

TEST(symbols_leave_only_their_own_sizes_unknown) {
  const opw_schema *schema =
      schema_of("inputs: {x: 'f32[N, 2 * D]'}, require: [N > 1], outputs: {y: 'f32[N + 1, D]'}");
  opw_term terms[4];
  opw_trace trace = {terms, OPW_COUNT(terms), 0, 1};
  assert_string_equal(outcome(schema, ARGS(SHAPE(opw_symbol(0), 6)), &trace), "[?, 3]");
  assert_int_equal(trace.count, 1);
  assert_true(terms[0].op == OPW_ADD && terms[0].left == opw_symbol(0) && terms[0].right == 1);
  const opw_value unranked = {OPW_TENSOR, .tensor = {.rank = OPW_UNKNOWN_RANK, .dtype = OPW_F32}};
  assert_string_equal(outcome(schema, ARGS(unranked), &trace), "[?, ?]");
}

TEST(solving_undoes_any_linear_form) {
  const opw_schema *schema = schema_of(
      "inputs: {x: 'f32[c - (X * m + b) * -1]'}, attrs: {m: int, b: int, c: int}, outputs: {y: "
      "'f32[X]'}");
  uint64_t seed = 7;
  for (int i = 0; i < 1000; i++) {
    int64_t n[4];
    for (int j = 0; j < 4; j++) n[j] = 1 + (int64_t)(next_random(&seed) % 1000);
    char wanted[32];
    snprintf(wanted, sizeof wanted, "[%" PRId64 "]", n[0]);
    const opw_value x = SHAPE(n[3] + n[0] * n[1] + n[2]);
    assert_string_equal(outcome(schema, ARGS(x, INT(n[1]), INT(n[2]), INT(n[3])), NULL), wanted);
  }
}

RUN_TESTS(CASE(division_rounds_down), CASE(precedence_and_functions), CASE(arithmetic_is_checked),
          CASE(a_later_input_can_fix_a_run), CASE(axes_of_an_absent_input_are_zero_and_unchecked),
          CASE(only_the_comparisons_of_what_is_absent_are_skipped),
          CASE(a_condition_speaks_before_a_let_divides),
          CASE(symbols_leave_only_their_own_sizes_unknown), CASE(solving_undoes_any_linear_form))
