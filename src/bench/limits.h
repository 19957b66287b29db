/* The most that this machine's processor and memory were seen to do. */
#ifndef OPW_BENCH_LIMITS_H
#define OPW_BENCH_LIMITS_H

#include "base/table.h"
#include "base/value.h"

/* The bytes that a call only reads, only writes, and both. Their sum is its working set. */
typedef struct {
  double read, written, updated;
} opw_footprint;

static inline double opw_working_set(opw_footprint bytes) {
  return bytes.read + bytes.written + bytes.updated;
}

/* Each limit is measured when first asked for. Only the first two fields need setting. */
typedef struct {
  opw_scope *scope;
  double seconds; /* to spend on each */
  opw_table known;
  struct opw_pages *memory;
} opw_limits;

/* The processor's name, and how many cores this process may use. */
const char *opw_machine_name(opw_scope *scope);

/* These two give a limit that lasts as long as the scope. It is measured again, and may then rise,
 * if a kernel has `reached` more. */

/* In flops a second. `type` is f32 or f64. */
const double *opw_peak_flops(opw_limits *limits, opw_dtype type, int level, int threads,
                             double reached);

/* In bytes read and written a second, by a loop with this working set and this mix of the two. */
const double *opw_peak_bandwidth(opw_limits *limits, opw_footprint bytes, int threads,
                                 double reached);

#endif
