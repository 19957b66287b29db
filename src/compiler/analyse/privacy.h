/* Scratch that each round of a loop fills before it reads it. */
#ifndef OPW_COMPILER_ANALYSE_PRIVACY_H
#define OPW_COMPILER_ANALYSE_PRIVACY_H

#include "compiler/ir/program.h"

/* Moves each array and room into the innermost loop that carries nothing in it from round to round.
 * Gives the same program if none can move. */
opw_program *opw_move_scratch_inward(opw_program *p);

#endif
