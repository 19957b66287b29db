#include "wave.h"

#include "each.h"

OPW_KERNEL(wave) {
  EACH {
    a->y[at] = SINE;
    a->total[i] += COSINE;
  }
  return OPW_OK;
}
