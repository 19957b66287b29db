/* Every value of the 8-bit reals, by element and by vector, against a reference made with ldexp. */
#include <float.h>

#include "base/value.h"
#include "opwright/kernel.h"
#include "programs.h"
#include "rules.h"
#include "schema/match/bind.h"
#include "schema/rules/elements.h"

enum { SIGN = 0x80, NOT_A_NUMBER = 0x7f };

typedef struct {
  opw_dtype dtype;
  int fraction_bits, bias;
  int last, overflow; /* the bits of the largest number, and of what larger ones become */
  float (*load)(int);
  int (*store)(float);
} format;

/* Each also holds the vector form to the element form. */
#define ACCESS(type)                                                                        \
  static float load_##type(int bits) {                                                      \
    const opw_##type value = {(uint8_t)bits};                                               \
    const float one = opw_load(&value);                                                     \
    const float lane = opw_vload_first(&value, 1)[0];                                       \
    assert_true(isnan(one) ? isnan(lane) : one == lane && !signbit(one) == !signbit(lane)); \
    return one;                                                                             \
  }                                                                                         \
  static int store_##type(float value) {                                                    \
    opw_##type one;                                                                         \
    opw_##type lanes[opw_f32_lanes];                                                        \
    opw_f32_vec vector = {0};                                                               \
    vector[opw_f32_lanes - 1] = value;                                                      \
    opw_store(&one, value);                                                                 \
    opw_vstore(lanes, vector);                                                              \
    assert_true(lanes[opw_f32_lanes - 1].bits == one.bits && !lanes[0].bits);               \
    return one.bits;                                                                        \
  }
ACCESS(f8e4m3)
ACCESS(f8e5m2)
static const format formats[] = {{OPW_F8E4M3, 3, 7, 0x7e, 0x7e, load_f8e4m3, store_f8e4m3},
                                 {OPW_F8E5M2, 2, 15, 0x7b, 0x7c, load_f8e5m2, store_f8e5m2}};
#define EACH_FORMAT(f) for (const format *(f) = formats; (f) < formats + 2; (f)++)

static int store_double(const format *f, double value) {
  uint8_t bits = 0;
  opw_write_element(&(opw_tensor){&bits, .dtype = f->dtype}, 0, (opw_slot){.real = value});
  return bits;
}

static double magnitude(const format *f, int bits) {
  const int exponent = bits >> f->fraction_bits;
  const int fraction = bits & ((1 << f->fraction_bits) - 1);
  return ldexp(fraction + (exponent ? 1 << f->fraction_bits : 0),
               (exponent ? exponent : 1) - f->bias - f->fraction_bits);
}

TEST(every_value_loads_exactly_and_stores_back) {
  EACH_FORMAT(f) {
    for (int bits = 0; bits < 256; bits++) {
      const int size = bits & ~SIGN;
      const float value = f->load(bits);
      if (size > f->overflow) {
        assert_true(isnan(value) && (f->store(value) & ~SIGN) == NOT_A_NUMBER);
        continue;
      }
      assert_true(fabsf(value) == (size > f->last ? INFINITY : magnitude(f, size)));
      assert_int_equal(!signbit(value), !(bits & SIGN));
      assert_int_equal(f->store(value), bits);
      assert_int_equal(store_double(f, value), bits);
    }
    const opw_dtype_info *info = &opw_dtypes[f->dtype];
    assert_true(info->least == magnitude(f, 1) && info->largest == magnitude(f, f->last));
    assert_true(f->load(f->store(1) + 1) == 1 + info->epsilon);
  }
}

TEST(every_midpoint_rounds_to_even_and_its_neighbours_to_nearest) {
  EACH_FORMAT(f) {
    for (int bits = 0; bits < 256; bits++) {
      const int size = bits & ~SIGN;
      if (size >= f->overflow) continue;
      const double middle =
          (bits & SIGN ? -0.5 : 0.5) * (magnitude(f, size) + magnitude(f, size + 1));
      assert_int_equal(f->store((float)middle), bits + (bits & 1));
      assert_int_equal(f->store(nextafterf((float)middle, 0)), bits);
      assert_int_equal(f->store(nextafterf((float)middle, (float)middle * INFINITY)), bits + 1);
      /* Rounding to float first would put these on the midpoint. */
      assert_int_equal(store_double(f, middle), bits + (bits & 1));
      assert_int_equal(store_double(f, nextafter(middle, 0)), bits);
      assert_int_equal(store_double(f, nextafter(middle, middle * INFINITY)), bits + 1);
    }
  }
}

TEST(what_is_too_large_overflows_and_nan_stays_nan) {
  EACH_FORMAT(f) {
    assert_int_equal(f->store((float)magnitude(f, f->last + 1)), f->overflow);
    assert_int_equal(f->store(FLT_MAX), f->overflow);
    assert_int_equal(f->store(-INFINITY), SIGN | f->overflow);
    assert_int_equal(store_double(f, -DBL_MAX), SIGN | f->overflow);
    assert_int_equal(f->store(-FLT_TRUE_MIN), SIGN);
    assert_int_equal(store_double(f, DBL_TRUE_MIN), 0);
    for (int bit = 0; bit < 23; bit++) {
      assert_int_equal(f->store(OPW_BIT_CAST(uint32_t, float, 0x7f800000U | 1U << bit)),
                       NOT_A_NUMBER);
    }
    assert_int_equal(store_double(f, OPW_BIT_CAST(uint64_t, double, 0xfff0000000000001)),
                     SIGN | NOT_A_NUMBER);
  }
}

TEST(stored_programs_keep_their_numbers) {
  assert_true(OPW_C128 == 14 && OPW_UNKNOWN_TYPE == 15 && OPW_F8E4M3 == 16 && OPW_F8E5M2 == 17);
  assert_int_equal(opw_dtype_size(OPW_UNKNOWN_TYPE), 0);
  OPW_EACH_DTYPE(dtype) assert_int_equal(opw_dtype_named(opw_dtype_name(dtype)), dtype);
}

static void compile_as_format_1(opw_scope *scope, void *schema) {
  const opw_schema **its = schema;
  *its = opw_schema_compile_for(scope, (*its)->definition, OPW_F8E4M3);
}

/* Its kernels were numbered when float8_e4m3fn was a name that `build` skipped. */
TEST(an_older_library_keeps_its_variants) {
  const opw_schema *schema =
      schema_of("types: {T: [f32, float8_e4m3fn, f64]}, inputs: {x: 'T[N]'}");
  assert_int_equal(schema->variant_count, 3);
  opw_scope scope = {0};
  OK(opw_scope_run(&scope, compile_as_format_1, &schema, &error));
  opw_value args[] = {TENSOR(OPW_F64, NULL, 1)};
  opw_match match = {schema, args, .error = &error};
  OK(opw_bind_types(&match));
  assert_int_equal(match.variant, 1);
  args[0].tensor.dtype = OPW_F8E4M3;
  REFUSED(opw_bind_types(&match), "must be f32 or f64");
  opw_scope_release(&scope);
}

RUN_TESTS(CASE(an_older_library_keeps_its_variants),
          CASE(every_value_loads_exactly_and_stores_back),
          CASE(every_midpoint_rounds_to_even_and_its_neighbours_to_nearest),
          CASE(what_is_too_large_overflows_and_nan_stays_nan),
          CASE(stored_programs_keep_their_numbers))
