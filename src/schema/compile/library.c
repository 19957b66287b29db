#include "schema/compile/library.h"

#include <stdlib.h>
#include <string.h>

#include "schema/plugins/origins.h"
#include "schema/rules/gradient.h"

static int compare_names(const void *a, const void *b) {
  return strcmp((*(const opw_schema *const *)a)->name, (*(const opw_schema *const *)b)->name);
}

const opw_schema *opw_library_find(const opw_library *library, const char *name) {
  const opw_schema *key = &(opw_schema){.name = name};
  const opw_schema **found =
      bsearch(&key, library->by_name, (size_t)library->count, sizeof(opw_schema *), compare_names);
  return found ? *found : NULL;
}

static void add_gradient_names(opw_scope *scope, opw_words *words, opw_entries entries) {
  for (int i = 0; i < entries.count; i++) {
    opw_words_add(scope, words, opw_format(scope, "d_%s", entries.items[i].name));
  }
}

static void check_gradient_input(opw_scope *scope, const opw_schema *forward,
                                 const opw_operand *input, opw_gradient_source from) {
  const opw_entry *entry = input->entry;
  if (from.kind == OPW_FROM_NOTHING) {
    opw_words known = opw_entry_names(scope, forward->definition->inputs);
    opw_words_extend(scope, &known, opw_entry_names(scope, forward->definition->outputs));
    add_gradient_names(scope, &known, forward->definition->outputs);
    opw_raise(scope, entry->name_at, "'%s' is not an input, an output or a d_<output> of %s%s",
              entry->name, forward->name, opw_suggest(scope, entry->name, known));
  }
  const opw_operand *source =
      &(from.kind == OPW_FROM_ARGUMENT ? forward->inputs : forward->outputs)[from.index];
  if (input->mut) opw_raise(scope, entry->rule_at, "a gradient operator has no 'mut' input");
  if (source->several != input->several || input->any) {
    opw_raise(scope, entry->rule_at, "'%s' must be variadic if, and only if, it is in %s: %s",
              entry->name, forward->name, source->entry->rule);
  }
  if (source->optional && !input->optional) {
    opw_raise(scope, entry->rule_at, "'%s' may be absent in %s, so mark it '?' here too",
              source->entry->name, forward->name);
  }
}

static void check_gradient_attr(opw_scope *scope, const opw_schema *forward, const opw_attr *attr) {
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

/* Hosts would cast or sum a gradient that does not fit its input, and say nothing. */
static void check_gradient_output(opw_scope *scope, const opw_schema *forward,
                                  const opw_schema *grad, const opw_operand *output) {
  const opw_entry *entry = output->entry;
  const int target = opw_gradient_target(forward, output);
  if (target == OPW_NO_INDEX) {
    opw_words known = {0};
    add_gradient_names(scope, &known, forward->definition->inputs);
    opw_raise(scope, entry->name_at, "'%s' is not a d_<input> of %s%s", entry->name, forward->name,
              opw_suggest(scope, entry->name, known));
  }
  const opw_operand *input = &forward->inputs[target];
  const bool ranked = input->has_shape && output->has_shape && !input->runs && !output->runs;
  if (opw_possible_types(forward, input) & opw_possible_types(grad, output) &&
      input->several == output->several && (!ranked || input->dim_count == output->dim_count)) {
    return;
  }
  opw_raise(scope, entry->rule_at, "'%s' must have the type and shape of %s in %s: %s", entry->name,
            input->entry->name, forward->name, input->entry->rule);
}

static void check_gradient(opw_scope *scope, const opw_library *library,
                           const opw_schema *forward) {
  const opw_entry *link = &forward->definition->grad;
  if (forward->mut_count) {
    opw_raise(scope, link->rule_at,
              "%s has a 'mut' input, so it cannot have a grad:", forward->name);
  }
  if (forward->takes_any || forward->gives_any) {
    opw_raise(scope, link->rule_at,
              "%s has an 'any' operand, so it cannot have a grad:", forward->name);
  }
  const opw_schema *grad = opw_library_find(library, link->rule);
  if (!grad) {
    opw_words known = {0};
    for (int i = 0; i < library->count; i++) {
      if (library->ops[i] != forward) opw_words_add(scope, &known, library->ops[i]->name);
    }
    opw_raise(scope, link->rule_at, "there is no operator '%s' in this file%s", link->rule,
              opw_suggest(scope, link->rule, known));
  }
  for (int i = 0; i < grad->input_count; i++)
    check_gradient_input(scope, forward, &grad->inputs[i], opw_source_for(forward, grad, i));
  for (int i = 0; i < grad->attr_count; i++) check_gradient_attr(scope, forward, &grad->attrs[i]);
  for (int i = 0; i < grad->output_count; i++) {
    check_gradient_output(scope, forward, grad, &grad->outputs[i]);
  }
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
    if (definitions[i].grad.rule) check_gradient(scope, &library, library.ops[i]);
  }
  return library;
}
