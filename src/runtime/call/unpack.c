#include "runtime/call/unpack.h"

#include "runtime/call/kinds.h"
#include "runtime/call/subgraphs.h"

typedef struct {
  opw_value *value;
  const char *kinds;
  const opw_op *op;
  opw_kind kind;
} job;

static void unpack_any(opw_scope *scope, void *data) {
  const job *j = data;
  *j->value = opw_from_tensors(scope, j->kinds, *j->value);
}

static void unpack_text(opw_scope *scope, void *data) {
  const job *j = data;
  const opw_bytes text = {j->value->list.text, (size_t)j->value->list.count};
  *j->value = j->op->subgraphs->read_text(scope, j->op, j->kind, text);
}

opw_status opw_unpack_attrs(opw_scope *scope, const opw_op *op, opw_value *args, opw_error *error) {
  const opw_schema *schema = op->schema;
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_kind kind = schema->attrs[i].kind;
    job j = {&args[schema->input_count + i], NULL, op, kind};
    if (j.value->kind != OPW_STRING || (kind != OPW_GRAPH && kind != OPW_TENSOR)) continue;
    const opw_status status = opw_scope_run(scope, unpack_text, &j, error);
    if (status)
      return opw_error_prefix(error, status, "%s: attribute %s: ", schema->name,
                              schema->attrs[i].entry->name);
  }
  return OPW_OK;
}

opw_status opw_unpack_arguments(opw_scope *scope, const opw_op *op, const char *kinds,
                                const opw_value *args, opw_value *out_args, opw_error *error) {
  const opw_schema *schema = op->schema;
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) out_args[i] = args[i];
  if (kinds && schema->takes_any && args[schema->input_count - 1].kind == OPW_LIST) {
    const opw_status status =
        opw_scope_run(scope, unpack_any, &(job){&out_args[schema->input_count - 1], kinds}, error);
    if (status) return opw_error_prefix(error, status, "%s: ", schema->name);
  }
  return opw_unpack_attrs(scope, op, out_args, error);
}
