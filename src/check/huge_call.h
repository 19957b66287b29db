/* One call on vast buffers, to see where the kernel goes. Inputs are zeros, but for indices, which
 * are the greatest allowed. With `parallel:`, only the last item is run. */
#ifndef OPW_CHECK_HUGE_CALL_H
#define OPW_CHECK_HUGE_CALL_H

#include "check/vast.h"
#include "sampling/sample.h"

typedef enum {
  OPW_RETURNED,
  OPW_OUT_OF_TIME,
  OPW_STOPPED, /* by its footprint, or by a sanitizer */
  OPW_UNUSABLE /* it was refused, had no room, or crashed away from its buffers */
} opw_ending;

typedef struct {
  opw_ending ending;
  opw_footprint footprint;
  const char *objection; /* of a sanitizer that has stopped it; else NULL */
} opw_huge_run;

/* It has so many `seconds` of the processor. `enough` is as for opw_start_footprint. */
const opw_huge_run *opw_run_huge(opw_scope *scope, const opw_sample *sample, double seconds,
                                 int64_t enough);

#endif
