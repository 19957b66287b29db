/* The fields of ONNX that only other people's models have, and how to read one. */
#ifndef OPW_MODELS_ONNX_FIELDS_H
#define OPW_MODELS_ONNX_FIELDS_H

#include "proto/wire.h"
#include "runtime/graph/onnx.h"

enum { ONNX_MODEL_TRAINING = 20, ONNX_MODEL_FUNCTION = 25 };
enum {
  ONNX_TRAINING_START = 1,
  ONNX_TRAINING_STEP = 2,
  ONNX_TRAINING_START_SETS = 3,
  ONNX_TRAINING_STEP_SETS = 4
};
enum {
  ONNX_FUNCTION_NAME = 1,
  ONNX_FUNCTION_ATTR = 6,
  ONNX_FUNCTION_NODE = 7,
  ONNX_FUNCTION_OPSET = 9,
  ONNX_FUNCTION_DOMAIN = 10,
  ONNX_FUNCTION_DEFAULT = 11,
  ONNX_FUNCTION_NOTE = 12,
  ONNX_FUNCTION_OVERLOAD = 13
};
enum { ONNX_GRAPH_SPARSE = 15, ONNX_SPARSE_VALUES = 1, ONNX_SPARSE_INDICES = 2 };
enum { ONNX_NODE_OVERLOAD = 8 };
enum {
  ONNX_ATTR_INT = ONNX_INT + 1,
  ONNX_ATTR_TENSOR = ONNX_TENSOR + 1,
  ONNX_ATTR_GRAPH = ONNX_GRAPH + 1,
  ONNX_ATTR_TENSORS = ONNX_TENSORS + 1,
  ONNX_ATTR_GRAPHS = ONNX_GRAPHS + 1,
  ONNX_ATTR_REFERENCE = 21,
  ONNX_ATTR_SPARSE = 22,
  ONNX_ATTR_SPARSES = 23
};
enum { ONNX_ENTRY_KEY = 1, ONNX_ENTRY_VALUE = 2 };

static inline const char *opw_onnx_domain(opw_scope *scope, opw_bytes message, int field) {
  const char *domain = opw_wire_find_text(scope, message, field);
  return *domain ? domain : OPW_ONNX_DOMAIN;
}

#endif
