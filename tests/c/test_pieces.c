/* `batch:` operators on random views, against the same call on dense copies. */
#include <stdlib.h>

#include "programs.h"
#include "runtime/call/call.h"
#include "runtime/call/layout.h"
#include "runtime/call/threads.h"

enum { MOST_AXES = 5, MOST_TENSORS = 6 };

typedef struct {
  int64_t shape[MOST_AXES], strides[MOST_AXES];
  int32_t *memory;
  opw_tensor tensor;
} view;

static int64_t below(uint64_t *seed, int64_t limit) {
  return (int64_t)(next_random(seed) % (uint64_t)limit);
}

/* Dense, or with its axes shuffled, spaced out, reversed or, if it may, repeated. */
static void draw(view *v, int rank, const int64_t *shape, bool may_repeat, uint64_t *seed) {
  int order[MOST_AXES] = {0, 1, 2, 3, 4};
  const int64_t manner = below(seed, 5);
  for (int i = 1; i < rank && (manner == 1 || manner == 4); i++) {
    const int64_t j = below(seed, i + 1);
    const int held = order[i];
    order[i] = order[j];
    order[j] = held;
  }
  int64_t room = 1;
  int64_t start = 0;
  for (int i = rank - 1; i >= 0; i--) {
    const int axis = order[i];
    const int64_t twist = manner < 2 ? 0 : below(seed, 6);
    if (twist == 1) room = 2 * room + 1;
    v->shape[axis] = shape[axis];
    v->strides[axis] = twist == 2 && may_repeat ? 0 : twist == 3 ? -room : room;
    if (twist == 3 && shape[axis]) start += room * (shape[axis] - 1);
    if (v->strides[axis] && shape[axis]) room *= shape[axis];
  }
  v->memory = malloc((size_t)room * sizeof *v->memory);
  for (int64_t i = 0; i < room; i++) v->memory[i] = (int32_t)below(seed, 100);
  v->tensor = (opw_tensor){v->memory + start, v->shape, v->strides, rank, OPW_I32};
}

static opw_tensor dense_copy(const opw_tensor *tensor) {
  const opw_tensor copy = opw_dense_view(tensor, malloc((size_t)opw_elements(tensor) * 4 + 1));
  opw_tensor_copy(&copy, tensor);
  return copy;
}

static void assert_same(const opw_tensor *got, const opw_tensor *dense) {
  const opw_tensor copy = dense_copy(got);
  assert_true(opw_same_shape(got, dense));
  assert_true(!memcmp(copy.data, dense->data, (size_t)opw_elements(dense) * 4));
  free(copy.data);
}

typedef struct {
  view items[MOST_TENSORS];
  int count;
} results;

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *unused) {
  (void)unused;
  results *made = self;
  view *v = &made->items[result.position];
  made->count++;
  for (int i = 0; i < tensor->rank; i++) {
    v->shape[i] = tensor->shape[i];
    if (tensor->strides) v->strides[i] = tensor->strides[i];
  }
  tensor->data = v->memory = malloc((size_t)opw_elements(tensor) * 4 + 1);
  v->tensor = (opw_tensor){v->memory, v->shape, tensor->strides ? v->strides : NULL, tensor->rank,
                           tensor->dtype};
  return OPW_OK;
}

static opw_status on_two_threads(void *self, int64_t count, opw_task *task, void *job) {
  (void)self;
  opw_share_with_own_threads(2, count, task, job);
  return OPW_OK;
}

static atomic_long entries;
static int permuted;

static results call(const opw_op *op, const opw_value *args, bool takes_strides) {
  static results made[2]; /* their tensors point into them */
  results *own = &made[takes_strides];
  own->count = 0;
  const opw_host host = {own, allocate, .pool = {NULL, on_two_threads},
                         .takes_strides = takes_strides};
  OK(opw_call(op, args, &host, &error));
  return *own;
}

/* Frees the views. */
static void compare_with_dense(const opw_op *op, view *inputs, int count) {
  opw_value args[MOST_TENSORS] = {0};
  opw_value dense[MOST_TENSORS] = {0};
  for (int i = 0; i < count; i++) {
    args[i] = opw_tensor_value(inputs[i].tensor);
    dense[i] = opw_tensor_value(dense_copy(&inputs[i].tensor));
  }
  const results wanted = call(op, dense, false);
  const results got = call(op, args, true);
  for (int i = 0; i < got.count; i++) {
    assert_same(&got.items[i].tensor, &wanted.items[i].tensor);
    permuted += got.items[i].tensor.strides != NULL;
    free(got.items[i].memory);
    free(wanted.items[i].memory);
  }
  for (int i = 0; i < count; i++) {
    assert_same(&inputs[i].tensor, &dense[i].tensor);
    free(dense[i].tensor.data);
    free(inputs[i].memory);
  }
}

#define IN(i) ((int32_t *)ctx->inputs[i].tensor.data)
#define OUT(i) ((int32_t *)ctx->outputs[i].data)
#define KERNEL(name) \
  static opw_status name(const void *params __attribute__((unused)), const opw_context *ctx)

static int64_t size_from(uint64_t *seed, int64_t large) {
  return below(seed, 40) ? 1 + below(seed, below(seed, 3) ? 4 : large) : 0;
}

KERNEL(combine) {
  entries++;
  for (int64_t i = ctx->begin; i < ctx->end; i++) OUT(0)[i] = 1000 * IN(0)[i] + IN(1)[i];
  return OPW_OK;
}

static const opw_descriptor combine_descriptor = {
    .schema = {.inputs = OPW_ENTRIES({"x", "i32[*n] in 0..100"}, {"b", "broadcast i32[*n]"}),
               .outputs = OPW_ENTRIES({"y", "i32[*n]"}),
               .batch = RULE("n"),
               .flops = RULE("50 * n")},
    .kernel = combine};

TEST(elementwise_operators_keep_a_permutation) {
  const opw_op *op = registered(combine_descriptor);
  uint64_t seed = 1;
  for (int round = 0; round < 600; round++) {
    const int rank = (int)below(&seed, 5);
    int64_t shape[MOST_AXES];
    int64_t thin[MOST_AXES];
    for (int i = 0; i < rank; i++) {
      shape[i] = size_from(&seed, rank > 2 ? 20 : 300);
      thin[i] = below(&seed, 3) ? shape[i] : 1;
    }
    view inputs[2];
    const int dropped = (int)below(&seed, rank + 1);
    draw(&inputs[0], rank, shape, true, &seed);
    draw(&inputs[1], rank - dropped, thin + dropped, true, &seed);
    compare_with_dense(op, inputs, 2);
  }
  assert_true(permuted > 20);
}

TEST(a_permuted_tensor_is_one_piece_and_rows_that_lie_apart_are_one_each) {
  opw_descriptor whole = combine_descriptor;
  whole.schema.flops.rule = NULL;
  const opw_op *op = registered(whole);
  static int32_t memory[8 * 1024];
  const opw_value last = {OPW_TENSOR,
                          .tensor = {memory, SIZES(2, 3, 40, 5), SIZES(600, 1, 15, 3), 4, OPW_I32}};
  const opw_value apart = {OPW_TENSOR,
                           .tensor = {memory, SIZES(8, 512), SIZES(1024, 1), 2, OPW_I32}};
  entries = 0;
  const results kept = call(op, (opw_value[]){last, last}, true);
  assert_int_equal(entries, 1);
  assert_memory_equal(kept.items[0].strides, last.tensor.strides, 4 * sizeof(int64_t));
  free(kept.items[0].memory);
  free(call(op, (opw_value[]){apart, apart}, true).items[0].memory);
  assert_int_equal(entries, 1 + 8);
}

/* No operand starts with both batch axes, and some have only one. */
KERNEL(scatter_about) {
  const int64_t B = opw_size(ctx, "B");
  const int64_t H = opw_size(ctx, "H");
  const int64_t L = opw_size(ctx, "L");
  int32_t *row = opw_scratch(ctx, (size_t)(L + ctx->end) * sizeof *row);
  if (opw_size(ctx, "BH") != B * H) return opw_fail(ctx, "a let was not worked out again");
  const opw_tensor *gain = &ctx->inputs[2].tensor;
  for (int64_t item = ctx->begin; item < ctx->end; item++) {
    const int64_t b = item / H;
    const int64_t h = item % H;
    for (int64_t l = 0; l < L; l++) {
      const int64_t at = gain->strides ? h * gain->strides[0] + l * gain->strides[1] : h * L + l;
      row[l] = IN(0)[(l * B + b) * H + h] * IN(2)[at] + IN(3)[l];
      OUT(0)[(h * L + l) * B + b] = row[l];
      ((int64_t *)ctx->outputs[1].data)[l * H + h] += row[l];
      IN(1)[(b * L + l) * H + h] += row[l];
    }
  }
  return OPW_OK;
}

TEST(batch_axes_may_be_anywhere) {
  const opw_op *op = registered((opw_descriptor){
      .schema = {.inputs = OPW_ENTRIES({"x", "i32[L, B, H]"}, {"state", "mut i32[B, L, H]"},
                                       {"gain", "strided i32[H, L]"}, {"bias", "i32[L]"}),
                 .let = OPW_ENTRIES({"BH", "B * H"}),
                 .outputs = OPW_ENTRIES({"y", "i32[H, L, B]"}, {"total", "sum i32[L, H]"}),
                 .batch = RULE("[B, H]"),
                 .flops = RULE("500 * BH * L")},
      .kernel = scatter_about});
  uint64_t seed = 2;
  for (int round = 0; round < 400; round++) {
    const int64_t B = size_from(&seed, 30);
    const int64_t H = size_from(&seed, 30);
    const int64_t L = size_from(&seed, 200);
    view inputs[4];
    draw(&inputs[0], 3, SIZES(L, B, H), true, &seed);
    draw(&inputs[1], 3, SIZES(B, L, H), false, &seed);
    draw(&inputs[2], 2, SIZES(H, L), true, &seed);
    draw(&inputs[3], 1, SIZES(L), true, &seed);
    compare_with_dense(op, inputs, 4);
  }
}

/* An item's heads depend on their position, so only `rows` is a batch axis. */
KERNEL(number_heads) {
  const int64_t H = opw_size(ctx, "H");
  const int64_t D = opw_size(ctx, "D");
  for (int64_t item = ctx->begin; item < ctx->end; item++) {
    for (int64_t i = item * D; i < (item + 1) * D; i++) {
      OUT(0)[i] = IN(0)[i] + (int32_t)(1000 * (item % H));
      IN(1)[i] += IN(0)[i];
    }
  }
  return OPW_OK;
}

TEST(slices_may_share_an_item) {
  const opw_op *op = registered((opw_descriptor){
      .schema = {.inputs = OPW_ENTRIES({"x", "i32[*rows, H, D]"}, {"seen", "mut i32[*rows, H, D]"}),
                 .outputs = OPW_ENTRIES({"y", "i32[*rows, H, D]"}),
                 .batch = RULE("rows"),
                 .parallel = RULE("[rows, H]"),
                 .flops = RULE("5000 * rows * H * D")},
      .kernel = number_heads});
  uint64_t seed = 3;
  for (int round = 0; round < 400; round++) {
    const int rank = 2 + (int)below(&seed, 3);
    int64_t shape[MOST_AXES];
    for (int i = 0; i < rank; i++) shape[i] = size_from(&seed, i + 1 < rank ? 12 : 100);
    view inputs[2];
    draw(&inputs[0], rank, shape, true, &seed);
    draw(&inputs[1], rank, shape, false, &seed);
    compare_with_dense(op, inputs, 2);
  }
}

TEST(values_are_checked_where_they_lie) {
  const opw_op *op = registered(combine_descriptor);
  int32_t memory[] = {1, 2, -7, 3, 100, -7};
  const opw_value x = {OPW_TENSOR, .tensor = {memory, SIZES(2, 2), SIZES(1, 3), 2, OPW_I32}};
  assert_contains(executed(op, REQUEST(x, x)), "x[1, 1] is 100, but must be in 0..100");
  memory[4] = 99;
  assert_string_equal(executed(op, REQUEST(x, x)), "i32[2, 2]");
}

RUN_TESTS(CASE(elementwise_operators_keep_a_permutation),
          CASE(a_permuted_tensor_is_one_piece_and_rows_that_lie_apart_are_one_each),
          CASE(batch_axes_may_be_anywhere), CASE(slices_may_share_an_item),
          CASE(values_are_checked_where_they_lie))
