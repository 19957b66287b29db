/* Element types, tensors, and the values that operators take and give. */
#ifndef OPWRIGHT_VALUE_H
#define OPWRIGHT_VALUE_H

#include <stddef.h>
#include <stdint.h>

#include "opwright/status.h"

/* During inference a rank may be OPW_UNKNOWN_RANK, and any negative size is unknown. */
enum { OPW_MAX_RANK = 32, OPW_UNKNOWN_RANK = -1, OPW_UNKNOWN_SIZE = -1 };

/* Built libraries and programs hold these numbers, so a new type goes last. */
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
  OPW_UNKNOWN_TYPE, /* not inferred, or a host's type that no kernel takes */
  OPW_F8E4M3,       /* PyTorch's float8_e4m3fn */
  OPW_F8E5M2,
} opw_dtype;

/* `type` is DLPack's number for the kind of device, except that the CPU is 0. */
typedef struct {
  int32_t type, index;
} opw_device;

/* What keeps a result's memory alive. */
typedef struct opw_owner opw_owner;
typedef struct opw_graph opw_graph;

typedef struct {
  void *data; /* NULL during inference */
  const int64_t *shape;
  const int64_t *strides; /* in elements; NULL means dense and row-major */
  int32_t rank;
  opw_dtype dtype;
  opw_device device;
  opw_owner *owner; /* of `data` and `shape`, in a tensor that opwright made; else NULL */
} opw_tensor;

typedef struct {
  int32_t rank;
  int64_t sizes[OPW_MAX_RANK];
} opw_shape;

typedef enum {
  OPW_NONE,   /* not given */
  OPW_TENSOR, /* .tensor */
  OPW_INT,    /* .integer */
  OPW_FLOAT,  /* .real */
  OPW_FLAG,   /* .integer, 0 or 1 */
  OPW_STRING, /* .list.text, with a NUL after the last of .list.count bytes */
  OPW_INTS,   /* .list.ints */
  OPW_FLOATS, /* .list.floats */
  OPW_LIST,   /* .list.values, of any kinds */
  OPW_DTYPE,  /* .integer, an opw_dtype */
  OPW_GRAPH,  /* .graph */
} opw_kind;

/* A view: it owns nothing. */
typedef struct opw_value {
  opw_kind kind;
  union {
    opw_tensor tensor;
    int64_t integer;
    double real;
    const opw_graph *graph;
    struct {
      union {
        const void *items;
        const char *text;
        const int64_t *ints;
        const double *floats;
        const struct opw_value *values;
      };
      int64_t count;
    } list;
  };
} opw_value;

OPW_API opw_value opw_dense(opw_dtype dtype, int rank, const int64_t *shape, const void *data);
OPW_API opw_value opw_int(int64_t integer);
OPW_API opw_value opw_float(double real);
OPW_API opw_value opw_flag(int flag);
OPW_API opw_value opw_string(const char *text);
OPW_API opw_value opw_ints(const int64_t *items, int64_t count);
OPW_API opw_value opw_floats(const double *items, int64_t count);
OPW_API opw_value opw_list(const opw_value *items, int64_t count);

/* Names are as ops.yaml spells them. */
OPW_API const char *opw_kind_name(opw_kind kind);
OPW_API const char *opw_dtype_name(opw_dtype dtype);
OPW_API size_t opw_dtype_size(opw_dtype dtype);
/* To and from the code of a DLDataType. OPW_UNKNOWN_TYPE if no type has that code and width. */
OPW_API uint8_t opw_dlpack_code(opw_dtype dtype);
OPW_API opw_dtype opw_dtype_from_dlpack(uint8_t code, uint8_t bits);
/* OPW_UNKNOWN_SIZE if the shape is not wholly known. */
OPW_API int64_t opw_elements(const opw_tensor *tensor);

/* Fills a struct of items and their count: .args = OPW_VALUES(x, opw_int(3)). */
#define OPW_ARRAY(type, ...) \
  { (const type[]){__VA_ARGS__}, (int)(sizeof((const type[]){__VA_ARGS__}) / sizeof(type)) }

typedef struct {
  const opw_value *items;
  int count;
} opw_values;
#define OPW_VALUES(...) OPW_ARRAY(opw_value, __VA_ARGS__)

typedef struct {
  const char *name;
  opw_value value;
} opw_named;

typedef struct {
  const opw_named *items;
  int count;
} opw_attrs;
#define OPW_ATTRS(...) OPW_ARRAY(opw_named, __VA_ARGS__)

/* Values that opwright made. They last until opw_release(results.owner); a tensor among them
 * outlives that if its own owner has been retained. Zeroed on failure. */
typedef struct {
  const opw_value *items;
  int count;
  opw_owner *owner;
} opw_results;

/* Both take NULL, and may be called on any thread. */
OPW_API void opw_retain(opw_owner *owner);
OPW_API void opw_release(opw_owner *owner);

#endif
