/* A node has one row of inputs and one of outputs. This says which operand has which of them. */
#ifndef OPW_SCHEMA_COMPILE_DIVISION_H
#define OPW_SCHEMA_COMPILE_DIVISION_H

#include "schema/rules/schema.h"

/* The ints attribute of a node that says, for each input of the operator, how many of the node's
 * inputs it takes. Saved models hold it. A node needs it only if its row can be read in two ways.
 */
#define OPW_COUNTS_ATTRIBUTE "opw_counts"

typedef enum { OPW_INPUTS, OPW_OUTPUTS } opw_side;

/* How many positions each operand takes. Outputs are as opw_result_operand counts them. */
typedef struct {
  int shares[2][2 * OPW_MAX_OPERANDS];
  int output_count; /* if there are lists among the results, and the inputs decide them all; else -1
                     */
} opw_division;

/* It reads only the node's attributes, and the lengths of its rows. Lists of outputs whose length
 * the inputs do not decide share equally. After a failure, no operand has any position. */
opw_status opw_divide_node(const opw_schema *schema, const opw_node *node, opw_division *out,
                           opw_error *error);

typedef struct {
  const opw_operand *operand; /* NULL if there is none at that position */
  int item;
} opw_holder;

opw_holder opw_operand_at(const opw_schema *schema, const opw_division *division, opw_side side,
                          int position);

/* The inputs' shares, which are all that a node needs once it is checked. */
const int *opw_keep_shares(opw_scope *scope, const opw_schema *schema,
                           const opw_division *division);

/* Sets the inputs among `out_args` from a node's row. Lists point into the row. */
static inline void opw_group_inputs(const opw_schema *schema, const int *shares,
                                    const opw_value *row, opw_value *out_args) {
  for (int i = 0; i < schema->input_count; i++) {
    const int share = shares[i];
    out_args[i] = schema->inputs[i].several ? opw_list(row, share)
                  : share                   ? *row
                                            : (opw_value){OPW_NONE};
    if (share) row += share;
  }
}

#endif
