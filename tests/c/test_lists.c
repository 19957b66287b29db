/* Lists: those that are written in place, of different lengths, and with a run for each tensor. */
#include <stdio.h>

#include "programs.h"

#define STEP_INPUTS                                                                      \
  OPW_ENTRIES({"params", "mut f32[*s[i]] for i < N"}, {"grads", "f32[*s[i]] for i < N"}, \
              {"peaks", "mut f32[*s[j]] for j < M"})
#define COUNTS(...) OPW_ATTRS({"opw_counts", INTS(__VA_ARGS__)})
#define EMPTY opw_list(NULL, 0)
#define SCALAR opw_dense(OPW_F32, 0, NULL, NULL)

TEST(each_tensor_has_its_own_run) {
  const opw_op *op =
      SCHEMA(.inputs =
                 OPW_ENTRIES({"xs", "f32[*s[i], D] for i < N"}, {"ys", "f32[s[i]] for i < N"}),
             .outputs =
                 OPW_ENTRIES({"zs", "f32[D, *s[i]] for i < N"}, {"all", "f32[sum(s), len(s)]"}));
  assert_string_equal(
      inferred(op, REQUEST(LIST(SHAPE(2, 3, 4), SHAPE(4)), LIST(SHAPE(6), SHAPE(1)))),
      "f32[4, 2, 3] f32[4] f32[7, 2]");
  assert_string_equal(inferred(op, REQUEST(EMPTY, EMPTY)), "f32[0, 0]");
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(-1, 3, 4)), LIST(SHAPE(6)))),
                      "f32[4, -1, 3] f32[-1, 1]");
  assert_string_equal(inferred(op, REQUEST(LIST(UNRANKED), LIST(SHAPE(6)))), "f32 f32[-1, -1]");
  assert_contains(inferred(op, REQUEST(LIST(SHAPE(2, 3, 4)), LIST(SHAPE(5)))), "axis 0 must be 6");
  assert_contains(inferred(op, REQUEST(LIST(SCALAR), LIST(SHAPE(1)))), "needs at least 1 axis");
}

TEST(a_position_or_another_list_divides_two_runs) {
  const opw_op *op =
      SCHEMA(.inputs = OPW_ENTRIES({"xs", "f32[*p[i], n[i] at axis, *q[i]] for i < N"}),
             .attrs = OPW_ENTRIES({"axis", "int = -2"}),
             .outputs = OPW_ENTRIES({"ys", "f32[*q[i], *p[i]] for i < N"}));
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(2, 3, 4, 5), SHAPE(6, 7)))),
                      "f32[5, 2, 3] f32[7]");
  op = SCHEMA(.inputs = OPW_ENTRIES({"xs", "f32[*p[i], *q[i]] for i < N"},
                                    {"ws", "f32[*q[i]] for i < N"}),
              .outputs = OPW_ENTRIES({"ys", "f32[*p[i]] for i < N"}));
  assert_string_equal(
      inferred(op, REQUEST(LIST(SHAPE(2, 3, 4), SHAPE(5)), LIST(SHAPE(3, 4), SCALAR))),
      "f32[2] f32[5]");
}

TEST(lists_that_share_a_name_agree_as_far_as_both_go) {
  const opw_op *op =
      SCHEMA(.inputs = OPW_ENTRIES({"p", "f32[n[i]] for i < N"}, {"q", "f32[n[j]] for j < M"}),
             .outputs = OPW_ENTRIES({"y", "f32[sum(n)]"}));
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(2)), LIST(SHAPE(2), SHAPE(5)))), "f32[7]");
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(2), SHAPE(5)), LIST(SHAPE(2)))), "f32[7]");
  assert_string_equal(inferred(op, REQUEST(EMPTY, LIST(SHAPE(3)))), "f32[3]");
  assert_contains(inferred(op, REQUEST(LIST(SHAPE(2)), LIST(SHAPE(3), SHAPE(5)))),
                  "axis 0 must be n[j]; here n[0] = 2 (from p)");
}

static const char *refusal_of(opw_entries inputs) {
  opw_registry *registry = opw_registry_new();
  const opw_descriptor descriptor = {.schema = {.name = "f", .inputs = inputs}};
  assert_int_equal(opw_register(registry, &descriptor, &error), OPW_INVALID);
  opw_registry_free(registry);
  return error.message;
}

TEST(faulty_runs_are_refused) {
  assert_contains(refusal_of((opw_entries)OPW_ENTRIES({"x", "f32[*s[i]]"})),
                  "its own operand's index");
  assert_contains(refusal_of((opw_entries)OPW_ENTRIES({"x", "f32[*s[j]] for i < N"})),
                  "its own operand's index");
  assert_contains(refusal_of((opw_entries)OPW_ENTRIES({"x", "f32[*s[i], *t] for i < N"})),
                  "where the runs t and s divide");
  assert_contains(
      refusal_of((opw_entries)OPW_ENTRIES({"x", "f32[*s[i]] for i < N"}, {"y", "f32[*s]"})),
      "already a run of axes");
  assert_contains(refusal_of((opw_entries)OPW_ENTRIES({"x", "broadcast f32[*s[i]] for i < N"})),
                  "starts with its only run");
}

static opw_status add_grads(const void *params, const opw_context *ctx) {
  (void)params;
  for (int i = 0, count = ctx->input_count / 2; i < count; i++) {
    const opw_tensor *param = &ctx->inputs[i].tensor;
    for (int64_t j = 0; j < opw_elements(param); j++)
      ((float *)param->data)[j] += ((const float *)ctx->inputs[count + i].tensor.data)[j];
  }
  return OPW_OK;
}

TEST(a_mut_list_is_written_through_views_and_reads_what_was_there) {
  const opw_op *op =
      registered((opw_descriptor){.schema = {.inputs = STEP_INPUTS}, .kernel = add_grads});
  float x[] = {1, 2, 3, 4};
  opw_value even = TENSOR(OPW_F32, x, 2);
  opw_value odd = TENSOR(OPW_F32, x + 1, 2);
  even.tensor.strides = odd.tensor.strides = SIZES(2);
  OK(opw_execute(op, REQUEST(LIST(even, odd), LIST(odd, even), EMPTY), NULL, &error));
  assert_memory_equal(x, ((float[]){3, 3, 7, 7}), sizeof x);
  REFUSED(opw_execute(op, REQUEST(LIST(even, even), LIST(odd, odd), EMPTY), NULL, &error),
          "params[0] and params[1] are both written in place");
}

static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};

static const char *verified(const opw_op *op, int inputs, int outputs, opw_attrs attrs) {
  const opw_node node = {
      .inputs = {names, inputs}, .outputs = {names + 8, outputs}, .attrs = attrs};
  return opw_verify(op, &node, &error) ? error.message : "ok";
}

TEST(a_node_counts_lists_of_different_lengths) {
  const opw_op *op = SCHEMA(.inputs = STEP_INPUTS);
  assert_string_equal(verified(op, 6, 4, (opw_attrs)COUNTS(2, 2, 2)), "ok");
  assert_string_equal(verified(op, 6, 3, (opw_attrs)COUNTS(3, 3, 0)), "ok");
  assert_contains(verified(op, 6, 4, (opw_attrs)COUNTS(3, 3, 0)),
                  "got 4 outputs, but 6 inputs make 3");
  assert_string_equal(verified(op, 6, 4, (opw_attrs){0}),
                      "f: the node's 6 inputs do not show where each list ends; give it the ints "
                      "attribute opw_counts, with how many of the node's inputs each of these "
                      "takes: params, grads, peaks");
  assert_contains(verified(op, 6, 4, (opw_attrs)COUNTS(3, 3)), "it needs 3 numbers in");
  assert_contains(verified(op, 6, 4, (opw_attrs)COUNTS(2, 2, 1)),
                  "adds up to 5, but the node has 6");
  assert_contains(verified(op, 6, 4, (opw_attrs)COUNTS(7, -1, 0)), "gives -1 inputs to grads");
}

TEST(a_node_needs_no_counts_where_it_has_one_reading) {
  const opw_op *op = SCHEMA(.inputs = OPW_ENTRIES({"p", "mut f32[] for i < N"},
                                                  {"q", "f32[] for i < N"}, {"rate", "f32[]?"}));
  assert_string_equal(verified(op, 4, 2, (opw_attrs){0}), "ok");
  assert_string_equal(verified(op, 5, 2, (opw_attrs){0}), "ok");
  op = SCHEMA(.inputs = OPW_ENTRIES({"p", "mut f32[] for i < N"}, {"rate", "f32[]?"}));
  assert_contains(verified(op, 2, 2, (opw_attrs){0}), "do not show where each list ends");
  assert_string_equal(verified(op, 2, 2, (opw_attrs)COUNTS(2, 0)), "ok");
  op = SCHEMA(.inputs = OPW_ENTRIES({"p", "f32[] for i < K"}, {"q", "mut f32[] for i < M"}),
              .attrs = OPW_ENTRIES({"K", "int = 1"}));
  assert_string_equal(verified(op, 4, 3, (opw_attrs){0}), "ok");
  assert_string_equal(verified(op, 4, 1, (opw_attrs)OPW_ATTRS({"K", INT(3)})), "ok");
  assert_contains(verified(op, 4, 1, (opw_attrs)OPW_ATTRS({"K", INT(5)})),
                  "do not fit the lengths");
  op = SCHEMA(.inputs = OPW_ENTRIES({"p", "mut f32[] for i < N"}, {"q", "mut f32[] for i < N"},
                                    {"r", "f32[]"}));
  assert_int_equal(opw_output_count(op, 7), 6);
}

TEST(a_list_stays_on_the_host_by_its_count) {
  const opw_op *op = SCHEMA(.inputs = OPW_ENTRIES({"p", "mut f32[] for i < N"},
                                                  {"steps", "f32[] for i < M on host"}));
  const opw_node node = {
      .inputs = {names, 4}, .outputs = {names, 3}, .attrs = COUNTS(3, 1), .device = {2, 0}};
  opw_device places[7];
  opw_infer_devices(op, &node, places, places + 4);
  for (int i = 0; i < 7; i++) assert_int_equal(places[i].type, i == 3 ? 0 : 2);
}

/* Anything quadratic would take minutes. */
TEST(the_longest_lists_are_verified_and_run) {
  enum { LENGTH = 1 << 16 };
  const opw_op *op =
      registered((opw_descriptor){.schema = {.inputs = STEP_INPUTS}, .kernel = add_grads});
  static float data[2 * LENGTH];
  static opw_value items[2 * LENGTH];
  static char texts[2 * LENGTH][8];
  static const char *row[2 * LENGTH];
  for (int i = 0; i < 2 * LENGTH; i++) {
    data[i] = (float)i;
    items[i] = opw_dense(OPW_F32, 0, NULL, &data[i]);
    snprintf(texts[i], sizeof texts[i], "%d", i);
    row[i] = texts[i];
  }
  OK(opw_execute(op, REQUEST(opw_list(items, LENGTH), opw_list(items + LENGTH, LENGTH), EMPTY),
                 NULL, &error));
  assert_true(data[5] == 5 + LENGTH + 5);
  opw_node node = {
      .inputs = {row, 2 * LENGTH}, .outputs = {row, LENGTH}, .attrs = COUNTS(LENGTH, LENGTH, 0)};
  OK(opw_verify(op, &node, &error));
  node.outputs.items++;
  REFUSED(opw_verify(op, &node, &error), "input 1 and output 0 are both '1'");
}

RUN_TESTS(CASE(each_tensor_has_its_own_run), CASE(a_position_or_another_list_divides_two_runs),
          CASE(lists_that_share_a_name_agree_as_far_as_both_go), CASE(faulty_runs_are_refused),
          CASE(a_mut_list_is_written_through_views_and_reads_what_was_there),
          CASE(a_node_counts_lists_of_different_lengths),
          CASE(a_node_needs_no_counts_where_it_has_one_reading),
          CASE(a_list_stays_on_the_host_by_its_count), CASE(the_longest_lists_are_verified_and_run))
