/* Shape inference. The host ignores an error from here and runs the model anyway, so whatever is in
 * doubt is left unsaid, and the kernel checks again. */
#include <stdatomic.h>
#include <string.h>

#include "hosts/onnxruntime/adapter.h"
#include "schema/match.h"

typedef struct {
  const opw_schema *schema;
  ort_inference *inference;
  opw_words symbols; /* the host's name for each symbol; "" if it has none */
} inferrer;

static int64_t symbol_named(opw_scope *scope, inferrer *in, const char *name) {
  const int known = name && *name ? opw_words_find(in->symbols, name) : -1;
  if (known >= 0) return opw_symbol(known);
  opw_words_add(scope, &in->symbols, name ? name : "");
  return opw_symbol(in->symbols.count - 1);
}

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
    if (sizes[i] < 0) sizes[i] = symbol_named(scope, in, names[i]);
  }
  /* An unknown rank also reads as 0. Taking it for a scalar would let the optimiser fold a later
   * Shape node to the wrong constant. */
  const int32_t known_rank = rank ? (int32_t)rank : OPW_UNKNOWN_RANK;
  return (opw_value){OPW_TENSOR, .tensor = {NULL, sizes, NULL, known_rank, opw_ort_dtype(type)}};
}

/* A size with no name would be stored as -1, and the memory planner takes two of those as equal. */
static const char *name_of(opw_scope *scope, const inferrer *in, int64_t symbol) {
  static atomic_ulong fresh;
  const int64_t index = symbol - opw_symbol(0);
  if (index >= 0 && index < in->symbols.count && *in->symbols.items[index]) {
    return in->symbols.items[index];
  }
  return opw_format(scope, "%s_size_%lu", opw_built.name, ++fresh);
}

static void write_result(opw_scope *scope, const inferrer *in, int result, const opw_tensor *like) {
  if (like->rank == OPW_UNKNOWN_RANK) return;
  const size_t rank = (size_t)like->rank;
  int64_t sizes[OPW_MAX_RANK];
  const char *names[OPW_MAX_RANK];
  for (size_t i = 0; i < rank; i++) {
    const bool symbolic = opw_is_symbol(like->shape[i]);
    sizes[i] = symbolic ? -1 : like->shape[i];
    names[i] = symbolic ? name_of(scope, in, like->shape[i]) : "";
  }
  ort_shape *shape = NULL;
  opw_ort_check(scope, opw_ort.CreateTensorTypeAndShapeInfo(&shape));
  ort_status *status = opw_ort.SetTensorElementType(shape, opw_ort_type(like->dtype));
  if (!status) status = opw_ort.SetDimensions(shape, sizes, rank);
  if (!status) status = opw_ort.SetSymbolicDimensions(shape, names, rank);
  if (!status)
    status = opw_ort.ShapeInferContext_SetOutputTypeShape(in->inference, (size_t)result, shape);
  opw_ort.ReleaseTensorTypeAndShapeInfo(shape);
  opw_ort_check(scope, status);
}

static void infer(opw_scope *scope, void *data) {
  inferrer *in = data;
  const opw_schema *schema = in->schema;
  opw_value *args = OPW_NEW(scope, opw_value, schema->input_count + schema->attr_count);
  size_t given = 0;
  opw_ort_check(scope, opw_ort.ShapeInferContext_GetInputCount(in->inference, &given));
  for (size_t i = 0; i < given && i < (size_t)schema->input_count; i++)
    args[i] = read_input(scope, in, i);
  opw_ort_read_attrs(scope, schema, NULL, in->inference, args);

  opw_trace trace = {.given = in->symbols.count};
  opw_match match;
  if (opw_match_args(&match, schema, args, &trace, scope->error)) return;
  for (int i = 0; i < schema->output_count + schema->mut_count; i++) {
    opw_result output;
    if (opw_match_output(&match, i, &output) || !output.present) continue;
    write_result(scope, in, i, &(opw_tensor){NULL, output.shape, NULL, output.rank, output.dtype});
  }
}

ort_status *opw_ort_infer(const ort_custom_op *self, ort_inference *inference) {
  inferrer in = {.schema = ((const opw_ort_variant *)self)->op->schema, .inference = inference};
  opw_scope scope = {0};
  opw_error ignored;
  opw_scope_run(&scope, infer, &in, &ignored);
  opw_scope_release(&scope);
  return NULL;
}
