#include "runtime/call/sums.h"

#include "base/arena.h"
#include "opwright/element.h"

int64_t opw_sum_pitch(const opw_sum *sum) {
  const int64_t bytes = sum->elements * opw_dtypes[opw_dtypes[sum->dtype].acc].size;
  return (bytes + OPW_CACHE_LINE - 1) / OPW_CACHE_LINE * OPW_CACHE_LINE;
}

/* Integers are added unsigned, where wrapping is defined. */
#define ADDED_REAL(type) opw_##type##_acc
#define ADDED_COMPLEX ADDED_REAL
#define ADDED_SIGNED(type) uint64_t
#define ADDED_UNSIGNED ADDED_SIGNED
#define FINISH(id, type, family, ...)                                                          \
  static void finish_##type(const opw_sum *sum, int64_t slices) {                              \
    typedef ADDED_##family(type) added;                                                        \
    const int64_t count = sum->elements;                                                       \
    void *total = sum->partials;                                                               \
    for (int64_t slice = 1; slice < slices; slice++) {                                         \
      const void *part = sum->partials + slice * sum->pitch;                                   \
      for (int64_t i = 0; i < count; i++) ((added *)total)[i] += ((const added *)part)[i];     \
    }                                                                                          \
    opw_##type *result = sum->result;                                                          \
    for (int64_t i = 0; i < count; i++) opw_store(result + i, ((opw_##type##_acc *)total)[i]); \
  }
OPW_DTYPES(FINISH)

void opw_sum_finish(const opw_sum *sum, int64_t slices) {
#define ROW(id, type, ...) [id] = finish_##type,
  static void (*const finish[])(const opw_sum *, int64_t) = {OPW_DTYPES(ROW)};
  if (sum->partials != sum->result) finish[sum->dtype](sum, slices);
}
