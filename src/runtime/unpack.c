#include "runtime/unpack.h"

#include "runtime/graph/onnx.h"
#include "runtime/kinds.h"
#include "runtime/registry.h"

typedef struct {
  opw_value *value;
  const char *kinds;
  const opw_op *op;
} job;

static void unpack_any(opw_scope *scope, void *data) {
  const job *j = data;
  *j->value = opw_from_tensors(scope, j->kinds, *j->value);
}

static opw_bytes text_of(const opw_value *value) {
  return (opw_bytes){value->list.text, (size_t)value->list.count};
}

static void unpack_tensor(opw_scope *scope, void *data) {
  const job *j = data;
  *j->value = opw_tensor_from_text(scope, text_of(j->value));
}

static void release_graph(void *graph) { opw_graph_free(graph); }

static void unpack_graph(opw_scope *scope, void *data) {
  const job *j = data;
  opw_registry *registry = j->op->registry ? j->op->registry : j->op->find_registry(scope->error);
  if (!registry) opw_raise_no_memory(scope);
  opw_graph *graph = NULL;
  opw_scope_check(scope, opw_graph_from_text(registry, text_of(j->value), &graph, scope->error));
  opw_defer(scope, release_graph, graph);
  *j->value = (opw_value){OPW_GRAPH, .graph = graph};
}

opw_status opw_unpack_attrs(opw_scope *scope, const opw_op *op, opw_value *args, opw_error *error) {
  const opw_schema *schema = op->schema;
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_kind kind = schema->attrs[i].kind;
    job j = {&args[schema->input_count + i], NULL, op};
    if (j.value->kind != OPW_STRING || (kind != OPW_GRAPH && kind != OPW_TENSOR)) continue;
    const opw_status status =
        opw_scope_run(scope, kind == OPW_GRAPH ? unpack_graph : unpack_tensor, &j, error);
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
