/* Definitions as text for people. */
#ifndef OPW_SCHEMA_COMPILE_LISTING_H
#define OPW_SCHEMA_COMPILE_LISTING_H

#include "schema/compile/library.h"

/* One line of a definition, other than its name and its doc. */
typedef struct {
  const char *label; /* "input", "flops" */
  opw_entry entry;
} opw_line;

typedef struct {
  opw_line *items;
  int count;
} opw_lines;

opw_lines opw_lines_of(opw_scope *scope, const opw_definition *op);

/* "f(x, eps) -> y" */
const char *opw_signature_of(opw_scope *scope, const opw_definition *op);

const char *opw_list_operator(opw_scope *scope, const opw_definition *op);
const char *opw_list_library(opw_scope *scope, const opw_library *library);

#endif
