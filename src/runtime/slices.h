/* Runs a kernel: on one slice, or on several in the host's thread pool. */
#ifndef OPW_RUNTIME_SLICES_H
#define OPW_RUNTIME_SLICES_H

#include "runtime/call.h"
#include "runtime/sums.h"
#include "schema/match.h"

typedef struct {
  opw_kernel *kernel;
  opw_match *match; /* with every operand's data in its slots */
  const opw_host *host;
  opw_arena *arena;
  double bytes; /* read and written */
  opw_sum *sums;
  int sum_count;
} opw_launch;

opw_status opw_launch_kernel(const opw_launch *launch);

#endif
