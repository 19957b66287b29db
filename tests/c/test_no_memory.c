/* Fails the Nth allocation, for every N. LeakSanitizer sees whatever that leaves behind. */
#include <errno.h>

#include "rules.h"
#include "runtime/call.h"

static int allocations, failing;

/* NOLINTBEGIN(*-reserved-identifier): the linker's names */
int __real_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size) {
  return ++allocations == failing ? ENOMEM : __real_posix_memalign(out, alignment, size);
}
/* NOLINTEND(*-reserved-identifier) */

static void fail_each_allocation(opw_status attempt(opw_error *)) {
  for (failing = 1;; failing++) {
    allocations = 0;
    opw_error error;
    const opw_status status = attempt(&error);
    if (allocations < failing) {
      assert_true(status == OPW_OK && failing > 1);
      break;
    }
    assert_int_not_equal(status, OPW_OK);
    assert_contains(error.message, "memory");
  }
  failing = 0;
}

static const char rule[] =
    "types: {T: [f32, f64]}, inputs: {x: 'T[N, D]'}, attrs: {p: 'int[] = [1]'}, parallel: N,"
    "flops: 1e9, outputs: {y: 'sum T[D]'}";

static opw_status read_rule(opw_error *error) {
  opw_scope scope = {0};
  const opw_status status = opw_scope_run(&scope, compile_rule, &(rule_job){rule, NULL}, error);
  opw_scope_release(&scope);
  return status;
}

TEST(reading_a_definition) { fail_each_allocation(read_rule); }

static opw_status hungry_kernel(const void *args, const opw_context *ctx) {
  (void)args;
  return opw_scratch(ctx, 100) ? OPW_OK : opw_fail(ctx, "no memory");
}

static opw_status unwanted(void *self, int result, opw_dtype dtype, int rank, const int64_t *shape,
                           void **out_data, opw_error *error) {
  (void)self, (void)result, (void)dtype, (void)rank, (void)shape, (void)error;
  *out_data = NULL;
  return OPW_OK;
}

static const opw_schema *schema;

static opw_status call_on_a_view(opw_error *error) {
  float data[8] = {0};
  opw_value x = TENSOR(OPW_F32, data, 4, 2);
  x.tensor.strides = SIZES(1, 4);
  opw_kernel *const kernels[] = {hungry_kernel};
  return opw_call(&(opw_op){schema, kernels}, ARGS(x), &(opw_host){.allocate = unwanted}, error);
}

TEST(calling) {
  schema = schema_of(rule);
  fail_each_allocation(call_on_a_view);
}

RUN_TESTS(CASE(reading_a_definition), CASE(calling))
