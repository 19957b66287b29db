/* A `batch:` operator on views. Its promise lets the kernel run on any box of the batch axes as if
 * that were a whole call. Each operand's piece of the box is used where it lies if it is dense
 * there, and otherwise goes through a small buffer. */
#ifndef OPW_RUNTIME_CALL_PIECES_H
#define OPW_RUNTIME_CALL_PIECES_H

#include "runtime/call/invocation.h"

/* One tensor that has a batch axis. */
typedef struct {
  const opw_operand *operand;
  int slot, item, position; /* outputs' positions follow the inputs' */
  int rank;
  int64_t element_bytes, item_bytes;
  int *axes; /* as opw_locate_batch gives them */
  int64_t *strides;
  int64_t *steps; /* in bytes, by batch axis; 0 where it lacks one */
} opw_member;

/* The order in which the items are visited. Axes that every member can step through as one are
 * folded into the last of them, and the others then have the size 1. */
typedef struct {
  opw_member *members;
  int member_count, axis_count, level_count;
  int levels[OPW_MAX_RANK];        /* the batch axes that are longer than 1, outermost first */
  int64_t sizes[OPW_MAX_RANK];     /* by batch axis */
  int64_t below[OPW_MAX_RANK + 1]; /* how many items one step of each level spans, from 1 on */
  int64_t inner;                   /* the product of the parallel axes that are not batch axes */
  int64_t most_in_place, most_buffered; /* the items of one piece */
} opw_walk;

/* Whether this input may stay a view, because the call can run in pieces. */
bool opw_comes_in_pieces(const opw_invocation *call, const opw_operand *input,
                         const opw_tensor *tensor);

opw_status opw_plan_walk(opw_invocation *call, opw_walk *out);

/* The box that has `count` steps of `level` and all that is below it, by batch axis. */
void opw_box_at(const opw_walk *walk, int level, int64_t count, int64_t *out_box);

/* A member's piece of a box, with no data. Returns whether the kernel can take it as it lies. */
bool opw_piece_of(const opw_invocation *call, const opw_member *member, const int64_t *box,
                  int64_t *shape, opw_tensor *out_piece);

/* Runs the kernel on a slice. `outputs` are the call's, or have the slice's own accumulators. */
opw_status opw_run_pieces(const opw_invocation *call, const opw_walk *walk,
                          const opw_tensor *outputs, int64_t begin, int64_t end, opw_error *error);

static inline const opw_tensor *opw_tensor_at(const opw_invocation *call, int position) {
  return position < call->input_count ? &call->inputs[position].tensor
                                      : &call->outputs[position - call->input_count];
}

#endif
