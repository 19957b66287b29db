/* Operators that other projects ship can be declared, give the right shapes, and can be filled. */
#include "definitions/ops_yaml.h"
#include "programs.h"

static opw_project project;

static void read_project(opw_scope *scope, void *unused) {
  (void)unused;
  project = opw_read_ops_yaml(scope, TESTS "/c/real_operators.yaml");
}

static const opw_op *real(const char *name) {
  static opw_scope scope;
  if (!project.library.count) OK(opw_scope_run(&scope, read_project, NULL, &error));
  return registered((opw_descriptor){*opw_library_find(&project.library, name)->definition});
}

static void check(const char *name, const opw_request *request, const char *shapes) {
  assert_string_equal(inferred(real(name), request), shapes);
  opw_results args;
  OK(opw_fill(real(name), request, 1, &args, &error));
  opw_release(args.owner);
}

#define GIVES(shapes, name, ...) check(name, REQUEST(__VA_ARGS__), shapes)
#define REFUSES(part, name, ...) assert_contains(inferred(real(name), REQUEST(__VA_ARGS__)), part)
#define I32(...) TENSOR(OPW_I32, NULL, __VA_ARGS__)
#define I64(...) TENSOR(OPW_I64, NULL, __VA_ARGS__)
#define F16(...) TENSOR(OPW_F16, NULL, __VA_ARGS__)

TEST(vision) {
  GIVES("i64[-1]", "nms", SHAPE(9, 4), SHAPE(9), opw_float(0.5));
  REFUSES("axis 0 must be N", "nms", SHAPE(9, 4), SHAPE(8), opw_float(0.5));
  GIVES("f32[6, 3, 7, 5]", "roi_align", SHAPE(2, 3, 20, 20), SHAPE(6, 5), opw_float(1), INT(7),
        INT(5));
  GIVES("f32[2, 6, 5, 4]", "deform_conv2d", SHAPE(2, 4, 9, 8), SHAPE(6, 2, 3, 3),
        SHAPE(2, 36, 5, 4), SHAPE(2, 18, 5, 4), ABSENT, INTS(2, 1), INTS(1, 0), INTS(1, 2), INT(2),
        INT(2));
  /* Division that rounded towards zero would give this too small an input one row. */
  REFUSES("OH", "deform_conv2d", SHAPE(1, 1, 2, 3), SHAPE(1, 1, 3, 3), SHAPE(1, 18, 1, 1), ABSENT,
          ABSENT, INTS(2, 2), INTS(0, 0), INTS(1, 1), INT(1), INT(1));
  GIVES("f32[4, 7, 16]", "ms_deform_attn", SHAPE(4, 30, 2, 8), I64(3, 2), I64(3),
        SHAPE(4, 7, 2, 3, 5, 2), SHAPE(4, 7, 2, 3, 5), INT(2));
  REFUSES("B % min(B, step)", "ms_deform_attn", SHAPE(4, 30, 2, 8), I64(3, 2), I64(3),
          SHAPE(4, 7, 2, 3, 5, 2), SHAPE(4, 7, 2, 3, 5), INT(3));
  GIVES("i32[2, 5, 16]", "ball_query", SHAPE(2, 99, 3), SHAPE(2, 5, 3), opw_float(0),
        opw_float(0.2), INT(16));
  REFUSES("rmin < rmax", "ball_query", SHAPE(2, 99, 3), SHAPE(2, 5, 3), opw_float(1),
          opw_float(0.2), INT(16));
}

TEST(language_models) {
  GIVES("", "rotary_embedding", I64(2, 5), F16(2, 5, 64), F16(2, 5, 16), SHAPE(99, 8), INT(8),
        opw_flag(1));
  GIVES("", "rotary_embedding", I64(5), F16(5, 64), ABSENT, SHAPE(99, 8), INT(8), opw_flag(1));
  REFUSES("HQ = 8 (from q), HK = 3", "rotary_embedding", I64(5), F16(5, 64), F16(5, 24),
          SHAPE(99, 8), INT(8), opw_flag(1));
  GIVES("f16[2, 3, 5]", "silu_and_mul", F16(2, 3, 10));
  GIVES("", "fused_add_rms_norm", SHAPE(2, 8), SHAPE(2, 8), SHAPE(8), opw_float(1e-6));
  REFUSES("differs from ...", "fused_add_rms_norm", SHAPE(2, 8), SHAPE(3, 8), ABSENT,
          opw_float(1e-6));
  GIVES("f16[2, 8, 50] nothing", "causal_conv1d", F16(2, 8, 50), SHAPE(8, 4));
  GIVES("f16[2, 8, 50] f16[2, 8, 3]", "causal_conv1d", F16(2, 8, 50), SHAPE(8, 4), ABSENT,
        I32(2, 50), F16(2, 8, 3), ABSENT, opw_flag(1));
  GIVES("f16[1, 2, 2049] f32[1, 2, 2, 6] f16[1, 2, 2049]", "selective_scan", F16(1, 2, 2049),
        F16(1, 2, 2049), SHAPE(2, 3), F16(1, 1, 3, 2049), F16(1, 1, 3, 2049), ABSENT, SHAPE(2),
        F16(1, 2, 2049));
}

TEST(segments) {
  GIVES("f32[3, 4, 6] nothing", "segment_csr", SHAPE(3, 9, 6), I64(1, 5), opw_string("sum"));
  GIVES("f32[4, 9, 6] i64[4, 9, 6]", "segment_csr", SHAPE(3, 9, 6), I64(5), opw_string("max"));
  REFUSES("cannot be broadcast to [3]", "segment_csr", SHAPE(3, 9, 6), I64(2, 5),
          opw_string("sum"));
  GIVES("f32[4, 2, 8]", "sparse_lengths_weighted_sum", F16(99, 2, 8), SHAPE(20), I32(20), I32(4));
  GIVES("f32[3] f32[20, 3, 9]", "warp_ctc", SHAPE(20, 3, 9), I32(12), I32(3), I32(3));
}

/* The Split whose sizes are an input's values is `cut` in tests/projects/notation. */
TEST(joining_and_splitting) {
  GIVES("f32[2, 8, 4] i32[3]", "concat", LIST(SHAPE(2, 1, 4), SHAPE(2, 0, 4), SHAPE(2, 7, 4)),
        INT(1));
  REFUSES("got 0 inputs", "concat", opw_list(NULL, 0), INT(0));
  GIVES("f32[5, 4, 2]", "stack", LIST(SHAPE(5, 4), SHAPE(5, 4)), INT(2));
  GIVES("f32[2, 1] f32[2, 4]", "split", SHAPE(2, 5), INT(-1), INTS(1, 4));
  GIVES("f32[2, 5] f32[2, 5] f32[2, 5]", "split_evenly", SHAPE(6, 5), INT(0), INT(3));
  REFUSES("no size S makes parts * S equal 6", "split_evenly", SHAPE(6, 5), INT(0), INT(4));
  REFUSES("it may have 0 to 65536", "split_evenly", SHAPE(0), INT(0), INT(1 << 30));
}

RUN_TESTS(CASE(vision), CASE(language_models), CASE(segments), CASE(joining_and_splitting))
