/* The runtime's side of an opw_context. */
#ifndef OPW_RUNTIME_CALL_CONTEXT_H
#define OPW_RUNTIME_CALL_CONTEXT_H

#include "runtime/abi/services.h"
#include "runtime/call/invocation.h"

/* One run of a kernel or a callback. */
typedef struct opw_slice {
  opw_context ctx;
  opw_invocation *call;
  opw_error *error;
  opw_arena scratch;
  struct opw_scratch_block *blocks, **next_block; /* of the scratch, in the order asked for */
  opw_status failure;                             /* of one of the context's functions */
  bool explained;                                 /* by opw_fail */
  bool may_return;
} opw_slice;

extern const struct opw_services opw_own_services;

/* A kernel that is entered again gets the same scratch again. */
static inline void opw_rewind_scratch(opw_slice *slice) { slice->next_block = &slice->blocks; }

static inline opw_context *opw_enter(opw_slice *slice, opw_invocation *call, opw_error *error) {
  /* Field by field, since zeroing the whole takes as long as a small kernel. */
  opw_context *ctx = &slice->ctx;
  ctx->begin = 0;
  ctx->end = 1;
  const opw_stream *stream = call->host->stream;
  ctx->device = stream ? stream->device.index : 0;
  ctx->stream = stream ? stream->handle : NULL;
  ctx->inputs = call->shown_inputs;
  ctx->outputs = NULL;
  ctx->input_count = call->input_count;
  ctx->output_count = 0;
  ctx->services = &opw_own_services;
  ctx->slice = slice;
  slice->call = call;
  slice->error = error;
  slice->scratch.newest = NULL;
  slice->blocks = NULL;
  opw_rewind_scratch(slice);
  slice->failure = OPW_OK;
  slice->explained = slice->may_return = false;
  return ctx;
}

opw_status opw_explain_failure(const opw_slice *slice, opw_status returned, const char *what);

/* Takes what the kernel or callback returned. A failure is OPW_INVALID or OPW_NO_MEMORY. */
static inline opw_status opw_leave(opw_slice *slice, opw_status returned, const char *what) {
  if (slice->scratch.newest) opw_arena_release(&slice->scratch);
  return OPW_UNLIKELY(returned || slice->failure) ? opw_explain_failure(slice, returned, what)
                                                  : OPW_OK;
}

/* The call's own, or copies with a slice's accumulators. */
typedef struct {
  const void *params;
  const opw_tensor *outputs;
} opw_operands;

static inline opw_status opw_run_kernel(opw_invocation *call, opw_operands given, int64_t begin,
                                        int64_t end, opw_error *error) {
  opw_slice slice;
  opw_context *ctx = opw_enter(&slice, call, error);
  ctx->begin = begin;
  ctx->end = end;
  ctx->outputs = given.outputs;
  ctx->output_count = call->output_count;
  slice.may_return = call->schema->gives_any;
  const opw_status status = opw_leave(&slice, opw_kernel_of(call)(given.params, ctx), "kernel");
  return status == OPW_INVALID ? OPW_FAILED : status;
}

/* Adds a value to the results of `any`. */
opw_status opw_give(opw_invocation *call, const opw_value *value, int depth);

#endif
