#include "models/onnx/values.h"

#include <ctype.h>
#include <string.h>

#include "models/onnx/fields.h"

opw_onnx_value *opw_onnx_define(opw_scope *scope, opw_onnx_values *values, const char *name) {
  opw_onnx_value *value = opw_table_get(&values->by_name, name);
  if (!value)
    opw_table_put(scope, &values->by_name, name, value = OPW_NEW(scope, opw_onnx_value, 1));
  return value;
}

opw_onnx_value *opw_onnx_find(const opw_onnx_values *values, const char *name) {
  opw_onnx_value *value = NULL;
  for (; values && *name && !value; values = values->outer)
    value = opw_table_get(&values->by_name, name);
  return value;
}

void opw_onnx_declare(opw_scope *scope, opw_onnx_values *values, uint64_t field,
                      opw_bytes message) {
  if (field == ONNX_GRAPH_CONSTANT) {
    opw_onnx_define(scope, values, opw_wire_find_text(scope, message, ONNX_TENSOR_NAME))->tensor =
        message;
    return;
  }
  opw_onnx_value *value =
      opw_onnx_define(scope, values, opw_wire_find_text(scope, message, ONNX_PORT_NAME));
  if (!value->port.data || opw_wire_find(scope, message, ONNX_PORT_TYPE).data)
    value->port = message;
  if (field == ONNX_GRAPH_INPUT) value->is_input = true;
  if (field == ONNX_GRAPH_OUTPUT) value->is_output = true;
}

void opw_onnx_declare_constant(opw_scope *scope, opw_onnx_values *values, opw_bytes node) {
  const opw_bytes attr = opw_wire_find(scope, node, ONNX_NODE_ATTR);
  if (opw_wire_find(scope, attr, ONNX_ATTR_REFERENCE).size) return; /* each call gives its own */
  opw_onnx_value *value =
      opw_onnx_define(scope, values, opw_wire_find_text(scope, node, ONNX_NODE_OUTPUT));
  value->tensor = opw_wire_find(scope, attr, ONNX_ATTR_TENSOR);
  if (!value->tensor.data) value->literal = attr;
}

static opw_value literal_tensor(opw_scope *scope, opw_bytes attr) {
  opw_value *given = OPW_NEW(scope, opw_value, 1);
  *given = opw_read_onnx_attr(scope, attr, 0).value;
  if (given->kind == OPW_INT) return opw_dense(OPW_I64, 0, NULL, &given->integer);
  if (given->kind == OPW_INTS)
    return opw_dense(OPW_I64, 1, &given->list.count, given->list.count ? given->list.items : given);
  if (given->kind != OPW_FLOAT && given->kind != OPW_FLOATS) return (opw_value){OPW_NONE};
  const bool is_list = given->kind == OPW_FLOATS;
  const int64_t count = is_list ? given->list.count : 1;
  float *reals = OPW_NEW(scope, float, count);
  for (int64_t i = 0; i < count; i++)
    reals[i] = (float)(is_list ? given->list.floats[i] : given->real);
  return opw_dense(OPW_F32, is_list, &given->list.count, reals);
}

static const opw_tensor_type *literal_type(opw_scope *scope, opw_bytes attr) {
  const uint64_t type = opw_wire_find_number(scope, attr, ONNX_ATTR_TYPE);
  if (type == ONNX_STRING || type == ONNX_STRINGS)
    return opw_new_type(scope, OPW_UNKNOWN_TYPE, "string");
  const opw_value value = literal_tensor(scope, attr);
  return value.kind == OPW_TENSOR ? opw_type_of_tensor(scope, &value.tensor, NULL) : NULL;
}

static const opw_tensor_type *tensor_type(opw_scope *scope, opw_bytes tensor) {
  opw_repeated dims = {0};
  for (opw_wire wire = opw_wire_open(scope, tensor); opw_wire_next(&wire);) {
    if (wire.field == ONNX_TENSOR_DIMS) opw_wire_numbers(&wire, OPW_WIRE_VARINT, &dims);
  }
  opw_tensor_type *type =
      opw_onnx_element_type(scope, opw_wire_find_number(scope, tensor, ONNX_TENSOR_TYPE));
  opw_set_sizes(scope, type, (int)dims.count, (const int64_t *)dims.items);
  return type;
}

static const opw_tensor_type *declared_type(opw_scope *scope, const opw_onnx_value *value) {
  const opw_bytes message = opw_wire_find(scope, value->port, ONNX_PORT_TYPE);
  const opw_tensor_type *type = opw_read_onnx_type(scope, message);
  /* ONNX Runtime does not enforce rank 0 at a graph's edge, and models use it to mean any rank. */
  if (type && (value->is_input || value->is_output) && type->rank == 0)
    return opw_without_shape(scope, type);
  return type;
}

const opw_tensor_type *opw_onnx_value_type(opw_scope *scope, opw_onnx_value *value) {
  if (!value) return NULL;
  if (!value->type && value->tensor.data && !value->is_input)
    value->type = tensor_type(scope, value->tensor);
  if (!value->type && value->literal.data) value->type = literal_type(scope, value->literal);
  if (!value->type) value->type = declared_type(scope, value);
  if (!value->type) value->type = value->element;
  return value->type;
}

static const opw_tensor_type *result_element(opw_scope *scope, const opw_onnx_values *values,
                                             opw_bytes node, const char *result) {
  const bool casts = strcmp(result, "to") == 0;
  if (!casts && !isdigit((unsigned char)*result))
    return opw_new_type(scope, opw_dtype_named(result), result);
  int position = 0;
  for (opw_wire wire = opw_wire_open(scope, node); opw_wire_next(&wire);) {
    if (casts && wire.field == ONNX_NODE_ATTR &&
        strcmp(opw_wire_find_text(scope, opw_wire_bytes(&wire), ONNX_ATTR_NAME), result) == 0) {
      const uint64_t element = opw_wire_find_number(scope, wire.bytes, ONNX_ATTR_INT);
      return element ? opw_onnx_element_type(scope, element) : NULL;
    }
    if (casts || wire.field != ONNX_NODE_INPUT || position++ != *result - '0') continue;
    return opw_without_shape(
        scope, opw_onnx_value_type(scope, opw_onnx_find(values, opw_wire_text(&wire))));
  }
  return NULL;
}

void opw_onnx_infer(opw_scope *scope, opw_onnx_values *values, opw_bytes node, const char *result) {
  opw_wire wire = opw_wire_open(scope, node);
  while (opw_wire_next(&wire)) {
    if (wire.field != ONNX_NODE_OUTPUT) continue;
    const opw_tensor_type *element = *result ? result_element(scope, values, node, result) : NULL;
    if (element) opw_onnx_define(scope, values, opw_wire_text(&wire))->element = element;
    return;
  }
}

opw_value opw_onnx_constant(opw_scope *scope, opw_onnx_value *value, const opw_data_files *files) {
  if (value && value->constant.kind == OPW_NONE) {
    if (value->tensor.data) value->constant = opw_load_onnx_tensor(scope, files, value->tensor);
    if (value->literal.data) value->constant = literal_tensor(scope, value->literal);
  }
  const bool usable = value && value->constant.kind == OPW_TENSOR && value->constant.tensor.data;
  return usable ? value->constant : (opw_value){OPW_NONE};
}
