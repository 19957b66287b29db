#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "opwright/lanes.h"
#include "testing.h"

/* Masked accesses are hidden from ASan, so the elements lie in a page between two that are not
 * there. */
static unsigned char *page;
static size_t page_size;
static uint64_t seed = 1;

static void map_page(void) {
  if (page) return;
  page_size = (size_t)sysconf(_SC_PAGESIZE);
  page = (unsigned char *)mmap(NULL, 3 * page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
         page_size;
  assert_int_equal(mprotect(page, page_size, PROT_READ | PROT_WRITE), 0);
}

static uint64_t random_bits(void) { return next_random(&seed) << 32 ^ next_random(&seed); }

typedef enum { CONSECUTIVE, EVERY, EVERY_SECOND, BACKWARDS, INDEXED, INDEXED_32, WAYS } way;

typedef struct {
  opw_i64_lanes at;
  opw_i32_lanes at_32; /* where each lane's element is, whatever the way */
  unsigned char *p;
  int64_t step;
  way how;
  uint32_t on;
} pattern;

/* Some lanes, whose lowest or highest element is at an edge of the page. */
static pattern random_pattern(int round, int size) {
  pattern t = {.how = (way)(round % WAYS)};
  const int lanes =
      size == 8 || t.how == INDEXED || random_bits() % 4 == 0 ? opw_f64_lanes : opw_f32_lanes;
  const uint32_t all = (1U << lanes) - 1;
  const uint32_t choices[] = {all, all, all >> random_bits() % (unsigned)lanes,
                              all & (uint32_t)random_bits()};
  const int64_t steps[WAYS] = {1, (int64_t)(random_bits() % 7) - 3, 2, -1};
  t.on = choices[random_bits() % 4];
  t.step = steps[t.how];
  int64_t lowest = 99;
  int64_t highest = -99;
  for (int l = 0; l < lanes; l++) {
    t.at_32[l] = (int32_t)(t.how < INDEXED ? l * t.step : (int64_t)(random_bits() % 17) - 8);
    if (!(t.on >> l & 1)) {
      t.at_32[l] = 1 << 28;
      continue;
    }
    lowest = t.at_32[l] < lowest ? t.at_32[l] : lowest;
    highest = t.at_32[l] > highest ? t.at_32[l] : highest;
  }
  t.at = opw_i64_of_i32(t.at_32);
  t.p = random_bits() % 2 ? page - lowest * size : page + page_size - (highest + 1) * size;
  return t;
}

enum { EDGE = 512 }; /* the bytes at each end of the page that a pattern can reach */

static void fill_edges(unsigned char mask) {
  for (size_t i = 0; i < EDGE; i++)
    page[i] = page[page_size - 1 - i] = mask & (unsigned char)next_random(&seed);
}

static void copy_edges(unsigned char *to) {
  memcpy(to, page, EDGE);
  memcpy(to + EDGE, page + page_size - EDGE, EDGE);
}

#define READ(name, on)                                            \
  (t.how == CONSECUTIVE    ? opw_read_##name(p, on)               \
   : t.how == EVERY        ? opw_read_every_##name(p, t.step, on) \
   : t.how == EVERY_SECOND ? opw_read_every_##name(p, 2, on)      \
   : t.how == BACKWARDS    ? opw_read_every_##name(p, -1, on)     \
   : t.how == INDEXED      ? opw_gather_##name(p, t.at, on)       \
                           : opw_gather32_##name(p, t.at_32, on))
#define WRITE(name, v, on)                                            \
  (t.how == CONSECUTIVE    ? opw_write_##name(p, v, on)               \
   : t.how == EVERY        ? opw_write_every_##name(p, t.step, v, on) \
   : t.how == EVERY_SECOND ? opw_write_every_##name(p, 2, v, on)      \
   : t.how == BACKWARDS    ? opw_write_every_##name(p, -1, v, on)     \
   : t.how == INDEXED      ? opw_scatter_##name(p, t.at, v, on)       \
                           : opw_scatter32_##name(p, t.at_32, v, on))

/* Values are random bits. NaNs are made plain, since an instruction may keep more of one. */
#define ACCESS_TEST(name, lane, mask)                                                  \
  TEST(name##_is_reached_as_by_a_loop) {                                               \
    map_page();                                                                        \
    for (int round = 0; round < 600; round++) {                                        \
      const pattern t = random_pattern(round, sizeof(opw_##name));                     \
      opw_##name *p = (opw_##name *)t.p;                                               \
      const int half = t.how == CONSECUTIVE && t.on == OPW_ALL_64;                     \
      fill_edges(mask);                                                                \
      __auto_type v = half ? opw_read_##name(p, OPW_ALL_64) : READ(name, t.on);        \
      for (int l = 0; l < (int)(sizeof v / sizeof v[0]); l++) {                        \
        const lane wanted = t.on >> l & 1 ? (lane)opw_load(p + t.at_32[l]) : 0;        \
        assert_true(v[l] == wanted || (isnan((double)v[l]) && isnan((double)wanted))); \
        const uint64_t bits = (mask) == 1 ? random_bits() & 1 : random_bits();         \
        const lane value = OPW_BIT_CAST(uint64_t, lane, bits);                         \
        v[l] = isnan((double)value) ? 1 : value;                                       \
      }                                                                                \
      unsigned char got[2 * EDGE];                                                     \
      unsigned char wanted[2 * EDGE];                                                  \
      const uint64_t before = seed;                                                    \
      fill_edges(mask);                                                                \
      half ? opw_write_##name(p, v, OPW_ALL_64) : WRITE(name, v, t.on);                \
      copy_edges(got);                                                                 \
      seed = before;                                                                   \
      fill_edges(mask);                                                                \
      for (int l = 0; t.on >> l; l++)                                                  \
        if (t.on >> l & 1) opw_store_##name(p + t.at_32[l], v[l]);                     \
      copy_edges(wanted);                                                              \
      assert_memory_equal(got, wanted, sizeof got);                                    \
    }                                                                                  \
  }
#define ELEMENTS(X)     \
  X(f16, float, 255)    \
  X(bf16, float, 255)   \
  X(f8e4m3, float, 255) \
  X(f8e5m2, float, 255) \
  X(f32, float, 255)    \
  X(f64, double, 255)   \
  X(i8, int32_t, 255)   \
  X(i16, int32_t, 255)  \
  X(i32, int32_t, 255)  \
  X(i64, int64_t, 255)  \
  X(u8, int32_t, 255)   \
  X(u16, int32_t, 255) X(u32, uint32_t, 255) X(u64, uint64_t, 255) X(bool, int32_t, 1)
#undef bool /* so that it can be pasted into a name */
ELEMENTS(ACCESS_TEST)

TEST(a_step_may_be_too_long_for_32_bits) {
  const size_t step = (size_t)1 << 31;
  float *p = mmap(NULL, (step + 1) * sizeof *p, PROT_NONE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  assert_int_equal(mprotect(p, sizeof *p, PROT_READ | PROT_WRITE), 0);
  assert_int_equal(mprotect(p + step, sizeof *p, PROT_READ | PROT_WRITE), 0);
  opw_write_every_f32(p, (int64_t)step, opw_f32_of_i32(OPW_IOTA_32 + 5), 3);
  const opw_f32_vec v = opw_read_every_f32(p + step, -(int64_t)step, 3);
  assert_true(v[0] == 6 && v[1] == 5 && v[2] == 0);
  munmap(p, (step + 1) * sizeof *p);
}

TEST(masks_and_bits_agree) {
  for (uint32_t on = 0; on <= OPW_ALL_32; on += 1 + on / 64) {
    assert_int_equal(opw_on_32(opw_mask_32(on)), on);
    assert_int_equal(opw_on_64(opw_mask_64(on & OPW_ALL_64)), on & OPW_ALL_64);
    for (int l = 0; l < opw_f32_lanes; l++) assert_true(opw_mask_32(on)[l] == -(int)(on >> l & 1));
    for (int l = 0; l < opw_f64_lanes; l++) assert_true(opw_mask_64(on)[l] == -(int)(on >> l & 1));
  }
  assert_int_equal(opw_first_lanes(3, 8), 7);
  assert_int_equal(opw_first_lanes(INT64_MAX, 16), 0xffff);
}

#define CHECK_ACROSS(name, width, large)                                                        \
  for (int l = 0; l < opw_f##width##_lanes; l++) {                                              \
    const __auto_type v = opw_select_##name(opw_mask_##width(1U << l), opw_splat_##name(large), \
                                            opw_splat_##name(2));                               \
    assert_true(v[l] == (large) &&                                                              \
                opw_sum_##name(v) == (large) + (opw_##name)2 * (opw_f##width##_lanes - 1));     \
    assert_true(opw_greatest_##name(v) == (large) && opw_least_##name(v) == 2);                 \
    assert_true(opw_least_##name((large)-v) == 0);                                              \
  }

TEST(reductions_see_every_lane) {
  CHECK_ACROSS(f32, 32, 9)
  CHECK_ACROSS(f64, 64, 9)
  CHECK_ACROSS(i32, 32, 9)
  CHECK_ACROSS(i64, 64, INT64_C(1) << 40)
  CHECK_ACROSS(u32, 32, 1U << 31)
  CHECK_ACROSS(u64, 64, UINT64_C(1) << 63)
  for (int l = 0; l < opw_f32_lanes; l++) {
    opw_f32_vec v = opw_splat_f32(NAN);
    opw_f64_vec wide = opw_splat_f64(NAN);
    wide[l / 2] = v[l] = -3;
    assert_true(opw_greatest_f32(v) == -3 && opw_least_f32(v) == -3);
    assert_true(opw_greatest_f64(wide) == -3 && opw_least_f64(wide) == -3);
  }
}

TEST(above_and_below_give_the_second_when_unordered) {
  const opw_f32_vec nan = opw_splat_f32(NAN);
  const opw_f64_vec one = opw_splat_f64(1);
  assert_true(opw_above_f32(nan, opw_splat_f32(1))[0] == 1 &&
              isnan(opw_below_f32(opw_splat_f32(1), nan)[0]));
  assert_true(opw_below_f64(opw_splat_f64(NAN), one)[0] == 1 &&
              isnan(opw_above_f64(one, opw_splat_f64(NAN))[0]));
}

/* A value of type `from` that C can convert to `to`. */
#define IS_REAL(name) ((opw_##name)0.5 != 0)
#define IS_SIGNED(name) ((opw_##name) - 1 < 1)
#define CONVERTIBLE(to, from)                                                                   \
  (IS_REAL(from) ? (opw_##from)ldexp(                                                           \
                       (double)(random_bits() >> 11) * (IS_SIGNED(to) && l % 2 ? -0.99 : 0.99), \
                       8 * (int)sizeof(opw_##to) - IS_SIGNED(to) - 53 - round % 40)             \
                 : (opw_##from)(random_bits() >> round % 40))
#define CHECK_CONVERSION(to, from)                                                               \
  for (int round = 0; round < 80; round++) {                                                     \
    const int lanes = sizeof(opw_##to) + sizeof(opw_##from) > 8 ? opw_f64_lanes : opw_f32_lanes; \
    __auto_type v = opw_splat_##from(0);                                                         \
    for (int l = 0; l < lanes; l++) v[l] = CONVERTIBLE(to, from);                                \
    const __typeof__(opw_splat_##to(0)) got = opw_##to##_of_##from(v);                           \
    for (int l = 0; l < lanes; l++) assert_true(got[l] == (opw_##to)v[l]);                       \
  }
#define BOTH_WAYS(a, b) CHECK_CONVERSION(a, b) CHECK_CONVERSION(b, a)

TEST(conversions_are_those_of_c) {
  /* clang-format off */
  BOTH_WAYS(f32, f64) BOTH_WAYS(f32, i32) BOTH_WAYS(f32, u32) BOTH_WAYS(f32, i64) BOTH_WAYS(f32, u64)
  BOTH_WAYS(f64, i32) BOTH_WAYS(f64, u32) BOTH_WAYS(f64, i64) BOTH_WAYS(f64, u64) BOTH_WAYS(i32, u32)
  BOTH_WAYS(i32, i64) BOTH_WAYS(i32, u64) BOTH_WAYS(u32, i64) BOTH_WAYS(u32, u64) BOTH_WAYS(i64, u64)
      /* clang-format on */
      const double just_above_a_tie = 1 + 0x1p-8 + 0x1p-50;
  assert_true(opw_odd_f32_of_f64(opw_splat_f64(just_above_a_tie))[1] ==
              opw_round_to_odd(just_above_a_tie));
}

#define ACCESS_CASE(name, lane, mask) CASE(name##_is_reached_as_by_a_loop),
RUN_TESTS(ELEMENTS(ACCESS_CASE) CASE(a_step_may_be_too_long_for_32_bits),
          CASE(masks_and_bits_agree), CASE(reductions_see_every_lane),
          CASE(above_and_below_give_the_second_when_unordered), CASE(conversions_are_those_of_c))
