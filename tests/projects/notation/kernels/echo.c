#include "echo.h"

OPW_KERNEL(echo) {
  double *y = a->y;
  *y++ = (double)a->n;
  *y++ = a->real;
  *y++ = a->flag;
  *y++ = (double)strlen(a->text);
  *y++ = strcmp(a->mode, "mean") == 0;
  *y++ = a->has_maybe ? (double)a->maybe : -1;
  for (int64_t i = 0; i < a->ints_len; i++) *y++ = (double)a->ints[i];
  for (int64_t i = 0; i < a->reals_len; i++) *y++ = a->reals[i];
  return OPW_OK;
}
