#include <float.h>
#include <stdlib.h>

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

TEST(exp_is_within_two_units_in_the_last_place) {
  uint64_t seed = 1;
  for (int i = 0; i < 200000; i++) {
    const double unit = (double)(next_random(&seed) % 2000001) / 1000000 - 1;
    const float x = (float)unit * 104;
    const double wanted = exp((double)x);
    const float got = opw_vexp(opw_vsplat(x))[0];
    assert_true(wanted > FLT_MAX
                    ? isinf(got)
                    : fabs(got - wanted) <= 2 * fmax(wanted * FLT_EPSILON, FLT_TRUE_MIN));
    const double wide = exp(unit * 746);
    const double got_wide = opw_vexp(opw_vsplat(unit * 746))[0];
    assert_true(isinf(wide) ? isinf(got_wide)
                            : fabs(got_wide - wide) <= 2 * fmax(wide * DBL_EPSILON, DBL_TRUE_MIN));
  }
}

TEST(exp_of_special_values) {
  assert_true(opw_vexp(opw_vsplat(0.0F))[0] == 1 && opw_vexp(opw_vsplat(0.0))[0] == 1);
  assert_true(opw_vexp(opw_vsplat(-INFINITY))[0] == 0 && opw_vexp(opw_vsplat(-HUGE_VAL))[0] == 0);
  assert_true(isinf(opw_vexp(opw_vsplat(INFINITY))[0]) && isinf(opw_vexp(opw_vsplat(HUGE_VAL))[0]));
  assert_true(isnan(opw_vexp(opw_vsplat(NAN))[0]) && isnan(opw_vexp(opw_vsplat((double)NAN))[0]));
}

RUN_TESTS(CASE(reductions_see_every_lane), CASE(select_follows_a_comparison),
          CASE(partial_access_stays_inside), CASE(exp_is_within_two_units_in_the_last_place),
          CASE(exp_of_special_values))
