#include "runtime/sums.h"

#include "base/arena.h"
#include "opwright/element.h"

int64_t opw_sum_pitch(const opw_sum *sum) {
  const int64_t bytes = sum->elements * opw_dtypes[opw_dtypes[sum->dtype].acc].size;
  return (bytes + OPW_CACHE_LINE - 1) / OPW_CACHE_LINE * OPW_CACHE_LINE;
}

/* Integers are added unsigned, where wrapping is defined. */
#define FINISH(type, added)                                                                    \
  static void finish_##type(const opw_sum *sum, int64_t slices) {                              \
    const int64_t count = sum->elements;                                                       \
    void *total = sum->partials;                                                               \
    for (int64_t slice = 1; slice < slices; slice++) {                                         \
      const void *part = sum->partials + slice * sum->pitch;                                   \
      for (int64_t i = 0; i < count; i++) ((added *)total)[i] += ((const added *)part)[i];     \
    }                                                                                          \
    opw_##type *result = sum->result;                                                          \
    for (int64_t i = 0; i < count; i++) opw_store(result + i, ((opw_##type##_acc *)total)[i]); \
  }
FINISH(f16, float)
FINISH(bf16, float)
FINISH(f32, float)
FINISH(f64, double)
FINISH(u8, uint64_t)
FINISH(u16, uint64_t)
FINISH(u32, uint64_t)
FINISH(u64, uint64_t)
FINISH(bool, uint64_t)
FINISH(c64, opw_c64)
FINISH(c128, opw_c128)

void opw_sum_finish(const opw_sum *sum, int64_t slices) {
  static void (*const finish[])(const opw_sum *, int64_t) = {
      [OPW_F16] = finish_f16,   [OPW_BF16] = finish_bf16, [OPW_F32] = finish_f32,
      [OPW_F64] = finish_f64,   [OPW_I8] = finish_u8,     [OPW_I16] = finish_u16,
      [OPW_I32] = finish_u32,   [OPW_I64] = finish_u64,   [OPW_U8] = finish_u8,
      [OPW_U16] = finish_u16,   [OPW_U32] = finish_u32,   [OPW_U64] = finish_u64,
      [OPW_BOOL] = finish_bool, [OPW_C64] = finish_c64,   [OPW_C128] = finish_c128,
  };
  finish[sum->dtype](sum, slices);
}
