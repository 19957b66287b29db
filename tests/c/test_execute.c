/* Descriptors, the registry, and executing. */
#include <opwright/dlpack.h>
#include <stdio.h>

#include "programs.h"

typedef struct {
  int32_t offset;
  char untouched[12];
} shift_params;

static opw_status pack_shift(const opw_context *ctx, void *params) {
  const int64_t offset = opw_attribute(ctx, "offset").integer;
  ((shift_params *)params)->offset = (int32_t)offset;
  return offset < 0 ? opw_fail(ctx, "a negative offset") : OPW_OK;
}

static opw_status one_longer(const opw_context *ctx, int item, opw_shape *shape) {
  *shape = (opw_shape){1, {opw_elements(&ctx->inputs[0].tensor) + 1 + item}};
  return OPW_OK;
}

static opw_status shift(const void *params, const opw_context *ctx) {
  const shift_params *p = params;
  const float gain = *(const float *)ctx->inputs[1].tensor.data;
  for (int64_t i = 0; i < opw_elements(&ctx->outputs[0]); i++) {
    ((float *)ctx->outputs[0].data)[i] =
        ((const float *)ctx->inputs[0].tensor.data)[i] * gain + (float)p->offset;
  }
  memset(ctx->outputs[1].data, p->untouched[11], (size_t)opw_elements(&ctx->outputs[1]));
  return OPW_OK;
}

OPW_REGISTER(shift,
             .schema = {.name = "custom::shift",
                        .inputs = OPW_ENTRIES({"x", "f32"}, {"gain", "f32[]"}),
                        .attrs = OPW_ENTRIES({"offset", "int"}),
                        .outputs = OPW_ENTRIES({"y", "f32"}, {"mask", "u8", .shape = one_longer})},
             .order = OPW_NAMES("x", "offset", "gain"), .guid = "shift_fwd_f32", .kernel = shift,
             .pack_params = pack_shift, .params_size = sizeof(shift_params));

TEST(every_part_has_a_getter) {
  const opw_op *op = opw_find(NULL, "custom::shift", &error);
  assert_string_equal(opw_op_name(op), "custom::shift");
  assert_string_equal(opw_op_descriptor(op)->guid, "shift_fwd_f32");
  assert_true(opw_has_params(op) && opw_op_descriptor(op)->pack_params == pack_shift);
  assert_int_equal(opw_op_descriptor(op)->params_size, 16);
  const opw_role roles[] = {OPW_ROLE_TENSOR, OPW_ROLE_PARAMETER, OPW_ROLE_SCALAR, OPW_ROLE_NONE};
  for (int i = 0; i < OPW_COUNT(roles); i++)
    assert_int_equal(opw_argument_at(op, i).role, roles[i]);
  assert_true(opw_output_at(op, 1).dtype == OPW_U8 &&
              opw_output_at(op, 1).entry->shape == one_longer);
  assert_true(opw_has_shape_function(op, 1) && !opw_has_shape_function(op, 0) &&
              !opw_output_at(op, 2).role);
  assert_false(opw_has_params(registered(scale_descriptor)));
}

TEST(the_parameter_struct_reaches_the_kernel) {
  const opw_op *op = opw_find(NULL, "custom::shift", &error);
  const opw_value x = TENSOR(OPW_F32, ((float[]){1, 2}), 1, 2);
  opw_results results;
  OK(opw_execute(op, REQUEST(x, opw_int(100), opw_int(3)), &results, &error));
  assert_memory_equal(results.items[0].tensor.data, ((float[]){103, 106}), 8);
  assert_memory_equal(results.items[1].tensor.data, "\0\0", 3);
  assert_string_equal(described(OPW_OK, &results), "f32[1, 2] u8[3]");
  assert_string_equal(executed(op, REQUEST(x, opw_int(-1), opw_float(1))),
                      "shift: a negative offset");
}

TEST(types_may_follow_the_call) {
  const opw_op *op = SCHEMA(.types = OPW_ENTRIES({"T", "f32 i8"}),
                            .inputs = OPW_ENTRIES({"s", "T[]"}, {"x", "T[N]"}),
                            .outputs = OPW_ENTRIES({"y", "T[N]"}));
  const opw_value x = TENSOR(OPW_I8, NULL, 2);
  assert_string_equal(inferred(op, REQUEST(opw_int(127), x)), "i8[2]");
  assert_contains(inferred(op, REQUEST(opw_int(128), x)), "s is i8, which cannot hold this int");
  assert_contains(executed(op, REQUEST(opw_int(1), x)), "registered with no kernel");
}

OPW_REGISTER(first_twin, .schema = {.name = "Twin", .at = {"first.c", 1}});
OPW_REGISTER(second_twin, .schema = {.name = "Twin", .at = {"second.c", 2}});
OPW_REGISTER(broken, .schema = {.name = "Broken", .inputs = OPW_ENTRIES({"x", "f33[N]"})});

TEST(a_duplicate_gives_both_places) {
  assert_null(opw_find(NULL, "Twin", &error));
  assert_string_equal(error.message, "'Twin' is registered twice: at first.c:1 and at second.c:2");
  REFUSED(opw_register(NULL,
                       &(opw_descriptor){.schema = {.name = "custom::shift", .at = {"late.c", 3}}},
                       &error),
          "and at late.c:3");
  assert_contains(error.message, "test_execute.c:");
  assert_non_null(opw_find(NULL, "custom::shift", NULL));
}

TEST(an_unknown_name_gives_null) {
  assert_null(opw_find(NULL, "custom::shfit", &error));
  assert_contains(error.message, "did you mean 'custom::shift'?");
  assert_null(opw_find(NULL, "Broken", &error));
  assert_contains(error.message, "test_execute.c:");
  assert_contains(error.message, "unknown type 'f33'");
}

TEST(a_registry_lists_in_order) {
  static char names[300][8];
  opw_registry *registry = opw_registry_new();
  for (int i = 0; i < OPW_COUNT(names); i++) {
    snprintf(names[i], sizeof names[i], "op%d", i);
    OK(opw_register(registry, &(opw_descriptor){.schema.name = names[i]}, &error));
  }
  const opw_op *ops[299];
  assert_int_equal(opw_list_ops(registry, ops, 299), 300);
  for (int i = 0; i < 299; i++) assert_ptr_equal(ops[i], opw_find(registry, names[i], NULL));
  opw_registry_free(registry);
}

TEST(faulty_descriptors_are_refused) {
  const opw_descriptor faulty[] = {
      {.kernel = echo},
      {.schema = {.name = "f", .inputs = OPW_ENTRIES({"x"})}},
      {.schema = {.name = "f", .inputs = OPW_ENTRIES({.rule = "f32"})}},
      {.schema = {.name = "f", .require = OPW_ENTRIES({"k > 0"})}},
      {.schema = {.name = "f", .inputs = OPW_ENTRIES({"x", "f32"})}, .order = OPW_NAMES("y")},
      {.schema = {.name = "f"}, .params_size = 4},
  };
  for (int i = 0; i < OPW_COUNT(faulty); i++)
    assert_int_equal(opw_register(NULL, &faulty[i], &error), OPW_INVALID);
}

TEST(faulty_arguments_are_refused) {
  const opw_op *op = registered(scale_descriptor);
  opw_value x = TENSOR(OPW_F32, (float[]){1}, 1);
  assert_contains(executed(op, REQUEST(x, x, x)), "got 3 arguments, but takes at most 2");
  assert_contains(executed(op, &(opw_request){OPW_VALUES(x), OPW_ATTRS({"bye", x})}),
                  "'bye' is not declared");
  assert_contains(executed(op, &(opw_request){OPW_VALUES(x, opw_int(1)), OPW_ATTRS({"by", x})}),
                  "given twice");
  assert_contains(executed(op, REQUEST(SHAPE(1))), "x has no data");
  assert_contains(executed(op, REQUEST(SHAPE(-2))), "the size of x is negative");
  assert_contains(executed(op, REQUEST(UNRANKED)), "x has -1 axes");
  assert_contains(executed(op, REQUEST(TENSOR((opw_dtype)99, NULL, 0))), "no valid element type");
  x.tensor.device.type = kDLCUDA;
  assert_contains(executed(op, REQUEST(x)), "x must be on the CPU");
}

TEST(sizes_are_checked_before_overlaps_are_looked_for) {
  const opw_op *op = registered(
      (opw_descriptor){{.inputs = OPW_ENTRIES({"x", "f32[A, B]"}, {"y", "mut f32[C, D]"})}, echo});
  const opw_value sound = TENSOR(OPW_F32, (float[]){1}, 1, 1);
  assert_contains(executed(op, REQUEST(SHAPE(3, -INT64_MAX), sound)), "the size of x is negative");
  assert_contains(executed(op, REQUEST(sound, SHAPE(2, INT64_MIN))), "the size of y is negative");
  assert_contains(executed(op, REQUEST(sound, SHAPE(2, INT64_C(1) << 62))),
                  "the size of y overflows");
}

TEST(any_takes_and_gives_every_kind) {
  const opw_op *op = registered((opw_descriptor){.kernel = echo});
  opw_value turned = TENSOR(OPW_F32, ((float[]){1, 2, 3, 4}), 2, 2);
  turned.tensor.strides = SIZES(1, 2);
  opw_results results;
  OK(opw_execute(
      op,
      REQUEST(opw_int(3), LIST(turned, opw_list(NULL, 0), ABSENT), opw_flag(7), opw_string("ab"),
              INTS(4, 5), opw_floats((double[]){0.5}, 1), opw_float(0.1)),
      &results, &error));
  const opw_value *v = results.items;
  assert_true(v[0].integer == 3 && v[2].integer == 1 && v[4].list.ints[1] == 5 &&
              v[5].list.floats[0] == 0.5 && v[6].real == 0.1);
  assert_string_equal(v[3].list.text, "ab");
  assert_memory_equal(v[1].list.values[0].tensor.data, ((float[]){1, 3, 2, 4}), 16);
  assert_string_equal(described(OPW_OK, &results),
                      "int list(f32[2, 2] list() nothing) bool str int[] float[] float");
  assert_string_equal(executed(op, &(opw_request){0}), "");
  op = registered((opw_descriptor){.schema.counts = RULES(RULE("inputs >= 2")), .kernel = echo});
  assert_contains(executed(op, REQUEST(opw_int(1))), "got 1 input, but needs at least 2");
}

static opw_status reverse(const void *params, const opw_context *ctx) {
  (void)params;
  for (int i = ctx->input_count - 1; i >= 0; i--) opw_return(ctx, ctx->inputs[i]);
  return OPW_OK;
}

TEST(any_keeps_its_inputs_and_its_rule) {
  float data[] = {1, 2, 3};
  const opw_values pair = OPW_VALUES(TENSOR(OPW_F32, data, 1), TENSOR(OPW_F32, data + 1, 1));
  opw_descriptor descriptor = {
      .schema = {.inputs = OPW_ENTRIES({"args", "any"}),
                 .outputs = OPW_ENTRIES({"r", "any like args[0], args[1]"})},
      .kernel = reverse};
  const opw_op *op = registered(descriptor);
  OK(opw_execute(op, &(opw_request){pair, .outputs = pair}, NULL, &error));
  assert_true(data[0] == 2 && data[1] == 1);
  assert_contains(executed(op, REQUEST(opw_int(1))), "there is no such item");
  assert_contains(executed(op, REQUEST(pair.items[0], TENSOR(OPW_F32, data, 3))),
                  "do not have the kinds, types and shapes");
  assert_contains(executed(op, REQUEST(opw_dense(OPW_F32, 1, NULL, data))), "has no shape");
  assert_contains(executed(NULL, REQUEST(opw_int(1))), "no operator");
  const opw_request empty = {0};
  opw_results none;
  REFUSED(opw_infer(NULL, &empty, &none, &error), "no operator");
  REFUSED(opw_infer_cost(NULL, &empty, &(opw_cost){0}, &error), "no operator");
  REFUSED(opw_fill(NULL, &empty, 0, &none, &error), "no operator");
  REFUSED(opw_verify(NULL, &(opw_node){0}, &error), "no operator");
}

TEST(a_misused_context_fails_the_call) {
  opw_descriptor descriptor = scale_descriptor;
  const opw_value x = TENSOR(OPW_F32, (float[]){1}, 1);
  descriptor.kernel = echo;
  assert_contains(executed(registered(descriptor), REQUEST(x)),
                  "opw_return needs an output that is 'any'");
  descriptor.kernel = scale;
  descriptor.schema.attrs.count = 0;
  assert_contains(executed(registered(descriptor), REQUEST(x)), "not declared: by");
}

static opw_status keep_positives(const void *params, const opw_context *ctx) {
  (void)params;
  const float *x = ctx->inputs[0].tensor.data;
  int64_t count = 0;
  for (int64_t i = 0; i < opw_size(ctx, "N"); i++) {
    if (x[i] > 0) ((float *)ctx->outputs[0].data)[count++] = x[i];
    *(float *)ctx->outputs[1].data += x[i];
  }
  return opw_choose(ctx, "K", count);
}

TEST(chosen_sizes_and_sums_in_a_descriptor) {
  const opw_op *op = registered((opw_descriptor){
      .schema = {.inputs = OPW_ENTRIES({"x", "f32[N]"}),
                 .outputs = OPW_ENTRIES({"y", "f32[K <= N]"}, {"total", "sum f32[]"})},
      .kernel = keep_positives});
  opw_results results;
  OK(opw_execute(op, REQUEST(TENSOR(OPW_F32, ((float[]){1, -2, 3}), 3)), &results, &error));
  assert_true(((float *)results.items[0].tensor.data)[1] == 3 &&
              *(float *)results.items[1].tensor.data == 2);
  assert_string_equal(described(OPW_OK, &results), "f32[2] f32[]");
}

TEST(given_outputs) {
  const opw_op *op = registered(scale_descriptor);
  float data[4] = {1, 2, 3, 4};
  const opw_value low = TENSOR(OPW_F32, data, 3);
  OK(opw_execute(
      op, &(opw_request){OPW_VALUES(low), .outputs = OPW_VALUES(TENSOR(OPW_F32, data + 1, 3))},
      NULL, &error));
  assert_memory_equal(data, ((float[]){1, 2, 4, 6}),
                      sizeof data); /* read as it was, though they overlap */
  REFUSED(opw_execute(
              op, &(opw_request){OPW_VALUES(low), .outputs = OPW_VALUES(TENSOR(OPW_F32, data, 4))},
              NULL, &error),
          "output 0, for y, must be a dense and aligned f32[3]");
  REFUSED(opw_execute(op, &(opw_request){OPW_VALUES(low), .outputs = OPW_VALUES(low, low)}, NULL,
                      &error),
          "got 2 outputs");
  REFUSED(opw_execute(op, REQUEST(low), NULL, &error), "output 0");
}

static int lent, pooled;

static void *lend(void *self, size_t bytes, size_t alignment) {
  ++*(int *)self;
  return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

static void take_back(void *self, void *memory) {
  --*(int *)self;
  free(memory);
}

static opw_status backwards(void *self, int64_t count, opw_task *task, void *job) {
  for (*(int *)self = (int)count; count > 0; count--) task(count - 1, count, job);
  return OPW_OK;
}

TEST(dlpack_with_the_callers_allocator_and_pool) {
  enum { COUNT = 1 << 18 };
  static float data[2 * COUNT + 1]; /* a sparse initialiser this long hangs clang-tidy 14 */
  data[1] = 1;
  data[2 * COUNT - 1] = 4;
  const DLTensor x = {data,           {kDLCPU, 0},  1, {kDLFloat, 32, 1}, (int64_t[]){COUNT},
                      (int64_t[]){2}, sizeof(float)};
  const opw_request request = {OPW_VALUES(opw_from_dlpack(&x)),
                               .allocator = {&lent, lend, take_back}, .pool = {&pooled, backwards}};
  opw_results results;
  OK(opw_execute(registered(scale_descriptor), &request, &results, &error));
  DLManagedTensor *y = opw_to_dlpack(&results.items[0]);
  opw_release(results.owner);
  assert_true(pooled > 1 && lent == 1);
  const DLTensor *t = &y->dl_tensor;
  assert_true(t->device.device_type == kDLCPU && t->ndim == 1 && t->shape[0] == COUNT &&
              t->strides[0] == 1);
  assert_true(((float *)t->data)[0] == 2 && ((float *)t->data)[COUNT - 1] == 8);
  y->deleter(y);
  assert_int_equal(lent, 0);
  assert_null(opw_to_dlpack(&request.args.items[0]));
}

TEST(dlpack_types) {
  const DLDataType types[] = {{kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLInt, 8, 1},
                              {kDLUInt, 64, 1},  {6, 8, 1},          {kDLComplex, 128, 1},
                              {kDLFloat, 32, 4}, {kDLInt, 4, 1},     {10, 8, 1},
                              {12, 8, 1},        {8, 8, 1}};
  const opw_dtype ours[] = {OPW_F16,    OPW_BF16,   OPW_I8,           OPW_U64,
                            OPW_BOOL,   OPW_C128,   OPW_UNKNOWN_TYPE, OPW_UNKNOWN_TYPE,
                            OPW_F8E4M3, OPW_F8E5M2, OPW_UNKNOWN_TYPE};
  for (int i = 0; i < OPW_COUNT(types); i++) {
    assert_int_equal(opw_from_dlpack(&(DLTensor){.dtype = types[i]}).tensor.dtype, ours[i]);
  }
}

RUN_TESTS(CASE(every_part_has_a_getter), CASE(the_parameter_struct_reaches_the_kernel),
          CASE(types_may_follow_the_call), CASE(a_duplicate_gives_both_places),
          CASE(an_unknown_name_gives_null), CASE(a_registry_lists_in_order),
          CASE(faulty_descriptors_are_refused), CASE(faulty_arguments_are_refused),
          CASE(sizes_are_checked_before_overlaps_are_looked_for),
          CASE(any_takes_and_gives_every_kind), CASE(a_misused_context_fails_the_call),
          CASE(chosen_sizes_and_sums_in_a_descriptor), CASE(any_keeps_its_inputs_and_its_rule),
          CASE(given_outputs), CASE(dlpack_with_the_callers_allocator_and_pool), CASE(dlpack_types))
