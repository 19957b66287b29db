/* One kernel for every operator, which touches all the memory that the call path promises it. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "runtime/abi/isa.h"
#include "runtime/api/registry.h"
#include "runtime/call/context.h"

static size_t promised_bytes(const opw_tensor *tensor) {
  fuzz_expect(tensor->data && opw_is_dense(tensor) && opw_is_aligned(tensor),
              "a kernel's tensors are dense and aligned");
  return (size_t)opw_elements(tensor) * opw_dtype_size(tensor->dtype);
}

static unsigned digest(const opw_value *values, int64_t count) {
  unsigned sum = 0;
  for (int64_t i = 0; i < count; i++) {
    if (values[i].kind == OPW_LIST) sum += digest(values[i].list.values, values[i].list.count);
    const size_t bytes = values[i].kind == OPW_TENSOR ? promised_bytes(&values[i].tensor) : 0;
    for (size_t at = 0; at < bytes; at++)
      sum = 3 * sum + (sum >> 8) + ((const unsigned char *)values[i].tensor.data)[at];
  }
  return sum;
}

static opw_status kernel(const void *params, const opw_context *ctx) {
  (void)params;
  const opw_schema *schema = ctx->slice->call->schema;
  /* An output may be an input's memory, so only the first slice reads or writes. */
  if (ctx->begin) return OPW_OK;
  const unsigned sum = digest(ctx->inputs, ctx->input_count);
  for (const opw_tensor *out = ctx->outputs; out < ctx->outputs + ctx->output_count; out++) {
    if (out->data)
      memset(out->data, out->dtype == OPW_BOOL ? 0 : (int)(sum % 61), promised_bytes(out));
  }
  for (opw_name_set rest = schema->chosen; rest; rest &= rest - 1) {
    const char *name = schema->names[opw_first(rest)].text;
    opw_choose(ctx, name, opw_size(ctx, name) - sum % 3);
  }
  const int graph = opw_find_entry(schema->definition->attrs, "body");
  if (!schema->gives_any) return OPW_OK;
  opw_results results = {ctx->inputs, ctx->input_count};
  if (graph != OPW_NO_INDEX && schema->attrs[graph].kind == OPW_GRAPH)
    OPW_TRY(
        opw_run(ctx, opw_attribute(ctx, "body").graph, ctx->inputs, ctx->input_count, &results));
  for (int i = 0; i < results.count; i++) opw_return(ctx, results.items[i]);
  opw_release(results.owner);
  return OPW_OK;
}

static void free_registry(void *registry) { opw_registry_free(registry); }

opw_registry *fuzz_register(opw_scope *scope, const opw_library *library) {
  static opw_kernel *variants[OPW_ISA_COUNT * OPW_MAX_VARIANTS];
  for (int i = 0; i < OPW_COUNT(variants) && !variants[i]; i++) variants[i] = kernel;
  opw_built_op *ops = OPW_NEW(scope, opw_built_op, library->count);
  for (int i = 0; i < library->count; i++)
    ops[i] = (opw_built_op){library->ops[i]->definition, variants};
  opw_tables *tables = OPW_NEW(scope, opw_tables, 1);
  *tables =
      (opw_tables){OPW_TABLES_LAYOUT, .op_count = library->count,   .name = library->name,
                   .ops = ops,        .level_count = OPW_ISA_COUNT, .type_count = OPW_DTYPE_COUNT};
  opw_registry *registry = opw_registry_new();
  opw_defer(scope, free_registry, registry);
  opw_scope_check(scope, opw_register_tables(registry, tables, "fuzz", scope->error));
  return registry;
}

static void *allocate(void *self, size_t bytes, size_t alignment) {
  (void)self;
  void *memory = NULL;
  return bytes > 1 << 20 || posix_memalign(&memory, alignment, bytes) ? NULL : memory;
}

static void release(void *self, void *memory) {
  (void)self;
  free(memory);
}

const opw_allocator fuzz_allocator = {NULL, allocate, release};
