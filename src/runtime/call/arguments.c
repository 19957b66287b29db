#include "runtime/call/arguments.h"

#include <string.h>

static bool is_sequence(opw_kind kind) { return kind >= OPW_STRING && kind <= OPW_FLOATS; }

static size_t sequence_bytes(const opw_value *value) {
  const size_t count = (size_t)value->list.count;
  return value->kind == OPW_STRING ? count : count * sizeof(int64_t);
}

static bool keep_tensor(opw_call_memory *memory, opw_tensor *tensor) {
  const size_t axes = (size_t)tensor->rank * sizeof(int64_t);
  const int64_t *strides = opw_is_dense(tensor) ? NULL : tensor->strides;
  tensor->data = tensor->owner = NULL;
  tensor->strides = strides ? opw_keep_bytes(memory, strides, axes) : NULL;
  tensor->shape = opw_keep_bytes(memory, tensor->shape, axes);
  return tensor->shape && (tensor->strides || !strides);
}

static bool keep_value(opw_call_memory *memory, opw_value *value) {
  if (value->kind == OPW_TENSOR) return keep_tensor(memory, &value->tensor);
  if (value->kind == OPW_LIST) {
    value->list.values = opw_keep_values(memory, value->list.values, value->list.count);
  } else if (is_sequence(value->kind)) {
    const size_t nul = value->kind == OPW_STRING;
    value->list.items = opw_keep_bytes(memory, value->list.items, sequence_bytes(value) + nul);
  } else {
    return true;
  }
  return value->list.items;
}

opw_value *opw_keep_values(opw_call_memory *memory, const opw_value *values, int64_t count) {
  opw_value *kept = opw_keep_bytes(memory, values, (size_t)count * sizeof *values);
  for (int64_t i = 0; kept && i < count; i++) {
    if (!keep_value(memory, &kept[i])) return NULL;
  }
  return kept;
}

bool opw_others_alike(const opw_value *given, const opw_value *kept) {
  if (kept->kind == OPW_NONE || kept->kind == OPW_GRAPH) return true; /* no rule reads a graph */
  if (kept->kind != OPW_LIST && !is_sequence(kept->kind)) return given->integer == kept->integer;
  if (given->list.count != kept->list.count) return false;
  if (kept->kind == OPW_LIST)
    return opw_values_alike(given->list.values, kept->list.values, kept->list.count);
  return !kept->list.count || !memcmp(given->list.items, kept->list.items, sequence_bytes(kept));
}
