/* Binds the names in an expression to a schema's, and gives each node its type. */
#ifndef OPW_SCHEMA_COMPILE_RESOLVE_H
#define OPW_SCHEMA_COMPILE_RESOLVE_H

#include "schema/rules/schema.h"

/* `wanted` is OPW_INT, OPW_FLOAT or OPW_FLAG. Does nothing if the formula is not there. */
void opw_resolve(opw_scope *scope, const opw_schema *schema, opw_formula *formula, opw_kind wanted);

/* The index of the name that `expr`, an OPW_NAME, stands for. Raises if there is none. */
int opw_resolve_name(opw_scope *scope, const opw_schema *schema, const opw_expr *expr);

#endif
