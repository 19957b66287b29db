/* Arguments as a prepared call knows them: everything but their data. */
#ifndef OPW_RUNTIME_CALL_ARGUMENTS_H
#define OPW_RUNTIME_CALL_ARGUMENTS_H

#include "runtime/call/prepared.h"

/* A copy, in which tensors have no data and dense ones no strides; NULL if there is no memory. A
 * call must have been prepared from the values. */
opw_value *opw_keep_values(opw_call_memory *memory, const opw_value *values, int64_t count);

/* In the functions below, `given` may be any value, however faulty. */

bool opw_others_alike(const opw_value *given, const opw_value *kept);

static inline bool opw_tensors_alike(const opw_tensor *given, const opw_tensor *kept) {
  if (given->dtype != kept->dtype || given->rank != kept->rank) return false;
  if (OPW_UNLIKELY(!given->shape)) return !kept->rank;
  for (int i = 0; i < kept->rank; i++) {
    if (given->shape[i] != kept->shape[i]) return false;
  }
  if (!kept->strides) return opw_is_dense(given);
  for (int i = 0; given->strides && i < kept->rank; i++) {
    if (given->strides[i] != kept->strides[i]) return false;
  }
  return given->strides;
}

/* Whether a call that was prepared from `kept` may run on `given`. */
static inline bool opw_values_alike(const opw_value *given, const opw_value *kept, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (given[i].kind != kept[i].kind) return false;
    if (kept[i].kind == OPW_TENSOR ? !opw_tensors_alike(&given[i].tensor, &kept[i].tensor)
                                   : !opw_others_alike(&given[i], &kept[i]))
      return false;
  }
  return true;
}

#endif
