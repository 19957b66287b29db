/* An operator as PyTorch declares it. */
#ifndef OPW_HOSTS_TORCH_SIGNATURE_H
#define OPW_HOSTS_TORCH_SIGNATURE_H

#include "runtime/call/op.h"

typedef struct {
  const opw_op *op;
  const char *text; /* "(Tensor x, float eps=1e-06) -> Tensor" */
  int count;        /* of arguments. After the attributes come the kinds of `any`. */
  opw_kind kinds[OPW_MAX_ARGUMENTS + 1]; /* as each arrives */
  /* By argument: whether its type ends in `?`, so that it arrives as 0 or as a heap word. */
  bool boxed[OPW_MAX_ARGUMENTS + 1];
} opw_torch_signature;

opw_torch_signature opw_torch_signature_of(opw_scope *scope, const opw_op *op);

/* One for each operator, once the library is registered. */
extern const opw_torch_signature *opw_torch_signatures;

#endif
