/* A built library, seen from inside: the tables that `opwright build` generates, made ready. */
#ifndef OPW_RUNTIME_MODULE_H
#define OPW_RUNTIME_MODULE_H

#include <stddef.h>

#include "opwright/context.h"
#include "schema/definition.h"

#define OPW_EXPORT __attribute__((visibility("default")))

/* Where the file keeps its ops.yaml, for readers that will not load it. */
#define OPW_SOURCE_SECTION ".opwright.source"

/* `args` is the schema's slots, which the generated header gives field names. */
typedef opw_status opw_kernel(const void *args, const opw_context *ctx);

/* PyTorch gives a kernel no user data, so each operator has a thunk that knows its index. */
typedef void opw_torch_thunk(uint64_t *stack, uint64_t arguments, uint64_t results);
void opw_torch_call(int op, uint64_t *stack);
#define OPW_TORCH_THUNK(op)                                                             \
  static void torch_thunk_##op(uint64_t *stack, uint64_t arguments, uint64_t results) { \
    (void)arguments, (void)results;                                                     \
    opw_torch_call(op, stack);                                                          \
  }

typedef struct {
  const char *name;
  const char *description; /* JSON, for the Python package */
  const char *source;      /* the bytes of ops.yaml */
  int op_count;
  const opw_definition *definitions;
  opw_kernel *const *const *kernels; /* for each operator: by level, then by variant */
  opw_torch_thunk *const *torch_thunks;
} opw_tables;

extern const opw_tables opw_built;

typedef struct {
  const struct opw_schema *schema;
  opw_kernel *const *kernels; /* by variant, for this machine's instruction set */
} opw_op;

typedef struct {
  const opw_op *ops;
  int level;
} opw_module;

/* Compiles the schemas and picks the kernels, once, on any thread. NULL if that failed. */
const opw_module *opw_module_get(opw_error *error);

#endif
