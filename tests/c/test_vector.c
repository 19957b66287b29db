#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "opwright/kernel.h"
#include "testing.h"

TEST(reductions_see_every_lane) {
  for (int lane = 0; lane < opw_f32_lanes; lane++) {
    opw_f32_vec v = opw_vsplat(1.0F);
    v[lane] = 5;
    assert_true(opw_vreduce_sum(v) == opw_f32_lanes + 4);
    assert_true(opw_vreduce_max(v) == 5 && opw_vreduce_min(-v) == -5);
    v[lane] = NAN;
    assert_true(isnan(opw_vreduce_max(v)) && isnan(opw_vreduce_min(v)));
  }
  assert_true(opw_vreduce_sum(opw_vsplat(0.5)) == opw_f64_lanes * 0.5);
}

TEST(select_follows_a_comparison) {
  opw_f64_vec v = opw_vsplat(-2.0);
  v[1] = 3;
  const opw_f64_vec chosen = opw_vselect(v > 0, v, v * 10);
  assert_true(chosen[0] == -20 && chosen[1] == 3);
}

TEST(bits_name_the_lanes_where_a_comparison_holds) {
  for (int lane = 0; lane < opw_f32_lanes; lane++) {
    opw_f32_vec v = {0};
    opw_f64_vec wide = {0};
    v[lane] = 1;
    wide[lane / 2] = 1;
    assert_int_equal(opw_vbits(v > 0), 1U << lane);
    assert_int_equal(opw_vbits(wide > 0), 1U << lane / 2);
    assert_int_equal(opw_vbits(v <= 1), (1U << opw_f32_lanes) - 1);
  }
}

/* Masked accesses are hidden from ASan, so here the memory ends. */
#define CHECK_AT_THE_END(type, lanes, end)                                                 \
  for (int count = -1; count <= (lanes); count++) {                                        \
    const int used = count < 0 ? 0 : count;                                                \
    __typeof__(type) *items = (__typeof__(type) *)(end)-used;                              \
    for (int i = 0; i < used; i++) opw_store(items + i, (float)i);                         \
    opw_vstore_first(items, opw_vload_first(items, count) + 1, count);                     \
    for (int i = 0; i < (lanes); i++)                                                      \
      assert_true((double)opw_vload_first(items, count)[i] == (i < used ? i + 1.0 : 0.0)); \
  }

TEST(partial_access_stops_at_a_page_that_is_not_there) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
  CHECK_AT_THE_END(opw_f16, opw_f32_lanes, pages + page)
  CHECK_AT_THE_END(opw_bf16, opw_f32_lanes, pages + page)
  CHECK_AT_THE_END(float, opw_f32_lanes, pages + page)
  CHECK_AT_THE_END(double, opw_f64_lanes, pages + page)
  munmap(pages, 2 * page);
}

/* The buffer has exactly `count` items, so ASan sees any access past them. */
TEST(partial_access_stays_inside) {
  for (int count = 1; count <= opw_f32_lanes + 1; count++) {
    opw_bf16 *items = malloc((size_t)count * sizeof *items);
    for (int i = 0; i < count; i++) opw_store(items + i, 1.0F);
    opw_vstore_first(items, opw_vload_first(items, count) * 2, count);
    const int used = count < opw_f32_lanes ? count : opw_f32_lanes;
    assert_true(opw_vreduce_sum(opw_vload_first(items, count)) == (float)(2 * used));
    assert_true(opw_load(items + count - 1) == (count == used ? 2 : 1));
    free(items);
  }
}

RUN_TESTS(CASE(reductions_see_every_lane), CASE(select_follows_a_comparison),
          CASE(bits_name_the_lanes_where_a_comparison_holds),
          CASE(partial_access_stops_at_a_page_that_is_not_there), CASE(partial_access_stays_inside))
