/* A program's request as the call path's arguments. */
#ifndef OPW_RUNTIME_CALL_REQUEST_H
#define OPW_RUNTIME_CALL_REQUEST_H

#include "runtime/call/call.h"

typedef struct {
  opw_value values[OPW_MAX_ARGUMENTS];
  _Alignas(16) char scalars[OPW_MAX_OPERANDS][16]; /* the data of inputs that came as numbers */
} opw_call_args;

opw_status opw_read_request(const opw_op *op, const opw_request *request, opw_call_args *out,
                            opw_error *error);

/* The argument that takes this position; past the last, OPW_NO_INDEX. */
int opw_argument_for(const opw_op *op, int position);

static inline bool opw_is_scalar(const opw_operand *input) {
  return input->has_shape && !input->dim_count && !input->several && !input->mut;
}

/* Programs write any negative number for an unknown size, and rules need OPW_UNKNOWN. */
const opw_value *opw_with_unknowns(opw_scope *scope, const opw_value *values, int64_t count,
                                   int depth);
/* The way back, in place, for results that opwright owns. */
void opw_hide_symbols(const opw_value *values, int64_t count);

#endif
