#include "blend.h"

static opw_status return_reversed(const opw_context *ctx, const opw_value *list) {
  const int64_t count = list->list.count;
  int64_t *items = opw_scratch(ctx, count * sizeof *items);
  if (!items) return OPW_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) items[i] = list->list.ints[count - 1 - i];
  return opw_return(ctx, opw_ints(items, count));
}

OPW_KERNEL(blend) {
  const opw_value *end = a->args + a->args_len;
  const opw_tensor *first = NULL;
  double product = 1;
  bool negated = false;
  for (const opw_value *arg = a->args; arg < end; arg++) {
    switch (arg->kind) {
      case OPW_INT: product *= arg->integer; break;
      case OPW_FLOAT: product *= arg->real; break;
      case OPW_FLAG: negated ^= arg->integer; break;
      case OPW_INTS: break;
      case OPW_TENSOR:
        if (!first) first = &arg->tensor;
        if (arg->tensor.dtype == OPW_F32 && opw_elements(&arg->tensor) == opw_elements(first))
          break;
        return opw_fail(ctx, "the tensors must be f32, and of one size");
      default: return opw_fail(ctx, "there is no use for a %s", opw_kind_name(arg->kind));
    }
  }
  if (!first) return opw_fail(ctx, "there is no tensor among the arguments");

  const int64_t count = opw_elements(first);
  float *y = opw_return_tensor(ctx, OPW_F32, first->rank, first->shape);
  if (!y) return OPW_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) y[i] = a->offset;
  for (const opw_value *arg = a->args; arg < end; arg++) {
    if (arg->kind != OPW_TENSOR) continue;
    const float scale = &arg->tensor != first ? 1 : negated ? -product : product;
    for (int64_t i = 0; i < count; i++) y[i] += scale * ((const float *)arg->tensor.data)[i];
  }
  opw_return(ctx, opw_int(a->args_len));
  opw_return(ctx, opw_float(product));
  opw_return(ctx, opw_flag(negated));
  for (const opw_value *arg = a->args; arg < end; arg++) {
    if (arg->kind == OPW_INTS) return_reversed(ctx, arg);
  }
  return OPW_OK;
}
