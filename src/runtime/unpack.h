/* Arguments that a host could carry only as text or as tensors, replaced by what they stand for. */
#ifndef OPW_RUNTIME_UNPACK_H
#define OPW_RUNTIME_UNPACK_H

#include "runtime/op.h"

/* `kinds` is as in opw_host. */
opw_status opw_unpack_any(opw_scope *scope, const opw_schema *schema, const char *kinds,
                          opw_value *args, opw_error *error);

/* Graph and tensor attributes. */
opw_status opw_unpack_attrs(opw_scope *scope, const opw_op *op, opw_value *args, opw_error *error);

#endif
