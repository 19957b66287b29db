/* With no Python package, as after torch.ops.load_library, a gradient raises when it is asked for.
 * The package calls the operator opw_hand_over before it registers the real kernels. */
#ifndef OPW_HOSTS_TORCH_BARE_H
#define OPW_HOSTS_TORCH_BARE_H

#include "hosts/torch/frame.h"

/* The kernels that stand in under one of the library's names. It starts with only that name. */
typedef struct {
  const char *library;
  torch_library *meta;
} opw_torch_bare;

/* Once the library's operators are defined. */
void opw_torch_guard_gradients(opw_scope *scope, const opw_torch_bare *bare,
                               torch_library *definitions, torch_library *anywhere);

/* After a call with a `mut` input, for all that it has written. */
opw_status opw_torch_guard_writes(opw_torch_frame *frame, const opw_torch_signature *signature);

/* Makes a call with fake tensors an error, until the same hand-over. False if PyTorch refuses. */
bool opw_torch_refuse_tracing(opw_torch_bare *bare, const char *name);

#endif
