#include "threads.h"

#include <pthread.h>
#include <unistd.h>

OPW_KERNEL(threads) {
  usleep(5000); /* long enough for every thread of a pool to join in */
  for (int64_t i = ctx->begin; i < ctx->end; i++) a->id[i] = (int64_t)pthread_self();
  return OPW_OK;
}
