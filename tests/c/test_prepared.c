/* Preparing and running, and the calls that an operator keeps. */
#include <sys/resource.h>

#include "programs.h"
#include "runtime/call/call.h"

static opw_prepared *prepared;

TEST(a_prepared_call_needs_only_pointers) {
  const opw_op *op = registered(scale_descriptor);
  int64_t shape[] = {2};
  int64_t strides[] = {2};
  const opw_value x = {OPW_TENSOR, .tensor = {NULL, shape, strides, 1, OPW_F32}};
  OK(opw_prepare(op, REQUEST(x, opw_float(3)), &prepared, &error));
  shape[0] = strides[0] = 99; /* it has its own copies */
  const float data[] = {1, 10, 2, 20};
  float y[2];
  OK(opw_run_prepared(prepared, OPW_POINTERS(data), OPW_POINTERS(y), NULL, &error));
  assert_true(y[0] == 3 && y[1] == 6);
  opw_results results;
  OK(opw_run_prepared(prepared, OPW_POINTERS(data + 1), (opw_pointers){0}, &results, &error));
  assert_true(((float *)results.items[0].tensor.data)[1] == 60);
  opw_release(results.owner);
  REFUSED(opw_run_prepared(prepared, OPW_POINTERS(NULL), OPW_POINTERS(y), NULL, &error),
          "x has no data");
  REFUSED(opw_run_prepared(prepared, OPW_POINTERS(data, data), OPW_POINTERS(y), NULL, &error),
          "got 2 inputs, but was prepared with 1");
  REFUSED(opw_run_prepared(prepared, OPW_POINTERS(data), OPW_POINTERS(y, y), NULL, &error),
          "got 2 outputs, but has 1");
  REFUSED(opw_run_prepared(prepared, OPW_POINTERS(data), OPW_POINTERS((char *)y + 1), NULL, &error),
          "not aligned");
  opw_prepared_free(prepared);
  REFUSED(opw_prepare(op, REQUEST(TENSOR(OPW_I32, NULL, 2)), &prepared, &error), "must be f32");
  assert_null(prepared);
}

static opw_status pick(const void *params, const opw_context *ctx) {
  (void)params;
  const int64_t first = *(int64_t *)ctx->inputs[0].tensor.data;
  const int64_t which = *(int64_t *)ctx->inputs[1].tensor.data;
  const opw_value text = opw_attribute(ctx, "text");
  *(float *)ctx->outputs[0].data =
      ((float *)ctx->inputs[2 + which].tensor.data)[first] + (float)text.list.text[0];
  return opw_choose(ctx, "K", 1);
}

TEST(numbers_and_text_are_kept_and_values_are_checked_in_each_run) {
  const opw_op *op = registered((opw_descriptor){
      .schema = {.inputs = OPW_ENTRIES({"first", "i64[]"}, {"which", "i64[] in 0..N"},
                                       {"xs", "f32[n[i]] for i < N"}),
                 .attrs = OPW_ENTRIES({"text", "str"}),
                 .outputs = OPW_ENTRIES({"y", "f32[K <= sum(n)]"})},
      .kernel = pick});
  char text[] = "A";
  OK(opw_prepare(op,
                 REQUEST(INT(1), opw_dense(OPW_I64, 0, NULL, NULL), LIST(SHAPE(2), SHAPE(3)),
                         opw_string(text)),
                 &prepared, &error));
  text[0] = 'B';
  int64_t which = 1;
  const opw_pointers inputs = OPW_POINTERS(&which, (float[]){1, 2}, (float[]){3, 4, 5});
  opw_results results;
  OK(opw_run_prepared(prepared, inputs, (opw_pointers){0}, &results, &error));
  assert_true(*(float *)results.items[0].tensor.data == 4 + 'A');
  assert_string_equal(described(OPW_OK, &results), "f32[1]");
  REFUSED(opw_run_prepared(prepared, inputs, OPW_POINTERS((float[5]){0}), NULL, &error),
          "known only as it runs");
  which = 2;
  REFUSED(opw_run_prepared(prepared, inputs, (opw_pointers){0}, &results, &error), "which is 2");
  opw_prepared_free(prepared);
}

static opw_status describe_call(const void *params, const opw_context *ctx) {
  (void)params;
  const opw_value pad = opw_attribute(ctx, "pad");
  float *y = ctx->outputs[0].data;
  for (int64_t i = 0; i < opw_elements(&ctx->outputs[0]); i++)
    y[i] =
        (float)(opw_size(ctx, "M") + pad.list.ints[0]) + ((float *)ctx->inputs[0].tensor.data)[1];
  return OPW_OK;
}

static opw_status keep_answer(void *self, opw_result result, opw_tensor *tensor,
                              opw_error *unused) {
  (void)result, (void)unused;
  float *answer = self;
  answer[0] = (float)opw_elements(tensor);
  tensor->data = answer + 1;
  return OPW_OK;
}

static opw_node_calls nodes[2];

static void make_caches(opw_scope *scope, void *data) {
  opw_op *op = data;
  op->cache = opw_call_cache_new(scope, op->schema);
  for (int i = 0; i < OPW_COUNT(nodes); i++) opw_open_node_calls(scope, op, &nodes[i]);
}

TEST(a_kept_call_is_used_only_for_arguments_like_its_own) {
  const opw_op *op = registered(
      (opw_descriptor){.schema = {.inputs = OPW_ENTRIES({"x", "f32[N]"}),
                                  .attrs = OPW_ENTRIES({"pad", "int[]"}, {"mode", "str"}),
                                  .let = OPW_ENTRIES({"M", "N + sum(pad) + (mode == 'long')"}),
                                  .outputs = OPW_ENTRIES({"y", "f32[M]"})},
                       .kernel = describe_call});
  opw_scope memory = {0};
  opw_op cached = *op;
  OK(opw_scope_run(&memory, make_caches, &cached, &error));
  float answer[32];
  float data[] = {0, 100, 200, 300, 400, 500};
  uint64_t seed = 4;
  for (int round = 0; round < 2000; round++) {
    const int64_t size = 2 + (int64_t)(next_random(&seed) % 2);
    const int64_t step = 1 + (int64_t)(next_random(&seed) % 2);
    const int64_t pad = (int64_t)(next_random(&seed) % 2);
    const bool longer = next_random(&seed) % 2;
    const opw_value args[] = {{OPW_TENSOR, .tensor = {data, &size, &step, 1, OPW_F32}},
                              opw_ints(&pad, 1),
                              opw_string(longer ? "long" : "lone")};
    const uint64_t caller = next_random(&seed) % 3;
    const opw_host host = {answer, keep_answer, .node = caller ? &nodes[caller - 1] : NULL};
    OK(opw_call(&cached, args, &host, &error));
    assert_true(answer[0] == (float)(size + pad + longer));
    assert_true(answer[1] == answer[0] + (float)(pad + 100 * step));
  }
  opw_scope_release(&memory);
}

static opw_status find_three(const void *params, const opw_context *ctx) {
  (void)params;
  int64_t *edges = ctx->outputs[0].data;
  for (int64_t e = 0; e < 3; e++) {
    edges[e] = e;
    edges[opw_size(ctx, "E") + e] = -e;
  }
  return opw_choose(ctx, "E", 3);
}

static long peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(a_chosen_size_costs_what_it_uses) {
  const opw_op *op = registered(
      (opw_descriptor){.schema = {.attrs = OPW_ENTRIES({"N", "int"}),
                                  .outputs = OPW_ENTRIES({"edges", "i64[2, E <= N * N]"})},
                       .kernel = find_three});
  const long before = peak_kilobytes();
  opw_results results;
  OK(opw_execute(op, REQUEST(INT(60000)), &results, &error));
  assert_memory_equal(results.items[0].tensor.data, SIZES(0, 1, 2, 0, -1, -2), 6 * sizeof(int64_t));
  opw_release(results.owner);
#ifdef __x86_64__ /* qemu keeps a record of every page that is mapped */
  assert_true(peak_kilobytes() - before < 20000);
#endif
  (void)before;
  assert_int_equal(opw_execute(op, REQUEST(INT(600000000)), &results, &error), OPW_NO_MEMORY);
  assert_contains(error.message, "give it a lower bound");
}

RUN_TESTS(CASE(a_prepared_call_needs_only_pointers),
          CASE(numbers_and_text_are_kept_and_values_are_checked_in_each_run),
          CASE(a_kept_call_is_used_only_for_arguments_like_its_own),
          CASE(a_chosen_size_costs_what_it_uses))
