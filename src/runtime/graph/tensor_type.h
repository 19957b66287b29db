/* What a model says of a tensor. Where a pointer to one is NULL, nothing is known. */
#ifndef OPW_RUNTIME_GRAPH_TENSOR_TYPE_H
#define OPW_RUNTIME_GRAPH_TENSOR_TYPE_H

#include "base/text.h"
#include "base/value.h"

typedef struct {
  int64_t size;     /* negative if it is unknown */
  const char *name; /* of an unknown size; may be NULL */
} opw_model_axis;

typedef struct {
  opw_dtype dtype;     /* OPW_UNKNOWN_TYPE if no kernel can take its elements */
  const char *element; /* "f32", "string" */
  int rank;            /* may be OPW_UNKNOWN_RANK, or more than OPW_MAX_RANK */
  opw_model_axis *axes;
} opw_tensor_type;

/* Of unknown rank. `foreign` names the elements if `dtype` does not. */
opw_tensor_type *opw_new_type(opw_scope *scope, opw_dtype dtype, const char *foreign);

void opw_set_sizes(opw_scope *scope, opw_tensor_type *type, int rank, const int64_t *sizes);

static inline const opw_tensor_type *opw_without_shape(opw_scope *scope,
                                                       const opw_tensor_type *type) {
  return type ? opw_new_type(scope, type->dtype, type->element) : NULL;
}

/* As a port spells it, as in "f32[batch, ?]"; NULL for NULL. */
const char *opw_spell_tensor_type(opw_scope *scope, const opw_tensor_type *type);

#endif
