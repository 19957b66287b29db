/* Seeded data that keeps an input's `in`, `ascending` and `sum`, within its `fill` range. */
#ifndef OPW_RUNTIME_API_FILLERS_H
#define OPW_RUNTIME_API_FILLERS_H

#include "schema/match/match.h"

/* SplitMix64. */
static inline uint64_t opw_random_bits(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

/* Fills a dense tensor. `state` starts as the seed, and moves on. */
opw_status opw_fill_input(opw_match *match, const opw_operand *input, const opw_tensor *dense,
                          uint64_t *state);

#endif
