/* Arguments as a prepared call knows them: everything but their data. */
#ifndef OPW_RUNTIME_ARGUMENTS_H
#define OPW_RUNTIME_ARGUMENTS_H

#include <string.h>

#include "runtime/prepared.h"

/* A copy, in which tensors have no data and dense ones no strides; NULL if there is no memory. A
 * call must have been prepared from the values. */
opw_value *opw_keep_values(opw_call_memory *memory, const opw_value *values, int64_t count);

/* The functions below take any values, however faulty. */

uint64_t opw_digest_items(const opw_value *list);

static inline uint64_t opw_digest_shape(uint64_t digest, const opw_tensor *tensor) {
  digest = digest * 31 + tensor->dtype;
  const int rank = tensor->shape && tensor->rank <= OPW_MAX_RANK ? tensor->rank : 0;
  for (int i = 0; i < rank; i++) digest = digest * 1000003 + (uint64_t)tensor->shape[i];
  return digest;
}

/* Equal for values that are alike, and quickly different for most that are not. */
static inline uint64_t opw_digest_values(const opw_value *values, int count) {
  uint64_t digest = 0;
  for (const opw_value *value = values; value < values + count; value++) {
    if (value->kind == OPW_TENSOR) {
      digest = opw_digest_shape(digest, &value->tensor);
    } else if (value->kind >= OPW_INT && value->kind <= OPW_FLAG) {
      digest = digest * 1000003 + (uint64_t)value->integer;
    } else if (value->kind == OPW_LIST) {
      digest = digest * 1000003 + opw_digest_items(value);
    }
  }
  return digest;
}

bool opw_others_alike(const opw_value *given, const opw_value *kept);

static inline bool opw_tensors_alike(const opw_tensor *given, const opw_tensor *kept) {
  if (given->dtype != kept->dtype || (!given->shape && given->rank) || !opw_same_shape(given, kept))
    return false;
  if (!kept->strides) return opw_is_dense(given);
  return given->strides &&
         !memcmp(given->strides, kept->strides, (size_t)kept->rank * sizeof *kept->strides);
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
