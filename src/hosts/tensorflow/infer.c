/* Shape inference. The C API shows it no attributes, so it speaks only for operators whose shapes
 * need none; the Python package does the rest. The kernel checks again in any case. */
#include "hosts/tensorflow/adapter.h"

typedef struct {
  const opw_op *op;
  tf_inference *inference;
  tf_status *status;
} inferrer;

static bool shapes_need_attrs(const opw_schema *schema) {
  opw_name_set read = 0;
  for (int i = 0; i < schema->step_count; i++) {
    if (schema->steps[i].kind != OPW_STEP_REQUIRE) read |= schema->steps[i].reads;
  }
  bool opaque = schema->gives_any || schema->variadic_outputs || schema->takes_any;
  for (const opw_operand *out = schema->outputs; out < schema->outputs + schema->output_count;
       out++) {
    read |= out->reads | (out->condition.expr ? out->condition.expr->reads : 0);
    opaque |= !out->has_shape;
  }
  for (int i = 0; i < schema->attr_count; i++) {
    opaque |= read & opw_only(i) || schema->attrs[i].optional ||
              schema->attrs[i].kind == OPW_TENSOR || schema->attrs[i].kind == OPW_GRAPH;
  }
  return opaque;
}

static void delete_shape(void *shape) { opw_tf.DeleteShapeHandle(shape); }
static void delete_dim(void *dim) { opw_tf.DeleteDimensionHandle(dim); }

static opw_value read_input(opw_scope *scope, const inferrer *in, int index, opw_dtype dtype) {
  tf_shape *shape = opw_tf.NewShapeHandle();
  opw_defer(scope, delete_shape, shape);
  tf_dim *dim = opw_tf.NewDimensionHandle();
  opw_defer(scope, delete_dim, dim);
  opw_tf.ShapeInferenceContextGetInput(in->inference, index, shape, in->status);
  const int rank = (int)opw_tf.ShapeInferenceContextRank(in->inference, shape);
  int64_t *sizes = OPW_NEW(scope, int64_t, rank + 1);
  for (int axis = 0; axis < rank; axis++) {
    opw_tf.ShapeInferenceContextDim(in->inference, shape, axis, dim);
    sizes[axis] =
        opw_tf.DimensionHandleValue(dim) < 0 ? OPW_UNKNOWN : opw_tf.DimensionHandleValue(dim);
  }
  return opw_dense(dtype, rank, sizes, NULL);
}

static opw_status write_result(void *self, opw_result result, opw_tensor *like, opw_error *error) {
  (void)error;
  const inferrer *in = self;
  if (like->rank == OPW_UNKNOWN_RANK) return OPW_OK;
  tf_shape *shape = opw_tf.ShapeInferenceContextScalar(in->inference);
  for (int axis = 0; axis < like->rank; axis++) {
    tf_shape *next = opw_tf.ShapeInferenceContextVectorFromSize(
        in->inference, (size_t)(like->shape[axis] < 0 ? -1 : like->shape[axis]));
    opw_tf.ShapeInferenceContextConcatenateShapes(in->inference, shape, next, shape, in->status);
    opw_tf.DeleteShapeHandle(next);
  }
  opw_tf.ShapeInferenceContextSetOutput(in->inference, result.position, shape, in->status);
  opw_tf.DeleteShapeHandle(shape);
  return OPW_OK;
}

/* Any value of the right kind will do, since no shape depends on it. */
static opw_value stand_in(const opw_attr *attr) {
  if (attr->kind == OPW_DTYPE) return (opw_value){OPW_DTYPE, .integer = OPW_F32};
  if (attr->fallback.kind) return attr->fallback;
  if (attr->kind == OPW_STRING)
    return opw_string(attr->choices.count ? attr->choices.items[0] : "");
  return (opw_value){attr->kind};
}

static void infer(opw_scope *scope, void *data) {
  inferrer *in = data;
  const opw_schema *schema = in->op->schema;
  const int count = (int)opw_tf.ShapeInferenceContextNumInputs(in->inference);
  int lists = 0;
  for (int i = 0; i < schema->input_count; i++)
    lists += opw_tf_count_name(scope, schema, i) != NULL;
  if (lists > 1 || shapes_need_attrs(schema)) return;
  opw_value *row = OPW_NEW(scope, opw_value, count);
  opw_value *args = OPW_NEW(scope, opw_value, schema->input_count + schema->attr_count);
  int64_t *counts = OPW_NEW(scope, int64_t, schema->input_count + schema->attr_count);
  for (int i = 0, used = 0; i < schema->input_count; i++) {
    counts[i] = opw_tf_count_name(scope, schema, i) ? count - schema->input_count + 1 : 1;
    for (int j = 0; j < counts[i] && used < count; j++, used++)
      row[used] = read_input(scope, in, used, opw_operand_type(schema, 0, &schema->inputs[i]));
  }
  for (int i = 0; i < schema->attr_count; i++)
    args[schema->input_count + i] = stand_in(&schema->attrs[i]);
  opw_scope_check(scope, opw_group_operands(schema, row, count, counts, args, scope->error));
  opw_trace trace = {0};
  opw_infer_call(in->op, args, &(opw_host){in, write_result, .functional = true},
                 &(opw_inference){&trace}, scope->error);
}

void opw_tensorflow_infer(int op, struct TF_ShapeInferenceContext *inference,
                          struct TSL_Status *status) {
  opw_error ignored;
  opw_tf.ShapeInferenceContextSetUnknownShape(inference, status);
  opw_scope_once(infer, &(inferrer){&opw_module_ops(&ignored)[op], inference, status}, &ignored);
}
