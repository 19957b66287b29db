/* A report as JSON, which is a stored format, and comparing with one. */
#ifndef OPW_BENCH_SAVED_H
#define OPW_BENCH_SAVED_H

#include "base/table.h"
#include "bench/report.h"

const char *opw_speeds_json(opw_scope *scope, const opw_speed_report *report);

/* The timed results of an earlier run, with only their cases and timings. Zeroed, it has none. */
typedef struct {
  const char *path;
  opw_speed_report report;
  opw_table by_case, by_setting;
} opw_saved_run;

const opw_saved_run *opw_read_saved_run(opw_scope *scope, const char *path);

/* At any level and on any threads. */
bool opw_has_saved_case(opw_scope *scope, const opw_saved_run *saved, const opw_speed_case *call);
/* NULL if it has no such result. */
const opw_speed *opw_find_saved(opw_scope *scope, const opw_saved_run *saved, const opw_speed *now);

/* "faster", "slower", or within the noise "same". The result has been timed, and has a `saved`. */
const char *opw_verdict(const opw_speed *now);

/* Lines that sum the comparison up, and say what could not be compared. */
const char *opw_comparison_text(opw_scope *scope, const opw_speed_report *report,
                                const opw_saved_run *saved);

#endif
