/* What a graph says of its values. Nothing is parsed until a node asks for it. */
#ifndef OPW_MODELS_ONNX_VALUES_H
#define OPW_MODELS_ONNX_VALUES_H

#include "models/onnx/files.h"
#include "runtime/graph/tensor_type.h"

typedef struct opw_onnx_values {
  const struct opw_onnx_values *outer;
  opw_table by_name;
} opw_onnx_values;

typedef struct {
  const opw_tensor_type *type;    /* once it has been asked for, or inferred */
  const opw_tensor_type *element; /* from the standard node that makes it */
  opw_bytes port;                 /* a ValueInfoProto */
  opw_bytes tensor, literal;      /* a TensorProto, or a Constant's attribute of numbers */
  opw_value constant;             /* once it has been asked for */
  bool is_input, is_output;
} opw_onnx_value;

/* In this graph itself, and added if it is new. */
opw_onnx_value *opw_onnx_define(opw_scope *scope, opw_onnx_values *values, const char *name);
/* In this graph or one around it; NULL if none says anything. */
opw_onnx_value *opw_onnx_find(const opw_onnx_values *values, const char *name);

/* `field` is the GraphProto's field that has the message. */
void opw_onnx_declare(opw_scope *scope, opw_onnx_values *values, uint64_t field, opw_bytes message);
void opw_onnx_declare_constant(opw_scope *scope, opw_onnx_values *values, opw_bytes node);

/* Notes the element type that a standard node gives, since exporters often leave it undeclared.
 * `result` is as in standard.h. */
void opw_onnx_infer(opw_scope *scope, opw_onnx_values *values, opw_bytes node, const char *result);

/* NULL and OPW_NONE where nothing tells, as for a value that is NULL. */
const opw_tensor_type *opw_onnx_value_type(opw_scope *scope, opw_onnx_value *value);
opw_value opw_onnx_constant(opw_scope *scope, opw_onnx_value *value, const opw_data_files *files);

#endif
