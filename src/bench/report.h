/* What a run of `opwright bench` found. Its table, its JSON and its picture all come from this. */
#ifndef OPW_BENCH_REPORT_H
#define OPW_BENCH_REPORT_H

#include "bench/stopwatch.h"
#include "support/formats/json.h"

typedef enum { OPW_TIMED, OPW_SKIPPED, OPW_REFUSED, OPW_CRASHED, OPW_TOO_SLOW } opw_speed_outcome;

extern const char *const opw_speed_outcomes[OPW_TOO_SLOW + 1];

#define OPW_GPU_LEVEL "cuda" /* a result's `isa` */

/* One call. The three are objects by name; `attrs` leaves out those that have their default. */
typedef struct {
  const char *op;
  json_t *types, *sizes, *attrs;
} opw_speed_case;

/* A figure that does not apply is 0. */
typedef struct opw_speed {
  opw_speed_case call;
  const char *isa;
  int threads;
  opw_speed_outcome outcome;
  const char *message; /* unless it was timed */
  opw_timing timing;
  double flops, bytes, working_set;
  opw_dtype compute_type;                    /* that `peak_flops` is for */
  const double *peak_flops, *peak_bandwidth; /* the machine's; only the first may be NULL */
  const struct opw_speed *saved; /* the same case in the run that this is compared with */
} opw_speed;

typedef struct {
  const char *library, *machine;
  opw_speed *items; /* an operator's are together, and so are a case's */
  int count;
} opw_speed_report;

static inline double opw_flop_rate(const opw_speed *s) { return s->flops / s->timing.seconds; }
static inline double opw_byte_rate(const opw_speed *s) { return s->bytes / s->timing.seconds; }

static inline double opw_compute_share(const opw_speed *s) {
  return s->peak_flops ? opw_flop_rate(s) / *s->peak_flops : 0;
}

static inline double opw_bandwidth_share(const opw_speed *s) {
  return opw_byte_rate(s) / *s->peak_bandwidth;
}

/* How many results from `first` on are of its operator. */
int opw_count_of_operator(const opw_speed_report *report, int first);

/* "f32", or "f32 i64" */
const char *opw_types_text(opw_scope *scope, const opw_speed_case *call);
/* "rows=64 D=1024 eps=0.1" */
const char *opw_sizes_text(opw_scope *scope, const opw_speed_case *call);
/* Equal for equal calls, in whatever order their names are. */
const char *opw_case_key(opw_scope *scope, const opw_speed_case *call);

/* "1 thread", or "the GPU" */
const char *opw_threads_text(opw_scope *scope, const opw_speed *speed);

/* Each has three significant digits: "0.0123", "12.3 us", "516 KiB". */
const char *opw_figure_text(opw_scope *scope, double figure);
const char *opw_seconds_text(opw_scope *scope, double seconds);
const char *opw_bytes_text(opw_scope *scope, double bytes);

#endif
