#include "wave_tangent.h"

#include "each.h"

OPW_KERNEL(wave_tangent) {
  EACH {
    a->t_y[at] = COSINE * TURN(t_);
    a->t_total[i] -= SINE * TURN(t_);
  }
  return OPW_OK;
}
