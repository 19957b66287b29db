/* The attributes of a TensorFlow node, as they are written. */
#ifndef OPW_PROTO_ATTR_VALUE_H
#define OPW_PROTO_ATTR_VALUE_H

#include "proto/wire.h"

enum { TF_NODE_NAME = 1, TF_NODE_OP = 2, TF_NODE_INPUT = 3, TF_NODE_ATTR = 5 };
enum { TF_ENTRY_KEY = 1, TF_ENTRY_VALUE = 2 };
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

/* That field of the last entry of `map` with this name. Its data is NULL if there is none. */
opw_bytes opw_tf_find_entry(opw_scope *scope, opw_bytes message, int map, const char *name,
                            int field);

/* What an AttrValue holds: one item, or a list. */
typedef struct {
  int field; /* TF_STRING and so on; 0 if there are no items */
  bool list;
  int64_t count;
  opw_repeated numbers;
  opw_bytes *messages;
} opw_tf_items;

opw_tf_items opw_tf_read_items(opw_scope *scope, opw_bytes attr_value);

#endif
