#include "wave_tangent_grad.h"

#include "each.h"

OPW_KERNEL(wave_tangent_grad) {
  CLEAR_ROWS(d_bias);
  CLEAR_ROWS(d_t_bias);
  EACH {
    const T slope = SLOPE(d_t_);
    const T bend = BEND(d_t_) * TURN(t_);
    a->d_x[at] = bend * WEIGHT + slope * a->t_weight[i];
    a->d_weight[i] += bend * X + slope * a->t_x[at];
    ADD_TO_ROW(d_bias, bend);
    a->d_t_x[at] = slope * WEIGHT;
    a->d_t_weight[i] += slope * X;
    ADD_TO_ROW(d_t_bias, slope);
  }
  return OPW_OK;
}
