/* A named set of operators, and the checks that span more than one of them. */
#ifndef OPW_SCHEMA_COMPILE_LIBRARY_H
#define OPW_SCHEMA_COMPILE_LIBRARY_H

#include "schema/rules/schema.h"

typedef struct {
  const char *name;
  opw_place at;
  const opw_schema **ops; /* in the order given */
  const opw_schema **by_name;
  int count;
} opw_library;

opw_library opw_library_compile(opw_scope *scope, const char *name, opw_place at,
                                const opw_definition *definitions, int count);

/* NULL if there is no such operator. */
const opw_schema *opw_library_find(const opw_library *library, const char *name);

#endif
