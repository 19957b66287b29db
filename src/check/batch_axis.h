/* One batch axis of a call: where its tensors have it, and the calls that are made of its items. */
#ifndef OPW_CHECK_BATCH_AXIS_H
#define OPW_CHECK_BATCH_AXIS_H

#include "check/run.h"
#include "schema/match/match.h"

typedef struct {
  opw_match *match; /* by a schema that has `batch:` */
  int index;        /* among the call's batch axes, of which a run has any number */
} opw_batch_axis;

/* Indices along the axis, in any order and with any repeats. */
typedef struct {
  int64_t *items;
  int64_t count;
} opw_items;

/* `count` items from `first` on. With a `step` of 0 they are all the same one. */
opw_items opw_items_from(opw_scope *scope, int64_t first, int64_t count, int64_t step);

/* Which of the result's axes it is. OPW_NO_INDEX if the result lacks it. */
int opw_axis_in_result(opw_batch_axis axis, const opw_output *result);

/* A dense tensor of the selected items along one of a dense tensor's axes. */
opw_tensor opw_gather(opw_scope *scope, const opw_tensor *from, int axis, opw_items selection);

/* The reverse: puts the items of `from` in the selected places of `to`. */
void opw_scatter(const opw_tensor *to, const opw_tensor *from, int axis, opw_items selection);

/* The call on the selected items. Inputs that lack the axis, or are broadcast along it, are shared.
 */
opw_trial_call opw_call_on_items(opw_scope *scope, opw_trial_call call, opw_batch_axis axis,
                                 opw_items selection);

/* The call with another shape for the run at this position under `batch:`: one axis if it has
 * several, and else one more. Its `args` are NULL if the rule would not read them so. */
opw_trial_call opw_call_reshaped(opw_scope *scope, opw_trial_call call, opw_match *match,
                                 int position);

#endif
