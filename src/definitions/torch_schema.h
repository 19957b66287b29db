/* One argument or result of a torch schema, as its reader and its writer both see it. */
#ifndef OPW_DEFINITIONS_TORCH_SCHEMA_H
#define OPW_DEFINITIONS_TORCH_SCHEMA_H

#include "definitions/import.h"

#define OPW_KEPT_TORCH "torch"

typedef struct {
  bool is_tensor;
  opw_tensor_spec tensor;
  opw_attr_spec attr;
} opw_torch_argument;

/* "Tensor(a!) self", "int[2] stride=1". A result is always a tensor, and may have no name. */
opw_torch_argument opw_parse_torch_argument(opw_scope *scope, const char *text, bool is_result,
                                            opw_place at);

/* The text for all that the notation can say of it. `alias` counts the `mut` inputs before it. */
const char *opw_torch_argument_text(opw_scope *scope, const opw_torch_argument *argument,
                                    bool is_result, int alias);

/* The first of `signs` that is outside brackets and quotes, or the end. */
const char *opw_find_outside(const char *text, const char *signs);
/* The pieces between such commas. */
opw_words opw_split_outside(opw_scope *scope, const char *text);

/* The whole schema of an operator, after its name. */
const char *opw_torch_schema_text(opw_export *export);

#endif
