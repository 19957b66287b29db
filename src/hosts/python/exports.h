/* What a built library exports for the Python package.
 *
 * This is library format 1. Later releases must go on loading libraries with these functions, so a
 * change to one, or to a struct that it takes, needs a new format. */
#ifndef OPW_HOSTS_PYTHON_EXPORTS_H
#define OPW_HOSTS_PYTHON_EXPORTS_H

#include "runtime/call.h"
#include "schema/match.h"

enum { OPW_LIBRARY_FORMAT = 1 };

OPW_EXPORT int opwright_format(void);

/* JSON: the operators' signatures, in the order that `op` indexes below. */
OPW_EXPORT const char *opwright_describe(void);

/* The name of the instruction-set level in use; NULL if the library cannot run. */
OPW_EXPORT const char *opwright_open(opw_error *error);

/* Fills one result for each output, and then for each `mut` input. */
OPW_EXPORT opw_status opwright_infer(int op, const opw_value *args, opw_trace *trace,
                                     opw_result *out_results, opw_error *error);

/* Returns the memory of an output, or NULL on failure. */
typedef void *opw_python_allocate(int output, opw_dtype dtype, int rank, const int64_t *shape);

OPW_EXPORT opw_status opwright_call(int op, const opw_value *args, opw_python_allocate *allocate,
                                    opw_error *error);

#endif
