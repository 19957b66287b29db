/* Seeded draws that are the same on every machine. */
#ifndef OPW_SAMPLING_RANDOM_H
#define OPW_SAMPLING_RANDOM_H

#include "runtime/api/fillers.h"

/* From 0 to count - 1. */
static inline int64_t opw_random_below(uint64_t *state, int64_t count) {
  return (int64_t)(opw_random_bits(state) % (uint64_t)count);
}

static inline bool opw_one_in(uint64_t *state, int64_t count) {
  return opw_random_below(state, count) == 0;
}

static inline double opw_random_between(uint64_t *state, double low, double high) {
  return low + (high - low) * (double)(opw_random_bits(state) >> 11) * 0x1p-53;
}

/* Of a set that has one. */
static inline int opw_random_member(uint64_t *state, opw_name_set names) {
  for (int64_t skip = opw_random_below(state, __builtin_popcountll(names)); skip; skip--)
    names &= names - 1;
  return opw_first(names);
}

#define OPW_RANDOM_ITEM(state, array) (array)[opw_random_below(state, OPW_COUNT(array))]

#endif
