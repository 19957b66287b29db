#include "wave_grad_tangent.h"

#include "each.h"

OPW_KERNEL(wave_grad_tangent) {
  CLEAR_ROWS(t_d_bias);
  EACH {
    const T change = SLOPE(t_d_) + BEND(d_) * TURN(t_);
    a->t_d_x[at] = change * WEIGHT + SLOPE(d_) * a->t_weight[i];
    a->t_d_weight[i] += change * X + SLOPE(d_) * a->t_x[at];
    ADD_TO_ROW(t_d_bias, change);
  }
  return OPW_OK;
}
