#include "parts.h"

OPW_KERNEL(parts) {
  if (ctx->inputs[1].tensor.data != a->size) return opw_fail(ctx, "it is shown a callback's copy");
  cudaMemcpyAsync(a->y, a->x, ctx->outputs[0].shape[0] * sizeof *a->x, cudaMemcpyDeviceToDevice,
                  opw_stream(ctx));
  return OPW_OK;
}
