/* Valid calls are found for hard rules, in every style, and their pins make them again. */
#include "definitions/ops_yaml.h"
#include "programs.h"
#include "sampling/sample.h"

static const opw_op *real(opw_scope *scope, const char *name) {
  static opw_scope lasting;
  static opw_project project;
  lasting.exit = scope->exit;
  lasting.error = scope->error;
  if (!project.library.count) project = opw_read_ops_yaml(&lasting, TESTS "/c/real_operators.yaml");
  return registered((opw_descriptor){*opw_library_find(&project.library, name)->definition});
}

static const char *drawn(opw_scope *scope, const opw_op *op, opw_wish wish) {
  return opw_describe_arguments(scope, op->schema, opw_make_sample(scope, op, &wish).args);
}

static void draw_all(opw_scope *scope, void *unused) {
  (void)unused;
  const opw_library library = opw_read_ops_yaml(scope, TESTS "/c/real_operators.yaml").library;
  for (int i = 0; i < library.count; i++) {
    const opw_op *op = real(scope, library.ops[i]->name);
    for (int seed = 0; seed < 30; seed++) {
      const opw_wish wish = {seed % op->schema->variant_count, .seed = (uint64_t)seed,
                             .sizing = (opw_sizing)(seed % 5), .work = seed < 25 ? 0 : 20000};
      const opw_sample sample = opw_make_sample(scope, op, &wish);
      const char *text = opw_describe_arguments(scope, op->schema, sample.args);
      assert_string_equal(text,
                          drawn(scope, op, (opw_wish){.pins = sample.pins, .seed = sample.seed}));
      if (wish.work && wish.sizing == OPW_PLAIN)
        assert_in_range(sample.work, wish.work / 4, wish.work);
    }
  }
}

TEST(every_real_operator_has_samples) { OK(opw_scope_once(draw_all, NULL, &error)); }

static void draw_pinned(opw_scope *scope, void *data) {
  const char *const *row = data;
  assert_contains(
      drawn(scope, real(scope, row[0]), (opw_wish){.pins = opw_split(scope, row[1], " ")}), row[2]);
}

TEST(pins_hold_and_the_rest_follows) {
  const char *rows[][3] = {
      {"silu_and_mul", "T=f16 D=4096 ...=[2,3]", "x: f16[2, 3, 8192]"},
      {"fused_add_rms_norm", "w=absent eps=1e-5", "w: absent, eps=1e-05"},
      {"deform_conv2d", "OH=37 OW=5 N=1", ", 37, 5]"},
      {"concat", "N=3 n=[1,2,5] A=[] F=[4]", "xs: [f32[1, 4], f32[2, 4], f32[5, 4]]"},
      {"split", "sizes=[1000,24] A=[] F=[]", "x: f32[1024]"},
  };
  for (int i = 0; i < OPW_COUNT(rows); i++) OK(opw_scope_once(draw_pinned, rows[i], &error));
}

TEST(what_cannot_be_drawn_says_why) {
  const char *rows[][3] = {
      {"causal_conv1d", "W=9", "requires 2 <= W <= 4"},
      {"silu_and_mul", "T=i8", "must be one of f32, f16"},
      {"silu_and_mul", "D=-1", "must be at least 0"},
      {"silu_and_mul", "E=1", "has no size, attribute or type 'E'"},
  };
  for (int i = 0; i < OPW_COUNT(rows); i++) {
    assert_int_equal(opw_scope_once(draw_pinned, rows[i], &error), OPW_INVALID);
    assert_contains(error.message, rows[i][2]);
  }
}

RUN_TESTS(CASE(every_real_operator_has_samples), CASE(pins_hold_and_the_rest_follows),
          CASE(what_cannot_be_drawn_says_why))
