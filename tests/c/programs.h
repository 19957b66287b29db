/* Brevity for tests of the public API. */
#ifndef OPW_TESTS_PROGRAMS_H
#define OPW_TESTS_PROGRAMS_H

#include <inttypes.h>
#include <opwright/opwright.h>

#include "base/error.h"
#include "testing.h"

#define RULE(text) \
  { .rule = (text) }
#define RULES(...) OPW_ENTRIES(__VA_ARGS__)
#define REQUEST(...) (&(const opw_request){.args = OPW_VALUES(__VA_ARGS__)})
#define UNRANKED opw_dense(OPW_F32, OPW_UNKNOWN_RANK, NULL, NULL)

static opw_error error;

#define OK(call) \
  if (call) fail_msg("%s", error.message)
#define REFUSED(call, part)                 \
  do {                                      \
    assert_int_equal(call, OPW_INVALID);    \
    assert_contains(error.message, (part)); \
  } while (0)

/* An operator that lasts until the next is asked for. Its name is f, unless it has one. */
static inline const opw_op *registered(opw_descriptor descriptor) {
  static opw_registry *registry;
  opw_registry_free(registry);
  registry = opw_registry_new();
  if (!descriptor.schema.name) descriptor.schema.name = "f";
  OK(opw_register(registry, &descriptor, &error));
  return opw_find(registry, descriptor.schema.name, NULL);
}
#define SCHEMA(...) registered((opw_descriptor){.schema = {__VA_ARGS__}})

static inline void add_described(opw_error *text, const opw_value *values, int64_t count) {
  for (const opw_value *value = values; value < values + count; value++) {
    const opw_tensor *tensor = &value->tensor;
    opw_error_add(
        text, "%s%s", value == values ? "" : " ",
        value->kind == OPW_TENSOR ? opw_dtype_name(tensor->dtype) : opw_kind_name(value->kind));
    if (value->kind == OPW_LIST) {
      opw_error_add(text, "(");
      add_described(text, value->list.values, value->list.count);
      opw_error_add(text, ")");
    }
    if (value->kind != OPW_TENSOR || tensor->rank == OPW_UNKNOWN_RANK) continue;
    opw_error_add(text, "[");
    for (int i = 0; i < tensor->rank; i++)
      opw_error_add(text, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    opw_error_add(text, "]");
  }
}

/* "f32[2, -1] int", or the refusal. It releases the results. */
static inline const char *described(opw_status status, opw_results *results) {
  if (status) return error.message;
  error.message[0] = '\0';
  add_described(&error, results->items, results->count);
  opw_release(results->owner);
  return error.message;
}

static inline const char *inferred(const opw_op *op, const opw_request *request) {
  opw_results results;
  return described(opw_infer(op, request, &results, &error), &results);
}

static inline const char *executed(const opw_op *op, const opw_request *request) {
  opw_results results;
  return described(opw_execute(op, request, &results, &error), &results);
}

/* y = x * by, in slices. */
static inline opw_status scale(const void *params, const opw_context *ctx) {
  (void)params;
  const float by = (float)opw_attribute(ctx, "by").real;
  for (int64_t i = ctx->begin; i < ctx->end; i++) {
    ((float *)ctx->outputs[0].data)[i] = ((const float *)ctx->inputs[0].tensor.data)[i] * by;
  }
  return OPW_OK;
}

static const opw_descriptor scale_descriptor = {
    .schema = {.name = "test::scale",
               .inputs = OPW_ENTRIES({"x", "f32[*n]"}),
               .attrs = OPW_ENTRIES({"by", "float = 2"}),
               .outputs = OPW_ENTRIES({"y", "f32[*n]"}),
               .parallel = RULE("n"),
               .flops = RULE("n")},
    .kernel = scale};

static inline opw_status run_body(const void *params, const opw_context *ctx) {
  (void)params;
  opw_results results;
  const opw_status status =
      opw_run(ctx, opw_attribute(ctx, "body").graph, ctx->inputs, ctx->input_count, &results);
  for (int i = 0; i < results.count; i++) opw_return(ctx, results.items[i]);
  opw_release(results.owner);
  return status;
}

static const opw_descriptor group_descriptor = {
    .schema = {.name = "test::group",
               .inputs = OPW_ENTRIES({"args", "any"}),
               .attrs = OPW_ENTRIES({"body", "graph"}),
               .outputs = OPW_ENTRIES({"results", "any like body"})},
    .kernel = run_body};

static inline opw_status echo(const void *params, const opw_context *ctx) {
  (void)params;
  for (int i = 0; i < ctx->input_count; i++) opw_return(ctx, ctx->inputs[i]);
  return OPW_OK;
}

static const opw_graph_parts times_six = {
    .inputs = OPW_PORTS({"x", "f32[n]"}),
    .nodes = OPW_NODES(
        {"test::scale", OPW_NAMES("x"), OPW_NAMES("t")},
        {"test::scale", OPW_NAMES("t"), OPW_NAMES("y"), OPW_ATTRS({"by", {OPW_FLOAT, .real = 3}})}),
    .outputs = OPW_PORTS({"y"})};

#define GRAPH(value) ((opw_value){OPW_GRAPH, .graph = (value)})

#endif
