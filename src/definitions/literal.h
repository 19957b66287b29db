/* Attributes' defaults, as other formats write them.
 *
 * A list is an OPW_LIST and an element type is our name for it. The default of a tensor, a shape or
 * anything else without a form of its own is the text that it came as. */
#ifndef OPW_DEFINITIONS_LITERAL_H
#define OPW_DEFINITIONS_LITERAL_H

#include "base/text.h"
#include "base/value.h"

/* `type` is as ops.yaml spells it. Takes any format's way of writing the value. */
opw_value opw_read_literal(opw_scope *scope, const char *text, const char *type, opw_place at);

typedef enum {
  OPW_AS_RULE,
  OPW_AS_IR,
  OPW_AS_TENSORFLOW,
  OPW_AS_TORCH,
  OPW_AS_CPP,
  OPW_AS_PYTHON
} opw_dialect;

const char *opw_write_literal(opw_scope *scope, const opw_value *value, const char *type,
                              opw_dialect dialect);

bool opw_is_verbatim(const char *type);

#endif
