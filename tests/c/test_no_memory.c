/* Fails the Nth allocation, for every N. LeakSanitizer sees whatever that leaves behind. */
#include <errno.h>
#include <unistd.h>

#include "programs.h"
#include "rules.h"

static int allocations, failing;
static bool for_good; /* every later one fails too */

/* NOLINTBEGIN(*-reserved-identifier): the linker's names */
int __real_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size) {
  return ++allocations == failing || (for_good && failing && allocations > failing)
             ? ENOMEM
             : __real_posix_memalign(out, alignment, size);
}
/* NOLINTEND(*-reserved-identifier) */

static void fail_each_in_turn(opw_status attempt(void)) {
  for (failing = 1;; failing++) {
    allocations = 0;
    const opw_status status = attempt();
    if (allocations < failing) {
      assert_true(status == OPW_OK && failing > 1);
      break;
    }
    assert_int_not_equal(status, OPW_OK);
    assert_contains(error.message, "memory");
  }
  failing = 0;
}

static void fail_each_allocation(opw_status attempt(void)) {
  for_good = true;
  fail_each_in_turn(attempt);
  for_good = false;
  fail_each_in_turn(attempt);
}

static const char rule[] =
    "types: {T: [f32, f64]}, inputs: {x: 'T[N, D]'}, attrs: {p: 'int[] = [1]'}, parallel: N,"
    "flops: 1e9, outputs: {y: 'sum T[D]'}";

static opw_status read_rule(void) {
  opw_scope scope = {0};
  const opw_status status = opw_scope_run(&scope, compile_rule, &(rule_job){rule, NULL}, &error);
  opw_scope_release(&scope);
  return status;
}

TEST(reading_a_definition) { fail_each_allocation(read_rule); }

static opw_status fill_registry(opw_registry *registry) {
  if (!registry) return opw_no_memory(&error);
  OPW_TRY(opw_register(registry, &scale_descriptor, &error));
  OPW_TRY(opw_load_library(registry, FROZEN_LIBRARY, &error));
  return opw_register(registry, &group_descriptor, &error);
}

static opw_status make_registry(void) {
  opw_registry *registry = opw_registry_new();
  const opw_status status = fill_registry(registry);
  opw_registry_free(registry);
  return status;
}

TEST(registering) { fail_each_allocation(make_registry); }

static opw_status hungry_kernel(const void *params, const opw_context *ctx) {
  (void)params;
  return opw_scratch(ctx, 100) ? OPW_OK : OPW_NO_MEMORY;
}

static const opw_op *op;
static const opw_request *request;

static opw_status released(opw_status status, const opw_results *results) {
  opw_release(results->owner);
  return status;
}

static opw_status ask_everything(void) {
  opw_results r;
  OPW_TRY(released(opw_execute(op, request, &r, &error), &r));
  OPW_TRY(released(opw_infer(op, request, &r, &error), &r));
  OPW_TRY(released(opw_fill(op, request, 1, &r, &error), &r));
  if (opw_print(op, NULL, 0) < 0) return opw_no_memory(&error);
  return opw_has_cost(op) ? opw_infer_cost(op, request, &(opw_cost){0}, &error) : OPW_OK;
}

static void exhaust(const opw_op *an_op, const opw_request *a_request) {
  op = an_op;
  request = a_request;
  fail_each_allocation(ask_everything);
}

TEST(calling) {
  opw_value many[200]; /* more than a call has room for on its stack */
  float data[8] = {0};
  opw_value x = TENSOR(OPW_F32, data, 4, 2);
  x.tensor.strides = SIZES(1, 4);
  for (int i = 0; i < OPW_COUNT(many); i++) many[i] = x;
  exhaust(registered((opw_descriptor){
              .schema = {.inputs = OPW_ENTRIES({"x", "f32[N, D]"},
                                               {"more", "broadcast f32[*S, n[i]] for i < M"}),
                         .outputs = OPW_ENTRIES({"y", "sum f32[D]"}),
                         .parallel = RULE("N"),
                         .flops = RULE("1e9")},
              .kernel = hungry_kernel}),
          REQUEST(x, opw_list(many, OPW_COUNT(many))));
  exhaust(
      registered((opw_descriptor){.schema = {.inputs = OPW_ENTRIES({"args", "any"}),
                                             .outputs = OPW_ENTRIES({"results", "any like args"})},
                                  .kernel = echo}),
      REQUEST(x, opw_int(1), opw_string("a"), LIST(x, INTS(1, 2)), x, x));
}

static opw_status use_group(opw_registry *registry, const opw_graph *inner, opw_graph **outer,
                            opw_graph **loaded) {
  static const char path[] = "no_memory.onnx";
  char text[1024];
  if (opw_graph_text(inner, text, sizeof text) < 0) return opw_no_memory(&error);
  const opw_graph_parts parts = {.inputs = OPW_PORTS({"x", "f32[n]"}),
                                 .nodes = OPW_NODES({"test::group", OPW_NAMES("x"), OPW_NAMES("y"),
                                                     OPW_ATTRS({"body", GRAPH(inner)})}),
                                 .outputs = OPW_PORTS({"y"}, {"x"})};
  OPW_TRY(opw_graph_new(registry, &parts, outer, &error));
  unlink(path);
  OPW_TRY(opw_graph_save(*outer, path, OPW_SUBGRAPHS_AS_TEXT, &error));
  OPW_TRY(opw_graph_load(registry, path, loaded, &error));
  const opw_request call = {OPW_VALUES(TENSOR(OPW_F32, (float[]){1}, 1)),
                            OPW_ATTRS({"body", opw_string(text)})};
  opw_results r;
  OPW_TRY(released(opw_graph_infer(*loaded, &call, &r, &error), &r));
  OPW_TRY(released(opw_graph_run(*loaded, &call, &r, &error), &r));
  return released(opw_execute(opw_find(registry, "test::group", NULL), &call, &r, &error), &r);
}

static opw_status use_graphs(void) {
  opw_graph *graphs[3] = {0};
  opw_registry *registry = opw_registry_new();
  opw_status status = fill_registry(registry);
  if (status == OPW_OK) status = opw_graph_new(registry, &times_six, &graphs[0], &error);
  if (status == OPW_OK) status = use_group(registry, graphs[0], &graphs[1], &graphs[2]);
  for (int i = 0; i < OPW_COUNT(graphs); i++) opw_graph_free(graphs[i]);
  opw_registry_free(registry);
  return status;
}

TEST(graphs) { fail_each_allocation(use_graphs); }

TEST(given_outputs_need_no_allocation) {
  op = registered(scale_descriptor);
  const opw_request into = {OPW_VALUES(TENSOR(OPW_F32, (float[]){1}, 1)),
                            .outputs = OPW_VALUES(TENSOR(OPW_F32, (float[]){0}, 1))};
  allocations = 0;
  OK(opw_execute(op, &into, NULL, &error));
  assert_int_equal(allocations, 0);
}

RUN_TESTS(CASE(reading_a_definition), CASE(registering), CASE(calling), CASE(graphs),
          CASE(given_outputs_need_no_allocation))
