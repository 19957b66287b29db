/* Times one call in a process of its own, so that the kernel may crash. */
#ifndef OPW_BENCH_TIMED_CALL_H
#define OPW_BENCH_TIMED_CALL_H

#include "bench/limits.h"
#include "bench/workload.h"
#include "runtime/abi/isa.h"

typedef struct {
  const char *path, *library; /* the built file, and its name */
  int level, threads;
  double seconds; /* as opw_time_work takes it */
  bool on_gpu;
  int timeout; /* in seconds, beyond those */
} opw_call_setting;

static inline const char *opw_level_name(const opw_call_setting *setting) {
  return setting->on_gpu ? OPW_GPU_LEVEL : opw_isas[setting->level].name;
}

/* Gives a result without the processor's limits. A GPU's are measured along with it. */
opw_speed opw_time_call(opw_scope *scope, const opw_workload *workload,
                        const opw_call_setting *setting, opw_footprint *out_footprint);

#endif
