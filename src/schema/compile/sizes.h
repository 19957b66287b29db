/* Declares a schema's axes and runs, resolves its operands and conditions, and plans the match. */
#ifndef OPW_SCHEMA_COMPILE_SIZES_H
#define OPW_SCHEMA_COMPILE_SIZES_H

#include "schema/rules/schema.h"

opw_name *opw_declare(opw_scope *scope, opw_schema *schema, const char *text, opw_name_kind kind,
                      opw_place at, int slot_count);

/* The operands must be parsed, and the attributes and lets declared. */
void opw_compile_sizes(opw_scope *scope, opw_schema *schema);

/* Raises if the formula reads a variadic operand's index that is not among `allowed`. */
void opw_check_indices(opw_scope *scope, const opw_schema *schema, opw_formula formula,
                       opw_name_set allowed);

#endif
