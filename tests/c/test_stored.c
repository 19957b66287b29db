/* Libraries whose tables differ from those that are built here and now. */
#include "programs.h"
#include "runtime/api/registry.h"

static opw_status baseline(const void *params, const opw_context *ctx) {
  (void)params;
  return opw_fail(ctx, "the baseline ran");
}

static const char *on_device(int32_t *out_index) {
  *out_index = 0;
  return NULL;
}

static const char *spin(opw_dtype dtype, double *out_flops, void *stream) {
  (void)dtype, (void)stream;
  *out_flops = 1;
  return NULL;
}

static const opw_definition definition = {
    "f", .inputs = OPW_ENTRIES({"x", "f32[N]"}),
    .attrs = OPW_ENTRIES({"type", "dtype = f32"}, {"table", "tensor?"}),
    .outputs = OPW_ENTRIES({"y", "f32[N]"})};
static opw_kernel *const kernels[] = {baseline};
static const opw_built_op row = {&definition, kernels, kernels, 1, 6};
static const opw_accelerator accelerator = {on_device, .spin = spin};
static const opw_tables today = {OPW_TABLES_LAYOUT,
                                 .op_count = 1,
                                 .name = "stored",
                                 .ops = &row,
                                 .accelerator = &accelerator,
                                 .level_count = 1,
                                 .type_count = OPW_DTYPE_COUNT};

TEST(a_library_with_fewer_levels_runs_its_best) {
  opw_registry *registry = opw_registry_new();
  OK(opw_register_tables(registry, &today, "file", &error));
  const opw_op *op = opw_find(registry, "stored::f", &error);
  assert_contains(executed(op, REQUEST(TENSOR(OPW_F32, (float[]){1}, 1))), "the baseline ran");
  opw_registry_free(registry);
}

TEST(a_shorter_accelerator_lacks_the_later_functions) {
  opw_tables older = today;
  older.accelerator_size = offsetof(opw_accelerator, spin);
  opw_registry *registry = opw_registry_new();
  OK(opw_register_tables(registry, &older, "file", &error));
  const opw_accelerator *read = opw_find(registry, "stored::f", &error)->tables->accelerator;
  assert_true(read->current == on_device && !read->spin);
  opw_registry_free(registry);
}

TEST(an_older_kernel_is_given_no_newer_type_as_an_attribute) {
  opw_tables older = today;
  older.type_count = OPW_F8E5M2;
  opw_registry *registry = opw_registry_new();
  OK(opw_register_tables(registry, &older, "file", &error));
  const opw_op *op = opw_find(registry, "stored::f", &error);
  const opw_value x = TENSOR(OPW_F32, (float[]){1}, 1);
  const opw_value known = {OPW_DTYPE, .integer = OPW_F8E4M3};
  const opw_value newer = {OPW_DTYPE, .integer = OPW_F8E5M2};
  assert_contains(executed(op, REQUEST(x, known)), "the baseline ran");
  assert_contains(executed(op, REQUEST(x, newer)), "before opwright had f8e5m2");
  assert_contains(executed(op, REQUEST(x, known, TENSOR(OPW_F8E5M2, (char[]){0}, 1))),
                  "before opwright had f8e5m2");
  opw_registry_free(registry);
}

TEST(the_frozen_library_of_format_2_runs) {
#ifndef __x86_64__
  skip();
#endif
  opw_registry *registry = opw_registry_new();
  OK(opw_load_library(registry, TESTS "/fixtures/format2/libfrozen2.so", &error));
  opw_value table = TENSOR(OPW_F8E4M3, ((uint8_t[]){0x38, 0x44, 0x40, 0x48}), 2, 2); /* 1 3 2 4 */
  table.tensor.strides = SIZES(1, 2);
  float y[4] = {9, 9, 9, 9};
  const opw_request request = {OPW_VALUES(table, TENSOR(OPW_I64, ((int64_t[]){1, -1}), 2)),
                               .outputs = OPW_VALUES(TENSOR(OPW_F32, y, 2, 2))};
  OK(opw_execute(opw_find(registry, "frozen2::lookup", &error), &request, NULL, &error));
  assert_true(y[0] == 3 && y[1] == 4 && y[2] == 0 && y[3] == 0);
  const opw_value params = LIST(TENSOR(OPW_F32, y, 1), TENSOR(OPW_F32, y + 2, 2));
  const opw_value grads =
      LIST(TENSOR(OPW_F32, (float[]){1}, 1), TENSOR(OPW_F32, ((float[]){2, 3}), 2));
  executed(opw_find(registry, "frozen2::step", &error), REQUEST(params, grads));
  assert_true(y[0] == 2 && y[1] == 4 && y[2] == -2 && y[3] == -3);
  opw_registry_free(registry);
}

TEST(a_later_format_is_refused_whole) {
  const opw_tables later = {OPW_LIBRARY_FORMAT + 1, 1, "later"};
  REFUSED(opw_register_tables(NULL, &later, "file", &error), "reads up to 2; upgrade opwright");
}

RUN_TESTS(CASE(a_library_with_fewer_levels_runs_its_best),
          CASE(a_shorter_accelerator_lacks_the_later_functions),
          CASE(an_older_kernel_is_given_no_newer_type_as_an_attribute),
          CASE(the_frozen_library_of_format_2_runs), CASE(a_later_format_is_refused_whole))
