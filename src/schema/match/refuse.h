/* The wording of refused calls: the operator, the operand or condition, and the values. */
#ifndef OPW_SCHEMA_MATCH_REFUSE_H
#define OPW_SCHEMA_MATCH_REFUSE_H

#include "schema/match/match.h"

/* Each returns OPW_INVALID. The message ends with the values of the known names in `shown`. */
OPW_PRINTF(3)
__attribute__((cold)) opw_status opw_refuse(const opw_match *match, opw_name_set shown,
                                            const char *format, ...);

/* "op: x..." or, of a variadic operand, "op: xs[2]..." */
OPW_PRINTF(3)
__attribute__((cold)) opw_status opw_refuse_operand(const opw_match *match,
                                                    const opw_operand *operand, const char *format,
                                                    ...);

/* "x has shape [2, 3], which does not fit T[N, 4]: ..." */
OPW_PRINTF(4)
__attribute__((cold)) opw_status opw_refuse_shape(const opw_match *match, int input,
                                                  opw_name_set shown, const char *format, ...);

/* After opw_eval has failed on the formula. */
__attribute__((cold)) opw_status opw_refuse_formula(const opw_match *match, opw_formula formula);

/* Adds "[2, ?, 3]". */
void opw_error_add_sizes(opw_error *error, const int64_t *sizes, int64_t count);

#endif
