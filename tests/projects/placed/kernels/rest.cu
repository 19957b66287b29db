#include "rest.h"

OPW_KERNEL(rest) {
  const int64_t kept = ctx->outputs[0].shape[0];
  cudaMemcpyAsync(a->y, a->x + a->N - kept, kept * sizeof *a->x, cudaMemcpyDeviceToDevice,
                  opw_stream(ctx));
  return OPW_OK;
}
