/* What PyTorch's stable ABI cannot say, through its C++ symbols. Where a version lacks one of
 * those, the function that needs it does nothing, so the library still loads. */
#ifndef OPW_HOSTS_TORCH_PRIVATE_H
#define OPW_HOSTS_TORCH_PRIVATE_H

#include "hosts/module/module.h"
#include "hosts/torch/abi.h"

/* Gives an operator the kernel whose results raise when their gradient is asked for. PyTorch's
 * default only warns, and leaves that path out of the gradient. */
void opw_torch_refuse_gradients(torch_library *autograd, const char *name);

/* Defines an operator whose calls TorchScript may not merge, fold or drop. Returns whether it did.
 * PyTorch throws if it refuses the schema. */
bool opw_torch_define_with_effects(torch_library *definitions, const char *schema);

/* torch.are_deterministic_algorithms_enabled(), or true if this version does not show it. */
bool opw_torch_must_repeat(void);

/* Whether anyone has given "library::name", which is defined, a kernel for this dispatch key. */
bool opw_torch_has_kernel(const char *name, const char *key);

/* Gives an operator that takes no list of tensors an autograd kernel in C. A call that needs no
 * gradient goes straight on, and any other goes to the operator's kernel for `parking_key`, which
 * must be a key that no call has. Returns whether it did. For the Python package, whose own
 * autograd kernel costs microseconds. */
OPW_EXPORT bool opwright_torch_gate_autograd(const char *name, const char *parking_key);

/* What the next function takes for "library::name", which has a gate. */
void *opw_torch_find_operator(const char *name);

/* Whether a call of plain tensors, on this thread and now, would come first to the gate. Then the
 * Python package records it without the trip from the dispatcher back to Python. */
bool opw_torch_gate_is_first(void *entry);

#endif
