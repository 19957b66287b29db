/* The operators, types, sizes and attributes that a user asked for. */
#ifndef OPW_BENCH_SELECTION_H
#define OPW_BENCH_SELECTION_H

#include "schema/compile/library.h"

/* "f32", or "T=f32" for one variable. */
typedef struct {
  const char *text, *variable;
  opw_dtype dtype;
} opw_type_choice;

typedef struct {
  opw_words ops, pins;
  opw_type_choice *types;
  int type_count;
} opw_selection;

/* With no `ops` or no `types`, all are wanted. `pins` are NAME=VALUE. Raises if a type is unknown.
 */
opw_selection opw_select(opw_scope *scope, opw_words ops, opw_words types, opw_words pins);

/* Raises unless each name means something to some operator, and each value fits. */
void opw_check_selection(opw_scope *scope, const opw_selection *s, const opw_library *library);

bool opw_wants_operator(const opw_selection *s, const opw_schema *schema);
bool opw_wants_variant(const opw_selection *s, const opw_schema *schema, int variant);

/* Those that mean something to this operator. */
opw_words opw_pins_for(opw_scope *scope, const opw_selection *s, const opw_schema *schema);

#endif
