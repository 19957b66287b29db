/* Seeded data that keeps an input's `in`, `ascending` and `sum`, within its `fill` range. */
#ifndef OPW_SCHEMA_FILLERS_H
#define OPW_SCHEMA_FILLERS_H

#include "schema/match.h"

/* Fills a dense tensor. `state` starts as the seed, and moves on. */
opw_status opw_fill_input(opw_match *match, const opw_operand *input, const opw_tensor *dense,
                          uint64_t *state);

#endif
