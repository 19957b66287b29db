/* What an operator's schema can tell without any tensors. */
#ifndef OPWRIGHT_QUERY_H
#define OPWRIGHT_QUERY_H

#include "opwright/registry.h"

OPW_API const char *opw_op_name(const opw_op *op);

/* Every part, as registered, with `schema.at`, `schema.inherits` and its family's parts filled in.
 * An optional function that is not there is NULL. */
OPW_API const opw_descriptor *opw_op_descriptor(const opw_op *op);

OPW_API bool opw_has_params(const opw_op *op);
OPW_API bool opw_has_shape_function(const opw_op *op, int output);
OPW_API bool opw_has_cost(const opw_op *op);

typedef enum {
  OPW_ROLE_NONE, /* past the last */
  OPW_ROLE_TENSOR,
  OPW_ROLE_SCALAR,    /* an input of rank 0, which may be given as a number */
  OPW_ROLE_PARAMETER, /* an attribute */
  OPW_ROLE_ANY,
  OPW_ROLE_OUTPUT,
} opw_role;

typedef struct {
  opw_role role;
  const opw_entry *entry;
  bool required;
  opw_dtype dtype; /* of a tensor that has only one; else OPW_UNKNOWN_TYPE */
} opw_part;

OPW_API opw_part opw_argument_at(const opw_op *op, int position);
OPW_API opw_part opw_output_at(const opw_op *op, int output);

/* Counts are a node's. A set or a callback does not move these ends; with no end, max is INT_MAX.
 */
typedef struct {
  int min, max;
} opw_range;

OPW_API opw_range opw_input_range(const opw_op *op);
OPW_API opw_range opw_output_range(const opw_op *op);
OPW_API bool opw_allows_inputs(const opw_op *op, int count);
OPW_API bool opw_allows_outputs(const opw_op *op, int count);
/* -1 if the count of inputs does not decide it. */
OPW_API int opw_output_count(const opw_op *op, int inputs);

OPW_API bool opw_enforces_in_place(const opw_op *op, int input, int output);

/* Checks counts, then operands of equal name, then required attributes, and says what failed. */
OPW_API opw_status opw_verify(const opw_op *op, const opw_node *node, opw_error *error);

/* Fills one device for each of the node's inputs and outputs. */
OPW_API void opw_infer_devices(const opw_op *op, const opw_node *node, opw_device *out_inputs,
                               opw_device *out_outputs);

/* The schema as `opwright show` prints it. As snprintf does, it returns the whole length, or -1. */
OPW_API int opw_print(const opw_op *op, char *out_text, size_t room);

#endif
