#include <string.h>

#include "base/table.h"
#include "runtime/graph/graph.h"
#include "runtime/mapping/mapper.h"

typedef struct {
  opw_mapping mapping;
  opw_scope *scope;
  const opw_schema *schema;
  const opw_source_node *source;
  opw_declared declared;
  bool *taken;      /* by the source's attribute */
  bool *consumed;   /* by its input: it has become an attribute */
  opw_value *attrs; /* ours */
  /* A callback's request, which runs as a job since it must not jump out of the callback. */
  const char *name;
  opw_value value;
  opw_status failure;
} mapper;

static opw_value take_given(const mapper *m, const char *name) {
  const opw_attrs attrs = m->source->node.attrs;
  for (int i = 0; i < attrs.count; i++) {
    if (strcmp(attrs.items[i].name, name) != 0) continue;
    m->taken[i] = true;
    return attrs.items[i].value;
  }
  return (opw_value){OPW_NONE};
}

static opw_value take(opw_mapping *mapping, const char *name) {
  const mapper *m = (mapper *)mapping;
  const opw_value given = take_given(m, name);
  const opw_value *fallback = opw_find_attr(m->declared.attrs, name);
  return !given.kind && fallback ? *fallback : given;
}

static void set_job(opw_scope *scope, void *data) {
  const mapper *m = data;
  const int attr = opw_find_entry(m->schema->definition->attrs, m->name);
  if (attr == OPW_NO_INDEX) opw_refuse_unknown_attr(scope, m->schema, m->name);
  m->attrs[attr] = opw_convert_attr(scope, m->schema, &m->schema->attrs[attr], m->value);
}

static void copy_inputs(opw_scope *scope, void *data) {
  opw_names *inputs = &((mapper *)data)->mapping.inputs;
  const char **names = OPW_NEW(scope, const char *, inputs->count);
  for (int i = 0; i < inputs->count; i++)
    names[i] = opw_format(scope, "%s", inputs->items[i] ? inputs->items[i] : "");
  inputs->items = names;
}

static opw_status serve(mapper *m, opw_job *job) {
  if (!m->failure) m->failure = opw_scope_run(m->scope, job, m, m->scope->error);
  return m->failure;
}

static opw_status set(opw_mapping *mapping, const char *name, opw_value value) {
  mapper *m = (mapper *)mapping;
  m->name = name;
  m->value = value;
  return serve(m, set_job);
}

static opw_status set_inputs(opw_mapping *mapping, opw_names names) {
  mapping->inputs = names;
  return serve((mapper *)mapping, copy_inputs);
}

static opw_status refuse(opw_mapping *mapping, const char *format, va_list arguments) {
  mapper *m = (mapper *)mapping;
  if (m->failure) return m->failure;
  m->failure = opw_error_set(m->scope->error, OPW_INVALID, "%s: ", m->schema->name);
  opw_error_addv(m->scope->error, format, arguments);
  return m->failure;
}

static opw_status lack(opw_mapping *mapping, const char *function) {
  return opw_refuse_node(mapping, OPW_LACKS "%s", function);
}

static opw_value constant_input(mapper *m, const opw_attr *attr, int input) {
  const opw_source_node *source = m->source;
  if (input >= source->node.inputs.count || !*source->node.inputs.items[input])
    return (opw_value){OPW_NONE};
  const opw_value value =
      source->constant ? source->constant(m->scope, source, input) : (opw_value){OPW_NONE};
  if (!value.kind || (value.kind == OPW_TENSOR && !value.tensor.data)) {
    opw_raise(m->scope, OPW_NOWHERE,
              "%s: attribute %s comes from input %d, '%s', which is not a constant of numbers",
              m->schema->name, attr->entry->name, input, source->node.inputs.items[input]);
  }
  m->consumed[input] = true;
  return value;
}

/* With a callback, an attribute of the same name may be meant for that to convert. */
static void map_attrs(mapper *m, const opw_compiled_plugin *plugin) {
  for (int i = 0; i < m->schema->attr_count; i++) {
    const opw_attr_source *from = &plugin->attrs[i];
    const opw_attr *attr = &m->schema->attrs[i];
    m->attrs[i] = from->input != OPW_NO_INDEX ? constant_input(m, attr, from->input)
                  : from->name                ? take_given(m, from->name)
                                              : from->constant;
    if (!plugin->plugin->map)
      m->attrs[i] = opw_convert_attr(m->scope, m->schema, attr, m->attrs[i]);
  }
}

static void map_inputs(mapper *m, const opw_compiled_plugin *plugin) {
  const opw_names theirs = m->source->node.inputs;
  opw_words ours = {0};
  for (int i = 0; plugin->inputs && i < m->schema->input_count; i++) {
    if (plugin->inputs[i] != OPW_NO_INDEX && plugin->inputs[i] < theirs.count &&
        !m->schema->inputs[i].several)
      m->consumed[plugin->inputs[i]] = true;
  }
  for (int i = 0; i < (plugin->inputs ? m->schema->input_count : 1); i++) {
    const int first = plugin->inputs ? plugin->inputs[i] : 0;
    if (plugin->inputs && !m->schema->inputs[i].several) {
      opw_words_add(m->scope, &ours,
                    first != OPW_NO_INDEX && first < theirs.count ? theirs.items[first] : "");
      continue;
    }
    for (int j = first; j < theirs.count; j++) { /* all from there on that nothing else takes */
      if (!m->consumed[j]) opw_words_add(m->scope, &ours, theirs.items[j]);
      m->consumed[j] = true;
    }
  }
  for (int i = 0; i < theirs.count && !plugin->plugin->map; i++) {
    if (!m->consumed[i] && *theirs.items[i])
      opw_raise(m->scope, OPW_NOWHERE,
                "%s: nothing takes input %d, '%s'; name it under the plugin's inputs:",
                m->schema->name, i, theirs.items[i]);
  }
  m->mapping.inputs = (opw_names){ours.items, ours.count};
}

static void call_back(mapper *m, opw_map_function *function) {
  const opw_status status = function(&m->mapping);
  if (status && !m->failure)
    opw_raise(
        m->scope, OPW_NOWHERE,
        "%s: the plugin's callback returned %d; it should return OPW_OK, or opw_refuse_node(...)",
        m->schema->name, (int)status);
  opw_scope_check(m->scope, m->failure);
  for (int i = 0; i < m->schema->attr_count; i++)
    m->attrs[i] = opw_convert_attr(m->scope, m->schema, &m->schema->attrs[i], m->attrs[i]);
}

/* One of ours that has no value and could take this one, or NULL. A required one is likelier. */
static const char *likely_attr(const mapper *m, opw_kind kind) {
  const char *found = NULL;
  for (int i = m->schema->attr_count - 1; i >= 0; i--) {
    const opw_attr *attr = &m->schema->attrs[i];
    if (!m->attrs[i].kind && opw_suits_attr(attr, kind) && (!found || opw_is_required(attr)))
      found = attr->entry->name;
  }
  return found;
}

static void check_all_taken(const mapper *m, const opw_compiled_plugin *plugin) {
  const opw_attrs attrs = m->source->node.attrs;
  for (int i = 0; i < attrs.count - m->source->implied_count && !plugin->ignores_all; i++) {
    const char *name = attrs.items[i].name;
    if (m->taken[i] || opw_words_find(opw_words_of(plugin->plugin->ignore), name) >= 0) continue;
    const char *ours = likely_attr(m, attrs.items[i].value.kind);
    const char *fix = ours ? opw_format(m->scope, "add '%s: %s' to the plugin's attrs:", ours, name)
                           : "give the operator one for it";
    opw_raise(m->scope, OPW_NOWHERE,
              "%s: nothing maps the attribute '%s'; %s, or add 'ignore: [%s]' to the plugin",
              m->schema->name, name, fix, name);
  }
}

/* A reference to the function's attribute is kept, so a call that omits that gets our default. */
static void check_unsure(const mapper *m, const opw_attr *attr, const char *theirs,
                         opw_value omitted) {
  if (opw_is_own_default(attr, omitted)) return;
  opw_raise(
      m->scope, OPW_NOWHERE,
      "%s: a call of the function leaves out what '%s' refers to, and the default of %s is "
      "not the node's; give it in every call, or inline the function first, with onnx.inliner",
      m->schema->name, theirs, attr->entry->name);
}

static void fill_omitted(mapper *m, const opw_compiled_plugin *plugin) {
  for (int i = 0; i < m->schema->attr_count; i++) {
    const opw_attr *attr = &m->schema->attrs[i];
    const char *theirs = plugin->attrs[i].name;
    const bool unsure = theirs && opw_words_find(m->source->unsure, theirs) >= 0;
    if (m->attrs[i].kind && !unsure) continue;
    const opw_omission omitted = opw_when_omitted(m->scope, plugin, i, m->declared);
    if (omitted.refusal)
      opw_raise(m->scope, OPW_NOWHERE, "%s: %s", m->schema->name, omitted.refusal);
    const opw_value value = opw_convert_attr(m->scope, m->schema, attr, omitted.value);
    if (unsure) check_unsure(m, attr, theirs, value);
    if (!unsure) m->attrs[i] = value;
  }
}

static int *find_positions(opw_scope *scope, opw_names ours, opw_names theirs) {
  int *positions = OPW_NEW(scope, int, ours.count);
  opw_table by_name = {0};
  for (int i = 0; i < ours.count; i++) {
    if (i < theirs.count && ours.items[i] == theirs.items[i]) {
      positions[i] = *ours.items[i] ? i : OPW_NO_INDEX;
      continue;
    }
    for (int j = by_name.count ? 0 : theirs.count; j-- > 0;)
      opw_table_put(scope, &by_name, theirs.items[j], &theirs.items[j]);
    const char *const *found = *ours.items[i] ? opw_table_get(&by_name, ours.items[i]) : NULL;
    positions[i] = found ? (int)(found - theirs.items) : OPW_NO_INDEX;
  }
  return positions;
}

opw_mapped_node opw_apply_plugin(opw_scope *scope, const opw_op *op,
                                 const opw_compiled_plugin *plugin, const opw_source_node *source) {
  static const struct opw_mapper services = {take, set, set_inputs, refuse, sizeof services, lack};
  const opw_schema *schema = op->schema;
  if (source->stateful && !schema->definition->stateful) {
    opw_raise(scope, OPW_NOWHERE,
              "%s: their operator is stateful, and calls of this one may be merged or folded; give "
              "it 'stateful: true'",
              schema->name);
  }
  opw_node shown = source->node;
  if (plugin->plugin->map) shown.op = opw_origin_text(scope, source->origin);
  mapper m = {{&shown, .mapper = &services},
              scope,
              schema,
              source,
              source->declared.known ? source->declared
                                     : opw_standard_attrs(scope, source->framework, source->origin),
              OPW_NEW(scope, bool, shown.attrs.count),
              OPW_NEW(scope, bool, shown.inputs.count),
              OPW_NEW(scope, opw_value, schema->attr_count)};
  map_attrs(&m, plugin);
  map_inputs(&m, plugin);
  if (plugin->plugin->map) call_back(&m, plugin->plugin->map);
  check_all_taken(&m, plugin);
  fill_omitted(&m, plugin);
  const char *name = schema->definition->name;
  opw_mapped_node mapped = {
      op,
      name == schema->name ? "" : opw_copy(scope, name, (size_t)(schema->name - name) - 2),
      {name, m.mapping.inputs, shown.outputs, .name = shown.name}};
  const bool ends_in_options =
      !schema->variadic_inputs || schema->inputs[schema->input_count - 1].optional;
  while (mapped.node.inputs.count && ends_in_options &&
         !*mapped.node.inputs.items[mapped.node.inputs.count - 1])
    mapped.node.inputs.count--;
  opw_named *attrs = OPW_NEW(scope, opw_named, schema->attr_count);
  mapped.node.attrs.items = attrs;
  for (int i = 0; i < schema->attr_count; i++) {
    if (m.attrs[i].kind)
      attrs[mapped.node.attrs.count++] = (opw_named){schema->attrs[i].entry->name, m.attrs[i]};
  }
  mapped.positions = find_positions(scope, mapped.node.inputs, shown.inputs);
  opw_verify_mapped(scope, source, m.attrs, &mapped);
  return mapped;
}
