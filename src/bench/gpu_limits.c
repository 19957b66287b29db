#include "bench/gpu_limits.h"

#include "bench/stopwatch.h"

typedef struct {
  opw_scope *scope;
  opw_stream *gpu;
  opw_dtype type;
  double flops;
  char *halves;
  size_t half;
} loop;

static void spin(void *data) {
  loop *l = data;
  const char *failure = l->gpu->accelerator->spin(l->type, &l->flops, l->gpu->handle);
  opw_scope_check(l->scope, opw_stream_outcome(l->gpu, "measuring the GPU", failure));
}

static void copy(void *data) {
  const loop *l = data;
  opw_gpu_copy(l->scope, l->gpu, OPW_WITHIN_GPU, l->halves + l->half, l->halves, l->half);
}

static void wait_for_loop(void *data) {
  const loop *l = data;
  opw_gpu_wait(l->scope, l->gpu);
}

double opw_gpu_flops(opw_scope *scope, opw_stream *gpu, opw_dtype type, double seconds) {
  loop l = {scope, gpu, type};
  const opw_timing timing =
      opw_time_work(&(opw_work){spin, NULL, &l, .finish = wait_for_loop}, seconds);
  return l.flops / timing.seconds;
}

double opw_gpu_bandwidth(opw_scope *scope, opw_stream *gpu, double working_set, double seconds) {
  enum { ALIGNMENT = 256 };
  loop l = {scope, gpu, .half = ((size_t)working_set / 2 / ALIGNMENT + 1) * ALIGNMENT};
  l.halves = opw_gpu_memory(scope, gpu, 2 * l.half);
  return 2 * (double)l.half /
         opw_time_work(&(opw_work){copy, NULL, &l, .finish = wait_for_loop}, seconds).seconds;
}
