#include "schema/compile/library.h"

#include <stdlib.h>
#include <string.h>

#include "schema/plugins/origins.h"

static int compare_names(const void *a, const void *b) {
  return strcmp((*(const opw_schema *const *)a)->name, (*(const opw_schema *const *)b)->name);
}

const opw_schema *opw_library_find(const opw_library *library, const char *name) {
  const opw_schema *key = &(opw_schema){.name = name};
  const opw_schema **found =
      bsearch(&key, library->by_name, (size_t)library->count, sizeof(opw_schema *), compare_names);
  return found ? *found : NULL;
}

const opw_schema *opw_linked(const opw_library *library, const opw_schema *forward, opw_link link) {
  const char *name = opw_link_entry(link, forward)->rule;
  return name ? opw_library_find(library, name) : NULL;
}

opw_derivation opw_derivation_of(const opw_library *library, const opw_schema *schema) {
  const char *word = schema->definition->grad.rule;
  if (!word || opw_library_find(library, word)) return OPW_DERIVES_NOTHING;
  if (strcasecmp(word, "auto") == 0) return OPW_DERIVES_GRAD;
  return strcasecmp(word, "all") == 0 ? OPW_DERIVES_ALL : OPW_DERIVES_NOTHING;
}

static void add_prefixed(opw_scope *scope, opw_words *words, const char *prefix,
                         opw_link_side side) {
  for (int i = 0; i < side.entries.count; i++)
    opw_words_add(scope, words, opw_format(scope, "%s%s", prefix, side.entries.items[i].name));
}

static void check_linked_input(opw_scope *scope, opw_link link, const opw_schema *forward,
                               const opw_operand *input, opw_gradient_source from) {
  const opw_entry *entry = input->entry;
  const opw_link_side taken = opw_taken_side(link, forward);
  if (from.kind == OPW_FROM_NOTHING) {
    const char *prefix = opw_link_prefix(link, forward);
    opw_words known = opw_entry_names(scope, forward->definition->inputs);
    opw_words_extend(scope, &known, opw_entry_names(scope, forward->definition->outputs));
    add_prefixed(scope, &known, prefix, taken);
    opw_raise(scope, entry->name_at, "'%s' is not an input, an output or a %s<%s> of %s%s",
              entry->name, prefix, link == OPW_GRAD ? "output" : "input", forward->name,
              opw_suggest(scope, entry->name, known));
  }
  const opw_operand *source = &(from.kind == OPW_FROM_ARGUMENT ? forward->inputs
                                : from.kind == OPW_FROM_OUTPUT ? forward->outputs
                                                               : taken.items)[from.index];
  if (input->mut) {
    opw_raise(scope, entry->rule_at, "a %s operator has no 'mut' input",
              link == OPW_GRAD ? "gradient" : "tangent");
  }
  if (source->several != input->several || input->any) {
    opw_raise(scope, entry->rule_at, "'%s' must be variadic if, and only if, it is in %s: %s",
              entry->name, forward->name, source->entry->rule);
  }
  if (source->optional && !input->optional) {
    opw_raise(scope, entry->rule_at, "'%s' may be absent in %s, so mark it '?' here too",
              source->entry->name, forward->name);
  }
}

static void check_linked_attr(opw_scope *scope, const opw_schema *forward, const opw_attr *attr) {
  const opw_entry *entry = attr->entry;
  const int source = opw_find_entry(forward->definition->attrs, entry->name);
  if (source == OPW_NO_INDEX) {
    if (attr->optional || attr->fallback.kind) return;
    opw_raise(scope, entry->name_at, "'%s' has no default and is not an attribute of %s%s",
              entry->name, forward->name,
              opw_suggest(scope, entry->name, opw_entry_names(scope, forward->definition->attrs)));
  }
  const opw_attr *given = &forward->attrs[source];
  if (given->kind != attr->kind || (given->optional && !attr->optional && !attr->fallback.kind)) {
    opw_raise(scope, entry->rule_at, "'%s' must have the type that it has in %s: %s", entry->name,
              forward->name, given->entry->rule);
  }
}

/* Hosts would cast or sum a derivative that does not fit its operand, and say nothing. */
static void check_linked_output(opw_scope *scope, opw_link link, const opw_schema *forward,
                                const opw_schema *linked, const opw_operand *output) {
  const opw_entry *entry = output->entry;
  const opw_link_side given = opw_given_side(link, forward);
  const int target = opw_derivative_target(link, forward, output);
  if (target == OPW_NO_INDEX) {
    const char *prefix = opw_link_prefix(link, forward);
    opw_words known = {0};
    add_prefixed(scope, &known, prefix, given);
    opw_raise(scope, entry->name_at, "'%s' is not a %s<%s> of %s%s", entry->name, prefix,
              link == OPW_GRAD ? "input" : "output", forward->name,
              opw_suggest(scope, entry->name, known));
  }
  const opw_operand *primal = &given.items[target];
  const bool ranked = primal->has_shape && output->has_shape && !primal->runs && !output->runs;
  if (opw_possible_types(forward, primal) & opw_possible_types(linked, output) &&
      primal->several == output->several && (!ranked || primal->dim_count == output->dim_count)) {
    return;
  }
  opw_raise(scope, entry->rule_at, "'%s' must have the type and shape of %s in %s: %s", entry->name,
            primal->entry->name, forward->name, primal->entry->rule);
}

static void check_link(opw_scope *scope, const opw_library *library, const opw_schema *forward,
                       opw_link link) {
  const opw_entry *entry = opw_link_entry(link, forward);
  if (!entry->rule) return;
  if (forward->mut_count || forward->takes_any || forward->gives_any) {
    opw_raise(scope, entry->rule_at, "%s has %s, so it cannot have a %s:", forward->name,
              forward->mut_count ? "a 'mut' input" : "an 'any' operand", opw_link_key(link));
  }
  if (link == OPW_GRAD && opw_derivation_of(library, forward)) return;
  const opw_schema *linked = opw_linked(library, forward, link);
  if (!linked) {
    opw_words known = {0};
    for (int i = 0; i < library->count; i++) {
      if (library->ops[i] != forward) opw_words_add(scope, &known, library->ops[i]->name);
    }
    if (link == OPW_GRAD) opw_words_extend(scope, &known, opw_split(scope, "auto all", " "));
    opw_raise(scope, entry->rule_at, "there is no operator '%s' in this file%s", entry->rule,
              link == OPW_TANGENT && opw_is_among(entry->rule, "auto all")
                  ? "; to derive a tangent, write 'grad: all'"
                  : opw_suggest(scope, entry->rule, known));
  }
  for (int i = 0; i < linked->input_count; i++) {
    check_linked_input(scope, link, forward, &linked->inputs[i],
                       opw_source_for(link, forward, linked, i));
  }
  for (int i = 0; i < linked->attr_count; i++) check_linked_attr(scope, forward, &linked->attrs[i]);
  for (int i = 0; i < linked->output_count; i++)
    check_linked_output(scope, link, forward, linked, &linked->outputs[i]);
}

opw_library opw_library_compile(opw_scope *scope, const char *name, opw_place at,
                                const opw_definition *definitions, int count) {
  opw_check_identifier(scope, "a library", name, at);
  opw_library library = {.name = name, .at = at, .count = count};
  library.ops = OPW_NEW(scope, const opw_schema *, count);
  library.by_name = OPW_NEW(scope, const opw_schema *, count);
  for (int i = 0; i < count; i++) {
    opw_check_identifier(scope, "an operator", definitions[i].name, definitions[i].at);
    library.by_name[i] = library.ops[i] = opw_schema_compile(scope, &definitions[i]);
  }
  qsort(library.by_name, (size_t)count, sizeof(opw_schema *), compare_names);
  for (int i = 1; i < count; i++) {
    const opw_definition *a = library.by_name[i - 1]->definition;
    const opw_definition *b = library.by_name[i]->definition;
    if (strcmp(a->name, b->name) != 0) continue;
    opw_raise(scope, (a < b ? b : a)->at, "'%s' is already defined on line %d; choose another name",
              a->name, (a < b ? a : b)->at.line);
  }
  opw_table origins = {0};
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < definitions[i].plugins.count; j++)
      opw_add_origins(scope, &origins, &library.ops[i]->plugins[j], NULL, true);
    for (opw_link link = 0; link < OPW_LINK_COUNT; link++)
      check_link(scope, &library, library.ops[i], link);
  }
  return library;
}
