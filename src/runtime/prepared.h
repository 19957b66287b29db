/* A call is prepared, then run. Preparing needs no data: it matches the types, shapes, strides and
 * attributes, and plans the outputs and the slices. */
#ifndef OPW_RUNTIME_PREPARED_H
#define OPW_RUNTIME_PREPARED_H

#include "runtime/call.h"

/* What a prepared call is kept in: room of its owner's, and then the heap. */
typedef struct {
  char *next, *end;
  opw_arena heap;
  size_t heap_bytes;
} opw_call_memory;

/* Running does not change it, so threads may share one. */
typedef struct {
  const opw_op *op;
  const void *match;         /* an opw_match, as far as its last slot */
  const int64_t *counts;     /* of each output's tensors */
  const opw_tensor *outputs; /* with no data, and no rank if a shape function gives the shape */
  int input_count, output_count;
  int64_t extent, slice_count;
  double bytes; /* read and written */
  opw_call_memory memory;
} opw_prepared_call;

/* `args` are as opw_call takes them, but unpacked, and are not needed afterwards. The caller has
 * set `out->memory`, and releases its heap even if this fails. */
opw_status opw_prepare_call(const opw_op *op, const opw_value *args, bool takes_strides,
                            opw_prepared_call *out, opw_error *error);

/* `args` must differ from those that were prepared only in their data. */
opw_status opw_run_call(const opw_prepared_call *prepared, const opw_value *args,
                        const opw_host *host, opw_error *error);

/* A copy that lasts as long as the memory, and is not NULL even if it is empty; NULL on failure. */
void *opw_keep_bytes(opw_call_memory *memory, const void *from, size_t bytes);

#endif
