/* A range with one more value: `in 0..N or -1`. */
#include <math.h>

#include "rules.h"
#include "runtime/api/fillers.h"
#include "schema/rules/elements.h"

static opw_error refusal;

static opw_match *matched(const opw_schema *schema, const opw_value *args) {
  static opw_match match;
  opw_workspace_open(&match.workspace);
  if (opw_match_args(&match, schema, args, NULL, &refusal)) fail_msg("%s", refusal.message);
  return &match;
}

/* Of the first input. */
static bool allows(const opw_schema *schema, const opw_value *args) {
  return !opw_check_values(matched(schema, args), schema->inputs, &args->tensor);
}

#define ONE(dtype, type, value) TENSOR(dtype, &(type){value}, 1)

TEST(integers_are_in_the_range_or_the_other) {
  const opw_schema *schema = schema_of(
      "inputs: {x: 'i64[K] in low..high or other'}, attrs: {low: int, high: int, other: int},"
      "outputs: {y: 'f32[]'}");
  const int64_t edges[] = {INT64_MIN, -(INT64_C(1) << 62), -100,     -1, 0, 1,
                           7,         INT64_MAX - 1,       INT64_MAX};
  uint64_t seed = 1;
  for (int i = 0; i < 5000; i++) {
    int64_t n[4];
    for (int j = 0; j < 4; j++)
      n[j] = edges[j ? 1 + next_random(&seed) % 8 : next_random(&seed) % 9];
    int64_t x[300];
    for (int j = 0; j < 300; j++) x[j] = n[3];
    x[next_random(&seed) % 300] = n[0];
    assert_int_equal(allows(schema, ARGS(TENSOR(OPW_I64, x, 300), INT(n[1]), INT(n[2]), INT(n[3]))),
                     (n[0] >= n[1] && n[0] < n[2]) || n[0] == n[3]);
  }
}

TEST(an_unsigned_type_does_not_wrap) {
  const opw_schema *schema = schema_of(
      "types: {I: [u32, u64]}, inputs: {x: 'I[K] in 0..4 or other'}, attrs: {other: int},"
      "outputs: {y: 'f32[]'}");
  assert_true(allows(schema, ARGS(ONE(OPW_U32, uint32_t, UINT32_MAX), INT(UINT32_MAX))));
  assert_false(allows(schema, ARGS(ONE(OPW_U32, uint32_t, UINT32_MAX), INT(-1))));
  assert_false(allows(schema, ARGS(ONE(OPW_U64, uint64_t, UINT64_MAX), INT(-1))));
  assert_true(allows(schema, ARGS(ONE(OPW_U64, uint64_t, INT64_MAX), INT(INT64_MAX))));
  assert_false(allows(schema, ARGS(ONE(OPW_U64, uint64_t, UINT64_MAX), INT(INT64_MAX))));
}

TEST(a_real_type_rounds_the_other) {
  const opw_schema *schema = schema_of(
      "types: {T: [f32, f64, i32]}, inputs: {x: 'T[K] in 0..1 or other'}, attrs: {other: float},"
      "outputs: {y: 'f32[]'}");
  assert_true(allows(schema, ARGS(ONE(OPW_F32, float, -0.1F), opw_float(-0.1))));
  assert_false(allows(schema, ARGS(ONE(OPW_F64, double, -0.1F), opw_float(-0.1))));
  assert_true(allows(schema, ARGS(ONE(OPW_F32, float, NAN), opw_float(NAN))));
  assert_false(allows(schema, ARGS(ONE(OPW_F32, float, NAN), opw_float(-1))));
  assert_true(allows(schema, ARGS(ONE(OPW_I32, int32_t, -2), opw_float(-2))));
  assert_false(allows(schema, ARGS(ONE(OPW_I32, int32_t, -2), opw_float(-2.5))));
}

/* Fills the first input, and counts the elements that are `other`. */
static int filled_with(const opw_schema *schema, const opw_value *args, double other) {
  uint64_t state = 5;
  if (opw_fill_input(matched(schema, args), schema->inputs, &args->tensor, &state))
    fail_msg("%s", refusal.message);
  assert_true(allows(schema, args));
  int count = 0;
  for (int64_t i = 0; i < opw_elements(&args->tensor); i++) {
    opw_slot x;
    opw_read_elements(&args->tensor, i, 1, &x);
    count += other == (opw_dtype_is_real(args->tensor.dtype) ? x.real : (double)x.integer);
  }
  return count;
}

TEST(test_data_has_the_other_often) {
  const opw_schema *schema = schema_of(
      "types: {T: [f16, i32, u8]}, inputs: {x: 'T[K] in 0..N or -1 ascending'}, attrs: {N: int},"
      "outputs: {y: 'f32[]'}");
  int32_t x[400];
  assert_in_range(filled_with(schema, ARGS(TENSOR(OPW_I32, x, 400), INT(9)), -1), 70, 130);
  assert_in_range(filled_with(schema, ARGS(TENSOR(OPW_F16, x, 400), INT(9)), -1), 70, 130);
  assert_int_equal(filled_with(schema, ARGS(TENSOR(OPW_I32, x, 400), INT(0)), -1), 400);
  assert_int_equal(filled_with(schema, ARGS(TENSOR(OPW_F16, x, 400), INT(0)), -1), 400);
  assert_int_equal(filled_with(schema, ARGS(TENSOR(OPW_U8, x, 400), INT(9)), 255), 0);
}

TEST(lengths_with_the_other_keep_their_sum) {
  const opw_schema *schema =
      schema_of("inputs: {x: 'i32[M] in 4..9 or 0 sum K'}, attrs: {K: int}, outputs: {y: 'f32[]'}");
  int32_t x[40];
  assert_int_equal(filled_with(schema, ARGS(TENSOR(OPW_I32, x, 40), INT(200)), 0), 10);
  assert_int_equal(filled_with(schema, ARGS(TENSOR(OPW_I32, x, 40), INT(5)), 0), 39);
  assert_int_equal(filled_with(schema, ARGS(TENSOR(OPW_I32, x, 40), INT(320)), 0), 0);
}

TEST(a_batch_axis_that_the_other_reads_is_tied) {
  assert_true(
      schema_of("inputs: {x: 'i32[B] in 0..4 or B'}, outputs: {y: 'f32[B]'}, batch: B")->tied);
}

RUN_TESTS(CASE(integers_are_in_the_range_or_the_other), CASE(an_unsigned_type_does_not_wrap),
          CASE(a_real_type_rounds_the_other), CASE(test_data_has_the_other_often),
          CASE(lengths_with_the_other_keep_their_sum),
          CASE(a_batch_axis_that_the_other_reads_is_tied))
