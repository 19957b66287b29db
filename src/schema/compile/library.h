/* A named set of operators, and the checks that span more than one of them. */
#ifndef OPW_SCHEMA_COMPILE_LIBRARY_H
#define OPW_SCHEMA_COMPILE_LIBRARY_H

#include "schema/rules/gradient.h"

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

/* The operator that `grad:` or `tangent:` names; NULL if there is none, or it is yet to be derived.
 */
const opw_schema *opw_linked(const opw_library *library, const opw_schema *forward, opw_link link);

/* What `grad: auto` and `grad: all` ask for. An operator of either name wins. */
typedef enum { OPW_DERIVES_NOTHING, OPW_DERIVES_GRAD, OPW_DERIVES_ALL } opw_derivation;

opw_derivation opw_derivation_of(const opw_library *library, const opw_schema *schema);

#endif
