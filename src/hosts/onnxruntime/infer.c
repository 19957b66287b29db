/* Shape inference. The host ignores an error from here and runs the model anyway, so whatever is in
 * doubt is left unsaid, and the kernel checks again. */
#include <stdatomic.h>
#include <stdio.h>

#include "hosts/onnxruntime/adapter.h"

typedef struct {
  const opw_op *op;
  ort_inference *inference;
  opw_symbols symbols;
} inferrer;

static opw_value read_input(opw_scope *scope, inferrer *in, size_t input) {
  ort_shape *shape = NULL;
  unsigned type = 0;
  size_t rank = 0;
  opw_error omitted;
  if (opw_ort_take(opw_ort.ShapeInferContext_GetInputTypeShape(in->inference, input, &shape),
                   &omitted) ||
      !shape) {
    return (opw_value){0};
  }
  opw_ort_check(scope, opw_ort.GetTensorElementType(shape, &type));
  opw_ort_check(scope, opw_ort.GetDimensionsCount(shape, &rank));
  if (!type) return (opw_value){0};
  int64_t *sizes = OPW_NEW(scope, int64_t, rank);
  const char **names = OPW_NEW(scope, const char *, rank);
  opw_ort_check(scope, opw_ort.GetDimensions(shape, sizes, rank));
  opw_ort_check(scope, opw_ort.GetSymbolicDimensions(shape, names, rank));
  for (size_t i = 0; i < rank; i++) {
    if (sizes[i] < 0)
      sizes[i] =
          names[i] && *names[i] ? opw_symbol_for(scope, &in->symbols, names[i]) : OPW_UNKNOWN;
  }
  /* An unknown rank also reads as 0. Taking it for a scalar would let the optimiser fold a later
   * Shape node to the wrong constant. */
  const int32_t known_rank = rank ? (int32_t)rank : OPW_UNKNOWN_RANK;
  return (opw_value){OPW_TENSOR,
                     .tensor = {NULL, sizes, NULL, known_rank, opw_dtype_from_onnx(type)}};
}

/* A size with no name would be stored as -1, and the memory planner takes two of those as equal. */
static const char *name_of(const inferrer *in, int64_t symbol, char *room, size_t size) {
  static atomic_ulong fresh;
  const char *name = opw_symbol_name(&in->symbols, symbol);
  if (!name) snprintf(room, size, "%s_size_%lu", opw_built.name, ++fresh);
  return name ? name : room;
}

static opw_status write_result(void *self, opw_result result, opw_tensor *like, opw_error *error) {
  const inferrer *in = self;
  if (like->rank == OPW_UNKNOWN_RANK || like->dtype == OPW_UNKNOWN_TYPE) return OPW_OK;
  const size_t rank = (size_t)like->rank;
  int64_t sizes[OPW_MAX_RANK];
  const char *names[OPW_MAX_RANK];
  char fresh[OPW_MAX_RANK][OPW_MAX_NAME_LENGTH + 32];
  for (size_t i = 0; i < rank; i++) {
    sizes[i] = like->shape[i] < 0 ? -1 : like->shape[i];
    names[i] = like->shape[i] < 0 ? name_of(in, like->shape[i], fresh[i], sizeof fresh[i]) : "";
  }
  ort_shape *shape = NULL;
  OPW_TRY(opw_ort_take(opw_ort.CreateTensorTypeAndShapeInfo(&shape), error));
  ort_status *status = opw_ort.SetTensorElementType(shape, opw_onnx_type(like->dtype));
  if (!status) status = opw_ort.SetDimensions(shape, sizes, rank);
  if (!status) status = opw_ort.SetSymbolicDimensions(shape, names, rank);
  if (!status)
    status =
        opw_ort.ShapeInferContext_SetOutputTypeShape(in->inference, (size_t)result.position, shape);
  opw_ort.ReleaseTensorTypeAndShapeInfo(shape);
  return opw_ort_take(status, error);
}

static void infer(opw_scope *scope, void *data) {
  inferrer *in = data;
  const opw_schema *schema = in->op->schema;
  size_t count = 0;
  opw_ort_check(scope, opw_ort.ShapeInferContext_GetInputCount(in->inference, &count));
  opw_value *row = OPW_NEW(scope, opw_value, count);
  for (size_t i = 0; i < count; i++) row[i] = read_input(scope, in, i);
  opw_value *args = OPW_NEW(scope, opw_value, schema->input_count + schema->attr_count);
  const opw_host host = {in, write_result,
                         .kinds = opw_ort_read_attrs(scope, schema, NULL, in->inference, args),
                         .functional = true};
  opw_group_inputs(schema, opw_ort_read_shares(scope, schema, NULL, in->inference, args, count),
                   row, args);
  opw_trace trace = {.given = in->symbols.names.count};
  opw_infer_call(in->op, args, &host, &(opw_inference){&trace}, scope->error);
}

ort_status *opw_ort_infer(const ort_custom_op *self, ort_inference *inference) {
  opw_error ignored;
  opw_scope_once(infer, &(inferrer){((const opw_ort_variant *)self)->op, inference}, &ignored);
  return NULL;
}
