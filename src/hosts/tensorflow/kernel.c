/* One node: made once, then computed on any number of threads at a time. */
#include <pthread.h>
#include <stdlib.h>

#include "hosts/tensorflow/adapter.h"
#include "runtime/call/threads.h"
#include "runtime/call/unpack.h"

typedef struct {
  opw_node_calls calls;
  opw_tf_settings settings;
  opw_scope memory;
  opw_bytes node_def; /* only while the kernel is being made */
} node_kernel;

/* A status costs an allocation, so each thread keeps one. */
static pthread_key_t spare_status;
static int key_failure;

static void delete_status(void *status) { opw_tf.DeleteStatus(status); }
static void make_key(void) { key_failure = pthread_key_create(&spare_status, delete_status); }

unsigned opw_tf_code(opw_status status) {
  if (status == OPW_NO_MEMORY) return OPW_TF_RESOURCE_EXHAUSTED;
  return status == OPW_INVALID ? OPW_TF_INVALID_ARGUMENT : OPW_TF_UNKNOWN;
}

void opw_tf_fail(tf_call *call, unsigned code, const char *message) {
  tf_status *status = opw_tf.NewStatus();
  opw_tf.SetStatus(status, code, message);
  opw_tf.OpKernelContext_Failure(call, status);
  opw_tf.DeleteStatus(status);
}

static void read_node(opw_scope *scope, void *data) {
  node_kernel *kernel = data;
  kernel->settings = opw_tf_read_node(scope, kernel->node_def);
  opw_scope_check(
      scope, opw_unpack_attrs(scope, kernel->settings.op, kernel->settings.args, scope->error));
  opw_open_node_calls(scope, kernel->settings.op, &kernel->calls);
}

void opw_tf_destroy(void *data) {
  node_kernel *kernel = data;
  if (!kernel) return;
  opw_scope_release(&kernel->memory);
  free(kernel);
}

void *opw_tf_create(tf_node *node) {
  tf_status *status = opw_tf.NewStatus();
  tf_buffer *node_def = opw_tf.OpKernelConstruction_GetNodeDef(node, status);
  node_kernel *kernel = calloc(1, sizeof *kernel);
  opw_error error;
  opw_status outcome = opw_no_memory(&error);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_key);
  if (kernel && node_def && !key_failure) {
    kernel->node_def = opw_tf_bytes(node_def);
    const uint64_t mode = opw_keep_subnormals(); /* an attribute may be one */
    outcome = opw_scope_run(&kernel->memory, read_node, kernel, &error);
    opw_restore_subnormals(mode);
  }
  if (outcome) {
    opw_tf.SetStatus(status, opw_tf_code(outcome), error.message);
    opw_tf.OpKernelConstruction_Failure(node, status);
  }
  if (node_def) opw_tf.DeleteBuffer(node_def);
  opw_tf.DeleteStatus(status);
  return kernel;
}

typedef struct {
  const opw_schema *schema;
  tf_call *call;
  tf_status *status;
  int made, output_count;
  opw_workspace memory;
} frame;

/* Gives the type that the graph declares, which TensorFlow goes by; 0 if there is no memory. */
static unsigned make_output(frame *f, int index, opw_tensor *tensor) {
  unsigned declared = 0;
  if (opw_tf_make_output(f->call, index, tensor, &declared, f->status)) return declared;
  const size_t bytes = (size_t)opw_elements(tensor) * opw_dtype_size(tensor->dtype);
  tf_tensor *made = opw_tf.AllocateOutput(f->call, index, opw_tf_type(tensor->dtype), tensor->shape,
                                          tensor->rank, bytes, f->status);
  if (!made) return 0;
  declared = opw_tf.TensorType(made);
  tensor->data = opw_tf.TensorData(made);
  opw_tf.DeleteTensor(made); /* the call keeps the memory */
  return declared;
}

opw_status opw_tf_check_type(const opw_schema *schema, int position, opw_dtype dtype,
                             unsigned declared, opw_error *error) {
  if (declared == opw_tf_type(dtype)) return OPW_OK;
  return opw_error_set(error, OPW_INVALID, "%s: output %d is %s in this call, but %s in the graph",
                       schema->name, position, opw_dtype_name(dtype),
                       opw_dtype_name(opw_tf_dtype(declared)));
}

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  frame *f = self;
  f->made++;
  if (result.position >= f->output_count) return OPW_OK;
  const unsigned declared = make_output(f, result.position, tensor);
  if (!declared)
    return opw_error_set(error, OPW_NO_MEMORY, "%s: %s", f->schema->name,
                         opw_tf.Message(f->status));
  return opw_tf_check_type(f->schema, result.position, tensor->dtype, declared, error);
}

/* The Python package sets it to TensorFlow's intra-op setting, which the C API does not show. */
OPW_SHARED_POINTER(void, opwright_tensorflow_threads);

static opw_status parallel_for(void *self, int64_t count, opw_task *task, void *job) {
  (void)self;
  int64_t threads = (intptr_t)opwright_tensorflow_threads;
  const char *variable = threads > 0 ? NULL : getenv("TF_NUM_INTRAOP_THREADS");
  if (variable) threads = strtol(variable, NULL, 10);
  if (threads <= 0) threads = opw_core_count();
  opw_share_with_own_threads(threads, count, task, job);
  return OPW_OK;
}

static opw_status read_input(frame *f, int index, opw_value *out, opw_error *error) {
  if (opw_tf_peek_input(f->call, index, &f->memory, out)) return OPW_OK;
  tf_tensor *handle = NULL;
  opw_tf.GetInput(f->call, index, &handle, f->status);
  if (!handle)
    return opw_error_set(error, OPW_FAILED, "%s: %s", opw_built.name, opw_tf.Message(f->status));
  const int rank = opw_tf.NumDims(handle);
  int64_t *shape = opw_workspace_add(&f->memory, (size_t)rank * sizeof *shape);
  for (int axis = 0; shape && axis < rank; axis++) shape[axis] = opw_tf.Dim(handle, axis);
  opw_set_dense(out, opw_tf_dtype(opw_tf.TensorType(handle)), rank, shape,
                opw_tf.TensorData(handle));
  opw_tf.DeleteTensor(handle); /* likewise */
  return shape ? OPW_OK : opw_no_memory(error);
}

static void close_workspace(void *memory) { opw_workspace_close(memory); }

opw_tensor opw_tf_read_input(opw_scope *scope, tf_call *call, int index) {
  frame *f = OPW_NEW(scope, frame, 1);
  f->call = call;
  f->status = opw_tf.NewStatus();
  opw_defer(scope, delete_status, f->status);
  opw_workspace_open(&f->memory);
  opw_defer(scope, close_workspace, &f->memory);
  opw_value value;
  opw_scope_check(scope, read_input(f, index, &value, scope->error));
  return value.tensor;
}

static opw_status compute(frame *f, node_kernel *kernel, opw_error *error) {
  const opw_tf_settings *settings = &kernel->settings;
  const int count = opw_tf.NumInputs(f->call);
  opw_value args[OPW_MAX_ARGUMENTS];
  const opw_schema *schema = f->schema = settings->op->schema;
  const bool direct = !settings->counts && opw_is_one_each(schema, count);
  opw_value *row = direct ? args : opw_workspace_add(&f->memory, (size_t)count * sizeof *row);
  if (!row) return opw_no_memory(error);
  for (int i = 0; i < count; i++) OPW_TRY(read_input(f, i, &row[i], error));
  for (int i = schema->input_count; i < schema->input_count + schema->attr_count; i++)
    args[i] = settings->args[i];
  if (!direct) OPW_TRY(opw_group_operands(schema, row, count, settings->counts, args, error));
  opw_host host = opw_functional_host(f, allocate, (opw_pool){NULL, parallel_for});
  host.kinds = settings->kinds;
  host.node = &kernel->calls;
  OPW_TRY(opw_call(settings->op, args, &host, error));
  return opw_check_results(schema, f->made, f->output_count, error);
}

void opw_tf_compute(void *data, tf_call *call) {
  node_kernel *kernel = data;
  __builtin_prefetch(
      kernel); /* in a large graph it is cold, and the inputs can be read meanwhile */
  frame f;
  f.call = call;
  tf_status *const spare = pthread_getspecific(spare_status);
  f.status = spare ? spare : opw_tf.NewStatus();
  f.made = 0;
  f.output_count = opw_tf.NumOutputs(call);
  opw_workspace_open(&f.memory);
  opw_error error;
  const uint64_t mode = opw_keep_subnormals();
  const opw_status outcome = compute(&f, kernel, &error);
  opw_restore_subnormals(mode);
  opw_workspace_close(&f.memory);
  if (outcome) {
    opw_tf_fail(call, opw_tf_code(outcome), error.message);
    opw_tf.SetStatus(f.status, 0, "");
  }
  if (!spare && pthread_setspecific(spare_status, f.status)) opw_tf.DeleteStatus(f.status);
}
