/* TensorFlow's messages: their field numbers, and the values in them. */
#ifndef OPW_MODELS_TENSORFLOW_PROTO_H
#define OPW_MODELS_TENSORFLOW_PROTO_H

#include "base/value.h"
#include "proto/attr_value.h"
#include "runtime/graph/tensor_type.h"

enum { TF_SAVED_META = 2, TF_META_INFO = 1, TF_META_GRAPH = 2, TF_INFO_OPS = 2, TF_OPS_OP = 1 };
enum { TF_META_SIGNATURE = 5, TF_SIGNATURE_INPUT = 1, TF_OP_STATEFUL = 17 };
enum { TF_GRAPH_NODE = 1, TF_GRAPH_LIBRARY = 2, TF_LIBRARY_FUNCTION = 1 };
enum { TF_FUNCTION_SIGNATURE = 1, TF_FUNCTION_NODE = 3, TF_FUNCTION_RET = 4, TF_FUNCTION_ARG = 7 };
/* An OpDef, its operands and its attributes all have their name first, as has a function value. */
enum { TF_NAME = 1, TF_OP_INPUT = 2, TF_OP_OUTPUT = 3, TF_OP_ATTR = 4, TF_ATTR_DEFAULT = 3 };
enum { TF_ARG_TYPE = 3, TF_ARG_TYPE_ATTR = 4, TF_ARG_COUNT_ATTR = 5, TF_ARG_TYPES_ATTR = 6 };

/* A shape is a list of ints, and a function its name. */
opw_value opw_tf_value(opw_scope *scope, opw_tf_items items);

/* From a TensorProto. OPW_NONE if no kernel could take it. */
opw_value opw_tf_tensor(opw_scope *scope, opw_bytes tensor);

/* NULL for type 0. `shape` is a TensorShapeProto, or NULL. */
const opw_tensor_type *opw_tf_tensor_type(opw_scope *scope, uint64_t type, const opw_bytes *shape);

#endif
