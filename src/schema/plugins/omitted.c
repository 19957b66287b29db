#include "schema/plugins/omitted.h"

#include <string.h>

#include "schema/rules/elements.h"

const opw_value *opw_find_attr(opw_attrs attrs, const char *name) {
  for (int i = 0; i < attrs.count; i++) {
    if (strcmp(attrs.items[i].name, name) == 0) return &attrs.items[i].value;
  }
  return NULL;
}

bool opw_suits_attr(const opw_attr *attr, opw_kind kind) {
  return attr->kind == kind ||
         (kind == OPW_INT && (attr->kind == OPW_FLAG || attr->kind == OPW_FLOAT));
}

static bool same_element(const opw_tensor *a, const opw_tensor *b, int64_t at) {
  opw_slot x;
  opw_slot y;
  opw_read_elements(a, at, 1, &x);
  opw_read_elements(b, at, 1, &y);
  const bool real_a = opw_dtype_is_real(a->dtype);
  const bool real_b = opw_dtype_is_real(b->dtype);
  if (!real_a && !real_b) return x.integer == y.integer;
  return (real_a ? (float)x.real : (float)x.integer) == (real_b ? (float)y.real : (float)y.integer);
}

bool opw_is_own_default(const opw_attr *attr, opw_value value) {
  if (!value.kind) return true;
  if (value.kind == OPW_DTYPE)
    return attr->fallback.kind == OPW_DTYPE && attr->fallback.integer == value.integer;
  opw_tensor ours;
  opw_tensor theirs;
  if (value.kind == OPW_TENSOR || !opw_as_tensor(&attr->fallback, &ours) ||
      !opw_as_tensor(&value, &theirs) || opw_elements(&ours) != opw_elements(&theirs))
    return false;
  for (int64_t i = 0; i < opw_elements(&ours); i++) {
    if (!same_element(&ours, &theirs, i)) return false;
  }
  return true;
}

static bool is_spoken_for(const opw_compiled_plugin *plugin, const char *theirs) {
  for (int i = 0; i < plugin->schema->attr_count; i++) {
    if (plugin->attrs[i].name && strcmp(plugin->attrs[i].name, theirs) == 0) return true;
  }
  return plugin->ignores_all || opw_words_find(opw_words_of(plugin->plugin->ignore), theirs) >= 0;
}

/* Their operator has no attribute of this name, so ours is our own affair, unless one of theirs
 * that the plugin does not mention may be the same thing. */
static opw_omission without_source(opw_scope *scope, const opw_compiled_plugin *plugin,
                                   const opw_attr *attr, opw_attrs theirs) {
  for (int i = 0; i < theirs.count && !plugin->plugin->map && !plugin->plugin->map_name; i++) {
    const opw_named *other = &theirs.items[i];
    if (!opw_suits_attr(attr, other->value.kind) || is_spoken_for(plugin, other->name) ||
        opw_is_own_default(attr, other->value))
      continue;
    return (opw_omission){
        .refusal = opw_format(scope,
                              "nothing maps the attribute '%s', which has a default where a node "
                              "omits it; add '%s: %s' to the plugin's attrs:, or add 'ignore: "
                              "[%s]' to the plugin",
                              other->name, attr->entry->name, other->name, other->name)};
  }
  return (opw_omission){0};
}

static const char *ask(opw_scope *scope, const opw_attr *attr, const opw_attr_source *source,
                       const char *hint) {
  const char *ours = attr->entry->name;
  const char *theirs = source->name ? source->name : opw_format(scope, "input %d", source->input);
  return opw_format(scope,
                    "attribute %s comes from '%s', which the node omits, and what its framework "
                    "then takes is not known%s; write that under the plugin's attrs:, as in '%s: "
                    "%s = %s', or if their operator has no such thing, put %s under constants:",
                    ours, theirs, hint, ours, theirs, attr->optional ? "none" : "<value>", ours);
}

static const char *suggest_among(opw_scope *scope, const char *name, opw_attrs theirs) {
  opw_words names = {0};
  for (int i = 0; i < theirs.count; i++) opw_words_add(scope, &names, theirs.items[i].name);
  return opw_format(scope, " (their operator has no '%s'%s)", name,
                    opw_suggest(scope, name, names));
}

opw_omission opw_when_omitted(opw_scope *scope, const opw_compiled_plugin *plugin, int attr,
                              opw_declared theirs) {
  const opw_attr *ours = &plugin->schema->attrs[attr];
  const opw_attr_source *source = &plugin->attrs[attr];
  if (source->states_default) return (opw_omission){source->stated_default};
  if (!source->name && source->input == OPW_NO_INDEX)
    return without_source(scope, plugin, ours, theirs.attrs);
  const opw_value *declared = source->name ? opw_find_attr(theirs.attrs, source->name) : NULL;
  if (declared && declared->kind) return (opw_omission){*declared};
  if (source->name && theirs.known && !declared) {
    if (opw_find_entry(plugin->plugin->attrs, ours->entry->name) == OPW_NO_INDEX)
      return without_source(scope, plugin, ours, theirs.attrs);
    return (opw_omission){
        .refusal = ask(scope, ours, source, suggest_among(scope, source->name, theirs.attrs))};
  }
  /* The kernel of an optional attribute sees for itself that the node has none. */
  return (opw_omission){.refusal = ours->optional ? NULL : ask(scope, ours, source, "")};
}
