#include "wave_tangent_tangent.h"

#include "each.h"

OPW_KERNEL(wave_tangent_tangent) {
  EACH {
    const T change = TURN(t2_t_) + a->t_x[at] * a->t2_weight[i] + a->t2_x[at] * a->t_weight[i];
    const T both = TURN(t_) * TURN(t2_);
    a->t2_t_y[at] = COSINE * change - SINE * both;
    a->t2_t_total[i] -= SINE * change + COSINE * both;
  }
  return OPW_OK;
}
