/* Gives a kernel its `strided` inputs as views, which must change nothing. */
#ifndef OPW_CHECK_VIEWS_H
#define OPW_CHECK_VIEWS_H

#include "check/run.h"

/* For each input, the strides of its tensor, or NULL if it is dense. */
typedef struct {
  const int64_t *of[OPW_MAX_OPERANDS];
} opw_input_strides;

/* In a worker, which it ends if a view gives other results than `base`, or a gap is written. `base`
 * is NULL for results that cannot be compared. The manner's seed picks one layout, and with
 * `every_layout` all the others come first. Gives that one, if the same values fit it. */
opw_input_strides opw_check_views(opw_scope *scope, opw_trial_call call, const opw_outcome *base,
                                  opw_manner manner, bool every_layout);

#endif
