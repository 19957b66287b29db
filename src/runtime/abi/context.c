/* The public functions of a context. Each goes to the runtime that made it. */
#include "opwright/context.h"

#include "runtime/abi/services.h"

void *opw_scratch(const opw_context *ctx, size_t bytes) {
  return ctx->services->scratch(ctx->slice, bytes);
}

opw_status opw_fail(const opw_context *ctx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const opw_status status = ctx->services->fail(ctx->slice, format, arguments);
  va_end(arguments);
  return status;
}

bool opw_must_repeat(const opw_context *ctx) {
  return !OPW_OFFERS(ctx->services, must_repeat) || ctx->services->must_repeat(ctx->slice);
}

opw_value opw_attribute(const opw_context *ctx, const char *name) {
  return ctx->services->attribute(ctx->slice, name);
}

int64_t opw_size(const opw_context *ctx, const char *name) {
  return ctx->services->size(ctx->slice, name);
}

opw_status opw_choose(const opw_context *ctx, const char *name, int64_t size) {
  return ctx->services->choose(ctx->slice, name, size);
}

opw_status opw_return(const opw_context *ctx, opw_value value) {
  return ctx->services->give(ctx->slice, &value);
}

void *opw_return_tensor(const opw_context *ctx, opw_dtype dtype, int rank, const int64_t *shape) {
  return ctx->services->give_tensor(ctx->slice, opw_dense(dtype, rank, shape, NULL).tensor);
}

opw_status opw_run(const opw_context *ctx, const opw_graph *graph, const opw_value *inputs,
                   int64_t count, opw_results *out_results) {
  return ctx->services->run(ctx->slice, graph, inputs, count, out_results);
}
