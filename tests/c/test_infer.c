/* Types, shapes and costs. */
#include "programs.h"

#define ANY_IN .inputs = OPW_ENTRIES({"args", "any"})
#define GIVES(rule) .outputs = OPW_ENTRIES({"results", rule})
#define MIXED REQUEST(SHAPE(2, -1), TENSOR(OPW_I64, NULL, 3), UNRANKED)

TEST(unknown_by_default) {
  const opw_request three = {.args = OPW_VALUES(SHAPE(2)), .output_count = 3};
  assert_string_equal(inferred(SCHEMA(.name = "f"), &three), "? ? ?");
  assert_string_equal(inferred(SCHEMA(.counts = RULES(RULE("outputs == 2"))), REQUEST(SHAPE(2))),
                      "? ?");
  assert_string_equal(inferred(SCHEMA(ANY_IN, GIVES("i32")), REQUEST(SHAPE(2))), "i32");
}

TEST(like_the_inputs) {
  assert_string_equal(inferred(SCHEMA(ANY_IN, GIVES("any like args")), MIXED),
                      "f32[2, -1] i64[3] f32");
  assert_string_equal(inferred(SCHEMA(ANY_IN, GIVES("any like args[1]")), MIXED), "i64[3]");
  assert_string_equal(inferred(SCHEMA(ANY_IN, GIVES("any like args[1], args[0]")), MIXED),
                      "i64[3] f32[2, -1]");
  assert_contains(inferred(SCHEMA(ANY_IN, GIVES("any like args[3]")), MIXED),
                  "there is no such item");
}

TEST(one_axis_of_an_input) {
  const opw_op *op = SCHEMA(.types = OPW_ENTRIES({"T", "all"}),
                            .inputs = OPW_ENTRIES({"x", "T[*A]"}), GIVES("T[A[1]]"));
  assert_string_equal(inferred(op, REQUEST(TENSOR(OPW_U8, NULL, -1, 5, 6))), "u8[5]");
  assert_string_equal(inferred(op, REQUEST(UNRANKED)), "f32[-1]");
}

TEST(scalars_of_a_type) {
  assert_string_equal(inferred(SCHEMA(ANY_IN, GIVES("bool[] for i < args_len")), MIXED),
                      "bool[] bool[] bool[]");
}

static opw_status first_axes(const opw_context *ctx) {
  for (int i = 0; i < ctx->input_count; i++)
    opw_return(ctx, opw_dense(OPW_F16, 1, ctx->inputs[i].tensor.shape, NULL));
  return OPW_OK;
}

TEST(a_callback_needs_every_shape_unless_it_says_so) {
  const opw_op *op =
      SCHEMA(.counts = RULES(RULE("outputs == inputs")), .callbacks.infer = first_axes);
  assert_string_equal(inferred(op, REQUEST(SHAPE(2, 3), SHAPE(4))), "f16[2] f16[4]");
  assert_string_equal(inferred(op, REQUEST(SHAPE(2, -1), SHAPE(4))), "? ?");
  op = SCHEMA(.callbacks.infer = first_axes, .partial_shapes = true);
  assert_string_equal(inferred(op, REQUEST(SHAPE(2, -1), SHAPE(-1))), "f16[2] f16[-1]");
}

TEST(rules_work_on_partly_unknown_shapes) {
  const opw_op *op = SCHEMA(.inputs = OPW_ENTRIES({"xs", "f32[*A, n[i] at axis, *F] for i < N"}),
                            .attrs = OPW_ENTRIES({"axis", "int"}), GIVES("f32[*A, sum(n), *F]"));
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(-1, 2, 5), SHAPE(-1, 3, -1)), opw_int(1))),
                      "f32[-1, 5, 5]");
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(4, -1), SHAPE(4, 3)), opw_int(-1))),
                      "f32[4, -1]");
  assert_string_equal(inferred(op, REQUEST(LIST(SHAPE(4), UNRANKED), opw_int(0))), "f32");
  assert_contains(inferred(op, REQUEST(LIST(SHAPE(2, -1), SHAPE(3, 4), SHAPE(3, 5)), opw_int(0))),
                  "differs from F");
  assert_contains(inferred(op, REQUEST(LIST(SHAPE(2)), opw_int(INT64_MAX))),
                  "it has no axis at axis");
  assert_contains(inferred(op, REQUEST(LIST(SHAPE(-1, 2), SHAPE(-1, 3)), opw_int(0))),
                  "differs from F");
  op = SCHEMA(.inputs = OPW_ENTRIES({"p", "broadcast f32[*S]"}, {"q", "broadcast f32[*S]"}),
              GIVES("f32[*S]"));
  assert_string_equal(inferred(op, REQUEST(SHAPE(-1, -1, 1), SHAPE(3, -1))), "f32[-1, 3, -1]");
  assert_string_equal(inferred(op, REQUEST(SHAPE(2), UNRANKED)), "f32");
}

static void assert_cost(const opw_op *op, const opw_request *request, opw_cost wanted) {
  opw_cost cost;
  OK(opw_infer_cost(op, request, &cost, &error));
  assert_memory_equal(&cost, &wanted, sizeof cost);
}

TEST(a_pointwise_cost_uses_each_types_own_size) {
  const opw_op *op = SCHEMA(.types = OPW_ENTRIES({"T", "f16 f64"}),
                            .inputs = OPW_ENTRIES({"x", "T[*n]"}, {"w", "param u8[*n]"}),
                            GIVES("T[*n]"), .flops = RULE("3 * n"));
  assert_true(opw_has_cost(op));
  const opw_value w = TENSOR(OPW_U8, NULL, 2, 5);
  assert_cost(op, REQUEST(TENSOR(OPW_F16, NULL, 2, 5), w), (opw_cost){30, 30, 20, 10});
  assert_cost(op, REQUEST(TENSOR(OPW_F64, NULL, 2, 5), w), (opw_cost){30, 90, 80, 10});
  REFUSED(opw_infer_cost(op, REQUEST(TENSOR(OPW_F16, NULL, -1, 5), w), &(opw_cost){0}, &error),
          "unknown");
}

TEST(a_chosen_size_costs_its_bound) {
  const opw_op *op = SCHEMA(.inputs = OPW_ENTRIES({"x", "mut f32[N]"}), GIVES("i64[K <= N]"),
                            .flops = RULE("N * K"));
  assert_string_equal(inferred(op, REQUEST(SHAPE(4))), "i64[-1]");
  assert_cost(op, REQUEST(SHAPE(4)), (opw_cost){16, 16, 48, 0});
}

static opw_status count_inputs(const opw_context *ctx, opw_cost *cost) {
  cost->flops = (uint64_t)ctx->input_count;
  cost->parameter_bytes = 7;
  return OPW_OK;
}

TEST(a_cost_callback) {
  assert_cost(SCHEMA(.callbacks.cost = count_inputs), REQUEST(SHAPE(2), SHAPE(3)),
              (opw_cost){2, 20, 0, 7});
  const opw_op *op = SCHEMA(.name = "f");
  assert_false(opw_has_cost(op));
  REFUSED(opw_infer_cost(op, REQUEST(SHAPE(2)), &(opw_cost){0}, &error), "f: it has no cost");
}

RUN_TESTS(CASE(unknown_by_default), CASE(like_the_inputs), CASE(one_axis_of_an_input),
          CASE(scalars_of_a_type), CASE(a_callback_needs_every_shape_unless_it_says_so),
          CASE(rules_work_on_partly_unknown_shapes),
          CASE(a_pointwise_cost_uses_each_types_own_size), CASE(a_chosen_size_costs_its_bound),
          CASE(a_cost_callback))
