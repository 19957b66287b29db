/* What a schema says about a node: identity, counts, in-place pairs, verification, devices, docs.
 */
#include <limits.h>

#include "programs.h"

static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};

static const char *verified(const opw_op *op, const opw_node *node) {
  return opw_verify(op, node, &error) ? error.message : "ok";
}

static const char *with_counts(const opw_op *op, int inputs, int outputs) {
  return verified(op, &(opw_node){.inputs = {names, inputs}, .outputs = {names + 6, outputs}});
}

#define NODE(...) (&(opw_node){__VA_ARGS__})
#define assert_range(range, least, most) \
  assert_true((range).min == (least) && (range).max == (most))

enum { DECLARED_ON = __LINE__ + 1 };
OPW_REGISTER(declared, .schema = {.name = "Declared", .inherits = "Relu", .is_private = true});

TEST(identity) {
  const opw_op *op = opw_find(NULL, "Declared", &error);
  const opw_definition *schema = &opw_op_descriptor(op)->schema;
  assert_string_equal(opw_op_name(op), "Declared");
  assert_contains(schema->at.file, "test_nodes.c");
  assert_int_equal(schema->at.line, DECLARED_ON);
  assert_true(schema->is_private);
  assert_string_equal(schema->inherits, "Relu");
  assert_string_equal(opw_op_descriptor(SCHEMA(.name = "ns::Own"))->schema.inherits, "Own");
}

TEST(any_count_by_default) {
  const opw_op *op = SCHEMA(.name = "f");
  assert_range(opw_input_range(op), 0, INT_MAX);
  assert_range(opw_output_range(op), 0, INT_MAX);
  assert_string_equal(with_counts(op, 0, 5), "ok");
  assert_int_equal(opw_output_count(op, 3), -1);
}

TEST(fixed_counts_and_ranges) {
  const opw_op *op = SCHEMA(.counts = RULES(RULE("1 < inputs <= 4"), RULE("2 == outputs")));
  assert_range(opw_input_range(op), 2, 4);
  assert_range(opw_output_range(op), 2, 2);
  assert_int_equal(opw_output_count(op, 99), 2);
  assert_string_equal(with_counts(op, 4, 2), "ok");
  assert_string_equal(with_counts(op, 1, 2), "f: got 1 input, but needs 2 to 4");
  assert_string_equal(with_counts(op, 2, 3), "f: got 3 outputs, but needs 2");
}

TEST(operands_give_counts) {
  const opw_op *op = SCHEMA(.inputs = OPW_ENTRIES({"x", "mut f32[N]"}, {"b", "f32[N]?"}),
                            .outputs = OPW_ENTRIES({"y", "f32[N]"}));
  assert_range(opw_input_range(op), 1, 2);
  assert_range(opw_output_range(op), 2, 2);
  op = SCHEMA(.inputs =
                  OPW_ENTRIES({"p", "f32[] for i < N"}, {"q", "f32[] for i < N"}, {"r", "f32[]"}),
              .outputs = OPW_ENTRIES({"s", "f32[] for i < N"}));
  assert_range(opw_input_range(op), 1, INT_MAX);
  assert_int_equal(opw_output_count(op, 5), 2);
  assert_contains(with_counts(op, 4, 1), "do not divide equally");
}

static bool is_odd(int count) { return count % 2; }
static bool differ(int inputs, int outputs) { return inputs != outputs; }
static int half_if_even(int inputs) { return inputs % 2 ? -1 : inputs / 2; }

TEST(sets_and_predicates_leave_the_range) {
  const opw_op *op = SCHEMA(.counts = RULES(RULE("inputs == 1 or inputs == 3")),
                            .callbacks.allows_outputs = is_odd);
  assert_range(opw_input_range(op), 0, INT_MAX);
  assert_true(opw_allows_inputs(op, 3) && !opw_allows_inputs(op, 2));
  assert_true(opw_allows_outputs(op, 3) && !opw_allows_outputs(op, 2));
  assert_contains(with_counts(op, 2, 1), "got 2 inputs, but requires inputs == 1 or inputs == 3");
  assert_contains(with_counts(op, 1, 2), "got 2 outputs, which its callback does not allow");
  op = SCHEMA(.counts = RULES(RULE("outputs % 2 == 0")), .callbacks.allows_inputs = is_odd);
  assert_true(opw_allows_inputs(op, 1) && !opw_allows_inputs(op, 2) && !opw_allows_outputs(op, 1));
}

TEST(joint_predicates) {
  const opw_op *op =
      SCHEMA(.counts = RULES(RULE("outputs <= inputs")), .callbacks.allows_counts = differ);
  assert_string_equal(with_counts(op, 2, 1), "ok");
  assert_contains(with_counts(op, 1, 2), "but requires outputs <= inputs");
  assert_contains(with_counts(op, 2, 2), "does not allow together");
}

TEST(output_calculators) {
  const opw_op *op = SCHEMA(.counts = RULES(RULE("outputs == inputs")));
  assert_int_equal(opw_output_count(op, 7), 7);
  assert_string_equal(with_counts(op, 2, 3), "f: got 3 outputs, but 2 inputs make 2");
  op = SCHEMA(.callbacks.output_count = half_if_even);
  assert_int_equal(opw_output_count(op, 4), 2);
  assert_contains(with_counts(op, 4, 1), "make 2");
  assert_string_equal(with_counts(op, 3, 5), "ok");
}

static bool crossed(int input, int output) { return input + output == 1; }

TEST(in_place_allowed) {
  const opw_node *straight = NODE(.inputs = OPW_NAMES("a", "b"), .outputs = OPW_NAMES("a", "b"));
  const opw_node *swapped = NODE(.inputs = OPW_NAMES("a", "b"), .outputs = OPW_NAMES("b", "a"));
  assert_contains(verified(SCHEMA(.name = "f"), straight), "input 0 and output 0 are both 'a'");
  assert_contains(verified(SCHEMA(.in_place = RULES(RULE("allow 0 -> 0"))), straight),
                  "input 1 and output 1");
  const opw_op *op = SCHEMA(.in_place = RULES(RULE("allow one_to_one")));
  assert_string_equal(verified(op, straight), "ok");
  assert_string_equal(with_counts(op, 2, 2), "ok");
  assert_contains(verified(op, swapped), "input 0 and output 1");
  assert_false(opw_enforces_in_place(op, 0, 0));
  assert_string_equal(verified(SCHEMA(.callbacks.allows_in_place = crossed), swapped), "ok");
  op = SCHEMA(.inputs = OPW_ENTRIES({"p", "mut f32[]"}, {"q", "mut f32[]"}));
  assert_string_equal(verified(op, straight), "ok");
  assert_contains(verified(op, swapped), "may not be in place");
}

TEST(in_place_enforced) {
  const opw_op *op = SCHEMA(.in_place = RULES(RULE("enforce 1 -> 0")));
  assert_true(opw_enforces_in_place(op, 1, 0) && !opw_enforces_in_place(op, 0, 0));
  assert_string_equal(verified(op, NODE(.inputs = OPW_NAMES("a", "b"), .outputs = OPW_NAMES("b"))),
                      "ok");
  assert_string_equal(with_counts(op, 2, 1),
                      "f: input 1, 'b', and output 0, 'g', must be in place");
  assert_true(opw_enforces_in_place(SCHEMA(.in_place = RULES(RULE("enforce one_to_one"))), 5, 5));
  op = SCHEMA(.callbacks.enforces_in_place = crossed);
  assert_true(opw_enforces_in_place(op, 0, 1) && !opw_enforces_in_place(op, 1, 1));
}

TEST(verification_has_an_order) {
  const opw_op *op =
      SCHEMA(.attrs = OPW_ENTRIES({"k", "int"}, {"spare", "int?"}),
             .counts = RULES(RULE("outputs == inputs - 1"), RULE("inputs + outputs != 7"),
                             RULE("outputs != 4"), RULE("outputs < 5"), RULE("inputs != 1"),
                             RULE("inputs < 6")));
  assert_contains(with_counts(op, 6, 5), "6 inputs, but needs 0 to 5");
  assert_contains(with_counts(op, 1, 5), "inputs != 1");
  assert_contains(with_counts(op, 2, 5), "5 outputs, but needs 0 to 4");
  assert_contains(with_counts(op, 3, 4), "outputs != 4");
  assert_contains(with_counts(op, 5, 2), "inputs + outputs != 7");
  assert_contains(with_counts(op, 2, 2), "2 inputs make 1");
  assert_contains(verified(op, NODE(.inputs = OPW_NAMES("a", "b"), .outputs = OPW_NAMES("a"))),
                  "in place");
  assert_contains(with_counts(op, 2, 1), "attribute k is missing");
  /* Neither an attribute's type nor an undeclared one is its concern. */
  assert_string_equal(
      verified(op, NODE(.inputs = {names, 2}, .outputs = {names + 6, 1},
                        .attrs = OPW_ATTRS({"k", opw_string("")}, {"other", opw_int(1)}))),
      "ok");
}

static void first_output_on_the_next(const opw_node *node, opw_device *inputs,
                                     opw_device *outputs) {
  (void)inputs;
  outputs[0].index = node->device.index + 1;
}

TEST(devices) {
  opw_device in[2];
  opw_device out[1];
  const opw_node *node = NODE(.inputs = {names, 2}, .outputs = {names + 6, 1}, .device = {2, 1});
  const opw_op *op = SCHEMA(.inputs = OPW_ENTRIES({"x", "f32"}, {"shape", "i64[R] on host"}),
                            .outputs = OPW_ENTRIES({"y", "f32"}), .cross_devices = true);
  opw_infer_devices(op, node, in, out);
  assert_true(in[0].type == 2 && in[0].index == 1 && in[1].type == 0 && out[0].type == 2 &&
              out[0].index == 1);
  assert_true(opw_op_descriptor(op)->schema.cross_devices);
  opw_infer_devices(op, NODE(.inputs = node->inputs, .outputs = node->outputs), in, out);
  assert_true(in[0].type == 0 && out[0].type == 0);
  opw_infer_devices(SCHEMA(.callbacks.devices = first_output_on_the_next), node, in, out);
  assert_true(in[1].type == 2 && out[0].index == 2);
}

static void unary(opw_definition *definition) {
  static const opw_entry x = {"x", "f32[*n]", "What goes in."};
  static const opw_entry y = {"y", "f32[*n]", "What comes out."};
  definition->inputs = (opw_entries){&x, 1};
  definition->outputs = (opw_entries){&y, 1};
}

TEST(docs_and_families) {
  const opw_op *op =
      SCHEMA(.name = "Elu", .doc = "Bends.", .at = {"elu.c", 7}, .family = unary,
             .attrs = OPW_ENTRIES({"alpha", "float", "How far."}, {"beta", "float = 1"}));
  assert_string_equal(opw_argument_at(op, 0).entry->doc, "What goes in.");
  assert_string_equal(opw_output_at(op, 0).entry->doc, "What comes out.");
  assert_true(opw_argument_at(op, 1).required && !opw_argument_at(op, 2).required);
  char text[512];
  const int length = opw_print(op, text, sizeof text);
  assert_string_equal(text,
                      "Elu(x, alpha, beta) -> y\n  Bends.\n"
                      "  input     x: f32[*n]\n              What goes in.\n"
                      "  attribute alpha: float\n              How far.\n"
                      "  attribute beta: float = 1\n"
                      "  output    y: f32[*n]\n              What comes out.\n"
                      "  at        elu.c:7\n");
  assert_int_equal(opw_print(op, NULL, 0), length);
}

RUN_TESTS(CASE(identity), CASE(any_count_by_default), CASE(fixed_counts_and_ranges),
          CASE(operands_give_counts), CASE(sets_and_predicates_leave_the_range),
          CASE(joint_predicates), CASE(output_calculators), CASE(in_place_allowed),
          CASE(in_place_enforced), CASE(verification_has_an_order), CASE(devices),
          CASE(docs_and_families))
