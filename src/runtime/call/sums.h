/* Outputs that add up the work of all slices, with the same rounding on any number of threads. */
#ifndef OPW_RUNTIME_CALL_SUMS_H
#define OPW_RUNTIME_CALL_SUMS_H

#include "base/value.h"

/* Each slice adds into zeroed accumulators of its own. */
typedef struct {
  int output;
  opw_dtype dtype;
  int64_t elements;
  void *result;
  char *partials; /* slice i's start at i * pitch */
  int64_t pitch;
} opw_sum;

/* One slice's accumulators in bytes, padded so that slices share no cache line. */
int64_t opw_sum_pitch(const opw_sum *sum);

/* Adds the slices' accumulators in order, and rounds once into the result. */
void opw_sum_finish(const opw_sum *sum, int64_t slices);

#endif
