/* One node of a session: made once, then computed on any number of threads at a time. */
#include <stdlib.h>

#include "hosts/onnxruntime/adapter.h"
#include "schema/match.h"

typedef struct {
  opw_scope memory;
  const opw_ort_variant *variant;
  const ort_node *node; /* only while the kernel is being made */
  size_t input_count, output_count;
  opw_value *args; /* with the attributes filled in */
} node_kernel;

static ort_status *to_host(opw_status status, const opw_error *error) {
  if (status == OPW_OK) return NULL;
  return opw_ort.CreateStatus(status == OPW_INVALID ? OPW_ORT_INVALID_ARGUMENT : OPW_ORT_FAIL,
                              error->message);
}

static void read_node(opw_scope *scope, void *data) {
  node_kernel *kernel = data;
  const opw_schema *schema = kernel->variant->op->schema;
  kernel->args = OPW_NEW(scope, opw_value, schema->input_count + schema->attr_count);
  opw_ort_read_attrs(scope, schema, kernel->node, NULL, kernel->args);
}

void opw_ort_destroy(void *kernel) {
  if (kernel) opw_scope_release(&((node_kernel *)kernel)->memory);
  free(kernel);
}

static opw_status set_up(node_kernel *kernel, opw_error *error) {
  OPW_TRY(
      opw_ort_take(opw_ort.KernelInfo_GetInputCount(kernel->node, &kernel->input_count), error));
  OPW_TRY(
      opw_ort_take(opw_ort.KernelInfo_GetOutputCount(kernel->node, &kernel->output_count), error));
  OPW_TRY(opw_scope_run(&kernel->memory, read_node, kernel, error));
  return opw_check_attrs(kernel->variant->op->schema, kernel->args, error);
}

ort_status *opw_ort_create(const ort_custom_op *self, const ort_table *table, const ort_node *node,
                           void **out_kernel) {
  (void)table;
  node_kernel *kernel = malloc(sizeof *kernel);
  if (!kernel) return opw_ort.CreateStatus(OPW_ORT_FAIL, "out of memory");
  *kernel = (node_kernel){.variant = (const opw_ort_variant *)self, .node = node};
  opw_error error;
  const opw_status status = set_up(kernel, &error);
  if (status) opw_ort_destroy(kernel);
  *out_kernel = status ? NULL : kernel;
  return to_host(status, &error);
}

typedef struct {
  const node_kernel *kernel;
  ort_call *call;
  uint64_t made; /* the results that exist */
} frame;

#define CHECK(call)                                                 \
  do {                                                              \
    ort_status *failure = (call);                                   \
    if (OPW_UNLIKELY(failure)) return opw_ort_take(failure, error); \
  } while (0)

static opw_status copy_shape(const ort_value *value, unsigned *out_type, int64_t *out_shape,
                             size_t *out_rank, opw_error *error) {
  ort_shape *shape = NULL;
  CHECK(opw_ort.GetTensorTypeAndShape(value, &shape));
  ort_status *status = opw_ort.GetTensorElementType(shape, out_type);
  if (!status) status = opw_ort.GetDimensionsCount(shape, out_rank);
  if (!status && *out_rank <= OPW_MAX_RANK)
    status = opw_ort.GetDimensions(shape, out_shape, *out_rank);
  opw_ort.ReleaseTensorTypeAndShapeInfo(shape);
  return opw_ort_take(status, error);
}

static opw_status read_input(const frame *f, size_t input, int64_t *room, opw_value *out,
                             opw_error *error) {
  const ort_value *value = NULL;
  if (input < f->kernel->input_count) CHECK(opw_ort.KernelContext_GetInput(f->call, input, &value));
  out->kind = value ? OPW_TENSOR : OPW_NONE;
  if (!value) return OPW_OK;
  unsigned type = 0;
  size_t rank = 0;
  out->tensor.shape = room;
  if (opw_ort.version >= OPW_ORT_MODERN) {
    CHECK(
        opw_ort.GetTensorElementTypeAndShapeDataReference(value, &type, &out->tensor.shape, &rank));
  } else {
    OPW_TRY(copy_shape(value, &type, room, &rank, error));
  }
  CHECK(opw_ort.GetTensorMutableData((ort_value *)value, &out->tensor.data));
  out->tensor.strides = NULL;
  out->tensor.rank = (int32_t)rank;
  out->tensor.dtype = opw_ort_dtype(type);
  return OPW_OK;
}

static opw_status allocate(void *self, int result, opw_dtype dtype, int rank, const int64_t *shape,
                           void **out_data, opw_error *error) {
  frame *f = self;
  ort_value *value = NULL;
  if ((size_t)result >= f->kernel->output_count) return OPW_OK;
  CHECK(opw_ort.KernelContext_GetOutput(f->call, (size_t)result, shape, (size_t)rank, &value));
  f->made |= UINT64_C(1) << result;
  if (!value) return OPW_OK;
  /* The host types a result from the kernel that it matched, and that is not the call's variant if
   * only absent inputs have the type variable. */
  const opw_ort_variant *variant = f->kernel->variant;
  const opw_schema *schema = variant->op->schema;
  const opw_operand *operand = opw_result_operand(schema, result);
  if (schema->type_count > 1 && dtype != opw_operand_type(schema, variant->variant, operand)) {
    return opw_error_set(error, OPW_INVALID, "%s: %s is %s in this call, but not in the model",
                         schema->name, operand->entry->name, opw_dtypes[dtype].name);
  }
  CHECK(opw_ort.GetTensorMutableData(value, out_data));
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

static opw_status parallel_for(void *self, int64_t count, opw_task *task, void *job,
                               opw_error *error) {
  pool_job pooled = {task, job};
  CHECK(
      opw_ort.KernelContext_ParallelFor(((frame *)self)->call, run_one, (size_t)count, 0, &pooled));
  return OPW_OK;
}

static opw_status compute(frame *f, opw_error *error) {
  const opw_op *op = f->kernel->variant->op;
  const int inputs = op->schema->input_count;
  opw_value args[OPW_MAX_ARGUMENTS];
  int64_t shapes[OPW_MAX_OPERANDS][OPW_MAX_RANK];
  for (int i = 0; i < inputs; i++) OPW_TRY(read_input(f, (size_t)i, shapes[i], &args[i], error));
  for (int i = inputs; i < inputs + op->schema->attr_count; i++) args[i] = f->kernel->args[i];
  const opw_host host = {
      .self = f, .allocate = allocate, .parallel_for = parallel_for, .functional = true};
  OPW_TRY(opw_call(op, args, &host, error));
  /* A node may name an output that does not exist in this call. Left unset, it crashes its reader.
   */
  for (size_t i = 0; i < f->kernel->output_count; i++) {
    ort_value *value = NULL;
    if (!(f->made >> i & 1))
      CHECK(opw_ort.KernelContext_GetOutput(f->call, i, &(int64_t){0}, 1, &value));
  }
  return OPW_OK;
}

ort_status *opw_ort_compute(void *kernel, ort_call *call) {
  opw_error error;
  return to_host(compute(&(frame){kernel, call, 0}, &error), &error);
}
