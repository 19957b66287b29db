/* Calls that are worth timing: shaped like real work, and of a given size. */
#ifndef OPW_BENCH_WORKLOAD_H
#define OPW_BENCH_WORKLOAD_H

#include "bench/report.h"
#include "sampling/sample.h"

typedef struct {
  opw_speed_case call;
  opw_sample sample;   /* without data */
  double bytes, flops; /* as far as the rules tell */
} opw_workload;

/* With its types, and no sizes or attributes yet. */
opw_speed_case opw_new_speed_case(opw_scope *scope, const opw_schema *schema, int variant);

/* Doubles the sizes that are not pinned while the operands stay within `bytes`, and the flops in
 * proportion. It runs none of the library's code, and gives the same on every machine. False, with
 * the reason in `why`, if it finds no valid call. */
bool opw_choose_workload(opw_scope *scope, const opw_schema *schema, int variant, opw_words pins,
                         double bytes, opw_workload *out, opw_error *why);

#endif
