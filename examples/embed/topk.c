/* Registers a top-k descriptor, looks it up and executes it. */
#include <opwright/opwright.h>
#include <stdio.h>

typedef struct {
  int64_t k;
  bool largest;
} topk_params;

static opw_status pack(const opw_context *ctx, void *params) {
  *(topk_params *)params =
      (topk_params){opw_attribute(ctx, "k").integer, opw_attribute(ctx, "largest").integer};
  return OPW_OK;
}

static opw_status values_shape(const opw_context *ctx, int item, opw_shape *shape) {
  (void)item;
  *shape = (opw_shape){2, {ctx->inputs[0].tensor.shape[0], opw_attribute(ctx, "k").integer}};
  return OPW_OK;
}

static opw_status indices_shape(const opw_context *ctx, int item, opw_shape *shape) {
  return values_shape(ctx, item, shape);
}

/* Keeps each row's best so far in order, by insertion. */
static opw_status topk(const void *params, const opw_context *ctx) {
  const topk_params *p = params;
  const int64_t length = ctx->inputs[0].tensor.shape[1];
  for (int64_t row = ctx->begin; row < ctx->end; row++) {
    const float *x = (const float *)ctx->inputs[0].tensor.data + row * length;
    float *values = (float *)ctx->outputs[0].data + row * p->k;
    int64_t *indices = (int64_t *)ctx->outputs[1].data + row * p->k;
    for (int64_t i = 0; i < length; i++) {
      int64_t at = i < p->k ? i : p->k;
      for (; at > 0 && (p->largest ? x[i] > values[at - 1] : x[i] < values[at - 1]); at--) {
        if (at == p->k) continue;
        values[at] = values[at - 1];
        indices[at] = indices[at - 1];
      }
      if (at == p->k) continue;
      values[at] = x[i];
      indices[at] = i;
    }
  }
  return OPW_OK;
}

OPW_REGISTER(topk,
             .schema = {.name = "demo::topk",
                        .inputs = OPW_ENTRIES({"x", "f32[rows, N]"}),
                        .attrs = OPW_ENTRIES({"k", "int"}, {"largest", "bool = true"}),
                        .require = OPW_ENTRIES({.rule = "0 <= k <= N"}),
                        .outputs = OPW_ENTRIES({"values", "f32", .shape = values_shape},
                                               {"indices", "i64", .shape = indices_shape}),
                        .parallel = {.rule = "rows"}},
             .guid = "topk_f32", .kernel = topk, .pack_params = pack,
             .params_size = sizeof(topk_params));

int main(void) {
  const float data[] = {3, 9, 1, 7, 5};
  const opw_value x = opw_dense(OPW_F32, 2, (const int64_t[]){1, 5}, data);
  opw_error error;
  opw_results results;
  const opw_op *op = opw_find(NULL, "demo::topk", &error);
  if (!op || opw_execute(op, &(opw_request){.args = OPW_VALUES(x, opw_int(3))}, &results, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  const float *values = results.items[0].tensor.data;
  const int64_t *indices = results.items[1].tensor.data;
  for (int i = 0; i < 3; i++) printf("%g at %d\n", values[i], (int)indices[i]);
  opw_release(results.owner);
  return 0;
}
