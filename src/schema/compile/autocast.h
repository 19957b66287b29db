/* `autocast:`: the types that a host with mixed precision gives an operator's inputs. */
#ifndef OPW_SCHEMA_COMPILE_AUTOCAST_H
#define OPW_SCHEMA_COMPILE_AUTOCAST_H

#include "schema/rules/schema.h"

/* The operands must be compiled. */
void opw_compile_autocast(opw_scope *scope, opw_schema *schema);

#endif
