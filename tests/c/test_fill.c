/* Fillers. opw_fill itself checks that the operator accepts what it made. */
#include <math.h>

#include "programs.h"
#include "schema/rules/elements.h"

#define TAKES(...) SCHEMA(.inputs = OPW_ENTRIES(__VA_ARGS__))
#define INDICES(...) TENSOR(OPW_I64, NULL, __VA_ARGS__)

/* They last until the next are asked for. */
static const opw_value *filled(const opw_op *op, const opw_request *request, uint64_t seed) {
  static opw_results args;
  opw_release(args.owner);
  OK(opw_fill(op, request, seed, &args, &error));
  return args.items;
}

typedef struct {
  double least, most, sum;
} summary;

static summary summarise(const opw_value *value) {
  summary s = {INFINITY, -INFINITY, 0};
  for (int64_t i = 0; i < opw_elements(&value->tensor); i++) {
    opw_slot slot;
    opw_read_elements(&value->tensor, i, 1, &slot);
    const double x = opw_dtype_is_real(value->tensor.dtype) ? slot.real : (double)slot.integer;
    s = (summary){fmin(s.least, x), fmax(s.most, x), s.sum + x};
  }
  return s;
}

static void assert_spans(const opw_value *value, double low, double high) {
  const summary s = summarise(value);
  assert_true(s.least >= low && s.least <= low + (high - low) / 20);
  assert_true(s.most <= high && s.most >= high - (high - low) / 20);
}

TEST(dense_and_seeded) {
  const opw_op *op =
      SCHEMA(.types = OPW_ENTRIES({"T", "all"}), .inputs = OPW_ENTRIES({"x", "T[N]"}));
  for (opw_dtype dtype = 0; dtype <= OPW_BOOL; dtype++)
    assert_spans(filled(op, REQUEST(TENSOR(dtype, NULL, 999)), 1), 0, 1);
  assert_true(((float *)filled(op, REQUEST(TENSOR(OPW_C64, NULL, 3)), 1)->tensor.data)[5] > 0);
  const double first = summarise(filled(op, REQUEST(SHAPE(9)), 5)).sum;
  assert_true(summarise(filled(op, REQUEST(SHAPE(9)), 5)).sum == first);
  assert_true(summarise(filled(op, REQUEST(SHAPE(9)), 6)).sum != first);
}

TEST(values_with_lengths) {
  const opw_op *op = TAKES({"values", "f32[K, *F]"}, {"lengths", "i64[M] sum K"});
  const summary lengths = summarise(filled(op, REQUEST(SHAPE(900, 2), INDICES(100)), 1) + 1);
  assert_true(lengths.sum == 900 && lengths.least >= 1 && lengths.most > 12 && lengths.most < 40);
  assert_true(summarise(filled(op, REQUEST(SHAPE(0), INDICES(3)), 1) + 1).most == 0);
  REFUSED(opw_fill(op, REQUEST(SHAPE(2), INDICES(3)), 1, &(opw_results){0}, &error),
          "3 lengths of 1 to 2 do not sum to 2");
  REFUSED(opw_fill(op, REQUEST(SHAPE(2), INDICES(1, 1)), 1, &(opw_results){0}, &error),
          "it needs 1 axis");
}

TEST(values_keys_weights_and_lengths) {
  const opw_op *op = TAKES({"values", "f32[R, D] fill 0..2 * R"}, {"weights", "f32[K] fill 0..K"},
                           {"keys", "i64[K] in 0..R"}, {"lengths", "i64[M] sum K"});
  const opw_value *args =
      filled(op, REQUEST(SHAPE(50, 9), SHAPE(2000), INDICES(2000), INDICES(7)), 1);
  assert_spans(&args[0], 0, 100);
  assert_spans(&args[1], 0, 2000);
  assert_true(summarise(&args[3]).sum == 2000);
  uint64_t rows = 0;
  for (int i = 0; i < 2000; i++) rows |= UINT64_C(1) << ((const int64_t *)args[2].tensor.data)[i];
  assert_int_equal(rows, (UINT64_C(1) << 50) - 1); /* every row, and not just a few */
}

TEST(segment_ids) {
  const opw_value *ids =
      filled(TAKES({"ids", "i32[K] in 0..40 ascending"}), REQUEST(TENSOR(OPW_I32, NULL, 999)), 1);
  assert_spans(ids, 0, 39);
  const int32_t *data = ids->tensor.data;
  for (int i = 1; i < 999; i++) assert_true(data[i - 1] <= data[i]);
}

TEST(fillers_may_be_disallowed) {
  REFUSED(opw_fill(SCHEMA(.name = "Picky", .no_fillers = true), REQUEST(SHAPE(1)), 1,
                   &(opw_results){0}, &error),
          "Picky: it does not allow fillers");
}

TEST(whatever_is_filled_is_accepted) {
  const opw_op *op = SCHEMA(.types = OPW_ENTRIES({"T", "f16 bf16 f32"}, {"I", "i8 u16 i64"}),
                            .inputs = OPW_ENTRIES({"p", "T[B, K] in 0.999..1.01 ascending"},
                                                  {"n", "I[M] in 0..101 sum K"},
                                                  {"more", "I[n2[i]] in -5..i + 1 for i < C"}));
  uint64_t seed = 3;
  for (int i = 0; i < 300; i++) {
    const int64_t segments = (int64_t)(next_random(&seed) % 9);
    const int64_t total = (int64_t)(next_random(&seed) % (uint64_t)(100 * segments + 1));
    const opw_dtype integer = (const opw_dtype[]){OPW_I8, OPW_U16, OPW_I64}[i / 3 % 3];
    const opw_value *args =
        filled(op,
               REQUEST(TENSOR((opw_dtype)(i % 3), NULL, 2, total), TENSOR(integer, NULL, segments),
                       LIST(TENSOR(integer, NULL, 4), TENSOR(integer, NULL, 0))),
               seed);
    assert_true(summarise(&args[1]).sum == (double)total);
  }
}

static opw_status starts_with_nine(const opw_context *ctx) {
  return *(const float *)ctx->inputs[0].tensor.data == 9 ? OPW_OK : opw_fail(ctx, "no nine");
}

static opw_status put_nine(const opw_context *ctx, uint64_t seed) {
  *(float *)ctx->inputs[0].tensor.data = (float)seed;
  return OPW_OK;
}

TEST(a_callback_fills_what_rules_cannot) {
  REFUSED(opw_fill(SCHEMA(.callbacks.validate = starts_with_nine), REQUEST(SHAPE(2)), 9,
                   &(opw_results){0}, &error),
          "no nine; this is in test data");
  const opw_op *op = SCHEMA(.callbacks = {.validate = starts_with_nine, .fill = put_nine});
  assert_true(summarise(filled(op, REQUEST(SHAPE(2)), 9)).most == 9);
}

RUN_TESTS(CASE(dense_and_seeded), CASE(values_with_lengths), CASE(values_keys_weights_and_lengths),
          CASE(segment_ids), CASE(fillers_may_be_disallowed), CASE(whatever_is_filled_is_accepted),
          CASE(a_callback_fills_what_rules_cannot))
