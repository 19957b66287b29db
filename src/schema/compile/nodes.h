/* What a schema says about a node: how many operands it has, and which of them may be one. */
#ifndef OPW_SCHEMA_COMPILE_NODES_H
#define OPW_SCHEMA_COMPILE_NODES_H

#include "schema/compile/division.h"

void opw_compile_counts(opw_scope *scope, opw_schema *schema);
void opw_compile_in_place(opw_scope *scope, opw_schema *schema);

opw_status opw_check_count(const opw_schema *schema, opw_side side, int count, opw_error *error);
/* Each count by itself, and then the two together. */
opw_status opw_check_counts(const opw_schema *schema, const opw_node *node,
                            const opw_division *division, opw_error *error);
/* -1 if the inputs do not decide it. */
int opw_count_outputs(const opw_schema *schema, int inputs);

opw_status opw_check_in_place(const opw_schema *schema, const opw_node *node,
                              const opw_division *division, opw_error *error);
/* No input is "" that is not optional. */
opw_status opw_check_present(const opw_schema *schema, const opw_node *node,
                             const opw_division *division, opw_error *error);
opw_status opw_check_required(const opw_schema *schema, const opw_node *node, opw_error *error);

typedef enum { OPW_APART, OPW_ALLOWED, OPW_ENFORCED } opw_sharing;

/* By their positions in a node. */
opw_sharing opw_sharing_of(const opw_schema *schema, int input, int output);

#endif
