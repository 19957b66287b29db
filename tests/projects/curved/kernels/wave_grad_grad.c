#include "wave_grad_grad.h"

#include "each.h"

OPW_KERNEL(wave_grad_grad) {
  CLEAR_ROWS(d_bias);
  EACH {
    const T bend = BEND(d_) * TURN(d_d_);
    a->d_x[at] = bend * WEIGHT + SLOPE(d_) * a->d_d_weight[i];
    a->d_weight[i] += bend * X + SLOPE(d_) * a->d_d_x[at];
    ADD_TO_ROW(d_bias, bend);
    a->d_d_y[at] = COSINE * TURN(d_d_);
    a->d_d_total[i] -= SINE * TURN(d_d_);
  }
  return OPW_OK;
}
