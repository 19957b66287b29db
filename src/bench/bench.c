#include "bench/bench.h"

#include <math.h>
#include <string.h>

/* Cases come from a ladder of sizes, in KiB, so that a kernel that is slower than its cost says, or
 * has no cost, is found out on a low rung. There is room above each power of two for small
 * operands. */
static const int rungs[] = {10, 80, 640, 5 << 10, 20 << 10, 160 << 10};
enum { RUNGS = OPW_COUNT(rungs), CACHE_RUNG = 2 };

/* In seconds. A rung that would take longer for one call is not tried. */
static const double longest_call = 0.2;

typedef struct {
  opw_scope *scope;
  opw_bench *bench;
  opw_workload cases[RUNGS]; /* no two are the same */
  int count, cache_sized;
} ladder;

static bool build_ladder(ladder *l, const opw_schema *schema, int variant, opw_words pins,
                         opw_error *why) {
  const char *below = "";
  for (int i = 0; i < RUNGS; i++) {
    opw_workload *next = &l->cases[l->count];
    if (!opw_choose_workload(l->scope, schema, variant, pins, 1024.0 * rungs[i], next, why)) break;
    const char *key = opw_case_key(l->scope, &next->call);
    l->count += strcmp(key, below) != 0;
    below = key;
    if (i <= CACHE_RUNG) l->cache_sized = l->count - 1;
  }
  return l->count;
}

/* Gives the highest rung that is quick enough, which is -1 if the lowest hangs. The top one needs
 * no trial. */
static int climb(const ladder *l) {
  opw_call_setting setting = l->bench->setting;
  setting.level = l->bench->levels.items[0];
  setting.threads = 1;
  setting.seconds = 0;
  opw_speed below = {0};
  for (int i = 0; i + 1 < l->count; i++) {
    const opw_speed now = opw_time_call(l->scope, &l->cases[i], &setting, &(opw_footprint){0});
    if (now.outcome == OPW_TOO_SLOW) {
      *OPW_PUSH(l->scope, l->bench->report.items, l->bench->report.count) = now;
      return i - 1;
    }
    if (now.outcome) continue;
    const double step = l->cases[i + 1].bytes / fmax(l->cases[i].bytes, 1);
    /* Time goes as the size, or as its square if the last step was well on the way to that. */
    const bool steep =
        !below.outcome && below.working_set > 0 &&
        now.timing.seconds / below.timing.seconds > pow(now.working_set / below.working_set, 1.6);
    const double growth = now.flops > 0 ? fmax(step, l->cases[i + 1].flops / now.flops)
                          : steep       ? step * step
                                        : step;
    if (now.timing.seconds * growth > longest_call) return i;
    below = now;
  }
  return l->count - 1;
}

/* One bit for each. A comparison takes the saved run's, even if the kernel now climbs higher. */
static unsigned choose_rungs(const ladder *l) {
  unsigned chosen = 0;
  for (int i = 0; i < l->count; i++)
    chosen |= (unsigned)opw_has_saved_case(l->scope, l->bench->saved, &l->cases[i].call) << i;
  if (chosen) return chosen;
  const int top = l->bench->setting.on_gpu ? l->count - 1 : climb(l);

  /* A climb that was cut short has the rung below for its small case. */
  const int small = top > l->cache_sized || top == l->count - 1 ? l->cache_sized : top - 1;
  for (int i = 0; i < l->count; i++) chosen |= (unsigned)(i == top || i == small) << i;
  return chosen;
}

static opw_speed time_case(opw_scope *scope, opw_bench *bench, const opw_workload *workload,
                           int level, int threads) {
  opw_call_setting setting = bench->setting;
  setting.level = level;
  setting.threads = threads;
  opw_footprint footprint = {0};
  opw_speed speed = opw_time_call(scope, workload, &setting, &footprint);
  if (speed.outcome) return speed;
  speed.saved = opw_find_saved(scope, bench->saved, &speed);
  if (setting.on_gpu) return speed;
  if (speed.flops > 0 && speed.compute_type != OPW_UNKNOWN_TYPE)
    speed.peak_flops =
        opw_peak_flops(&bench->limits, speed.compute_type, level, threads, opw_flop_rate(&speed));
  speed.peak_bandwidth =
      opw_peak_bandwidth(&bench->limits, footprint, threads, opw_byte_rate(&speed));
  return speed;
}

static void add_failure(opw_scope *scope, opw_bench *bench, opw_speed_case call,
                        opw_speed_outcome outcome, const char *why) {
  opw_call_setting first = bench->setting;
  first.level = bench->levels.items[0];
  *OPW_PUSH(scope, bench->report.items, bench->report.count) =
      (opw_speed){call, opw_level_name(&first), bench->threads.items[0], outcome, why};
}

void opw_bench_skip(opw_scope *scope, opw_bench *bench, const opw_schema *schema, const char *why) {
  const opw_speed_case call = opw_new_speed_case(scope, schema, 0);
  json_object_clear(call.types);
  add_failure(scope, bench, call, OPW_SKIPPED, why);
}

void opw_bench_variant(opw_scope *scope, opw_bench *bench, const opw_schema *schema, int variant,
                       opw_words pins) {
  ladder l = {scope, bench};
  opw_error why;
  if (!build_ladder(&l, schema, variant, pins, &why)) {
    add_failure(scope, bench, opw_new_speed_case(scope, schema, variant), OPW_REFUSED,
                opw_format(scope, "%s", why.message));
    return;
  }
  for (unsigned rest = choose_rungs(&l); rest; rest &= rest - 1) {
    for (int i = 0; i < bench->levels.count * bench->threads.count; i++) {
      const opw_speed speed = time_case(scope, bench, &l.cases[opw_first(rest)],
                                        bench->levels.items[i / bench->threads.count],
                                        bench->threads.items[i % bench->threads.count]);
      *OPW_PUSH(scope, bench->report.items, bench->report.count) = speed;
    }
  }
}
