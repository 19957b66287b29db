/* TensorFlow's messages: their field numbers, and the values in them. */
#ifndef OPW_MODELS_TENSORFLOW_PROTO_H
#define OPW_MODELS_TENSORFLOW_PROTO_H

#include "base/value.h"
#include "base/wire.h"

enum { TF_SAVED_META = 2, TF_META_INFO = 1, TF_META_GRAPH = 2, TF_INFO_OPS = 2, TF_OPS_OP = 1 };
enum { TF_META_SIGNATURE = 5, TF_SIGNATURE_INPUT = 1, TF_OP_STATEFUL = 17 };
enum { TF_GRAPH_NODE = 1, TF_GRAPH_LIBRARY = 2, TF_LIBRARY_FUNCTION = 1 };
enum { TF_FUNCTION_SIGNATURE = 1, TF_FUNCTION_NODE = 3, TF_FUNCTION_RET = 4, TF_FUNCTION_ARG = 7 };
enum { TF_NODE_NAME = 1, TF_NODE_OP = 2, TF_NODE_INPUT = 3, TF_NODE_ATTR = 5 };
enum { TF_ENTRY_KEY = 1, TF_ENTRY_VALUE = 2 };
/* An OpDef, its operands and its attributes all have their name first, as has a function value. */
enum { TF_NAME = 1, TF_OP_INPUT = 2, TF_OP_OUTPUT = 3, TF_OP_ATTR = 4, TF_ATTR_DEFAULT = 3 };
enum { TF_ARG_TYPE = 3, TF_ARG_TYPE_ATTR = 4, TF_ARG_COUNT_ATTR = 5, TF_ARG_TYPES_ATTR = 6 };
/* Of an AttrValue, and of the list in one, where a function is number 9. */
enum {
  TF_LIST = 1,
  TF_STRING,
  TF_INT,
  TF_FLOAT,
  TF_BOOL,
  TF_TYPE,
  TF_SHAPE,
  TF_TENSOR,
  TF_PLACEHOLDER,
  TF_FUNCTION
};

#define TF_EACH(wire, scope, message, number) \
  for (opw_wire wire = opw_wire_open(scope, message); opw_tf_next(&(wire), number);)

/* Steps to the next field with that number. */
bool opw_tf_next(opw_wire *wire, int field);
/* The last field with that number; "" or 0 if there is none. */
const char *opw_tf_text(opw_scope *scope, opw_bytes message, int field);
uint64_t opw_tf_number(opw_scope *scope, opw_bytes message, int field);

/* What an AttrValue holds: one item, or a list. */
typedef struct {
  int field; /* TF_STRING and so on; 0 if there are no items */
  bool list;
  int64_t count;
  opw_repeated numbers;
  opw_bytes *messages;
} opw_tf_items;

opw_tf_items opw_tf_read_items(opw_scope *scope, opw_bytes attr_value);

/* A shape is a list of ints, and a function its name. */
opw_value opw_tf_value(opw_scope *scope, opw_tf_items items);

/* From a TensorProto. OPW_NONE if no kernel could take it. */
opw_value opw_tf_tensor(opw_scope *scope, opw_bytes tensor);

/* As a port spells it; NULL for type 0. `shape` is a TensorShapeProto, or NULL. */
const char *opw_tf_spell(opw_scope *scope, uint64_t type, const opw_bytes *shape);

#endif
