/* A report as a picture: one roofline for each operator. */
#ifndef OPW_BENCH_ROOFLINE_H
#define OPW_BENCH_ROOFLINE_H

#include "bench/report.h"

opw_bytes opw_roofline_svg(opw_scope *scope, const opw_speed_report *report);

#endif
