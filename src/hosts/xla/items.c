/* A call that vmap has made. Its buffers keep the mapped axes apart from the item's own, so that
 * XLA can shard either; here they are looped over, or joined with the axis after them. */
#include <stdlib.h>

#include "hosts/xla/adapter.h"

enum { MOST_AXES = 63 }; /* each is a bit */

typedef struct {
  const xla_buffer *whole;
  xla_buffer item;
  int64_t bytes;
  int64_t dims[MOST_AXES];
} mapped_buffer;

/* The first result has every item. An operand's looped axis has them too, or one for all. */
static bool open_buffer(mapped_buffer *buffer, const int64_t *counts, int64_t looped,
                        uint64_t joined) {
  const xla_buffer *whole = buffer->whole;
  const opw_dtype dtype = opw_xla_dtype(whole->dtype);
  if (whole->rank < looped || whole->rank > MOST_AXES || dtype == OPW_UNKNOWN_TYPE) return false;
  for (int64_t i = 0; i < looped; i++) {
    if (whole->dims[i] != counts[i] && whole->dims[i] != 1) return false;
  }
  buffer->item = *whole;
  buffer->item.rank = 0;
  buffer->item.dims = buffer->dims;
  int64_t size = 1;
  for (int64_t i = looped; i < whole->rank; i++) {
    if (__builtin_mul_overflow(size, whole->dims[i], &size)) return false;
    if (joined >> i & 1 && i + 1 < whole->rank) continue;
    buffer->dims[buffer->item.rank++] = size;
    size = 1;
  }
  return opw_dense_bytes(dtype, (int)buffer->item.rank, buffer->dims, &buffer->bytes);
}

static void select_item(mapped_buffer *buffer, const int64_t *index, int64_t looped) {
  const int64_t *dims = buffer->whole->dims;
  int64_t place = 0;
  for (int64_t i = 0; i < looped; i++) place = place * dims[i] + (dims[i] == 1 ? 0 : index[i]);
  if (buffer->bytes) buffer->item.data = (char *)buffer->whole->data + place * buffer->bytes;
}

static bool advance(int64_t *index, const int64_t *counts, int64_t looped) {
  for (int64_t i = looped - 1; i >= 0; i--) {
    if (++index[i] < counts[i]) return true;
    index[i] = 0;
  }
  return false;
}

static opw_status refuse(const opw_op *op, opw_error *error) {
  return opw_error_set(error, OPW_INVALID, "%s: " OPW_XLA_ITEMS " does not fit the call's buffers",
                       op->schema->name);
}

opw_status opw_xla_run_items(opw_xla_runner *run, const opw_op *op, const xla_frame *frame,
                             bool on_gpu, opw_error *error) {
  const xla_array *form = opw_xla_find_numbers(&frame->attrs, OPW_XLA_ITEMS);
  const int64_t *numbers = form->data;
  const int64_t operands = frame->args.size;
  const int64_t total = operands + frame->rets.size;
  if (total == operands || (int64_t)form->size != 1 + total) return refuse(op, error);
  const int64_t looped = numbers[0];
  const int64_t *counts = frame->rets.args[0]->dims;
  if (looped < 0 || looped > frame->rets.args[0]->rank) return refuse(op, error);

  mapped_buffer *buffers = malloc((size_t)total * (sizeof *buffers + sizeof(xla_buffer *)));
  if (!buffers) return opw_no_memory(error);
  xla_frame item = *frame;
  item.args.args = (xla_buffer **)(buffers + total);
  item.rets.args = item.args.args + operands;
  for (int64_t i = 0; i < total; i++) {
    buffers[i].whole = i < operands ? frame->args.args[i] : frame->rets.args[i - operands];
    item.args.args[i] = &buffers[i].item;
    if (!open_buffer(&buffers[i], counts, looped, (uint64_t)numbers[1 + i])) {
      free(buffers);
      return refuse(op, error);
    }
  }
  opw_status status = OPW_OK;
  int64_t index[MOST_AXES] = {0};
  bool more = true;
  for (int64_t i = 0; i < looped; i++) more &= counts[i] > 0;
  while (more && !status) {
    for (int64_t i = 0; i < total; i++) select_item(&buffers[i], index, looped);
    status = run(op, &item, on_gpu, error);
    more = advance(index, counts, looped);
  }
  free(buffers);
  return status;
}
