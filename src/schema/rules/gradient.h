/* How the operands of an operator pair with those of its `grad:` and its `tangent:`, which is by
 * their names. */
#ifndef OPW_SCHEMA_RULES_GRADIENT_H
#define OPW_SCHEMA_RULES_GRADIENT_H

#include "schema/rules/schema.h"

/* A gradient operator takes the derivatives of the forward outputs, and gives those of the inputs.
 * A tangent operator takes those of the inputs, and gives those of the outputs. */
typedef enum { OPW_GRAD, OPW_TANGENT, OPW_LINK_COUNT } opw_link;

/* "grad" or "tangent", and what the definition has under that key. */
const char *opw_link_key(opw_link link);
const opw_entry *opw_link_entry(opw_link link, const opw_schema *forward);

/* The first of "t_", "t2_" and so on to "t9_" that no input or output starts with. */
const char *opw_tangent_prefix(const opw_schema *forward);
/* That, or "d_". */
const char *opw_link_prefix(opw_link link, const opw_schema *forward);

/* "x" for "d_x"; NULL if the operand is not named as a gradient. */
const char *opw_gradient_of(const opw_operand *operand);

typedef struct {
  const opw_operand *items;
  opw_entries entries;
} opw_link_side;

/* The forward operands whose derivatives the linked operator may take, and may give. */
opw_link_side opw_taken_side(opw_link link, const opw_schema *forward);
opw_link_side opw_given_side(opw_link link, const opw_schema *forward);

/* What a forward call hands to one argument of the linked operator. */
typedef struct {
  enum { OPW_FROM_NOTHING, OPW_FROM_ARGUMENT, OPW_FROM_OUTPUT, OPW_FROM_INCOMING } kind;
  int index; /* of the argument, of the output, or on the taken side */
} opw_gradient_source;

opw_gradient_source opw_source_for(opw_link link, const opw_schema *forward,
                                   const opw_schema *linked, int argument);

/* The index on the given side whose derivative this output is, or OPW_NO_INDEX. */
int opw_derivative_target(opw_link link, const opw_schema *forward, const opw_operand *output);

/* The output of `linked` that gives a forward operand's derivative, and the input that takes one's.
 * `operand` counts on that side. Each may be OPW_NO_INDEX. */
int opw_derivative_given(opw_link link, const opw_schema *forward, const opw_schema *linked,
                         int operand);
int opw_derivative_taken(opw_link link, const opw_schema *forward, const opw_schema *linked,
                         int operand);

#endif
