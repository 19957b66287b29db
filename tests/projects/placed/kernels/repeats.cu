#include "repeats.h"

OPW_KERNEL(repeats) {
  *a->must = opw_must_repeat(ctx);
  return OPW_OK;
}
