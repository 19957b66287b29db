/* The definition of a derived operator. It takes all that the forward one does, so its sizes are
 * the same and its inputs are checked in the same way. */
#include <string.h>

#include "compiler/derive/steps.h"

typedef struct {
  opw_scope *scope;
  const opw_schema *forward;
  const char *prefix;
  opw_place at;
} definer;

bool opw_has_reals(const opw_schema *schema, const opw_operand *operand) {
  return opw_is_real(opw_element_type(schema, OPW_EVERY_VARIANT, operand));
}

static void add(const definer *d, opw_entries *entries, const char *name, const char *rule) {
  opw_entry *items = (opw_entry *)entries->items;
  *OPW_PUSH(d->scope, items, entries->count) =
      (opw_entry){name, rule, .name_at = d->at, .rule_at = d->at};
  entries->items = items;
}

static const char *type_and_shape(const definer *d, const opw_operand *operand) {
  if (!operand->has_shape || operand->several) {
    opw_raise(d->scope, operand->entry->rule_at,
              "no derivative is made for %s, since it is a list or has no shape rule; write the "
              "gradient as an operator, and name it in grad:",
              operand->entry->name);
  }
  opw_words dims = {0};
  for (const opw_dim *dim = operand->dims; dim < operand->dims + operand->dim_count; dim++) {
    const bool starred = dim->kind == OPW_DIM_RUN && strcmp(dim->size.text, "...") != 0;
    opw_words_add(d->scope, &dims,
                  opw_format(d->scope, "%s%s", starred ? "*" : "", dim->size.text));
  }
  return opw_format(d->scope, "%s[%s]", opw_operand_type_name(d->scope, d->forward, operand),
                    opw_words_join(d->scope, dims, ", "));
}

static const char *name_of(const definer *d, const opw_operand *operand,
                           const opw_definition *so_far) {
  const char *name = opw_format(d->scope, "%s%s", d->prefix, operand->entry->name);
  const bool is_output =
      operand >= d->forward->outputs && operand < d->forward->outputs + d->forward->output_count;
  const bool taken =
      opw_find_entry(so_far->inputs, name) != OPW_NO_INDEX ||
      opw_find_name(d->forward, name) != OPW_NO_INDEX ||
      (is_output && opw_find_entry(d->forward->definition->outputs, name) != OPW_NO_INDEX);
  if (taken)
    opw_raise(d->scope, operand->entry->name_at,
              "the derivative of %s is called %s, and so is something else; rename one",
              operand->entry->name, name);
  return name;
}

/* A derived kernel takes its inputs dense, since it goes through the whole of their gradients
 * anyway. */
static const char *dense_rule(const definer *d, const opw_operand *input) {
  const char *rule = input->entry->rule;
  const char *word = input->strided ? strcasestr(rule, "strided") : NULL;
  return word ? opw_trim(d->scope, opw_format(d->scope, "%.*s%s", (int)(word - rule), rule,
                                              word + strlen("strided")))
              : rule;
}

static void add_taken(const definer *d, opw_definition *derived, const opw_operand *operand) {
  const bool optional = operand->optional || operand->condition.expr;
  add(d, &derived->inputs, name_of(d, operand, derived),
      opw_format(d->scope, "%s%s%s", operand->broadcast ? "broadcast " : "",
                 type_and_shape(d, operand), optional ? "?" : ""));
}

static void add_given(const definer *d, opw_definition *derived, const opw_operand *operand,
                      bool summed) {
  const char *condition = operand->optional && !operand->condition.expr
                              ? opw_format(d->scope, "has(%s)", operand->entry->name)
                              : operand->condition.text;
  add(d, &derived->outputs, name_of(d, operand, derived),
      opw_format(d->scope, "%s%s%s%s", summed ? "sum " : "", type_and_shape(d, operand),
                 condition ? " if " : "", condition ? condition : ""));
}

/* The kernel counts on an optional derivative being there exactly when its operand is. */
static void require_presence(const definer *d, opw_definition *derived,
                             const opw_operand *operand) {
  const char *name = operand->entry->name;
  if (operand->optional && !operand->condition.expr)
    add(d, &derived->require, NULL,
        opw_format(d->scope, "has(%s%s) == has(%s)", d->prefix, name, name));
  if (operand->condition.expr)
    add(d, &derived->require, NULL,
        opw_format(d->scope, "(has(%s%s) and (%s)) or not (has(%s%s) or (%s))", d->prefix, name,
                   operand->condition.text, d->prefix, name, operand->condition.text));
}

static void add_types(const definer *d, opw_definition *derived) {
  for (const opw_type_variable *type = d->forward->types;
       type < d->forward->types + d->forward->type_count; type++) {
    opw_words reals = {0};
    for (int i = 0; i < type->count; i++) {
      if (opw_dtype_is_complex(type->choices[i]))
        opw_raise(d->scope, type->entry->rule_at,
                  "no derivative is made for complex types; list the others, or write the gradient "
                  "as an operator");
      if (opw_dtype_is_real(type->choices[i]))
        opw_words_add(d->scope, &reals, opw_dtypes[type->choices[i]].name);
    }
    add(d, &derived->types, type->entry->name,
        reals.count ? opw_words_join(d->scope, reals, ", ") : type->entry->rule);
  }
}

static opw_definition what_is_shared(const definer *d) {
  const opw_definition *forward = d->forward->definition;
  opw_definition derived = {.at = d->at,
                            .attrs = forward->attrs,
                            .let = forward->let,
                            .is_private = forward->is_private,
                            .no_fillers = forward->no_fillers,
                            .integer_angles = forward->integer_angles,
                            .any_tie = forward->any_tie};
  add_types(d, &derived);
  for (int i = 0; i < d->forward->input_count; i++)
    add(d, &derived.inputs, forward->inputs.items[i].name, dense_rule(d, &d->forward->inputs[i]));
  for (int i = 0; i < forward->require.count; i++)
    add(d, &derived.require, NULL, forward->require.items[i].rule);
  for (int i = 0; i < forward->callback_names.count; i++) {
    const opw_entry *callback = &forward->callback_names.items[i];
    if (opw_is_among(callback->name, "validate fill"))
      add(d, &derived.callback_names, callback->name, callback->rule);
  }
  if (forward->flops.rule)
    derived.flops = (opw_entry){.rule = opw_format(d->scope, "3 * (%s)", forward->flops.rule),
                                .rule_at = d->at};
  return derived;
}

opw_definition opw_define_derived(opw_scope *scope, const opw_schema *forward, opw_link link,
                                  bool sliced, uint32_t summed) {
  const definer d = {scope, forward, opw_link_prefix(link, forward),
                     forward->definition->grad.rule_at};
  opw_definition derived = what_is_shared(&d);
  derived.name = opw_format(scope, "%s_%s", forward->name, opw_link_key(link));
  derived.doc = opw_format(scope, "The %s of %s, derived from its kernel.",
                           link == OPW_GRAD ? "gradient" : "tangent", forward->name);
  const opw_link_side taken = opw_taken_side(link, forward);
  const opw_link_side given = opw_given_side(link, forward);
  for (int i = 0; i < taken.entries.count; i++) {
    if (!opw_has_reals(forward, &taken.items[i])) continue;
    add_taken(&d, &derived, &taken.items[i]);
    require_presence(&d, &derived, &taken.items[i]);
  }
  for (int i = 0; i < given.entries.count; i++) {
    if (opw_has_reals(forward, &given.items[i]))
      add_given(&d, &derived, &given.items[i],
                link == OPW_GRAD ? summed >> i & 1 : given.items[i].summed);
  }
  if (!derived.outputs.count || derived.inputs.count == forward->input_count)
    opw_raise(scope, d.at, "%s needs a real input and a real output to have a derivative",
              forward->name);
  if (sliced) {
    derived.parallel = forward->definition->parallel;
    derived.batch = forward->definition->batch;
  }
  return derived;
}
