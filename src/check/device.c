#include "check/device.h"

#include <string.h>

#include "check/compare.h"
#include "check/worker.h"
#include "runtime/call/call.h"
#include "sampling/gpu.h"

/* Results start as what reads as NaN. Their margins do not, since arithmetic keeps a NaN's bits. */
enum { POISON = 0xff, MARGIN = 256, IN_MARGINS = 0x7a };

/* CUDA may compile PTX at a kernel's first launch. */
static const double grace_seconds = 60;

typedef struct {
  opw_scope *scope;
  opw_stream *gpu;
  const opw_outcome *base;
  opw_output *results;
} device_run;

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  (void)error;
  device_run *run = self;
  if (result.absent) return OPW_OK;
  opw_output *output = &run->results[result.position];
  const size_t size = (size_t)opw_bytes_of(tensor) + 2 * (size_t)MARGIN;
  char *memory = opw_gpu_memory(run->scope, run->gpu, size);
  char *start = memset(opw_alloc(run->scope, size, 1), IN_MARGINS, size);
  memset(start + MARGIN, POISON, (size_t)opw_bytes_of(tensor));
  opw_gpu_copy(run->scope, run->gpu, OPW_TO_GPU, memory, start, size);
  tensor->data = memory + MARGIN;
  *output = run->base->items[result.position];
  output->tensor = opw_dense_view(tensor, memory);
  int64_t *shape = OPW_NEW(run->scope, int64_t, tensor->rank);
  for (int i = 0; i < tensor->rank; i++) shape[i] = tensor->shape[i];
  output->tensor.shape = shape;
  return OPW_OK;
}

static void fetch(const device_run *run, opw_output *output) {
  const size_t bytes = (size_t)opw_bytes_of(&output->tensor);
  unsigned char *copy = opw_alloc(run->scope, bytes + 2 * (size_t)MARGIN, 1);
  opw_gpu_copy(run->scope, run->gpu, OPW_FROM_GPU, copy, output->tensor.data,
               bytes + 2 * (size_t)MARGIN);
  output->tensor.data = copy + MARGIN;
  for (size_t i = 0; i < MARGIN; i++) {
    if (copy[i] == IN_MARGINS && copy[MARGIN + bytes + i] == IN_MARGINS) continue;
    opw_rule(OPW_DEVICE, "the CUDA kernel writes %s of %s",
             copy[i] == IN_MARGINS ? "past the end" : "before the start", output->name);
  }
}

static void check_run(opw_scope *scope, opw_stream *gpu, opw_trial_call call,
                      const opw_outcome *base, bool compares) {
  const char *when = gpu->must_repeat ? "" : ", when opw_must_repeat is false";
  opw_set_stage("on the GPU");
  opw_start_timer(grace_seconds);
  device_run run = {scope, gpu, base, OPW_NEW(scope, opw_output, base->count)};
  const opw_host host = {&run, allocate, .functional = true, .stream = run.gpu};
  if (opw_call(call.op, call.args, &host, scope->error))
    opw_rule(OPW_DEVICE, "the call fails with \"%s\"%s", scope->error->message, when);
  const char *failure = run.gpu->accelerator->wait(run.gpu->handle);
  if (failure) opw_rule(OPW_DEVICE, "the CUDA kernel fails with \"%s\"%s", failure, when);
  opw_stop_timer();
  opw_set_stage("%s", "");
  for (int i = 0; i < base->count; i++) {
    if (run.results[i].tensor.data) fetch(&run, &run.results[i]);
  }
  const opw_difference difference = opw_compare(scope, call, base, (opw_expectation){run.results});
  if (!difference.output || !compares) return;
  opw_rule(OPW_DEVICE, "%s is %s on the CPU, but %s on the GPU%s%s", difference.subject,
           difference.got, difference.expected, when,
           strstr(difference.expected, "nan") ? "; is it written, and on ctx's stream?" : "");
}

void opw_check_device(opw_scope *scope, opw_trial_call call, const opw_outcome *base,
                      bool compares) {
  opw_set_stage("on the GPU");
  /* Whatever befalls the worker from here on is the CUDA kernel's doing. */
  opw_verdict *verdict = opw_own_verdict();
  verdict->excused = true;
  verdict->excuse = OPW_DEVICE;
  opw_start_timer(grace_seconds);
  opw_stream *gpu = opw_open_gpu(scope, call.op);
  gpu->must_repeat = true; /* first, since that verdict can be had again */
  check_run(scope, gpu, call, base, compares);
  gpu->must_repeat = false;
  if (gpu->was_asked) check_run(scope, gpu, call, base, compares);
  verdict->excused = false;
}
