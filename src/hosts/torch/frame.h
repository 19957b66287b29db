/* One call from PyTorch's dispatcher. A boxed kernel owns every handle on its stack, and must
 * release them all before it throws. */
#ifndef OPW_HOSTS_TORCH_FRAME_H
#define OPW_HOSTS_TORCH_FRAME_H

#include <string.h>

#include "hosts/torch/abi.h"
#include "hosts/torch/signature.h"
#include "runtime/call/call.h"

typedef struct {
  const opw_schema *schema;
  opw_value args[OPW_MAX_ARGUMENTS + 1]; /* the kinds of `any` come last */
  void *handles[OPW_MAX_ARGUMENTS + 1];  /* a tensor, a string or a list, by the argument's kind */
  void *results[OPW_MAX_OPERANDS + 1];   /* a tensor or a list; likewise */
  opw_arena lists;
  opw_device device; /* of the first tensor that is on a GPU */
  opw_error error;
} opw_torch_frame;

static inline void *opw_torch_handle(torch_value word) {
  void *handle = NULL;
  memcpy(&handle, &word, sizeof handle);
  return handle;
}

/* Goes on after a failure, so that every handle is taken. */
opw_status opw_torch_take_arguments(opw_torch_frame *frame, const opw_torch_signature *signature,
                                    const torch_value *stack);
void opw_torch_release_arguments(opw_torch_frame *frame, const opw_torch_signature *signature);

/* opw_call on the frame's device: current for that long, and on PyTorch's current stream. */
opw_status opw_torch_call_on_gpu(opw_torch_frame *frame, const opw_op *op, opw_host host);

/* A tensor, or a list of them. */
void opw_torch_release_tensors(void *handle, bool is_list);

#endif
