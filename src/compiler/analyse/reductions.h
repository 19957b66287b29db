/* Carried values that only gather something, so that the rounds may come in any order. */
#ifndef OPW_COMPILER_ANALYSE_REDUCTIONS_H
#define OPW_COMPILER_ANALYSE_REDUCTIONS_H

#include "compiler/ir/program.h"

/* A selection, fmax or fmin, with the new value and the old one. */
typedef struct {
  opw_inst *result, *taken, *kept;
} opw_extreme_step;

typedef struct {
  /* IR_ADD, IR_MAX or IR_MIN; for integers also IR_AND, IR_OR or IR_XOR. Otherwise it is IR_CARRY.
   */
  opw_code code;
  opw_extreme_step *steps; /* of a real maximum or minimum */
  int step_count;
  bool compares; /* so what it makes of NaN and of the two zeros depends on the order */
  bool skips_nan, takes_ties;
} opw_reduction;

/* `body` is the flattened body of the carry's loop, in a program that is marked. */
opw_reduction opw_reduction_of(opw_scope *scope, const opw_inst *carry, opw_insts body);

#endif
