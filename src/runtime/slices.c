#include "runtime/slices.h"

#include <pthread.h>
#include <string.h>

enum {
  /* The least work in a slice, in bytes moved plus flops. That takes some microseconds, which is
   * what it costs to wake a thread. */
  GRAIN = 1 << 18,
  MAX_SLICES = 256,
  MAX_SUMMING_SLICES = 64,
  /* Accumulators may take this much memory beyond the size of the operands. */
  SPARE_ACCUMULATOR_BYTES = 32 << 20,
};

struct opw_slice {
  opw_arena scratch;
  opw_error *error;
  const char *op;
  bool explained;
};

void *opw_scratch(const opw_context *ctx, size_t bytes) {
  return opw_arena_add(&ctx->slice->scratch, bytes, OPW_CACHE_LINE);
}

opw_status opw_fail(const opw_context *ctx, const char *format, ...) {
  ctx->slice->explained = true;
  opw_error_set(ctx->slice->error, OPW_FAILED, "%s: ", ctx->slice->op);
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(ctx->slice->error, format, arguments);
  va_end(arguments);
  return OPW_FAILED;
}

static opw_status run_kernel(const opw_launch *launch, const opw_slot *slots, int64_t begin,
                             int64_t end, opw_error *error) {
  struct opw_slice slice = {.error = error, .op = launch->match->schema->name};
  const opw_context ctx = {begin, end, launch->host->device, launch->host->stream, &slice};
  const opw_status status = launch->kernel(slots, &ctx);
  if (slice.scratch.newest) opw_arena_release(&slice.scratch);
  if (status == OPW_OK) return OPW_OK;
  if (slice.explained) return OPW_FAILED;
  return opw_error_set(error, OPW_FAILED,
                       "%s: the kernel returned %d; it should return OPW_OK, or "
                       "opw_fail(ctx, ...)",
                       slice.op, (int)status);
}

typedef struct {
  const opw_launch *launch;
  int64_t extent, count;
  pthread_mutex_t lock;
  int64_t failed; /* the lowest slice that failed, so that the message does not depend on timing */
} sliced_job;

static int64_t slice_start(const sliced_job *job, int64_t slice) {
  const int64_t longer = job->extent % job->count;
  return slice * (job->extent / job->count) + (slice < longer ? slice : longer);
}

static void run_together(sliced_job *job, const opw_slot *slots, int64_t first, int64_t last) {
  opw_error error;
  if (!run_kernel(job->launch, slots, slice_start(job, first), slice_start(job, last), &error))
    return;
  pthread_mutex_lock(&job->lock);
  if (first < job->failed) {
    job->failed = first;
    *job->launch->match->error = error;
  }
  pthread_mutex_unlock(&job->lock);
}

static void run_slices(int64_t first, int64_t last, void *data) {
  sliced_job *job = data;
  const opw_launch *launch = job->launch;
  if (!launch->sum_count) {
    run_together(job, launch->match->slots, first, last);
    return;
  }
  /* Never joined, however they fall to threads: the grouping of a sum decides its rounding. */
  opw_slot slots[OPW_MAX_SLOTS];
  memcpy(slots, launch->match->slots, (size_t)launch->match->schema->slot_count * sizeof *slots);
  for (int64_t slice = first; slice < last; slice++) {
    for (const opw_sum *sum = launch->sums; sum < launch->sums + launch->sum_count; sum++) {
      slots[sum->slot].pointer = memset(sum->partials + slice * sum->pitch, 0, (size_t)sum->pitch);
    }
    run_together(job, slots, slice, slice + 1);
  }
}

static double least(double a, double b) { return a < b ? a : b; }

/* Depends on the shapes alone, and never on the number of threads. */
static int64_t count_slices(const opw_launch *launch, int64_t extent) {
  if (extent < 2) return 1;
  const opw_expr *flops = launch->match->schema->flops.expr;
  opw_slot cost = {.real = 0};
  if (flops && !opw_eval(launch->match, flops, &cost)) cost.real = (double)GRAIN * MAX_SLICES;
  const double work = launch->bytes + (cost.real > 0 ? cost.real : 0);
  if (work < 2.0 * GRAIN) return 1;
  double most = least(work / GRAIN, launch->sum_count ? MAX_SUMMING_SLICES : MAX_SLICES);
  double accumulators = 1;
  for (int i = 0; i < launch->sum_count; i++)
    accumulators += (double)opw_sum_pitch(&launch->sums[i]);
  most = least(most, least(work / 16, launch->bytes + SPARE_ACCUMULATOR_BYTES) / accumulators);
  int64_t count = 1; /* a power of two divides evenly among the usual thread counts */
  while (2.0 * (double)count <= most) count *= 2;
  return count < extent ? count : extent;
}

static opw_status run_sliced(const opw_launch *launch, int64_t extent, int64_t count) {
  opw_error *error = launch->match->error;
  for (opw_sum *sum = launch->sums; sum < launch->sums + launch->sum_count; sum++) {
    sum->pitch = opw_sum_pitch(sum);
    sum->partials = opw_arena_add(launch->arena, (size_t)(count * sum->pitch), OPW_CACHE_LINE);
    if (sum->partials) continue;
    return opw_error_set(error, OPW_NO_MEMORY, "%s: out of memory", launch->match->schema->name);
  }
  sliced_job job = {launch, extent, count, PTHREAD_MUTEX_INITIALIZER, count};
  const opw_host *host = launch->host;
  if (count > 1 && host->parallel_for) {
    OPW_TRY(host->parallel_for(host->self, count, run_slices, &job, error));
  } else {
    run_slices(0, count, &job);
  }
  if (job.failed < count) return OPW_FAILED;
  for (int i = 0; i < launch->sum_count; i++) opw_sum_finish(&launch->sums[i], count);
  return OPW_OK;
}

opw_status opw_launch_kernel(const opw_launch *launch) {
  const opw_match *match = launch->match;
  const int axis = match->schema->parallel;
  int64_t extent = axis == OPW_NO_INDEX ? 1 : match->slots[match->schema->names[axis].slot].integer;
  if (extent < 0) extent = 0;
  const int64_t count = count_slices(launch, extent);
  if (count > 1 || launch->sum_count) return run_sliced(launch, extent, count);
  return run_kernel(launch, match->slots, 0, extent, match->error);
}
