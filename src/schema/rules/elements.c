#include "schema/rules/elements.h"

#include <math.h>
#include <string.h>

#include "opwright/element.h"

/* No limit is above INT64_MAX, so the rest of u64 can stand at it. */
static int64_t saturated(uint64_t value) { return value > INT64_MAX ? INT64_MAX : (int64_t)value; }

#define WIDEN_REAL(slot, value) (slot).real = (double)(value)
#define WIDEN_COMPLEX WIDEN_REAL
#define WIDEN_SIGNED(slot, value) (slot).integer = (value)
#define WIDEN_UNSIGNED(slot, value) (slot).integer = saturated((uint64_t)(value))
#define READ(id, name, family, ...)                                                   \
  case id:                                                                            \
    for (int i = 0; i < count; i++)                                                   \
      WIDEN_##family(out[i], opw_load((const opw_##name *)tensor->data + first + i)); \
    break;

void opw_read_elements(const opw_tensor *tensor, int64_t first, int count, opw_slot *out) {
  switch (tensor->dtype) {
    OPW_DTYPES(READ)
    default: memset(out, 0, (size_t)count * sizeof *out);
  }
}

#define GIVEN_REAL real
#define GIVEN_COMPLEX real
#define GIVEN_SIGNED integer
#define GIVEN_UNSIGNED integer
#define WRITE(id, name, family, ...) \
  case id: opw_store((opw_##name *)tensor->data + at, value.GIVEN_##family); break;

/* Narrowing is the job here, and which types need a cast for it differs from row to row. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
void opw_write_element(const opw_tensor *tensor, int64_t at, opw_slot value) {
  switch (tensor->dtype) {
    OPW_DTYPES(WRITE)
    default: break;
  }
}
#pragma GCC diagnostic pop

void opw_integer_limits(opw_dtype dtype, int64_t *out_least, int64_t *out_most) {
  const bool is_signed = opw_dtypes[dtype].family == OPW_IS_SIGNED;
  const int bits = dtype == OPW_BOOL ? 1 : 8 * opw_dtypes[dtype].size - is_signed;
  *out_most = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
  *out_least = is_signed ? -*out_most - 1 : 0;
}

int64_t opw_whole_limit(double limit) {
  return (int64_t)ceil(fmin(fmax(limit, -0x1p63), 0x1.fffffffffffffp62));
}
