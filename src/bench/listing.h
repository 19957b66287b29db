/* A report as text for people. */
#ifndef OPW_BENCH_LISTING_H
#define OPW_BENCH_LISTING_H

#include "bench/report.h"

/* The table of the operator whose results start at `first`. */
const char *opw_list_speeds(opw_scope *scope, const opw_speed_report *report, int first);

/* What goes under the last table. */
const char *opw_list_limits(opw_scope *scope, const opw_speed_report *report);

#endif
