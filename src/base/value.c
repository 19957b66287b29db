#include "base/value.h"

#include <float.h>
#include <string.h>
#include <strings.h>

#include "opwright/element.h"

#define INFO(id, name, family, numbers, ...) \
  [id] = {#name, sizeof(opw_##name), _Alignof(opw_##name), OPW_IS_##family, OPW_COLUMNS numbers},
const opw_dtype_info opw_dtypes[OPW_DTYPE_COUNT] = {
    [OPW_UNKNOWN_TYPE] = {"of a type that kernels cannot take", 1, 1, OPW_NO_FAMILY,
                          OPW_UNKNOWN_TYPE},
    OPW_DTYPES(INFO)};

#define NAMES(id, name, family, numbers, hosts, ...) [id] = {OPW_COLUMNS hosts},
const opw_host_names opw_dtypes_in_hosts[OPW_DTYPE_COUNT] = {OPW_DTYPES(NAMES)};

const char *opw_dtype_name(opw_dtype dtype) {
  return opw_dtype_is_known(dtype) ? opw_dtypes[dtype].name : "?";
}

size_t opw_dtype_size(opw_dtype dtype) {
  return opw_dtype_is_known(dtype) ? (size_t)opw_dtypes[dtype].size : 0;
}

opw_dtype opw_dtype_named(const char *name) {
  OPW_EACH_DTYPE(dtype) {
    if (strcasecmp(name, opw_dtypes[dtype].name) == 0 ||
        (!opw_dtype_is_basic(dtype) && strcasecmp(name, opw_dtypes_in_hosts[dtype].python) == 0))
      return dtype;
  }
  return OPW_UNKNOWN_TYPE;
}

uint8_t opw_dlpack_code(opw_dtype dtype) {
  return opw_dtype_is_known(dtype) ? (uint8_t)opw_dtypes_in_hosts[dtype].dlpack : UINT8_MAX;
}

opw_dtype opw_dtype_from_dlpack(uint8_t code, uint8_t bits) {
  OPW_EACH_DTYPE(dtype) {
    if (code == opw_dlpack_code(dtype) && bits == 8 * opw_dtypes[dtype].size) return dtype;
  }
  return OPW_UNKNOWN_TYPE;
}

const char *opw_kind_name(opw_kind kind) {
  static const char *const names[] = {
      [OPW_NONE] = "nothing", [OPW_TENSOR] = "tensor",  [OPW_INT] = "int",
      [OPW_FLOAT] = "float",  [OPW_FLAG] = "bool",      [OPW_STRING] = "str",
      [OPW_INTS] = "int[]",   [OPW_FLOATS] = "float[]", [OPW_LIST] = "list",
      [OPW_DTYPE] = "dtype",  [OPW_GRAPH] = "graph",
  };
  return (unsigned)kind < OPW_COUNT(names) ? names[kind] : "?";
}

int64_t opw_elements(const opw_tensor *tensor) {
  int64_t count = 0;
  const bool known =
      tensor->rank >= 0 && opw_dense_bytes(OPW_U8, tensor->rank, tensor->shape, &count);
  return known ? count : OPW_UNKNOWN_SIZE;
}

opw_value opw_dense(opw_dtype dtype, int rank, const int64_t *shape, const void *data) {
  return opw_tensor_value((opw_tensor){(void *)data, shape, NULL, rank, dtype});
}

opw_value opw_int(int64_t integer) { return (opw_value){OPW_INT, .integer = integer}; }
opw_value opw_float(double real) { return (opw_value){OPW_FLOAT, .real = real}; }
opw_value opw_flag(int flag) { return (opw_value){OPW_FLAG, .integer = flag != 0}; }

static opw_value sequence(opw_kind kind, const void *items, int64_t count) {
  return (opw_value){kind, .list = {.items = items, .count = count}};
}

opw_value opw_string(const char *text) { return sequence(OPW_STRING, text, (int64_t)strlen(text)); }
opw_value opw_ints(const int64_t *items, int64_t count) { return sequence(OPW_INTS, items, count); }
opw_value opw_floats(const double *items, int64_t count) {
  return sequence(OPW_FLOATS, items, count);
}
opw_value opw_list(const opw_value *items, int64_t count) {
  return sequence(OPW_LIST, items, count);
}

bool opw_as_tensor(const opw_value *value, opw_tensor *out_view) {
  static const opw_dtype types[] = {
      [OPW_INT] = OPW_I64,   [OPW_FLOAT] = OPW_F64, [OPW_FLAG] = OPW_BOOL,
      [OPW_STRING] = OPW_U8, [OPW_INTS] = OPW_I64,  [OPW_FLOATS] = OPW_F64,
  };
  if (value->kind == OPW_NONE || (unsigned)value->kind > OPW_FLOATS) return false;
  if (value->kind == OPW_TENSOR) {
    *out_view = value->tensor;
  } else if (value->kind <= OPW_FLAG) { /* a flag's one byte comes first */
    *out_view = opw_dense(types[value->kind], 0, NULL, &value->integer).tensor;
  } else {
    *out_view = opw_dense(types[value->kind], 1, &value->list.count, value->list.items).tensor;
  }
  return true;
}

void opw_retain(opw_owner *owner) {
  if (owner) atomic_fetch_add_explicit(&owner->references, 1, memory_order_relaxed);
}

void opw_release(opw_owner *owner) {
  if (owner && atomic_fetch_sub(&owner->references, 1) == 1) owner->destroy(owner);
}
