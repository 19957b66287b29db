/* Orders the steps that match a call's arguments against a schema. */
#ifndef OPW_SCHEMA_COMPILE_PLAN_H
#define OPW_SCHEMA_COMPILE_PLAN_H

#include "schema/rules/schema.h"

/* Fills `schema->steps`. Raises if some size cannot be worked out from the inputs. */
void opw_plan(opw_scope *scope, opw_schema *schema, const opw_formula *conditions, int count);

#endif
