#include "blend.h"

/* What tracers need to know: each result's kind, and each tensor's type and shape. */
opw_status blend_results(const opw_context *ctx) {
  int first = 0;
  while (first < ctx->input_count && ctx->inputs[first].kind != OPW_TENSOR) first++;
  if (first == ctx->input_count) return opw_fail(ctx, "there is no tensor among the arguments");
  opw_return(ctx, ctx->inputs[first]);
  opw_return(ctx, opw_int(0));
  opw_return(ctx, opw_float(0));
  opw_return(ctx, opw_flag(false));
  for (int i = 0; i < ctx->input_count; i++) {
    if (ctx->inputs[i].kind == OPW_INTS) opw_return(ctx, ctx->inputs[i]);
  }
  return OPW_OK;
}
