/* One node of a session: made once, then computed on any number of threads at a time. */
#include <stdlib.h>

#include "hosts/onnxruntime/adapter.h"

/* In a large graph it is cold, so what every call reads comes first. */
typedef struct {
  opw_node_calls calls;
  const opw_op *op;
  size_t input_count, output_count;
  bool on_gpu;
  bool has_fixed_types; /* the variant decides them, so the model's are this call's */
  const int *shares;    /* of the inputs, by operand; NULL if each has one */
  const char *kinds;
  opw_value *args; /* with the attributes filled in */
  const opw_ort_variant *variant;
  const ort_node *node; /* only while the kernel is being made */
  opw_scope memory;
} node_kernel;

static ort_status *to_host(opw_status status, const opw_error *error) {
  if (status == OPW_OK) return NULL;
  return opw_ort.CreateStatus(status == OPW_INVALID ? OPW_ORT_INVALID_ARGUMENT : OPW_ORT_FAIL,
                              error->message);
}

static void read_node(opw_scope *scope, void *data) {
  node_kernel *kernel = data;
  const opw_op *op = kernel->op = kernel->variant->op;
  kernel->on_gpu = kernel->variant->on_gpu;
  kernel->has_fixed_types = kernel->variant->variant != OPW_NO_INDEX && op->schema->type_count < 2;
  opw_ort_check(scope, opw_ort.KernelInfo_GetInputCount(kernel->node, &kernel->input_count));
  opw_ort_check(scope, opw_ort.KernelInfo_GetOutputCount(kernel->node, &kernel->output_count));
  kernel->args = OPW_NEW(scope, opw_value, op->schema->input_count + op->schema->attr_count);
  opw_ort_refuse_undeclared(scope, op->schema, kernel->node);
  kernel->kinds = opw_ort_read_attrs(scope, op->schema, kernel->node, NULL, kernel->args);
  opw_scope_check(scope, opw_unpack_attrs(scope, op, kernel->args, scope->error));
  opw_scope_check(scope, opw_check_attrs(op->schema, kernel->args, scope->error));
  opw_open_node_calls(scope, op, &kernel->calls);
  kernel->shares =
      opw_ort_read_shares(scope, op->schema, kernel->node, NULL, kernel->args, kernel->input_count);
  if (opw_is_one_each(op->schema, (int64_t)kernel->input_count)) kernel->shares = NULL;
}

void opw_ort_destroy(void *kernel) {
  if (kernel) opw_scope_release(&((node_kernel *)kernel)->memory);
  free(kernel);
}

ort_status *opw_ort_create(const ort_custom_op *self, const ort_table *table, const ort_node *node,
                           void **out_kernel) {
  (void)table;
  node_kernel *kernel = malloc(sizeof *kernel);
  if (!kernel) return opw_ort.CreateStatus(OPW_ORT_FAIL, "out of memory");
  *kernel = (node_kernel){.variant = (const opw_ort_variant *)self, .node = node};
  opw_error error;
  const opw_status status = opw_scope_run(&kernel->memory, read_node, kernel, &error);
  if (status) opw_ort_destroy(kernel);
  *out_kernel = status ? NULL : kernel;
  return to_host(status, &error);
}

typedef struct {
  node_kernel *kernel;
  ort_call *call;
  int made;
  opw_workspace memory;
} frame;

#define CHECK(call)                                                 \
  do {                                                              \
    ort_status *failure = (call);                                   \
    if (OPW_UNLIKELY(failure)) return opw_ort_take(failure, error); \
  } while (0)

__attribute__((noinline)) static opw_status copy_shape(opw_workspace *memory,
                                                       const ort_value *value, unsigned *out_type,
                                                       const int64_t **out_shape, size_t *out_rank,
                                                       opw_error *error) {
  ort_shape *shape = NULL;
  CHECK(opw_ort.GetTensorTypeAndShape(value, &shape));
  ort_status *status = opw_ort.GetTensorElementType(shape, out_type);
  if (!status) status = opw_ort.GetDimensionsCount(shape, out_rank);
  int64_t *sizes = opw_workspace_add(memory, *out_rank * sizeof *sizes);
  if (!status && sizes) status = opw_ort.GetDimensions(shape, sizes, *out_rank);
  opw_ort.ReleaseTensorTypeAndShapeInfo(shape);
  CHECK(status);
  *out_shape = sizes;
  return sizes ? OPW_OK : opw_no_memory(error);
}

static inline opw_status view(opw_workspace *memory, const ort_value *value, opw_tensor *out,
                              opw_error *error) {
  unsigned type = 0;
  size_t rank = 0;
  *out = (opw_tensor){0};
  if (OPW_UNLIKELY(opw_ort.version < OPW_ORT_MODERN)) {
    OPW_TRY(copy_shape(memory, value, &type, &out->shape, &rank, error));
  } else {
    CHECK(opw_ort.GetTensorElementTypeAndShapeDataReference(value, &type, &out->shape, &rank));
  }
  out->rank = (int32_t)rank;
  out->dtype = opw_dtype_from_onnx(type);
  CHECK(opw_ort.GetTensorMutableData((ort_value *)value, &out->data));
  return OPW_OK;
}

opw_status opw_ort_view(opw_workspace *memory, const ort_value *value, opw_tensor *out,
                        opw_error *error) {
  return view(memory, value, out, error);
}

/* The host gives a result the type that the model has for it, which may not be this call's. */
__attribute__((noinline)) static opw_status take_if_typed_alike(frame *f, const ort_value *value,
                                                                opw_result result,
                                                                opw_tensor *tensor,
                                                                opw_error *error) {
  const opw_schema *schema = f->kernel->op->schema;
  opw_tensor made = {0};
  OPW_TRY(opw_ort_view(&f->memory, value, &made, error));
  tensor->data = made.data;
  if (made.dtype == tensor->dtype) return OPW_OK;
  return opw_error_set(
      error, OPW_INVALID, "%s: output %d, for %s, is %s in this call, but %s in the model",
      schema->name, result.position, opw_result_operand(schema, result.operand)->entry->name,
      opw_dtype_name(tensor->dtype), opw_dtype_name(made.dtype));
}

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  frame *f = self;
  ort_value *value = NULL;
  f->made++;
  if ((size_t)result.position >= f->kernel->output_count) return OPW_OK;
  CHECK(opw_ort.KernelContext_GetOutput(f->call, (size_t)result.position, tensor->shape,
                                        (size_t)tensor->rank, &value));
  if (!value) return OPW_OK;
  if (!f->kernel->has_fixed_types) return take_if_typed_alike(f, value, result, tensor, error);
  CHECK(opw_ort.GetTensorMutableData(value, &tensor->data));
  return OPW_OK;
}

typedef struct {
  opw_task *task;
  void *job;
} pool_job;

static void run_one(void *data, size_t index) {
  const pool_job *pooled = data;
  pooled->task((int64_t)index, (int64_t)index + 1, pooled->job);
}

static opw_status parallel_for(void *call, int64_t count, opw_task *task, void *job) {
  pool_job pooled = {task, job};
  opw_error unused;
  return opw_ort_take(opw_ort.KernelContext_ParallelFor(call, run_one, (size_t)count, 0, &pooled),
                      &unused);
}

static inline __attribute__((always_inline)) opw_status compute(frame *f, opw_stream *stream,
                                                                opw_error *error) {
  node_kernel *kernel = f->kernel;
  const opw_schema *schema = kernel->op->schema;
  opw_value args[OPW_MAX_ARGUMENTS];
  opw_value *row =
      kernel->shares ? opw_workspace_add(&f->memory, kernel->input_count * sizeof *row) : args;
  if (!row) return opw_no_memory(error);
  for (size_t i = 0; i < kernel->input_count; i++) {
    const ort_value *value = NULL;
    CHECK(opw_ort.KernelContext_GetInput(f->call, i, &value));
    row[i].kind = value ? OPW_TENSOR : OPW_NONE;
    if (value) OPW_TRY(view(&f->memory, value, &row[i].tensor, error));
    if (stream && !opw_ort_stays_on_host(kernel->variant, i)) row[i].tensor.device = stream->device;
  }
  if (kernel->shares) opw_group_inputs(schema, kernel->shares, row, args);
  for (int i = schema->input_count; i < schema->input_count + schema->attr_count; i++)
    args[i] = kernel->args[i];
  opw_host host = opw_functional_host(f, allocate, (opw_pool){f->call, parallel_for});
  host.kinds = kernel->kinds;
  host.stream = stream;
  host.node = &kernel->calls;
  OPW_TRY(opw_call(kernel->op, args, &host, error));
  return opw_check_results(schema, f->made, (int)kernel->output_count, error);
}

/* The provider has made its device current. */
__attribute__((noinline)) static opw_status compute_on_gpu(frame *f, opw_error *error) {
  opw_stream stream = {{OPW_CUDA, -1}, .moves_operands = true};
  CHECK(opw_ort.KernelContext_GetGPUComputeStream(f->call, &stream.handle));
  OPW_TRY(opw_stream_open(&stream, f->kernel->op, error));
  const opw_status status = compute(f, &stream, error);
  opw_stream_close(&stream);
  return status;
}

ort_status *opw_ort_compute(void *kernel, ort_call *call) {
  opw_error error;
  frame f;
  f.kernel = kernel;
  f.call = call;
  f.made = 0;
  opw_workspace_open(&f.memory);
  const opw_status status =
      f.kernel->on_gpu ? compute_on_gpu(&f, &error) : compute(&f, NULL, &error);
  opw_workspace_close(&f.memory);
  return to_host(status, &error);
}
