/* Every f16 and bf16 value, by element and by vector, against a reference made with ldexp. */
#include <float.h>

#include "opwright/kernel.h"
#include "testing.h"

enum { VALUES = 1 << 16, SIGN = 1 << 15 };

typedef struct {
  int fraction_bits, bias;
  float (*load)(uint16_t);
  uint16_t (*store)(float);
  uint16_t (*store_double)(double);
} format;

/* Each also holds the vector form to the element form. */
#define FORMAT(type, fraction_bits, bias)                                                   \
  static float load_##type(uint16_t bits) {                                                 \
    const opw_##type value = {bits};                                                        \
    const float one = opw_load(&value);                                                     \
    const float lane = opw_vload_first(&value, 1)[0];                                       \
    assert_true(isnan(one) ? isnan(lane) : one == lane && !signbit(one) == !signbit(lane)); \
    return one;                                                                             \
  }                                                                                         \
  static uint16_t store_##type(float value) {                                               \
    opw_##type one;                                                                         \
    opw_##type lanes[opw_f32_lanes];                                                        \
    opw_store(&one, value);                                                                 \
    opw_vstore(lanes, opw_vsplat(value));                                                   \
    const opw_##type lane = lanes[opw_f32_lanes - 1];                                       \
    assert_true(isnan(value) ? isnan(opw_load(&lane)) : one.bits == lane.bits);             \
    return one.bits;                                                                        \
  }                                                                                         \
  static uint16_t store_double_##type(double value) {                                       \
    opw_##type one;                                                                         \
    opw_store(&one, value);                                                                 \
    return one.bits;                                                                        \
  }                                                                                         \
  static const format type = {fraction_bits, bias, load_##type, store_##type, store_double_##type}
FORMAT(f16, 10, 15);
FORMAT(bf16, 7, 127);
static const format *const formats[] = {&f16, &bf16};
#define EACH_FORMAT(f)                                                                        \
  for (const format *const *each = formats, *(f) = NULL; each < formats + 2 && ((f) = *each); \
       each++)

static int infinity_of(const format *f) { return (2 * f->bias + 1) << f->fraction_bits; }

/* For infinity's bits this gives the power of two that rounding treats it as. */
static double magnitude(const format *f, int bits) {
  const int exponent = bits >> f->fraction_bits;
  const int fraction = bits & ((1 << f->fraction_bits) - 1);
  return ldexp(fraction + (exponent ? 1 << f->fraction_bits : 0),
               (exponent ? exponent : 1) - f->bias - f->fraction_bits);
}

TEST(every_value_loads_exactly_and_stores_back) {
  EACH_FORMAT(f) {
    for (int bits = 0; bits < VALUES; bits++) {
      const int size = bits & ~SIGN;
      const float value = f->load((uint16_t)bits);
      if (size > infinity_of(f)) {
        assert_true(isnan(value) && isnan(f->load(f->store(value))));
        continue;
      }
      assert_true(fabsf(value) == (size == infinity_of(f) ? INFINITY : magnitude(f, size)));
      assert_int_equal(!signbit(value), !(bits & SIGN));
      assert_int_equal(f->store(value), bits);
      assert_int_equal(f->store_double(value), bits);
    }
  }
}

TEST(every_midpoint_rounds_to_even_and_its_neighbours_to_nearest) {
  EACH_FORMAT(f) {
    for (int bits = 0; bits < VALUES; bits++) {
      const int size = bits & ~SIGN;
      if (size >= infinity_of(f)) continue;
      const double middle =
          (bits & SIGN ? -0.5 : 0.5) * (magnitude(f, size) + magnitude(f, size + 1));
      assert_int_equal(f->store((float)middle), bits + (bits & 1));
      assert_int_equal(f->store(nextafterf((float)middle, 0)), bits);
      assert_int_equal(f->store(nextafterf((float)middle, (float)middle * INFINITY)), bits + 1);
      /* Rounding to float first would put these on the midpoint. */
      assert_int_equal(f->store_double(middle), bits + (bits & 1));
      assert_int_equal(f->store_double(nextafter(middle, 0)), bits);
      assert_int_equal(f->store_double(nextafter(middle, middle * INFINITY)), bits + 1);
    }
  }
}

TEST(extremes_saturate_and_nan_stays_nan) {
  EACH_FORMAT(f) {
    assert_int_equal(f->store(FLT_MAX), infinity_of(f));
    assert_int_equal(f->store_double(-DBL_MAX), SIGN | infinity_of(f));
    assert_int_equal(f->store(-FLT_TRUE_MIN), SIGN);
    assert_int_equal(f->store_double(DBL_TRUE_MIN), 0);
    for (int bit = 0; bit < 23; bit++) {
      assert_true(isnan(f->load(f->store(OPW_BIT_CAST(uint32_t, float, 0x7f800000U | 1U << bit)))));
    }
    assert_true(isnan(f->load(f->store(OPW_BIT_CAST(uint32_t, float, UINT32_MAX)))));
    assert_true(
        isnan(f->load(f->store_double(OPW_BIT_CAST(uint64_t, double, 0x7ff0000000000001)))));
  }
}

TEST(integers_keep_all_their_bits) {
  opw_u64 large = 0;
  opw_bool flag = false;
  opw_store(&large, UINT64_MAX);
  opw_store(&flag, 256);
  assert_true(opw_load(&large) == UINT64_MAX && opw_load(&flag) == 1);
}

RUN_TESTS(CASE(every_value_loads_exactly_and_stores_back),
          CASE(every_midpoint_rounds_to_even_and_its_neighbours_to_nearest),
          CASE(extremes_saturate_and_nan_stays_nan), CASE(integers_keep_all_their_bits))
