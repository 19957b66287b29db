/* Element types, tensors and attributes in ONNX. */
#include <string.h>

#include "base/exact.h"
#include "proto/wire.h"
#include "runtime/call/layout.h"
#include "runtime/graph/onnx.h"

unsigned opw_onnx_type(opw_dtype dtype) {
  return opw_dtype_is_known(dtype) ? opw_dtypes_in_hosts[dtype].onnx : 0;
}

opw_dtype opw_dtype_from_onnx(uint64_t type) {
  OPW_EACH_DTYPE(dtype) {
    if (opw_dtypes_in_hosts[dtype].onnx == type) return dtype;
  }
  return OPW_UNKNOWN_TYPE;
}

opw_value opw_attr_from_onnx(opw_scope *scope, opw_kind declared, opw_value value) {
  if (declared == OPW_DTYPE && value.kind == OPW_INT) {
    return (opw_value){OPW_DTYPE, .integer = opw_dtype_from_onnx((uint64_t)value.integer)};
  }
  if ((declared != OPW_INTS && declared != OPW_FLOATS) || value.kind < OPW_STRING ||
      value.kind > OPW_FLOATS) {
    return value;
  }
  /* PyTorch's exporter cannot write an empty list, so empty text stands for one. */
  if (!value.list.count) value.kind = declared;
  if (declared != OPW_FLOATS || value.kind != OPW_INTS) return value;
  double *reals = OPW_NEW(scope, double, value.list.count);
  for (int64_t i = 0; i < value.list.count; i++) reals[i] = (double)value.list.ints[i];
  return opw_floats(reals, value.list.count);
}

/* ONNX allows any name that starts with two underscores. opw_call numbers the calls of a stateful
 * operator, which PyTorch's exporter would otherwise merge. */
bool opw_is_annotation(const char *attr) {
  return opw_starts_with(attr, "__") || strcmp(attr, "opw_call") == 0;
}

opw_value opw_with_exact_digits(opw_scope *scope, opw_named attr, opw_value digits) {
  opw_value *value = &attr.value;
  if (digits.kind != OPW_STRING) return *value;
  const opw_bytes text = {digits.list.text, (size_t)digits.list.count};
  if (value->kind == OPW_FLOAT) opw_exact_restore(scope, attr.name, text, &value->real, 1);
  if (value->kind == OPW_FLOATS)
    opw_exact_restore(scope, attr.name, text, (double *)value->list.floats, value->list.count);
  return *value;
}

void opw_join_exact_attrs(opw_scope *scope, opw_attrs *attrs) {
  opw_named *items = (opw_named *)attrs->items;
  opw_table by_name = {0};
  int kept = 0;
  for (int i = 0; i < attrs->count; i++) {
    if (!opw_starts_with(items[i].name, OPW_EXACT_PREFIX)) {
      items[kept++] = items[i];
      continue;
    }
    opw_value *digits = OPW_NEW(scope, opw_value, 1);
    *digits = items[i].value;
    opw_table_put(scope, &by_name, items[i].name + strlen(OPW_EXACT_PREFIX), digits);
  }
  attrs->count = kept;
  for (int i = 0; i < kept; i++) {
    const opw_value *digits = opw_table_get(&by_name, items[i].name);
    if (digits) items[i].value = opw_with_exact_digits(scope, items[i], *digits);
  }
}

typedef struct {
  opw_repeated dims, numbers;
  opw_bytes raw;
  opw_dtype dtype;
  bool external;
} tensor_fields;

static tensor_fields read_tensor_fields(opw_scope *scope, opw_bytes message,
                                        const char **out_name) {
  tensor_fields t = {.dtype = OPW_UNKNOWN_TYPE};
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    switch (wire.field) {
      case ONNX_TENSOR_DIMS: opw_wire_numbers(&wire, OPW_WIRE_VARINT, &t.dims); break;
      case ONNX_TENSOR_TYPE:
        t.dtype = opw_dtype_from_onnx(opw_wire_number(&wire, OPW_WIRE_VARINT));
        break;
      case ONNX_TENSOR_FLOATS: opw_wire_numbers(&wire, OPW_WIRE_32_BITS, &t.numbers); break;
      case ONNX_TENSOR_DOUBLES: opw_wire_numbers(&wire, OPW_WIRE_64_BITS, &t.numbers); break;
      case ONNX_TENSOR_INT32S:
      case ONNX_TENSOR_INT64S:
      case ONNX_TENSOR_UINT64S: opw_wire_numbers(&wire, OPW_WIRE_VARINT, &t.numbers); break;
      case ONNX_TENSOR_RAW: t.raw = opw_wire_bytes(&wire); break;
      case ONNX_TENSOR_LOCATION:
        t.external = opw_wire_number(&wire, OPW_WIRE_VARINT) == ONNX_LOCATED_OUTSIDE;
        break;
      case ONNX_TENSOR_NAME: *out_name = opw_wire_text(&wire); break;
      default: break;
    }
  }
  return t;
}

opw_value opw_read_onnx_tensor(opw_scope *scope, opw_bytes message, const char **out_name) {
  const char *name = "";
  const tensor_fields t = read_tensor_fields(scope, message, &name);
  if (out_name) *out_name = name;
  int64_t bytes = 0;
  if (t.dims.count > OPW_MAX_RANK ||
      !opw_dense_bytes(t.dtype, (int)t.dims.count, (const int64_t *)t.dims.items, &bytes)) {
    opw_raise(scope, OPW_NOWHERE, "tensor '%s' has more than %d axes, or an impossible size", name,
              OPW_MAX_RANK);
  }
  opw_value value = opw_dense(t.dtype, (int)t.dims.count, (const int64_t *)t.dims.items, NULL);
  if (t.external || t.dtype == OPW_UNKNOWN_TYPE) return value;
  /* Each number holds an element's bits, or half of a complex one's. */
  const size_t width = (size_t)opw_dtypes[t.dtype].alignment;
  if ((size_t)bytes != (t.raw.size ? t.raw.size : (size_t)t.numbers.count * width)) {
    opw_raise(scope, OPW_NOWHERE, "tensor '%s' does not have as much data as its shape says", name);
  }
  char *data = value.tensor.data = OPW_NEW(scope, char, bytes);
  if (t.raw.size) memcpy(data, t.raw.data, t.raw.size);
  for (size_t i = 0; !t.raw.size && i < (size_t)t.numbers.count; i++)
    memcpy(data + i * width, &t.numbers.items[i], width);
  for (int64_t i = 0; t.dtype == OPW_BOOL && i < bytes; i++) data[i] = (char)(data[i] != 0);
  return value;
}

opw_value opw_tensor_from_text(opw_scope *scope, opw_bytes text) {
  opw_bytes message;
  if (!opw_read_hex(scope, text, &message))
    opw_raise(scope, OPW_NOWHERE, "this text is not a tensor's");
  return opw_read_onnx_tensor(scope, message, NULL);
}

void opw_write_onnx_tensor(opw_text *out, int field, const char *name, const opw_value *value) {
  opw_tensor tensor;
  int64_t bytes = 0;
  if (!opw_as_tensor(value, &tensor) || !opw_is_sane(&tensor) || tensor.rank < 0 ||
      !opw_onnx_type(tensor.dtype) ||
      !opw_dense_bytes(tensor.dtype, tensor.rank, tensor.shape, &bytes) ||
      (bytes && !tensor.data) || tensor.device.type) {
    opw_raise(out->scope, OPW_NOWHERE,
              "'%s' must be a tensor with a type, a shape and data on the CPU", name);
  }
  if (bytes > OPW_MAX_MODEL_BYTES)
    opw_raise(out->scope, OPW_NOWHERE, "'%s' is larger than ONNX's limit of 2 GiB", name);
  const size_t message = opw_put_open(out, field);
  for (int i = 0; i < tensor.rank; i++)
    opw_put_varint(out, ONNX_TENSOR_DIMS, (uint64_t)tensor.shape[i]);
  opw_put_varint(out, ONNX_TENSOR_TYPE, opw_onnx_type(tensor.dtype));
  opw_put_text(out, ONNX_TENSOR_NAME, name);
  opw_tensor dense = tensor;
  if (!opw_is_dense(&tensor)) {
    dense = opw_dense_view(&tensor, OPW_NEW(out->scope, char, bytes));
    opw_tensor_copy(&dense, &tensor);
  }
  opw_put_bytes(out, ONNX_TENSOR_RAW, (opw_bytes){dense.data, (size_t)bytes});
  opw_put_close(out, message);
}
