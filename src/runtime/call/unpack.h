/* Arguments that a host could carry only as text or as tensors, replaced by what they stand for. */
#ifndef OPW_RUNTIME_CALL_UNPACK_H
#define OPW_RUNTIME_CALL_UNPACK_H

#include "runtime/call/op.h"

/* `kinds` is as in opw_host. */
static inline bool opw_may_be_packed(const opw_schema *schema, const char *kinds) {
  return schema->has_objects || (kinds && schema->takes_any);
}

opw_status opw_unpack_arguments(opw_scope *scope, const opw_op *op, const char *kinds,
                                const opw_value *args, opw_value *out_args, opw_error *error);

/* Only the graph and tensor attributes, in place. */
opw_status opw_unpack_attrs(opw_scope *scope, const opw_op *op, opw_value *args, opw_error *error);

#endif
