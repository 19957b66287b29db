/* What the vector code that `opwright build` writes needs, beyond a kernel's own header. */
#ifndef OPWRIGHT_GENERATED_H
#define OPWRIGHT_GENERATED_H

#include "opwright/lanes.h"

/* Goes through the lanes that are on, in order. */
#define OPW_EACH_LANE(lane, on)                                                                   \
  for (uint32_t opw_rest = (on), lane; opw_rest && (lane = (uint32_t)__builtin_ctz(opw_rest), 1); \
       opw_rest &= opw_rest - 1)

/* Whole vectors have a loop of their own, except on the few x86 machines without AVX2, for which it
 * is not worth the time to compile. */
#if defined __x86_64__ && !defined __AVX2__
#define OPW_WHOLE_ROUNDS 0
#else
#define OPW_WHOLE_ROUNDS 1
#endif

#define OPW_TWO_OF(vector) \
  { vector, vector }
#define OPW_FOUR_OF(vector) \
  { vector, vector, vector, vector }

/* y - x, or if that is far more than any lane gains, something that compares the same with it. */
OPW_INLINE int32_t opw_short_gap(int64_t x, int64_t y) {
  const int64_t far = INT32_MAX;
  int64_t gap;
  if (__builtin_sub_overflow(y, x, &gap)) gap = y > x ? far : -far;
  return (int32_t)(gap > far ? far : gap < -far ? -far : gap);
}

/* The kernel as it was written follows the vector code, so that the compiler still finds its
 * faults. */
#define OPW_UNUSED_KERNEL(name)                                                   \
  _Static_assert(opw_kernel_of_##name, "");                                       \
  OPW_INLINE opw_status opw_as_written(const opw_args *a __attribute__((unused)), \
                                       const opw_context *ctx __attribute__((unused)))

#endif
