/* The constant tables that `opwright build` generates.
 *
 * Another copy of the runtime, of any later version, may run a library from these. So they, the
 * public structs that they hold, the layout of slots and opw_services are library format 1. */
#ifndef OPW_RUNTIME_TABLES_H
#define OPW_RUNTIME_TABLES_H

#include "opwright/definition.h"

enum { OPW_LIBRARY_FORMAT = 1 };

/* Where the file keeps its ops.yaml, for readers that will not load it. */
#define OPW_SOURCE_SECTION ".opwright.source"

/* PyTorch gives a kernel no user data, so each operator has a thunk that knows its index. */
typedef void opw_torch_thunk(uint64_t *stack, uint64_t arguments, uint64_t results);
void opw_torch_call(int op, uint64_t *stack);
#define OPW_TORCH_THUNK(op)                                                                 \
  static void opw_torch_thunk_##op(uint64_t *stack, uint64_t arguments, uint64_t results) { \
    (void)arguments, (void)results;                                                         \
    opw_torch_call(op, stack);                                                              \
  }

typedef struct {
  int format;
  int op_count;
  const char *name;
  const char *description; /* JSON, for the Python package */
  const char *source;      /* the bytes of ops.yaml */
  const opw_definition *definitions;
  /* For each operator: by level, then by variant. Their `params` is the schema's slots. */
  opw_kernel *const *const *kernels;
  opw_torch_thunk *const *torch_thunks;
} opw_tables;

/* Only in a built library, which exports it as the result of opwright_tables(). */
extern const opw_tables opw_built;

#endif
