#include "head.h"

opw_status head_shape(const opw_context *ctx, int item, opw_shape *out_shape) {
  (void)item;
  const int32_t *count = ctx->inputs[1].tensor.data;
  *out_shape = (opw_shape){1, {count ? *count : OPW_UNKNOWN_SIZE}};
  return OPW_OK;
}

void head_devices(const opw_node *node, opw_device *inputs, opw_device *outputs) {
  (void)outputs;
  const char *place = node->attrs.count ? node->attrs.items[0].value.list.text : "host";
  if (strcmp(place, "host") == 0) inputs[1] = (opw_device){0};
  if (strcmp(place, "elsewhere") == 0) inputs[1].index++;
}

opw_status head_validate(const opw_context *ctx) {
  return ctx->inputs[0].tensor.shape[0] ? OPW_OK : opw_fail(ctx, "x is empty");
}

opw_status rest_shape(const opw_context *ctx, int item, opw_shape *out_shape) {
  (void)item;
  *out_shape = (opw_shape){1, {opw_size(ctx, "N") - *(const int32_t *)ctx->inputs[1].tensor.data}};
  return OPW_OK;
}

opw_status parts_shape(const opw_context *ctx, int item, opw_shape *out_shape) {
  (void)item;
  const int32_t size = *(const int32_t *)ctx->inputs[1].tensor.data;
  const int32_t group = (int32_t) * (const float *)ctx->inputs[2].tensor.data;
  int64_t *count = opw_scratch(ctx, sizeof *count);
  if (!count || opw_size(ctx, "N") % size) return opw_fail(ctx, "%d does not divide N", size);
  *count = opw_size(ctx, "N") / size / group;
  *out_shape = (opw_shape){1, {*count}};
  return OPW_OK;
}

opw_status spaced_validate(const opw_context *ctx) {
  if (!opw_attribute(ctx, "reads").integer) return OPW_OK;
  const opw_tensor *x = &ctx->inputs[0].tensor;
  const int32_t step = ctx->inputs[1].kind ? *(const int32_t *)ctx->inputs[1].tensor.data : 1;
  const int64_t row = x->shape[0] / step - 1;
  const float value = ((const float *)x->data)[row * (x->strides ? x->strides[0] : x->shape[1])];
  return value > 0 ? OPW_OK : opw_fail(ctx, "row %d starts with %g", (int)row, value);
}

void listed_devices(const opw_node *node, opw_device *inputs, opw_device *outputs) {
  (void)inputs;
  const opw_tensor *table = &node->attrs.items[0].value.tensor;
  if (table->shape[0] == 1 || *(const int32_t *)table->data) outputs[0] = (opw_device){0};
}
