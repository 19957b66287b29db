#include "models/map.h"

#include <string.h>

#include "models/survey.h"
#include "runtime/api/registry.h"
#include "schema/plugins/origins.h"
#include "support/source.h"
#include "support/warnings.h"

/* The nodes of one origin that a plugin takes, nearly takes, or that nothing does. */
typedef struct tally {
  opw_origin origin;
  const opw_origin_owner *owner;
  bool standard;
  int count;
  struct tally *next; /* of the same type */
} tally;

typedef struct {
  opw_visitor visitor;
  opw_scope *scope;
  opw_registry *registry;
  const opw_walk *walk;
  opw_framework framework;
  opw_table by_type;
  tally **tallies;
  int count;
  const opw_source_node *source;
  opw_mapped_node *mapped;
  opw_text report;
} mapping;

static tally *tally_of(mapping *m, opw_origin origin) {
  tally *first = opw_table_get(&m->by_type, origin.type);
  for (tally *t = first; t; t = t->next) {
    if (t->origin.first == origin.first && strcmp(t->origin.domain, origin.domain) == 0) return t;
  }
  tally *t = OPW_NEW(m->scope, tally, 1);
  origin.type = opw_format(m->scope, "%s", origin.type);
  origin.domain = opw_format(m->scope, "%s", origin.domain);
  *t = (tally){
      origin,
      opw_find_origin_owner(m->scope, opw_registry_origins(m->registry), m->framework, origin),
      .next = first};
  opw_table_put(m->scope, &m->by_type, origin.type, t);
  return *OPW_PUSH(m->scope, m->tallies, m->count) = t;
}

static bool wants(opw_visitor *visitor, opw_origin origin, bool standard) {
  tally *t = tally_of((mapping *)visitor, origin);
  t->standard = standard;
  t->count++;
  return t->owner;
}

static void apply(opw_scope *scope, void *data) {
  mapping *m = data;
  const opw_origin_owner *owner = tally_of(m, m->source->origin)->owner;
  m->mapped = OPW_NEW(scope, opw_mapped_node, 1);
  *m->mapped = opw_apply_plugin(scope, owner->op, owner->plugin, m->source);
}

static const opw_mapped_node *visit(opw_visitor *visitor, const opw_source_node *source) {
  mapping *m = (mapping *)visitor;
  m->source = source;
  const opw_status status = opw_scope_run(m->scope, apply, m, m->scope->error);
  if (!status) return m->mapped;
  const opw_node *node = &source->node;
  const bool named = node->name && *node->name;
  opw_error_prefix(m->scope->error, status,
                   "the %s node %s '%.200s': ", opw_origin_text(m->scope, source->origin),
                   named ? "named" : "that makes",
                   named                 ? node->name
                   : node->outputs.count ? node->outputs.items[0]
                                         : "");
  opw_scope_check(m->scope, status);
  return NULL;
}

static bool is_used(const mapping *m, const opw_compiled_plugin *plugin) {
  for (int i = 0; i < plugin->plugin->origins.count; i++) {
    for (const tally *t = opw_table_get(&m->by_type, plugin->origins[i].type); t; t = t->next) {
      if (t->owner && t->owner->plugin == plugin) return true;
    }
  }
  return false;
}

static const char *new_item(const mapping *m, const char *origin) {
  return opw_format(m->scope, "- {framework: %s, origin: %s}", opw_framework_names[m->framework],
                    opw_quote(m->scope, origin, '"'));
}

/* The origins that the plugin has are kept, if it has several or the model needs the one. */
static const char *fixed_line(const mapping *m, const opw_compiled_plugin *plugin,
                              const char *origin) {
  const opw_names known = plugin->plugin->origins;
  if (plugin->framework != m->framework) return new_item(m, origin);
  if (known.count == 1 && !is_used(m, plugin)) return opw_format(m->scope, "origin: %s", origin);
  opw_words all = {0};
  for (int i = 0; i <= known.count; i++)
    opw_words_add(m->scope, &all,
                  opw_quote(m->scope, i < known.count ? known.items[i] : origin, '"'));
  return opw_format(m->scope, "origin: [%s]", opw_words_join(m->scope, all, ", "));
}

/* A standard node is near only to a plugin of its own framework and domain. */
static const opw_origin_owner *nearest_owner(const mapping *m, const tally *t) {
  const opw_origin_owner *nearest = NULL;
  for (const opw_origin_owner *near =
           opw_origins_near(opw_registry_origins(m->registry), t->origin.type);
       near; near = near->next) {
    const bool same_framework = near->plugin->framework == m->framework;
    if (same_framework && strcmp(near->origin.domain, t->origin.domain) == 0) return near;
    if (!t->standard && (!nearest || same_framework)) nearest = near;
  }
  return nearest;
}

/* A plugin that maps nothing else was surely meant for these nodes. */
static bool report_near_miss(mapping *m, const tally *t) {
  const opw_origin_owner *near = nearest_owner(m, t);
  if (!near) return false;
  const char *origin = opw_origin_text(m->scope, t->origin);
  const opw_place at = near->plugin->plugin->at;
  const char *message = opw_format(
      m->scope,
      "the model has %s, but the plugin of %s%s is for %s %s; under its from:, write\n    %s",
      origin, near->plugin->schema->name,
      at.file ? opw_format(m->scope, " (%s:%d)", at.file, at.line) : "",
      opw_framework_names[near->plugin->framework], opw_origin_text(m->scope, near->origin),
      fixed_line(m, near->plugin, origin));
  if (!is_used(m, near->plugin)) opw_raise(m->scope, OPW_NOWHERE, "%s", message);
  opw_warn(m->walk->warnings, (opw_place){.file = m->walk->path}, "%s", message);
  return true;
}

static void finish(opw_visitor *visitor) {
  mapping *m = (mapping *)visitor;
  opw_words left = {0};
  for (int i = 0; i < m->count; i++) {
    const tally *t = m->tallies[i];
    const char *origin = opw_origin_text(m->scope, t->origin);
    if (t->owner) {
      opw_text_add(&m->report, "%s -> %s: %d node%s\n", origin, opw_op_name(t->owner->op), t->count,
                   t->count == 1 ? "" : "s");
    } else if (!opw_is_ours(m->scope, m->registry, m->framework, t->origin) &&
               !report_near_miss(m, t) && !t->standard) {
      opw_words_add(m->scope, &left, origin);
    }
  }
  const char *names = opw_words_join(m->scope, left, ", ");
  if (!m->report.length && !left.count)
    opw_raise(m->scope, OPW_NOWHERE,
              "no plugin is for any of its nodes, and each is standard or mapped already");
  if (!m->report.length) {
    opw_raise(m->scope, OPW_NOWHERE,
              "no plugin is for any of its nodes, of which these are not standard: %s; under an "
              "operator's from:, write\n    %s",
              names, new_item(m, left.items[0]));
  }
  if (left.count)
    opw_warn(m->walk->warnings, (opw_place){.file = m->walk->path},
             "still neither standard nor mapped: %s", names);
}

const char *opw_map_model(opw_scope *scope, opw_walk walk, opw_registry *registry) {
  mapping m = {{wants, visit, finish}, scope, registry, &walk, .report = opw_text_new(scope)};
  opw_is_model(walk.path, &m.framework);
  walk.visitor = &m.visitor;
  opw_walk_model(scope, &walk);
  return m.report.chars;
}
