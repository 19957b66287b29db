#include "hosts/python/exports.h"

#include "runtime/isa.h"

int opwright_format(void) { return OPW_LIBRARY_FORMAT; }

const char *opwright_describe(void) { return opw_built.description; }

const char *opwright_open(opw_error *error) {
  const opw_module *module = opw_module_get(error);
  return module ? opw_isas[module->level].name : NULL;
}

opw_status opwright_infer(int op, const opw_value *args, opw_trace *trace, opw_result *out_results,
                          opw_error *error) {
  const opw_module *module = opw_module_get(error);
  if (!module) return OPW_FAILED;
  opw_match match;
  OPW_TRY(opw_match_args(&match, module->ops[op].schema, args, trace, error));
  for (int i = 0; i < match.schema->output_count + match.schema->mut_count; i++) {
    OPW_TRY(opw_match_output(&match, i, &out_results[i]));
  }
  return OPW_OK;
}

typedef struct {
  const opw_schema *schema;
  opw_python_allocate *allocate;
} caller;

static opw_status allocate_result(void *self, int result, opw_dtype dtype, int rank,
                                  const int64_t *shape, void **out_data, opw_error *error) {
  const caller *python = self;
  *out_data = python->allocate(result, dtype, rank, shape);
  if (*out_data) return OPW_OK;
  return opw_error_set(error, OPW_NO_MEMORY, "%s: no memory for output %s", python->schema->name,
                       python->schema->outputs[result].entry->name);
}

opw_status opwright_call(int op, const opw_value *args, opw_python_allocate *allocate,
                         opw_error *error) {
  const opw_module *module = opw_module_get(error);
  if (!module) return OPW_FAILED;
  caller python = {module->ops[op].schema, allocate};
  const opw_host host = {.self = &python, .allocate = allocate_result};
  return opw_call(&module->ops[op], args, &host, error);
}
