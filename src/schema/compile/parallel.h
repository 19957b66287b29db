/* `parallel:` and `batch:`: the axes along which a call's work is divided. */
#ifndef OPW_SCHEMA_COMPILE_PARALLEL_H
#define OPW_SCHEMA_COMPILE_PARALLEL_H

#include "schema/match/match.h"

/* The sizes must be compiled. */
void opw_compile_parallel(opw_scope *scope, opw_schema *schema);

/* Whether an output of that shape would have every parallel axis, and so need not be a `sum`. */
bool opw_spans_slices(const opw_schema *schema, const opw_operand *operand);

/* What `ctx->end` is for a whole call: the product of the parallel axes. False on overflow. */
bool opw_parallel_extent(const opw_match *match, int64_t *out_extent);

/* A call's batch axes are those of each name under `batch:`, in order; a run has any number. This
 * counts those before the name at `position`, which may be `batch_count`. */
int opw_batch_axes_before(const opw_match *match, int position);

/* How many of the operand's axes follow those of a batch name; OPW_NO_INDEX if it lacks that. */
int opw_axes_after(const opw_match *match, const opw_operand *operand, int name);

/* For each axis of one of the operand's tensors, which of the call's batch axes it is, or
 * OPW_NO_INDEX. Returns whether it has any. A `broadcast` input may have a lower rank. */
bool opw_locate_batch(const opw_match *match, const opw_operand *operand, int rank, int *out_axes);

/* How many of the selected tensor's axes one dim of a rule stands for. */
static inline int opw_dim_width(const opw_match *match, const opw_dim *dim) {
  return opw_is_run(dim) ? (int)opw_run_axes(match, dim).count : 1;
}

#endif
