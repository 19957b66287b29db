/* Random views of one buffer, against a count of the elements that they touch. */
#include "runtime/call/layout.h"
#include "testing.h"

enum { RANK = 3, ROOM = 512 };

typedef struct {
  int64_t shape[RANK], strides[RANK], offsets[64];
  int count;
  opw_tensor tensor;
} view;

static void draw(view *v, void *buffer, uint64_t *seed) {
  const int64_t start = ROOM / 2 + (int64_t)(next_random(seed) % 20);
  v->count = 1;
  for (int i = 0; i < RANK; i++) {
    v->count *= (int)(v->shape[i] = 1 + (int64_t)(next_random(seed) % 3));
    v->strides[i] = (int64_t)(next_random(seed) % 25) - 12;
  }
  for (int flat = 0; flat < v->count; flat++) {
    v->offsets[flat] = start;
    for (int64_t i = RANK - 1, rest = flat; i >= 0; rest /= v->shape[i--])
      v->offsets[flat] += rest % v->shape[i] * v->strides[i];
  }
  v->tensor = (opw_tensor){(int32_t *)buffer + start, v->shape, v->strides, RANK, OPW_I32};
}

static int pairs_shared(const view *a, const view *b) {
  int shared = 0;
  for (int i = 0; i < a->count * b->count; i++)
    shared += a->offsets[i / b->count] == b->offsets[i % b->count];
  return shared;
}

TEST(copies_are_exact_and_sharing_is_never_missed) {
  int32_t buffer[ROOM];
  for (int i = 0; i < ROOM; i++) buffer[i] = i;
  uint64_t seed = 3;
  int apart = 0;
  for (int round = 0; round < 20000; round++) {
    view a;
    view b;
    draw(&a, buffer, &seed);
    draw(&b, buffer, &seed);
    int32_t dense[64];
    opw_tensor_copy(&(opw_tensor){dense, a.shape, NULL, RANK, OPW_I32}, &a.tensor);
    for (int i = 0; i < a.count; i++) assert_int_equal(dense[i], a.offsets[i]);
    assert_true(opw_may_repeat(&a.tensor) || pairs_shared(&a, &a) == a.count);
    assert_true(opw_may_overlap(&a.tensor, &b.tensor) || !pairs_shared(&a, &b));
    apart += !opw_may_overlap(&a.tensor, &b.tensor) && !opw_may_repeat(&a.tensor);
  }
  assert_true(apart > 2000);
}

RUN_TESTS(CASE(copies_are_exact_and_sharing_is_never_missed))
