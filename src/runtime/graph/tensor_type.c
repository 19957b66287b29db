#include "runtime/graph/tensor_type.h"

#include <inttypes.h>

opw_tensor_type *opw_new_type(opw_scope *scope, opw_dtype dtype, const char *foreign) {
  opw_tensor_type *type = OPW_NEW(scope, opw_tensor_type, 1);
  *type = (opw_tensor_type){dtype, dtype == OPW_UNKNOWN_TYPE ? foreign : opw_dtype_name(dtype),
                            OPW_UNKNOWN_RANK};
  return type;
}

void opw_set_sizes(opw_scope *scope, opw_tensor_type *type, int rank, const int64_t *sizes) {
  type->rank = rank;
  type->axes = OPW_NEW(scope, opw_model_axis, rank < 0 ? 0 : rank);
  for (int i = 0; i < rank; i++) type->axes[i].size = sizes[i];
}

const char *opw_spell_tensor_type(opw_scope *scope, const opw_tensor_type *type) {
  if (!type || type->rank < 0) return type ? type->element : NULL;
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "%s[", type->element);
  for (int i = 0; i < type->rank; i++) {
    const opw_model_axis axis = type->axes[i];
    if (i) opw_text_add(&text, ", ");
    if (axis.size >= 0) opw_text_add(&text, "%" PRId64, axis.size);
    if (axis.size < 0) opw_text_add(&text, "%s", axis.name ? axis.name : "?");
  }
  opw_text_add(&text, "]");
  return text.chars;
}
