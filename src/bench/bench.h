/* Picks an operator's cases, times them, and holds each to the machine's limits. */
#ifndef OPW_BENCH_BENCH_H
#define OPW_BENCH_BENCH_H

#include "bench/saved.h"
#include "bench/timed_call.h"

/* The values of a setting, each of which is timed. */
typedef struct {
  int *items;
  int count;
} opw_sweep;

typedef struct {
  opw_call_setting setting; /* but for its level and threads */
  opw_sweep levels, threads;
  const opw_saved_run *saved;
  opw_limits limits;
  opw_speed_report report;
} opw_bench;

/* Adds results to the report: at least one, whatever the kernel does. */
void opw_bench_variant(opw_scope *scope, opw_bench *bench, const opw_schema *schema, int variant,
                       opw_words pins);

/* Adds the result of an operator that cannot be timed. */
void opw_bench_skip(opw_scope *scope, opw_bench *bench, const opw_schema *schema, const char *why);

#endif
