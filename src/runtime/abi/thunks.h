/* Some hosts' callbacks take no user data, so each operator has thunks that know its index. Only a
 * library's own runtime reads them, so they are no part of its format. */
#ifndef OPW_RUNTIME_ABI_THUNKS_H
#define OPW_RUNTIME_ABI_THUNKS_H

#include <stdbool.h>
#include <stdint.h>

struct TF_ShapeInferenceContext;
struct TSL_Status;
typedef void *opw_xla_thunk(void *call_frame);

typedef struct opw_thunks {
  void (*torch)(uint64_t *stack, uint64_t arguments, uint64_t results);
  void (*tensorflow)(struct TF_ShapeInferenceContext *inference, struct TSL_Status *status);
  opw_xla_thunk *xla, *xla_cuda;
} opw_thunks;

void opw_torch_call(int op, uint64_t *stack);
void opw_tensorflow_infer(int op, struct TF_ShapeInferenceContext *inference,
                          struct TSL_Status *status);
void *opw_xla_handle(int index, bool on_gpu, void *call_frame);
/* Takes a bool, and gives an f32 zero. If that is true, it fails with its one attribute's text. */
void *opw_xla_fail_if(void *call_frame);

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

#endif
