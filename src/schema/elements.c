#include "schema/elements.h"

#include <math.h>

#include "opwright/element.h"

#define WIDEN(type, field, convert)                                           \
  for (int i = 0; i < count; i++) {                                           \
    out[i].field = convert(opw_load((const type *)tensor->data + first + i)); \
  }                                                                           \
  break

/* No limit is above INT64_MAX, so the rest of u64 can stand at it. */
static int64_t saturated(uint64_t value) { return value > INT64_MAX ? INT64_MAX : (int64_t)value; }

void opw_read_elements(const opw_tensor *tensor, int64_t first, int count, opw_slot *out) {
  switch (tensor->dtype) {
    case OPW_F16: WIDEN(opw_f16, real, (double));
    case OPW_BF16: WIDEN(opw_bf16, real, (double));
    case OPW_F32: WIDEN(opw_f32, real, (double));
    case OPW_F64: WIDEN(opw_f64, real, +);
    case OPW_I8: WIDEN(opw_i8, integer, +);
    case OPW_I16: WIDEN(opw_i16, integer, +);
    case OPW_I32: WIDEN(opw_i32, integer, +);
    case OPW_I64: WIDEN(opw_i64, integer, +);
    case OPW_U16: WIDEN(opw_u16, integer, +);
    case OPW_U32: WIDEN(opw_u32, integer, +);
    case OPW_U64: WIDEN(opw_u64, integer, saturated);
    default: WIDEN(opw_u8, integer, +);
  }
}

#define STORE(type, from)                     \
  opw_store((type *)tensor->data + at, from); \
  break

void opw_write_element(const opw_tensor *tensor, int64_t at, opw_slot value) {
  switch (tensor->dtype) {
    case OPW_F16: STORE(opw_f16, value.real);
    case OPW_BF16: STORE(opw_bf16, value.real);
    case OPW_F32: STORE(opw_f32, (float)value.real);
    case OPW_F64: STORE(opw_f64, value.real);
    case OPW_C64: STORE(opw_c64, (float)value.real);
    case OPW_C128: STORE(opw_c128, value.real);
    case OPW_I16:
    case OPW_U16: STORE(opw_u16, value.integer);
    case OPW_I32:
    case OPW_U32: STORE(opw_u32, value.integer);
    case OPW_I64:
    case OPW_U64: STORE(opw_i64, value.integer);
    default: STORE(opw_u8, value.integer);
  }
}

void opw_integer_limits(opw_dtype dtype, int64_t *out_least, int64_t *out_most) {
  const bool is_signed = dtype <= OPW_I64;
  const int bits = dtype == OPW_BOOL ? 1 : 8 * opw_dtypes[dtype].size - is_signed;
  *out_most = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
  *out_least = is_signed ? -*out_most - 1 : 0;
}

int64_t opw_whole_limit(double limit) {
  return (int64_t)ceil(fmin(fmax(limit, -0x1p63), 0x1.fffffffffffffp62));
}
