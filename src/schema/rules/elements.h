/* The elements of a dense tensor of any type, as doubles or as 64-bit integers. */
#ifndef OPW_SCHEMA_RULES_ELEMENTS_H
#define OPW_SCHEMA_RULES_ELEMENTS_H

#include "schema/rules/expr.h"

/* Not of complex types. */
void opw_read_elements(const opw_tensor *tensor, int64_t first, int count, opw_slot *out);

/* Takes `real` for real and complex types, and else `integer`. */
void opw_write_element(const opw_tensor *tensor, int64_t at, opw_slot value);

/* Of an integer type or bool. u64 ends at INT64_MAX here. */
void opw_integer_limits(opw_dtype dtype, int64_t *out_least, int64_t *out_most);

/* The least integer that is not below the limit. */
int64_t opw_whole_limit(double limit);

#endif
