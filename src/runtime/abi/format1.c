#include "runtime/abi/format1.h"

#include "schema/rules/parse.h"

/* The layout, which never changes. Each struct of a definition is the start of today's. */

typedef struct {
  const char *name, *rule;
  const void *rest[7];
} entry_1;

typedef struct {
  const entry_1 *items;
  int count;
} entries_1;

typedef struct {
  opw_context_function *validate, *infer;
  const void *rest[9];
} callbacks_1;

typedef struct {
  const char *name, *doc;
  opw_place at;
  entries_1 types, inputs, attrs, outputs, let, require, counts, in_place;
  entry_1 parallel, flops, grad;
  const char *inherits;
  bool is_private, cross_devices, no_fillers, partial_shapes;
  callbacks_1 callbacks;
  const void *rest[9];
} definition_1;

typedef struct {
  int format, op_count;
  const char *name, *description, *source;
  const definition_1 *definitions;
  opw_kernel *const *const *kernels;
  const void *thunks;
  const opw_accelerator *accelerator;
  opw_kernel *const *const *device_kernels;
} tables_1;

enum {
  PLUGIN_SIZE = 128,
  ACCELERATOR_SIZE = 80,
  TYPE_COUNT = 16,
  MOST_LEVELS = 3, /* on x86-64 */
#ifdef __x86_64__
  LEVEL_COUNT = MOST_LEVELS,
#else
  LEVEL_COUNT = 1,
#endif
};

const opw_tables *opw_migrate_format1(opw_scope *scope, const void *stored) {
  const tables_1 *old = stored;
  opw_built_op *ops = OPW_NEW(scope, opw_built_op, old->op_count);
  for (int i = 0; i < old->op_count; i++) {
    ops[i] = (opw_built_op){(const void *)&old->definitions[i], old->kernels[i],
                            old->accelerator ? old->device_kernels[i] : NULL};
  }
  opw_tables *tables = OPW_NEW(scope, opw_tables, 1);
  *tables = (opw_tables){.format = 2,
                         .op_count = old->op_count,
                         .name = old->name,
                         .size = sizeof *tables,
                         .op_size = sizeof *ops,
                         .definition_size = sizeof(definition_1),
                         .entry_size = sizeof(entry_1),
                         .callbacks_size = sizeof(callbacks_1),
                         .plugin_size = PLUGIN_SIZE,
                         .accelerator_size = ACCELERATOR_SIZE,
                         .description = old->description,
                         .source = old->source,
                         .ops = ops,
                         .accelerator = old->accelerator,
                         .level_count = LEVEL_COUNT,
                         .type_count = TYPE_COUNT};
  return tables;
}

static opw_status refuse(const opw_context *ctx) {
  return opw_fail(ctx,
                  "this has library format 2, which the library that runs this subgraph is too old "
                  "to read; rebuild that one");
}

static opw_status refusing_kernel(const void *params, const opw_context *ctx) {
  (void)params;
  return refuse(ctx);
}

/* It takes whatever the operator does, so that no other complaint comes first. */
static definition_1 refusing_definition(opw_scope *scope, const opw_definition *own) {
  static const entry_1 any[] = {{"opw_inputs", "any"}, {"opw_outputs", "any"}};
  entry_1 *attrs = OPW_NEW(scope, entry_1, own->attrs.count);
  for (int i = 0; i < own->attrs.count; i++) {
    const opw_kind kind = opw_parse_attr(scope, &own->attrs.items[i], own->types).kind;
    attrs[i] = (entry_1){own->attrs.items[i].name, opw_format(scope, "%s?", opw_kind_name(kind))};
  }
  return (definition_1){own->name,
                        .inputs = {&any[0], 1},
                        .attrs = {attrs, own->attrs.count},
                        .outputs = {&any[1], 1},
                        .partial_shapes = true,
                        .callbacks.infer = refuse};
}

const void *opw_format1_refusals(opw_scope *scope, const opw_tables *own) {
  static opw_kernel *const levels[MOST_LEVELS] = {refusing_kernel, refusing_kernel,
                                                  refusing_kernel};
  definition_1 *definitions = OPW_NEW(scope, definition_1, own->op_count);
  opw_kernel *const **kernels = OPW_NEW(scope, opw_kernel *const *, own->op_count);
  for (int i = 0; i < own->op_count; i++) {
    definitions[i] = refusing_definition(scope, own->ops[i].definition);
    kernels[i] = levels;
  }
  tables_1 *tables = OPW_NEW(scope, tables_1, 1);
  *tables = (tables_1){1, own->op_count, own->name, .definitions = definitions, .kernels = kernels};
  return tables;
}

bool opw_are_format1_refusals(const void *stored) {
  const tables_1 *tables = stored;
  return tables->format == 1 && !tables->source;
}
