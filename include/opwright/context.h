/* What a running kernel or callback can see, and ask of the runtime. */
#ifndef OPWRIGHT_CONTEXT_H
#define OPWRIGHT_CONTEXT_H

#include <stdbool.h>

#include "opwright/value.h"

typedef struct {
  int64_t begin, end; /* the slice of the `parallel:` axis to do; 0 and 1 if there is none */
  int32_t device;     /* the index of the device that holds the tensors; 0 on the CPU */
  void *stream;       /* the host's current stream; NULL on the CPU */
  /* Dense, with variadic and `any` operands spread out. An absent input is OPW_NONE. */
  const opw_value *inputs;
  /* Only for a kernel, and without those of `any`. An absent output has no data. */
  const opw_tensor *outputs;
  int input_count, output_count;
  const struct opw_services *services; /* these two are the runtime's own */
  struct opw_slice *slice;
} opw_context;

/* `params` is a descriptor's parameter struct, or the struct that `opwright build` generates. */
typedef opw_status opw_kernel(const void *params, const opw_context *ctx);

/* Workspace of this slice's own, aligned to 64 bytes and gone when the kernel returns.
 * NULL if there is no memory. */
OPW_API __attribute__((malloc)) void *opw_scratch(const opw_context *ctx, size_t bytes);

/* Return its result from the kernel, and the host raises its ordinary exception with this text. */
OPW_API __attribute__((format(printf, 2, 3), warn_unused_result, cold)) opw_status opw_fail(
    const opw_context *ctx, const char *format, ...);

/* Whether the same inputs must give the same bits, so that a CUDA kernel may not add reals with
 * atomics. On a GPU the host decides, at each call; on the CPU it is always true. */
OPW_API bool opw_must_repeat(const opw_context *ctx);

/* If one of the functions below fails, the call fails with its message, whatever is returned. */

/* An attribute as it was declared, or its default; OPW_NONE if it is absent. */
OPW_API opw_value opw_attribute(const opw_context *ctx, const char *name);

/* An axis, a run's product or a let; or the bound of a size that the kernel chooses. */
OPW_API int64_t opw_size(const opw_context *ctx, const char *name);

/* For `K <= N`: what `*a->K = size` is to a generated kernel. */
OPW_API opw_status opw_choose(const opw_context *ctx, const char *name, int64_t size);

/* Adds a copy of the value to the results of an `any` output. */
OPW_API opw_status opw_return(const opw_context *ctx, opw_value value);

/* Adds a tensor to them, and gives its memory to fill; NULL on failure. */
OPW_API void *opw_return_tensor(const opw_context *ctx, opw_dtype dtype, int rank,
                                const int64_t *shape);

/* Runs a `graph` attribute on the host's pool; in an `infer` callback, infers its results. */
OPW_API opw_status opw_run(const opw_context *ctx, const opw_graph *graph, const opw_value *inputs,
                           int64_t count, opw_results *out_results);

#endif
