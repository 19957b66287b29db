#include "wave_grad.h"

#include "each.h"

OPW_KERNEL(wave_grad) {
  CLEAR_ROWS(d_bias);
  EACH {
    const T slope = SLOPE(d_);
    a->d_x[at] = slope * WEIGHT;
    a->d_weight[i] += slope * X;
    ADD_TO_ROW(d_bias, slope);
  }
  return OPW_OK;
}
