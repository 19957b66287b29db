/* A first definition of an operator that a model uses. */
#include <ctype.h>
#include <string.h>

#include "base/keywords.h"
#include "definitions/import.h"
#include "models/survey.h"

static const char *identifier(opw_scope *scope, const char *text) {
  char *name = opw_format(scope, "%.*s", OPW_MAX_NAME_LENGTH - 10, text + strspn(text, "_"));
  for (char *c = name; *c; c++) *c = (char)(isalnum((unsigned char)*c) ? *c : '_');
  return opw_format(scope, "%s%s%s", opw_is_identifier(name) ? "" : "n", name,
                    opw_is_c_keyword(name) ? "_" : "");
}

static void add_types(opw_scope *scope, opw_tensor_spec *tensor, opw_words seen) {
  for (int i = 0; i < seen.count; i++) {
    const opw_type_spelling *type = opw_spell_type(seen.items[i]);
    if (!type) tensor->vague = "opaque";
    if (type && opw_words_find(opw_distinct_types(scope, tensor), type->ours) < 0)
      opw_add_forms(scope, tensor, (opw_words){(const char **)&type->ours, 1}, "ND");
  }
}

/* A row that is too long to name, or of outputs whose number varies, is one variadic operand. */
static void add_operands(opw_scope *scope, opw_prototype *op, const opw_foreign_op *seen,
                         bool inputs) {
  const opw_seen_operands row = inputs ? seen->inputs : seen->outputs;
  const bool variadic = row.count > OPW_MAX_OPERANDS || (!inputs && row.fewest < row.count);
  opw_tensor_specs *side = inputs ? &op->inputs : &op->outputs;
  for (int i = 0; i < row.count; i++) {
    opw_tensor_spec *tensor =
        variadic && i ? side->items : opw_add_tensor_spec(scope, side, OPW_NOWHERE);
    const char *letter = inputs ? "x" : "y";
    tensor->name = opw_unused_name(scope, op,
                                   variadic         ? opw_format(scope, "%ss", letter)
                                   : row.count == 1 ? letter
                                                    : opw_format(scope, "%s%d", letter, i));
    tensor->arity = variadic                                       ? OPW_VARIADIC
                    : inputs && row.items[i].present < seen->count ? OPW_OPTIONAL
                                                                   : OPW_ONE;
    if (row.items[i].types.count && !tensor->doc)
      tensor->doc =
          opw_format(scope, "In the model, %s.", opw_words_join(scope, row.items[i].types, " or "));
    add_types(scope, tensor, row.items[i].elements);
  }
}

static const opw_seen_operand *first_typed(opw_seen_operands row) {
  for (int i = 0; i < row.count; i++) {
    if (row.items[i].types.count) return &row.items[i];
  }
  return NULL;
}

/* Inputs that have no type most likely come from the last operator before whose outputs have none,
 * and the two guesses should agree. */
static const opw_seen_operand *guess_before(const opw_survey *survey, const opw_foreign_op *seen) {
  const opw_seen_operand *found = NULL;
  for (int i = 0; survey->ops[i] != seen; i++) {
    const opw_seen_operand *input = first_typed(survey->ops[i]->inputs);
    if (input && !first_typed(survey->ops[i]->outputs)) found = input;
  }
  return seen->inputs.count && !first_typed(seen->inputs) ? found : NULL;
}

static void guess_types(opw_scope *scope, const opw_prototype *op, const opw_foreign_op *seen,
                        const opw_seen_operand *before, opw_text *warnings) {
  static opw_form usual = {"f32", "ND"};
  opw_tensor_spec model = {.forms = &usual, .form_count = 1};
  for (int i = opw_tensor_count(op) - 1; i >= 0; i--) {
    if (opw_tensor_of(op, i)->form_count) model = *opw_tensor_of(op, i);
  }
  opw_tensor_spec earlier = {0};
  if (before) add_types(scope, &earlier, before->elements);
  if (earlier.form_count) model = earlier;
  for (int i = 0; i < opw_tensor_count(op); i++) {
    opw_tensor_spec *tensor = opw_tensor_of(op, i);
    if (tensor->form_count || tensor->vague) continue;
    tensor->forms = model.forms;
    tensor->form_count = model.form_count;
    opw_warn(warnings, OPW_NOWHERE, "%s: the model does not say what type %s has, so %s is a guess",
             seen->text, tensor->name,
             opw_words_join(scope, opw_distinct_types(scope, tensor), ", "));
  }
}

opw_definition opw_define_foreign(opw_scope *scope, const opw_survey *survey,
                                  const opw_foreign_op *seen, opw_text *warnings) {
  opw_prototype op = {identifier(scope, seen->origin.type)};
  opw_entry *renamed = NULL;
  int renamed_count = 0;
  for (const opw_seen_attr *attr = seen->attrs; attr && attr < seen->attrs + seen->attr_count;
       attr++) {
    const char *name = opw_unused_name(scope, &op, identifier(scope, attr->name));
    const char *type = opw_starts_with(attr->type, "list") || opw_starts_with(attr->type, "nothing")
                           ? "opaque"
                           : attr->type;
    *opw_add_attr_spec(scope, &op, OPW_NOWHERE) =
        (opw_attr_spec){name, .type = type, .optional = attr->present < seen->count};
    if (!opw_is_among(type, "int float bool str int[] float[] dtype tensor graph")) {
      opw_warn(warnings, OPW_NOWHERE,
               "%s: no kernel can take the attribute %s, a %s; move it to the plugin's ignore:, or "
               "convert it in a callback",
               seen->text, attr->name, attr->type);
    }
    if (strcmp(name, attr->name) != 0)
      *OPW_PUSH(scope, renamed, renamed_count) = (opw_entry){name, attr->name};
  }
  add_operands(scope, &op, seen, true);
  add_operands(scope, &op, seen, false);
  guess_types(scope, &op, seen, guess_before(survey, seen), warnings);
  if (seen->unsupported.count)
    opw_warn(warnings, OPW_NOWHERE, "%s: %s tensors are unsupported: no kernel can take them",
             seen->text, opw_words_join(scope, seen->unsupported, " and "));
  opw_definition definition = opw_definition_of(scope, &op);
  definition.stateful = seen->stateful;
  definition.signatures.count = 0; /* the types that happen to be seen do not pair up */
  opw_plugin *plugin = OPW_NEW(scope, opw_plugin, 1);
  *plugin = (opw_plugin){
      opw_framework_names[survey->framework], {&seen->text, 1}, {renamed, renamed_count}};
  definition.plugins = (opw_plugins){plugin, 1};
  return definition;
}
