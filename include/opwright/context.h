/* What a running kernel or callback can see, and ask of the runtime. */
#ifndef OPWRIGHT_CONTEXT_H
#define OPWRIGHT_CONTEXT_H

#include <stdbool.h>

#include "opwright/value.h"

/* What a kernel or callback is given. It and all that it points to last until that function
 * returns. The functions that take a context do not lock it, so call them from one thread. */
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

/* A kernel returns OPW_OK, or the result of opw_fail. `params` is a descriptor's parameter struct,
 * or the struct that `opwright build` generates. Several threads may run one kernel at once. */
typedef opw_status opw_kernel(const void *params, const opw_context *ctx);

/* Gives uninitialised memory that only this slice uses, aligned to 64 bytes. Do not free it: it is
 * gone when the kernel returns. The result is NULL if there is no memory. In a CUDA kernel it is
 * GPU memory, for the launches of this call. */
OPW_API __attribute__((malloc)) void *opw_scratch(const opw_context *ctx, size_t bytes);

/* Formats a message as printf does, after the operator's name. Return the result from the kernel or
 * callback, and the host raises its ordinary exception with that message. */
OPW_API __attribute__((format(printf, 2, 3), warn_unused_result, cold)) opw_status opw_fail(
    const opw_context *ctx, const char *format, ...);

/* Tells whether the same inputs must give the same bits, in which case a CUDA kernel must not add
 * floating-point numbers with atomics. On a GPU the host decides at each call. On the CPU it is
 * always true. */
OPW_API bool opw_must_repeat(const opw_context *ctx);

/* If one of the functions below fails, the whole call fails with its message, whatever the kernel
 * or callback returns. */

/* Gives an attribute's value, of the kind that was declared. If the caller left it out, this gives
 * its default, or OPW_NONE if it has none. A name that is not declared gives OPW_NONE, and fails
 * the call. */
OPW_API opw_value opw_attribute(const opw_context *ctx, const char *name);

/* Gives the size of an axis, the product of a run's sizes, or the value of a `let:`. For a size
 * that the kernel chooses, it gives the bound. Any other name gives 0, and fails the call. */
OPW_API int64_t opw_size(const opw_context *ctx, const char *name);

/* Sets a size that the kernel chooses, such as the K of `K <= N`. It does what `*a->K = size` does
 * in a built kernel. It fails in a callback, and for any other name. */
OPW_API opw_status opw_choose(const opw_context *ctx, const char *name, int64_t size);

/* Adds a copy of the value to the results of an `any` output, from a kernel or an `infer` callback.
 * It fails if the operator has no such output, or if the value is a dtype or a graph. */
OPW_API opw_status opw_return(const opw_context *ctx, opw_value value);

/* Adds a dense tensor to the results of an `any` output, and gives its memory for the kernel to
 * fill. The host owns that memory. The result is NULL on failure. A callback must use opw_return
 * instead. */
OPW_API void *opw_return_tensor(const opw_context *ctx, opw_dtype dtype, int rank,
                                const int64_t *shape);

/* Runs a `graph` attribute, on the host's pool unless this operator has `parallel:` itself. In an
 * `infer` callback, it infers the results instead. Free them with opw_release(out_results->owner),
 * after opw_return has copied those that you need. */
OPW_API opw_status opw_run(const opw_context *ctx, const opw_graph *graph, const opw_value *inputs,
                           int64_t count, opw_results *out_results);

#endif
