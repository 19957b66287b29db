/* An operator: its schema, and the kernels that run it. */
#ifndef OPW_RUNTIME_CALL_OP_H
#define OPW_RUNTIME_CALL_OP_H

#include "runtime/abi/tables.h"
#include "runtime/abi/thunks.h"
#include "schema/rules/schema.h"

struct opw_op {
  const opw_schema *schema;
  opw_kernel *const *generated; /* by variant, for this machine; NULL unless it is from tables */
  opw_kernel *const *on_device; /* likewise, for the GPU; NULL if it has none */
  const int *order;             /* the argument at each position; NULL for the declared order */
  const opw_tables *tables;     /* in this runtime's layout */
  const char *refusal; /* if set, it needs a newer runtime, and has only a name and a place */
  int level;           /* of the generated kernels' instruction set */
  const struct opw_subgraph_services *subgraphs;
  /* Where the operators of its subgraphs are found: there, or else wherever the function says. */
  opw_registry *registry;
  opw_registry *(*find_registry)(opw_error *error);
  struct opw_call_cache *cache; /* may be NULL */
  opw_descriptor descriptor;
};

void opw_op_from_descriptor(opw_scope *scope, opw_op *op, const opw_descriptor *descriptor);

/* One for each operator of a library of any format. `file` stands for its ops.yaml in messages. */
opw_op *opw_ops_from_tables(opw_scope *scope, const opw_tables *stored, const char *file);

#endif
