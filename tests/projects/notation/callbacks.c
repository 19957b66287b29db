#include "cut.h"

opw_status cut_shape(const opw_context *ctx, int item, opw_shape *out_shape) {
  const int64_t *sizes = ctx->inputs[1].tensor.data;
  *out_shape = (opw_shape){1, {sizes ? sizes[item] : OPW_UNKNOWN_SIZE}};
  return OPW_OK;
}

opw_status cut_validate(const opw_context *ctx) {
  const float *x = ctx->inputs[0].tensor.data;
  return opw_size(ctx, "S") && x[0] != 7 ? opw_fail(ctx, "x must start with 7") : OPW_OK;
}

opw_status cut_fill(const opw_context *ctx, uint64_t seed) {
  (void)seed;
  if (opw_size(ctx, "S")) *(float *)ctx->inputs[0].tensor.data = 7;
  return OPW_OK;
}

opw_status cut_cost(const opw_context *ctx, opw_cost *cost) {
  cost->flops = (uint64_t)opw_size(ctx, "M");
  cost->bytes_written = (uint64_t)opw_size(ctx, "S") * sizeof(float);
  return OPW_OK;
}
