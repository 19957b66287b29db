/* The constant tables that `opwright build` generates.
 *
 * Another copy of the runtime, of any later version, may run a library from these. So they, the
 * public structs that they hold, the layout of slots and opw_services are library format 1. */
#ifndef OPW_RUNTIME_TABLES_H
#define OPW_RUNTIME_TABLES_H

#include <stddef.h>

#include "opwright/definition.h"
#include "runtime/accelerator.h"

enum { OPW_LIBRARY_FORMAT = 2 };

/* Where the file keeps its ops.yaml, for readers that will not load it. */
#define OPW_SOURCE_SECTION ".opwright.source"

/* These callbacks take no user data, so each operator has thunks that know its index. */
struct TF_ShapeInferenceContext;
struct TSL_Status;
typedef void *opw_xla_thunk(void *call_frame);

typedef struct {
  void (*torch)(uint64_t *stack, uint64_t arguments, uint64_t results);
  void (*tensorflow)(struct TF_ShapeInferenceContext *inference, struct TSL_Status *status);
  opw_xla_thunk *xla, *xla_cuda;
} opw_thunks;

void opw_torch_call(int op, uint64_t *stack);
void opw_tensorflow_infer(int op, struct TF_ShapeInferenceContext *inference,
                          struct TSL_Status *status);
void *opw_xla_handle(int index, bool on_gpu, void *call_frame);

#define OPW_DEFINE_THUNKS(op)                                                                   \
  static void opw_torch_##op(uint64_t *stack, uint64_t arguments, uint64_t results) {           \
    (void)arguments, (void)results;                                                             \
    opw_torch_call(op, stack);                                                                  \
  }                                                                                             \
  static void opw_tensorflow_##op(struct TF_ShapeInferenceContext *inference,                   \
                                  struct TSL_Status *status) {                                  \
    opw_tensorflow_infer(op, inference, status);                                                \
  }                                                                                             \
  static void *opw_xla_##op(void *call_frame) { return opw_xla_handle(op, false, call_frame); } \
  static void *opw_xla_cuda_##op(void *call_frame) { return opw_xla_handle(op, true, call_frame); }
#define OPW_THUNKS(op) \
  { opw_torch_##op, opw_tensorflow_##op, opw_xla_##op, opw_xla_cuda_##op }

typedef struct {
  int format;
  int op_count;
  const char *name;
  const char *description; /* JSON, for the Python package */
  const char *source;      /* the bytes of ops.yaml */
  const opw_definition *definitions;
  /* For each operator: by level, then by variant. Their `params` is the schema's slots. */
  opw_kernel *const *const *kernels;
  const opw_thunks *thunks; /* only for the library's own runtime */
  /* Both are NULL without --cuda. For each operator: by variant, or NULL if it has no kernel. */
  const opw_accelerator *accelerator;
  opw_kernel *const *const *device_kernels;
  size_t definition_size;
} opw_tables;

/* Only in a built library, which exports it as the result of opwright_tables(). */
extern const opw_tables opw_built;

#endif
