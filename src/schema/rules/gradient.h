/* How the operands of an operator pair with those of its `grad:`, which is by their names. */
#ifndef OPW_SCHEMA_RULES_GRADIENT_H
#define OPW_SCHEMA_RULES_GRADIENT_H

#include "schema/rules/schema.h"

/* "x" for "d_x"; NULL if the operand is not named as a gradient. */
const char *opw_gradient_of(const opw_operand *operand);

/* What a forward call hands to one argument of the gradient operator. */
typedef struct {
  enum { OPW_FROM_NOTHING, OPW_FROM_ARGUMENT, OPW_FROM_OUTPUT, OPW_FROM_INCOMING } kind;
  int index; /* of the argument, or of the output that it is or is the gradient of */
} opw_gradient_source;

opw_gradient_source opw_source_for(const opw_schema *forward, const opw_schema *grad, int argument);

/* The forward input whose gradient this output is, or OPW_NO_INDEX. */
int opw_gradient_target(const opw_schema *forward, const opw_operand *output);

/* The output of `grad` that gives a forward input's gradient, and the input of `grad` that takes a
 * forward output's. Each may be OPW_NO_INDEX. */
int opw_gradient_given(const opw_schema *forward, const opw_schema *grad, int input);
int opw_gradient_taken(const opw_schema *forward, const opw_schema *grad, int output);

#endif
