#include "models/tensorflow/proto.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/mapping/tensorflow.h"

enum { SHAPE_DIM = 2, SHAPE_UNKNOWN = 3, DIM_SIZE = 1 };
enum { TENSOR_TYPE = 1, TENSOR_SHAPE = 2, TENSOR_CONTENT = 4 };
enum { TYPE_STRING = 7, TYPE_RESOURCE = 20, TYPE_VARIANT = 21, TYPE_REFERENCE = 100 };
/* A few bytes can stand for a tensor of any size, by repeating its last element. */
enum { MOST_REPEATED_BYTES = 1 << 20 };

/* OPW_NONE if the rank is unknown. */
static opw_value read_shape(opw_scope *scope, opw_bytes shape) {
  if (opw_wire_find_number(scope, shape, SHAPE_UNKNOWN)) return (opw_value){OPW_NONE};
  int64_t *sizes = NULL;
  int64_t rank = 0;
  OPW_WIRE_EACH(dim, scope, shape, SHAPE_DIM) {
    *OPW_PUSH(scope, sizes, rank) =
        (int64_t)opw_wire_find_number(scope, opw_wire_bytes(&dim), DIM_SIZE);
  }
  return opw_ints(sizes, rank);
}

static opw_value read_item(opw_scope *scope, const opw_tf_items *items, int64_t i) {
  switch (items->field) {
    case TF_SHAPE: return read_shape(scope, items->messages[i]);
    case TF_TENSOR: return opw_tf_tensor(scope, items->messages[i]);
    case TF_FUNCTION: return opw_string(opw_wire_find_text(scope, items->messages[i], TF_NAME));
    default: return opw_tf_plain_item(scope, items, i);
  }
}

opw_value opw_tf_value(opw_scope *scope, opw_tf_items items) {
  if (!items.list) return items.count ? read_item(scope, &items, 0) : (opw_value){OPW_NONE};
  if (!items.count || items.field == TF_INT || items.field == TF_FLOAT)
    return opw_tf_number_list(scope, &items,
                              items.count && items.field == TF_FLOAT ? OPW_FLOATS : OPW_INTS);
  opw_value *values = OPW_NEW(scope, opw_value, items.count);
  for (int64_t i = 0; i < items.count; i++) values[i] = read_item(scope, &items, i);
  return opw_list(values, items.count);
}

/* The elements that are written as numbers. The last stands for all that follow it. */
static void read_elements(opw_scope *scope, opw_bytes tensor, opw_dtype dtype, char *data,
                          size_t size) {
  const int field = opw_tf_types[dtype].field;
  const size_t element = opw_dtype_size(dtype);
  const size_t part = opw_dtype_size(opw_part_type(dtype));
  const opw_wire_type type = opw_part_type(dtype) == OPW_F32   ? OPW_WIRE_32_BITS
                             : opw_part_type(dtype) == OPW_F64 ? OPW_WIRE_64_BITS
                                                               : OPW_WIRE_VARINT;
  /* The 8-bit reals are one string of bytes. */
  if (opw_dtype_is_real(dtype) && element == 1) {
    const opw_bytes listed = opw_wire_find(scope, tensor, field);
    for (size_t i = 0; listed.size && i < size; i++)
      data[i] = listed.data[i < listed.size ? i : listed.size - 1];
    return;
  }
  opw_repeated numbers = {0};
  OPW_WIRE_EACH(wire, scope, tensor, field) opw_wire_numbers(&wire, type, &numbers);
  for (size_t i = 0, at = 0; at < size; i++, at += part) {
    if (i < (size_t)numbers.count) {
      memcpy(data + at, &numbers.items[i], part);
    } else if (at >= element) {
      memcpy(data + at, data + at - element, part);
    }
  }
}

opw_value opw_tf_tensor(opw_scope *scope, opw_bytes tensor) {
  const opw_dtype dtype = opw_tf_dtype(opw_wire_find_number(scope, tensor, TENSOR_TYPE));
  const opw_value shape = read_shape(scope, opw_wire_find(scope, tensor, TENSOR_SHAPE));
  const opw_bytes content = opw_wire_find(scope, tensor, TENSOR_CONTENT);
  int64_t bytes = 0;
  if (dtype == OPW_UNKNOWN_TYPE || !shape.kind || shape.list.count > OPW_MAX_RANK ||
      !opw_dense_bytes(dtype, (int)shape.list.count, shape.list.ints, &bytes))
    return (opw_value){OPW_NONE};
  const size_t size = (size_t)bytes;
  if (content.size ? content.size != size
                   : size > MOST_REPEATED_BYTES + sizeof(int64_t) * tensor.size)
    return (opw_value){OPW_NONE};
  char *data = OPW_NEW(scope, char, size + 1);
  if (content.size) {
    memcpy(data, content.data, size);
  } else {
    read_elements(scope, tensor, dtype, data, size);
  }
  return opw_dense(dtype, (int)shape.list.count, shape.list.ints, data);
}

static const char *foreign_name(opw_scope *scope, uint64_t type) {
  if (type == TYPE_STRING) return "string";
  if (type == TYPE_RESOURCE) return "resource";
  return type == TYPE_VARIANT ? "variant" : opw_format(scope, "tensorflow_type_%" PRIu64, type);
}

const opw_tensor_type *opw_tf_tensor_type(opw_scope *scope, uint64_t type, const opw_bytes *shape) {
  if (!type) return NULL;
  type %= TYPE_REFERENCE;
  opw_tensor_type *made = opw_new_type(scope, opw_tf_dtype(type), foreign_name(scope, type));
  const opw_value sizes = shape ? read_shape(scope, *shape) : (opw_value){OPW_NONE};
  if (sizes.kind && sizes.list.count <= OPW_MAX_RANK)
    opw_set_sizes(scope, made, (int)sizes.list.count, sizes.list.ints);
  return made;
}
