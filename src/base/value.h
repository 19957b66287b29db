/* Element types, tensors and the values that a call takes.
 *
 * The numbers and layouts here are part of library format 1: the Python package mirrors them. */
#ifndef OPW_BASE_VALUE_H
#define OPW_BASE_VALUE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { OPW_MAX_RANK = 32, OPW_UNKNOWN_RANK = -1 };

typedef enum {
  OPW_F16,
  OPW_BF16,
  OPW_F32,
  OPW_F64,
  OPW_I8,
  OPW_I16,
  OPW_I32,
  OPW_I64,
  OPW_U8,
  OPW_U16,
  OPW_U32,
  OPW_U64,
  OPW_BOOL,
  OPW_C64,
  OPW_C128,
  OPW_DTYPE_COUNT,
  OPW_FOREIGN = OPW_DTYPE_COUNT, /* a host's type that no kernel takes */
} opw_dtype;

typedef struct {
  const char *name;
  int size, alignment;
  opw_dtype acc; /* the type to compute in */
} opw_dtype_info;

extern const opw_dtype_info opw_dtypes[OPW_DTYPE_COUNT + 1];

static inline bool opw_dtype_is_real(opw_dtype dtype) { return dtype <= OPW_F64; }
static inline bool opw_dtype_is_complex(opw_dtype dtype) {
  return dtype == OPW_C64 || dtype == OPW_C128;
}

/* A view: it owns nothing. */
typedef struct {
  void *data;
  const int64_t *shape;
  const int64_t *strides; /* in elements; NULL means dense and row-major */
  int32_t rank;
  opw_dtype dtype;
} opw_tensor;

typedef enum {
  OPW_NONE, /* not given */
  OPW_TENSOR,
  OPW_INT,
  OPW_FLOAT,
  OPW_FLAG,
  OPW_STRING,
  OPW_INTS,
  OPW_FLOATS,
} opw_kind;

/* As ops.yaml spells it. */
const char *opw_kind_name(opw_kind kind);

typedef struct {
  opw_kind kind;
  union {
    opw_tensor tensor;
    int64_t integer; /* a flag too, as 0 or 1 */
    double real;
    struct {
      const void *items; /* int64_t, double, or char with a NUL after the last */
      int64_t count;
    } list;
  };
} opw_value;

/* The size of a dense tensor of this shape; false if that does not fit in 63 bits. */
static inline bool opw_dense_bytes(opw_dtype dtype, int rank, const int64_t *shape,
                                   int64_t *out_bytes) {
  int64_t bytes = opw_dtypes[dtype].size;
  bool empty = false;
  for (int i = 0; i < rank; i++) {
    empty |= shape[i] == 0;
    if (shape[i] && __builtin_mul_overflow(bytes, shape[i], &bytes)) return false;
  }
  *out_bytes = empty ? 0 : bytes;
  return true;
}

/* The strides of a dense tensor, counting an empty axis as 1. */
static inline void opw_dense_strides(int rank, const int64_t *shape, int64_t *out_strides) {
  int64_t step = 1;
  for (int i = rank - 1; i >= 0; i--) {
    out_strides[i] = step;
    if (shape[i]) step *= shape[i];
  }
}

#endif
