/* What the runtime knows about element types and tensors, beyond the public header.
 *
 * That header's numbers and layouts are part of the library format, and the Python package mirrors
 * them. */
#ifndef OPW_BASE_VALUE_H
#define OPW_BASE_VALUE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/dtypes.h"
#include "base/error.h"
#include "opwright/value.h"

/* Goes through the types that kernels take. */
#define OPW_EACH_DTYPE(dtype)                               \
  for (opw_dtype dtype = 0; (int)(dtype) < OPW_DTYPE_COUNT; \
       (dtype) += (dtype) + 1 == OPW_UNKNOWN_TYPE ? 2 : 1)

typedef enum {
  OPW_NO_FAMILY,
  OPW_IS_REAL,
  OPW_IS_COMPLEX,
  OPW_IS_SIGNED,
  OPW_IS_UNSIGNED
} opw_family;

/* The columns of base/dtypes.h. */
typedef struct {
  const char *name;
  int size, alignment;
  opw_family family;
  opw_dtype acc;
  double epsilon, least, largest; /* of a real type, or of a complex one's parts; else 0 */
} opw_dtype_info;

typedef struct {
  const char *python, *npy;
  unsigned onnx, dlpack;
} opw_host_names;

extern const opw_dtype_info opw_dtypes[OPW_DTYPE_COUNT];
extern const opw_host_names opw_dtypes_in_hosts[OPW_DTYPE_COUNT];

/* A count of references. It frees through a pointer, so another copy of the runtime may release it.
 */
struct opw_owner {
  atomic_long references;
  void (*destroy)(opw_owner *owner);
};

/* Whether any number is that of a type that kernels take. */
static inline bool opw_dtype_is_known(uint64_t dtype) {
  return dtype < OPW_DTYPE_COUNT && dtype != OPW_UNKNOWN_TYPE;
}
static inline bool opw_dtype_is_real(opw_dtype dtype) {
  return opw_dtypes[dtype].family == OPW_IS_REAL;
}
static inline bool opw_dtype_is_complex(opw_dtype dtype) {
  return opw_dtypes[dtype].family == OPW_IS_COMPLEX;
}

/* Whether `T: all` has it. Later types are asked for by name.
 */
static inline bool opw_dtype_is_basic(opw_dtype dtype) { return dtype < OPW_UNKNOWN_TYPE; }

/* The type of a complex type's two parts. Any other is its own. */
static inline opw_dtype opw_part_type(opw_dtype dtype) {
  return dtype == OPW_C64 ? OPW_F32 : dtype == OPW_C128 ? OPW_F64 : dtype;
}

/* The size of a dense tensor of this shape; false if a size is negative or it passes 63 bits. */
static inline bool opw_dense_bytes(opw_dtype dtype, int rank, const int64_t *shape,
                                   int64_t *out_bytes) {
  int64_t bytes = opw_dtypes[dtype].size;
  bool empty = false;
  for (int i = 0; i < rank; i++) {
    if (OPW_UNLIKELY(shape[i] <= 0)) {
      if (shape[i] < 0) return false;
      empty = true;
    } else if (__builtin_mul_overflow(bytes, shape[i], &bytes)) {
      return false;
    }
  }
  *out_bytes = empty ? 0 : bytes;
  return true;
}

/* The same, of a tensor that is known to pass that. */
static inline int64_t opw_bytes_of(const opw_tensor *measured) {
  int64_t bytes = opw_dtypes[measured->dtype].size;
  for (int i = 0; i < measured->rank; i++) bytes *= measured->shape[i];
  return bytes;
}

/* The strides of a dense tensor, counting an empty axis as 1. */
static inline void opw_dense_strides(int rank, const int64_t *shape, int64_t *out_strides) {
  int64_t step = 1;
  for (int i = rank - 1; i >= 0; i--) {
    out_strides[i] = step;
    if (shape[i]) step *= shape[i];
  }
}

/* The tensor's size must fit in 63 bits. */
static inline bool opw_is_dense(const opw_tensor *tensor) {
  if (!tensor->strides) return true;
  int64_t step = 1;
  for (int i = tensor->rank - 1; i >= 0; step *= tensor->shape[i--]) {
    if (tensor->shape[i] > 1 && tensor->strides[i] != step) return false;
  }
  return true;
}

static inline bool opw_is_aligned(const opw_tensor *tensor) {
  return !((uintptr_t)tensor->data & (uintptr_t)(opw_dtypes[tensor->dtype].alignment - 1));
}

static inline opw_tensor opw_dense_view(const opw_tensor *tensor, const void *data) {
  return (opw_tensor){(void *)data, tensor->shape, NULL, tensor->rank, tensor->dtype};
}

static inline opw_value opw_tensor_value(opw_tensor tensor) {
  return (opw_value){OPW_TENSOR, .tensor = tensor};
}

/* Field by field: a value that is built elsewhere and copied stalls on its narrow stores. */
static inline void opw_set_dense(opw_value *value, opw_dtype dtype, int rank, const int64_t *shape,
                                 void *data) {
  value->kind = OPW_TENSOR;
  value->tensor.data = data;
  value->tensor.shape = shape;
  value->tensor.strides = NULL;
  value->tensor.rank = rank;
  value->tensor.dtype = dtype;
  value->tensor.device = (opw_device){0};
  value->tensor.owner = NULL;
}

static inline bool opw_same_shape(const opw_tensor *a, const opw_tensor *b) {
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++) {
    if (a->shape[i] != b->shape[i]) return false;
  }
  return true;
}

/* Whether its type and rank are in range, so that they may index tables, and it has its shape. */
static inline bool opw_is_sane(const opw_tensor *tensor) {
  return (unsigned)tensor->dtype < OPW_DTYPE_COUNT && tensor->rank >= OPW_UNKNOWN_RANK &&
         tensor->rank <= OPW_MAX_RANK && (tensor->shape || tensor->rank <= 0);
}

/* A number is a tensor of rank 0, and text or a list of numbers one of rank 1. The view points into
 * `value`. False for other kinds. */
bool opw_as_tensor(const opw_value *value, opw_tensor *out_view);

/* OPW_UNKNOWN_TYPE if no type has this name, in any letter case. A type that is not basic also goes
 * by its name in Python, as it did while only other formats had it. */
opw_dtype opw_dtype_named(const char *name);

#endif
