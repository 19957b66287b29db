/* Other frameworks' attribute values, as the kinds that an operator declares. */
#include <math.h>
#include <string.h>

#include "runtime/call/layout.h"
#include "runtime/graph/onnx.h"
#include "runtime/mapping/mapper.h"
#include "schema/rules/elements.h"

static opw_tensor copy_of(opw_scope *scope, const opw_tensor *tensor) {
  int64_t *shape = OPW_NEW(scope, int64_t, tensor->rank);
  for (int i = 0; i < tensor->rank; i++) shape[i] = tensor->shape[i];
  const opw_tensor copy = {
      opw_alloc(scope, (size_t)opw_elements(tensor), opw_dtype_size(tensor->dtype)), shape, NULL,
      tensor->rank, tensor->dtype};
  opw_tensor_copy(&copy, tensor);
  return copy;
}

/* OPW_NONE unless the numbers, which are dense, fit exactly. One number is also a list, and a list
 * of one a number. */
static opw_value from_numbers(opw_scope *scope, opw_kind kind, const opw_tensor *numbers) {
  const int64_t count = opw_elements(numbers);
  const bool list = kind == OPW_INTS || kind == OPW_FLOATS;
  const bool wants_reals = kind == OPW_FLOAT || kind == OPW_FLOATS;
  const bool real = opw_dtype_is_real(numbers->dtype);
  if ((!list && count != 1) || count > INT32_MAX || opw_dtype_is_complex(numbers->dtype))
    return (opw_value){OPW_NONE};
  opw_slot *items = OPW_NEW(scope, opw_slot, count);
  opw_read_elements(numbers, 0, (int)count, items);
  for (int64_t i = 0; i < count && numbers->dtype == OPW_U64; i++) {
    if (((const uint64_t *)numbers->data)[i] > INT64_MAX) return (opw_value){OPW_NONE};
  }
  for (opw_slot *item = items; item < items + count && real != wants_reals; item++) {
    if (real && (item->real != floor(item->real) || fabs(item->real) > 0x1p53))
      return (opw_value){OPW_NONE};
    *item = real ? (opw_slot){(int64_t)item->real} : (opw_slot){.real = (double)item->integer};
  }
  if (list) return (opw_value){kind, .list = {.items = items, .count = count}};
  if (kind == OPW_FLAG && (uint64_t)items->integer > 1) return (opw_value){OPW_NONE};
  return wants_reals ? opw_float(items->real) : (opw_value){kind, .integer = items->integer};
}

static opw_value convert(opw_scope *scope, opw_kind kind, opw_value value) {
  const opw_value none = {OPW_NONE};
  value = opw_attr_from_onnx(scope, kind, value);
  if (kind == OPW_DTYPE || kind == OPW_GRAPH) return value.kind == kind ? value : none;
  if (kind == OPW_STRING || value.kind == OPW_STRING) {
    if (kind != value.kind) return none;
    value.list.text = opw_copy(scope, value.list.text, (size_t)value.list.count);
    return value;
  }
  if (value.kind == OPW_LIST && !value.list.count) value.kind = OPW_INTS;
  opw_tensor numbers;
  if (!opw_as_tensor(&value, &numbers) || !opw_is_sane(&numbers) ||
      numbers.dtype == OPW_UNKNOWN_TYPE || opw_elements(&numbers) < 0 ||
      (!numbers.data && opw_elements(&numbers)))
    return none;
  numbers = copy_of(scope, &numbers);
  return kind == OPW_TENSOR ? opw_tensor_value(numbers) : from_numbers(scope, kind, &numbers);
}

opw_value opw_convert_attr(opw_scope *scope, const opw_schema *schema, const opw_attr *attr,
                           opw_value value) {
  if (!value.kind) return value;
  const opw_value converted = convert(scope, attr->kind, value);
  if (converted.kind) return converted;
  opw_raise(scope, OPW_NOWHERE, "%s: attribute %s must be %s, which the node's %s cannot be",
            schema->name, attr->entry->name, opw_kind_name(attr->kind), opw_kind_name(value.kind));
}
