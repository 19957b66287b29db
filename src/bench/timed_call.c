#include "bench/timed_call.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/gpu_limits.h"
#include "runtime/api/fillers.h"
#include "runtime/call/call.h"
#include "runtime/call/threads.h"
#include "support/machine.h"
#include "support/pages.h"
#include "support/process.h"

/* Data that need be nothing special repeats after this many elements: a prime, and more than a
 * branch predictor learns. */
enum { PERIOD = 262139 };

/* What the child leaves for its parent. */
typedef struct {
  bool finished;
  opw_status status;
  opw_error error;
  opw_timing timing;
  opw_footprint footprint;
  double flops, bytes;
  double peak_flops, peak_bandwidth; /* of a GPU */
} findings;

typedef struct {
  opw_pages *pages;
  void *on_gpu;
  size_t size;
} output;

typedef struct {
  void *data;
  const void *original;
  size_t size;
} mutable_input;

typedef struct {
  opw_scope *scope;
  const opw_call_setting *setting;
  opw_sample sample;
  findings *found;
  opw_host host;
  opw_stream *gpu; /* holds the operands; each call has loans of its own */
  output *outputs;
  mutable_input *mutables;
  int output_count, mutable_count;
} timed_call;

static size_t bytes_of(const opw_tensor *tensor) {
  return (size_t)opw_elements(tensor) * opw_dtype_size(tensor->dtype);
}

static char *new_pages(opw_scope *scope, size_t size) {
  return opw_reserve_pages(scope, OPW_NEW(scope, opw_pages, 1), size);
}

/* The fillers draw an element at a time, which would take longer than all the timing. */
static void fill_tensor(opw_scope *scope, opw_match *match, const opw_operand *input,
                        const opw_tensor *tensor, uint64_t *random) {
  const bool repeats = !input->has_contract && opw_elements(tensor) > PERIOD;
  const opw_tensor drawn =
      repeats ? (opw_tensor){tensor->data, &(int64_t){PERIOD}, NULL, 1, tensor->dtype} : *tensor;
  opw_scope_check(scope, opw_fill_input(match, input, &drawn, random));
  const size_t size = bytes_of(tensor);
  const size_t period = bytes_of(&drawn);
  for (size_t at = period; at < size; at += period)
    memcpy((char *)tensor->data + at, tensor->data, size - at < period ? size - at : period);
}

static void *copy_of(const timed_call *c, const void *data, size_t size) {
  if (!c->gpu) return memcpy(new_pages(c->scope, size), data, size);
  void *copy = opw_gpu_memory(c->scope, c->gpu, size);
  opw_gpu_copy(c->scope, c->gpu, OPW_TO_GPU, copy, data, size);
  return copy;
}

static void place_input(timed_call *c, const opw_operand *input, opw_tensor *tensor) {
  const size_t size = bytes_of(tensor);
  const void *original = input->mut ? copy_of(c, tensor->data, size) : NULL;
  if (c->gpu && !input->on_host) {
    tensor->data = copy_of(c, tensor->data, size);
    tensor->device = c->gpu->device;
  }
  if (original)
    *OPW_PUSH(c->scope, c->mutables, c->mutable_count) =
        (mutable_input){tensor->data, original, size};
}

static void give_data(timed_call *c) {
  opw_scope *scope = c->scope;
  const opw_schema *schema = c->sample.op->schema;
  const bool by_callback = schema->definition->callbacks.fill;
  if (by_callback && !opw_fill_sample(scope, &c->sample, scope->error))
    opw_scope_check(scope, OPW_INVALID);
  opw_match *match = OPW_NEW(scope, opw_match, 1);
  opw_scope_check(scope, opw_match_args(match, schema, c->sample.args, NULL, scope->error));
  uint64_t random = 0;
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    for (int64_t item = 0; item < opw_item_count(&c->sample.args[i]); item++) {
      opw_tensor *tensor = (opw_tensor *)&opw_item(&c->sample.args[i], item)->tensor;
      const size_t size = bytes_of(tensor);
      const void *filled = tensor->data;
      *tensor = opw_dense_view(tensor, new_pages(scope, size));
      opw_select_item(match, input, item);
      if (!by_callback) fill_tensor(scope, match, input, tensor, &random);
      if (by_callback && size) memcpy(tensor->data, filled, size);
      *(input->mut ? &c->found->footprint.updated : &c->found->footprint.read) += (double)size;
      place_input(c, input, tensor);
    }
  }
}

/* Every call starts from the same values, so none drifts to infinity, or finds its work done. */
static void restore_inputs(void *data) {
  const timed_call *c = data;
  for (int i = 0; i < c->mutable_count; i++) {
    const mutable_input *input = &c->mutables[i];
    if (c->gpu) {
      opw_gpu_copy(c->scope, c->gpu, OPW_WITHIN_GPU, input->data, input->original, input->size);
    } else {
      memcpy(input->data, input->original, input->size);
    }
  }
  if (c->gpu) opw_gpu_wait(c->scope, c->gpu);
}

/* Every call writes to the same memory, as it would from a framework's caching allocator. */
static opw_status lend_output(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  (void)error;
  timed_call *c = self;
  while (c->output_count <= result.position)
    OPW_PUSH(c->scope, c->outputs, c->output_count)->pages = OPW_NEW(c->scope, opw_pages, 1);
  output *out = &c->outputs[result.position];
  const size_t size = bytes_of(tensor);
  if (c->gpu && (!out->on_gpu || size > out->size))
    out->on_gpu = opw_gpu_memory(c->scope, c->gpu, size);
  out->size = size;
  tensor->data = c->gpu ? out->on_gpu : opw_reserve_pages(c->scope, out->pages, size);
  return OPW_OK;
}

static opw_status share_slices(void *self, int64_t count, opw_task *task, void *job) {
  opw_share_with_own_threads(*(const int *)self, count, task, job);
  return OPW_OK;
}

static void call_once(void *data) {
  timed_call *c = data;
  const opw_status status = opw_call(c->sample.op, c->sample.args, &c->host, c->scope->error);
  if (c->gpu) opw_stream_close(c->host.stream);
  opw_scope_check(c->scope, status);
}

static void wait_for_calls(void *data) {
  const timed_call *c = data;
  opw_gpu_wait(c->scope, c->gpu);
}

/* That of the first operand of a floating type, with type variables before fixed types. */
static opw_dtype compute_type(const opw_sample *sample) {
  const opw_schema *schema = sample->op->schema;
  for (int fixed = 0; fixed < 2; fixed++) {
    for (int i = 0; i < schema->input_count + schema->output_count; i++) {
      const opw_operand *operand = opw_operand_of(schema, i);
      if (operand->any || (operand->type_variable == OPW_NO_INDEX) != fixed) continue;
      const opw_dtype acc = opw_dtypes[opw_operand_type(schema, sample->variant, operand)].acc;
      if (opw_dtype_is_real(opw_part_type(acc))) return opw_part_type(acc);
    }
  }
  return OPW_UNKNOWN_TYPE;
}

static void measure_gpu(timed_call *c) {
  const opw_dtype type = compute_type(&c->sample);
  const double seconds = c->setting->seconds;
  findings *found = c->found;
  if (found->flops > 0 && type != OPW_UNKNOWN_TYPE)
    found->peak_flops = opw_gpu_flops(c->scope, c->gpu, type, seconds);
  found->peak_bandwidth =
      opw_gpu_bandwidth(c->scope, c->gpu, opw_working_set(found->footprint), seconds);
}

static void count_cost(timed_call *c) {
  findings *found = c->found;
  for (int i = 0; i < c->output_count; i++) found->footprint.written += (double)c->outputs[i].size;
  found->bytes = opw_working_set(found->footprint) + found->footprint.updated;
  if (!opw_has_cost(c->sample.op)) return;
  const opw_request request = opw_sample_request(c->scope, &c->sample);
  opw_cost cost;
  opw_scope_check(c->scope, opw_infer_cost(c->sample.op, &request, &cost, c->scope->error));
  found->flops = (double)cost.flops;
  found->bytes = (double)cost.bytes_read + (double)cost.bytes_written;
}

static void measure(opw_scope *scope, void *data) {
  timed_call *c = data;
  const opw_call_setting *setting = c->setting;
  c->scope = scope;
  setenv("OPWRIGHT_ISA", opw_isas[setting->level].name, true);
  opw_scope_check(scope, opw_load_library(NULL, setting->path, scope->error));
  c->sample.op =
      opw_find(NULL, opw_format(scope, "%s::%s", setting->library, c->sample.op->schema->name),
               scope->error);
  if (!c->sample.op) opw_raise(scope, OPW_NOWHERE, "the library was rebuilt without this operator");
  c->host = (opw_host){c, lend_output};
  if (setting->threads > 1) c->host.pool = (opw_pool){(void *)&setting->threads, share_slices};
  if (setting->on_gpu) {
    c->gpu = opw_open_gpu(scope, c->sample.op);
    c->host.stream = opw_open_gpu(scope, c->sample.op);
  }
  give_data(c);
  const opw_work work = {call_once, c->mutable_count ? restore_inputs : NULL, c,
                         setting->threads == 1 && !c->gpu, c->gpu ? wait_for_calls : NULL};
  /* The first call makes the outputs, and loads a GPU's code. */
  if (setting->seconds == 0 || c->gpu) call_once(c);
  c->found->timing = opw_time_work(&work, setting->seconds);
  restore_inputs(c);
  count_cost(c);
  if (c->gpu) measure_gpu(c);
}

static int be_the_child(void *data) {
  timed_call *c = data;
  alarm((unsigned)(c->setting->timeout + ceil(c->setting->seconds * (c->setting->on_gpu ? 3 : 1))));
  opw_scope scope = {0};
  c->found->status = opw_scope_run(&scope, measure, c, &c->found->error);
  c->found->finished = true;
  return 0;
}

static opw_exit run_child(opw_scope *scope, timed_call *c, findings *out) {
  c->found = opw_shared_memory(scope, sizeof *c->found);
  const opw_exit ending = opw_run_child(scope, c->setting->path, be_the_child, c);
  *out = *c->found;
  munmap(c->found, sizeof *c->found);
  return ending;
}

static const double *kept(opw_scope *scope, double limit) {
  double *copy = OPW_NEW(scope, double, 1);
  *copy = limit;
  return copy;
}

opw_speed opw_time_call(opw_scope *scope, const opw_workload *workload,
                        const opw_call_setting *setting, opw_footprint *out_footprint) {
  opw_speed speed = {workload->call, opw_level_name(setting), setting->threads, OPW_REFUSED};
  /* A `mut` input is held twice, and then the limit is measured on as much. */
  if (2 * workload->bytes > opw_memory_bytes()) {
    speed.message = opw_format(scope, "its %s are over half of this machine's memory",
                               opw_bytes_text(scope, workload->bytes));
    return speed;
  }
  findings found;
  const opw_exit ending =
      run_child(scope, &(timed_call){.setting = setting, .sample = workload->sample}, &found);
  if (ending.signal == SIGALRM) {
    speed.outcome = OPW_TOO_SLOW;
    speed.message =
        opw_format(scope, "a few calls took over %d s; give smaller sizes, or a longer --timeout",
                   setting->timeout);
  } else if (!found.finished) {
    speed.outcome = OPW_CRASHED;
    speed.message = ending.signal ? opw_format(scope, "%s", strsignal(ending.signal))
                                  : opw_format(scope, "it called exit(%d)", ending.status);
  } else if (found.status) {
    const char *name = opw_format(scope, "%s: ", workload->call.op);
    speed.message = opw_format(
        scope, "%s",
        found.error.message + (opw_starts_with(found.error.message, name) ? strlen(name) : 0));
  } else {
    speed.outcome = OPW_TIMED;
    speed.timing = found.timing;
    speed.flops = found.flops;
    speed.bytes = found.bytes;
    speed.working_set = opw_working_set(found.footprint);
    speed.compute_type = compute_type(&workload->sample);
    if (found.peak_flops > 0) speed.peak_flops = kept(scope, found.peak_flops);
    if (found.peak_bandwidth > 0) speed.peak_bandwidth = kept(scope, found.peak_bandwidth);
    *out_footprint = found.footprint;
  }
  return speed;
}
