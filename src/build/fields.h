/* The fields of a kernel's argument struct: one for each slot of the schema, in order. */
#ifndef OPW_BUILD_FIELDS_H
#define OPW_BUILD_FIELDS_H

#include "schema/rules/schema.h"

typedef struct {
  const char *type; /* ready to be followed by the name */
  const char *name; /* NULL if the field is the runtime's own */
  const char *what; /* "an input", for messages; NULL if the name is not the user's */
  const char *note;
  opw_place at;
  int length; /* of an array, which takes that many slots; else 0 */
} opw_field;

const opw_field *opw_kernel_fields(opw_scope *scope, const opw_schema *schema);

#endif
