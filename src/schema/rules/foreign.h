/* What a definition may say and no kernel can take. It is kept for other formats and for vendors.
 */
#ifndef OPW_SCHEMA_RULES_FOREIGN_H
#define OPW_SCHEMA_RULES_FOREIGN_H

#include "schema/rules/schema.h"

/* Any element type at all, where a format does not say. */
#define OPW_UNTYPED "untyped"

/* The usual spelling of such an element type, or NULL if the word is not one. */
const char *opw_foreign_type(const char *word);

/* Raises if the operator has anything of the kind, other than in a choice of types. */
void opw_refuse_foreign(opw_scope *scope, const opw_schema *schema);

#endif
