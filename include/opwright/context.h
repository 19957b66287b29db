/* What a running kernel can ask of the runtime. */
#ifndef OPWRIGHT_CONTEXT_H
#define OPWRIGHT_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#include "opwright/status.h"

typedef struct {
  int64_t begin, end;      /* the slice of the `parallel:` axis to do; 0 and 1 if there is none */
  int32_t device;          /* the index of the device that holds the tensors; 0 on the CPU */
  void *stream;            /* the host's current stream; NULL on the CPU */
  struct opw_slice *slice; /* the runtime's own */
} opw_context;

/* Workspace of this slice's own, aligned to 64 bytes and gone when the kernel returns.
 * NULL if there is no memory. */
__attribute__((malloc)) void *opw_scratch(const opw_context *ctx, size_t bytes);

/* Return its result from the kernel, and the host raises its ordinary exception with this text. */
__attribute__((format(printf, 2, 3), warn_unused_result, cold)) opw_status opw_fail(
    const opw_context *ctx, const char *format, ...);

#endif
