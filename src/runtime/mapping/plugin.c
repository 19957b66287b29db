/* The public functions of plugins. */
#include <string.h>

#include "runtime/api/registry.h"
#include "runtime/mapping/mapper.h"
#include "schema/plugins/origins.h"

opw_value opw_take_attribute(opw_mapping *mapping, const char *name) {
  return mapping->mapper->take(mapping, name);
}

opw_status opw_set_attribute(opw_mapping *mapping, const char *name, opw_value value) {
  return mapping->mapper->set(mapping, name, value);
}

opw_status opw_set_inputs(opw_mapping *mapping, const char *const *names, int count) {
  return mapping->mapper->set_inputs(mapping, (opw_names){names, count});
}

opw_status opw_refuse_node(opw_mapping *mapping, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const opw_status status = mapping->mapper->refuse(mapping, format, arguments);
  va_end(arguments);
  return status;
}

typedef struct {
  opw_node node;
  opw_scope memory;
} owned_node;

typedef struct {
  opw_registry *registry;
  const char *framework;
  const opw_node *source;
  opw_attrs constants;
  owned_node *made;
} request;

static opw_value find_constant(opw_scope *scope, const opw_source_node *source, int input) {
  (void)scope;
  const opw_attrs constants = ((const request *)source->self)->constants;
  for (int i = 0; i < constants.count; i++) {
    if (strcmp(constants.items[i].name, source->node.inputs.items[input]) == 0)
      return constants.items[i].value;
  }
  return (opw_value){OPW_NONE};
}

static opw_names copy_names(opw_scope *scope, opw_names names) {
  const char **copies = OPW_NEW(scope, const char *, names.count);
  for (int i = 0; i < names.count; i++) copies[i] = opw_format(scope, "%s", names.items[i]);
  return (opw_names){copies, names.count};
}

static void map(opw_scope *scope, void *data) {
  request *r = data;
  opw_source_node source = {opw_framework_named(scope, r->framework, OPW_NOWHERE),
                            .node = *r->source, .constant = find_constant, .self = r};
  source.origin = opw_parse_origin(scope, source.framework, r->source->op, OPW_NOWHERE);
  const opw_origin_owner *owner = opw_find_origin_owner(scope, opw_registry_origins(r->registry),
                                                        source.framework, source.origin);
  if (!owner) return;
  opw_node node = opw_apply_plugin(scope, owner->op, owner->plugin, &source).node;
  node.inputs = copy_names(scope, node.inputs);
  node.outputs = copy_names(scope, node.outputs);
  if (node.name) node.name = opw_format(scope, "%s", node.name);
  r->made = OPW_NEW(scope, owned_node, 1);
  r->made->node = node;
}

opw_status opw_map_node(opw_registry *registry, const char *framework, const opw_node *source,
                        opw_attrs constants, opw_node **out_node, opw_error *error) {
  request r = {registry, framework, source, constants};
  opw_scope memory = {0};
  const opw_status status = opw_scope_run(&memory, map, &r, error);
  *out_node = r.made ? &r.made->node : NULL;
  if (r.made) r.made->memory = memory;
  if (!r.made) opw_scope_release(&memory);
  return status;
}

void opw_node_free(opw_node *node) {
  if (!node) return;
  opw_scope memory = ((owned_node *)node)->memory;
  opw_scope_release(&memory);
}
