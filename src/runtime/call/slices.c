/* Divides a call into slices, and runs them in the host's thread pool. */
#include <pthread.h>
#include <string.h>

#include "runtime/call/context.h"
#include "runtime/call/pieces.h"

enum {
  /* The least work in a slice, in bytes moved plus flops. That takes some microseconds, which is
   * what it costs to wake a thread. */
  GRAIN = 1 << 18,
  MAX_SLICES = 256,
  MAX_SUMMING_SLICES = 64,
  /* Accumulators may take this much memory beyond the size of the operands. */
  SPARE_ACCUMULATOR_BYTES = 32 << 20,
};

typedef struct {
  opw_invocation *call;
  const opw_walk *walk; /* NULL unless the call runs in pieces */
  int64_t extent, count;
  pthread_mutex_t lock;
  int64_t failed; /* the lowest slice that failed, so that the message does not depend on timing */
  opw_status status;
} sliced_job;

static int64_t slice_start(const sliced_job *job, int64_t slice) {
  const int64_t longer = job->extent % job->count;
  return slice * (job->extent / job->count) + (slice < longer ? slice : longer);
}

static void run_together(sliced_job *job, opw_operands given, int64_t first, int64_t last) {
  opw_error error;
  const int64_t begin = slice_start(job, first);
  const int64_t end = slice_start(job, last);
  const opw_status status =
      job->walk ? opw_run_pieces(job->call, job->walk, given.outputs, begin, end, &error)
                : opw_run_kernel(job->call, given, begin, end, &error);
  if (status == OPW_OK) return;
  pthread_mutex_lock(&job->lock);
  if (first < job->failed) {
    job->failed = first;
    job->status = status;
    *job->call->error = error;
  }
  pthread_mutex_unlock(&job->lock);
}

static void run_slices(int64_t first, int64_t last, void *data) {
  sliced_job *job = data;
  opw_invocation *call = job->call;
  if (!call->sum_count) {
    run_together(job, (opw_operands){call->params, call->outputs}, first, last);
    return;
  }
  /* Never joined, however they fall to threads: the grouping of a sum decides its rounding. */
  opw_slot slots[OPW_MAX_SLOTS];
  memcpy(slots, call->match.slots, (size_t)call->schema->slot_count * sizeof *slots);
  opw_tensor outputs[OPW_MAX_OPERANDS];
  memcpy(outputs, call->outputs, (size_t)call->output_count * sizeof *outputs);
  for (int64_t slice = first; slice < last; slice++) {
    for (const opw_sum *sum = call->sums; sum < call->sums + call->sum_count; sum++) {
      opw_tensor *own = &outputs[sum->output];
      own->data = memset(sum->partials + slice * sum->pitch, 0, (size_t)sum->pitch);
      own->dtype = opw_dtypes[sum->dtype].acc;
      slots[call->schema->input_count + sum->output].pointer = own->data;
    }
    run_together(job, (opw_operands){call->op->generated ? slots : call->params, outputs}, slice,
                 slice + 1);
  }
}

static double least(double a, double b) { return a < b ? a : b; }

/* What each slice needs for its own part of the `sum` outputs; negative if there are none. */
static double accumulator_bytes(const opw_invocation *call) {
  double bytes = -1;
  for (int i = 0; i < call->schema->output_count; i++) {
    if (!call->schema->outputs[i].summed || !call->counts[i]) continue;
    const opw_tensor *output = &call->outputs[i];
    const opw_sum sum = {.dtype = output->dtype, .elements = opw_elements(output)};
    bytes = (bytes < 0 ? 1 : bytes) + (double)opw_sum_pitch(&sum);
  }
  return bytes;
}

int64_t opw_count_slices(opw_invocation *call) {
  const int64_t extent = call->extent;
  if (extent < 2) return 1;
  const opw_expr *flops = call->schema->flops.expr;
  opw_slot cost = {.real = 0};
  if (flops && !opw_eval(&call->match, flops, &cost)) cost.real = (double)GRAIN * MAX_SLICES;
  const double work = call->bytes + (cost.real > 0 ? cost.real : 0);
  if (work < 2.0 * GRAIN) return 1;
  const double accumulators = accumulator_bytes(call);
  double most = least(work / GRAIN, accumulators < 0 ? MAX_SLICES : MAX_SUMMING_SLICES);
  if (accumulators > 0)
    most = least(most, least(work / 16, call->bytes + SPARE_ACCUMULATOR_BYTES) / accumulators);
  int64_t count = 1; /* a power of two divides evenly among the usual thread counts */
  while (2.0 * (double)count <= most) count *= 2;
  return count < extent ? count : extent;
}

/* A lone slice needs no accumulators if the output has their type, and lies in no input. */
static bool adds_in_output(const opw_invocation *call, const opw_sum *sum) {
  const opw_callbacks *callbacks = &call->schema->definition->callbacks;
  return sum->elements && opw_dtypes[sum->dtype].acc == sum->dtype && !call->schema->pair_count &&
         !callbacks->allows_in_place && !callbacks->enforces_in_place;
}

opw_status opw_run_sliced(opw_invocation *call) {
  opw_error *error = call->error;
  const int64_t count = call->slice_count;
  opw_walk walk;
  if (call->in_pieces) OPW_TRY(opw_plan_walk(call, &walk));
  for (int i = 0; i < call->sum_count; i++) {
    opw_sum *sum = &call->sums[i];
    sum->pitch = opw_sum_pitch(sum);
    if (count == 1 && adds_in_output(call, sum)) {
      sum->pitch = sum->elements * opw_dtypes[sum->dtype].size;
      sum->partials = sum->result;
      continue;
    }
    sum->partials =
        opw_arena_add(&call->match.workspace.heap, (size_t)(count * sum->pitch), OPW_CACHE_LINE);
    if (sum->partials) continue;
    return opw_error_set(error, OPW_NO_MEMORY, "%s: out of memory", call->schema->name);
  }
  sliced_job job = {call,  call->in_pieces ? &walk : NULL, call->extent,
                    count, PTHREAD_MUTEX_INITIALIZER,      count};
  const opw_pool *pool = &call->host->pool;
  if (count < 2 || !pool->parallel_for) {
    run_slices(0, count, &job);
  } else if (pool->parallel_for(pool->self, count, run_slices, &job)) {
    return opw_error_set(error, OPW_FAILED, "%s: the thread pool failed", call->schema->name);
  }
  if (job.failed < count) return job.status;
  for (int i = 0; i < call->sum_count; i++) opw_sum_finish(&call->sums[i], count);
  return OPW_OK;
}
