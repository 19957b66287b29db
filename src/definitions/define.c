/* From a prototype to a definition in the notation. */
#include <inttypes.h>
#include <string.h>

#include "definitions/prototype.h"
#include "support/source.h"

typedef struct {
  opw_scope *scope;
  const opw_prototype *op;
  opw_definition made;
  /* The tensors that the variables with no name of the format's were made for. */
  const opw_tensor_spec *unnamed[OPW_MAX_TYPE_VARIABLES];
  int unnamed_count;
  bool needs_signatures;
} definer;

static const char *const variable_names[OPW_MAX_TYPE_VARIABLES] = {"T",  "U",  "V",  "W",
                                                                   "T4", "T5", "T6", "T7"};

/* A rule's columns are not the file's. */
static void add_entry(opw_scope *scope, opw_entries *entries, opw_entry entry, opw_place at) {
  opw_entry *items = (opw_entry *)entries->items;
  entry.name_at = at;
  entry.rule_at = (opw_place){at.file, at.line};
  if (!opw_is_utf8(entry.rule) || (entry.doc && !opw_is_utf8(entry.doc)))
    opw_raise(scope, at, "the text here is not UTF-8; save the file as that");
  *OPW_PUSH(scope, items, entries->count) = entry;
  entries->items = items;
}

static const char *declare(definer *d, const char *name, const opw_tensor_spec *tensor) {
  const char *types = tensor->vague
                          ? tensor->vague
                          : opw_words_join(d->scope, opw_distinct_types(d->scope, tensor), ", ");
  if (opw_find_entry(d->made.types, name) == OPW_NO_INDEX)
    add_entry(d->scope, &d->made.types, (opw_entry){name, types}, tensor->at);
  return name;
}

static bool same_types(const opw_tensor_spec *a, const opw_tensor_spec *b) {
  for (int i = 0; a->form_count == b->form_count && i < a->form_count; i++) {
    if (strcmp(a->forms[i].type, b->forms[i].type) != 0) return false;
  }
  return a->form_count == b->form_count;
}

static int count_uses(const opw_prototype *op, const char *variable, int tensors) {
  int uses = 0;
  for (int i = 0; i < tensors; i++) {
    const char *other = opw_tensor_of(op, i)->variable;
    uses += other && strcmp(other, variable) == 0;
  }
  return uses;
}

/* REGISTER_OP needs a variable for each tensor of any type. Where there are more than the notation
 * holds, those that tie nothing together go. */
static bool is_spare(const opw_prototype *op, const opw_tensor_spec *tensor) {
  int variables = 0;
  for (int i = 0; i < opw_tensor_count(op); i++) {
    const char *variable = opw_tensor_of(op, i)->variable;
    variables += variable && !count_uses(op, variable, i);
  }
  return variables > OPW_MAX_TYPE_VARIABLES && tensor->vague &&
         count_uses(op, tensor->variable, opw_tensor_count(op)) == 1;
}

/* Tensors with equal lists share a variable. Where free variables would allow more than the lists
 * do, those are kept too. */
static const char *type_of(definer *d, const opw_tensor_spec *tensor) {
  if (tensor->variable && !is_spare(d->op, tensor)) return declare(d, tensor->variable, tensor);
  if (tensor->vague) return tensor->vague;
  const opw_words distinct = opw_distinct_types(d->scope, tensor);
  for (int i = 0; i < tensor->form_count; i++)
    d->needs_signatures |= strcmp(tensor->forms[i].format, "ND") != 0;
  if (distinct.count == 1) return distinct.items[0];
  d->needs_signatures |= distinct.count < tensor->form_count;
  for (int i = 0; i < d->unnamed_count; i++) {
    if (same_types(d->unnamed[i], tensor)) return variable_names[i];
    d->needs_signatures |= d->unnamed[i]->form_count == tensor->form_count;
  }
  if (d->unnamed_count == OPW_MAX_TYPE_VARIABLES) {
    d->needs_signatures = true;
    return OPW_UNTYPED;
  }
  d->unnamed[d->unnamed_count] = tensor;
  return declare(d, variable_names[d->unnamed_count++], tensor);
}

static void add_tensor(definer *d, const opw_tensor_spec *tensor, bool input) {
  opw_text rule = opw_text_new(d->scope);
  if (tensor->arity == OPW_MIXED) {
    opw_text_add(&rule, "any");
  } else {
    opw_text_add(&rule, "%s%s%s%s%s", tensor->mut && input ? "mut " : "",
                 tensor->broadcast ? "broadcast " : "", type_of(d, tensor),
                 tensor->axes ? tensor->axes : "", tensor->arity == OPW_OPTIONAL ? "?" : "");
  }
  if (tensor->arity == OPW_VARIADIC) {
    const char *count =
        input ? opw_unused_name(d->scope, d->op, opw_format(d->scope, "%s_count", tensor->name))
              : "?";
    opw_text_add(&rule, " for %s < %s", opw_unused_name(d->scope, d->op, "i"),
                 tensor->count ? tensor->count : count);
  }
  opw_check_identifier(d->scope, input ? "an input" : "an output", tensor->name, tensor->at);
  add_entry(d->scope, input ? &d->made.inputs : &d->made.outputs,
            (opw_entry){tensor->name, rule.chars, tensor->doc}, tensor->at);
}

static void add_signature(definer *d, const opw_tensor_spec *tensor) {
  if (tensor->vague || !tensor->form_count) return;
  opw_text rule = opw_text_new(d->scope);
  for (int i = 0; i < tensor->form_count; i++)
    opw_text_add(&rule, "%s%s %s", i ? ", " : "", tensor->forms[i].type, tensor->forms[i].format);
  const int namesake = opw_find_entry(d->made.signatures, tensor->name);
  if (namesake != OPW_NO_INDEX && strcmp(d->made.signatures.items[namesake].rule, rule.chars) == 0)
    return;
  const char *name =
      namesake == OPW_NO_INDEX ? tensor->name : opw_format(d->scope, "outputs.%s", tensor->name);
  add_entry(d->scope, &d->made.signatures, (opw_entry){name, rule.chars}, tensor->at);
}

static void add_attr(definer *d, const opw_attr_spec *attr) {
  opw_scope *scope = d->scope;
  opw_text rule = opw_text_new(scope);
  for (int i = 0; i < attr->choices.count; i++) {
    const opw_value choice = opw_string(attr->choices.items[i]);
    opw_text_add(&rule, "%s%s%s", i ? ", " : "enum(",
                 opw_is_identifier(choice.list.text)
                     ? choice.list.text
                     : opw_write_literal(scope, &choice, "str", OPW_AS_RULE),
                 i + 1 == attr->choices.count ? ")" : "");
  }
  if (attr->length)
    opw_text_add(&rule, "%.*s%" PRId64 "]", (int)strlen(attr->type) - 1, attr->type, attr->length);
  if (!rule.length) opw_text_add(&rule, "%s", attr->type);
  if (attr->variable && opw_find_entry(d->made.types, attr->variable) != OPW_NO_INDEX)
    opw_text_add(&rule, "(%s)", attr->variable);
  if (attr->fallback.kind) {
    opw_text_add(&rule, " = %s",
                 opw_write_literal(scope, &attr->fallback, attr->type, OPW_AS_RULE));
  } else if (attr->optional) {
    opw_text_add(&rule, "?");
  }
  opw_check_identifier(scope, "an attribute", attr->name, attr->at);
  add_entry(scope, &d->made.attrs, (opw_entry){attr->name, rule.chars, attr->doc}, attr->at);
  if (!attr->has_minimum) return;
  const char *bound =
      opw_format(scope, strchr(attr->type, '[') ? "len(%s) >= %" PRId64 : "%s >= %" PRId64,
                 attr->name, attr->minimum);
  add_entry(scope, &d->made.require, (opw_entry){.rule = bound}, attr->at);
}

opw_definition opw_definition_of(opw_scope *scope, const opw_prototype *op) {
  definer d = {
      scope, op, {.name = op->name, .doc = op->doc, .at = op->at, .stateful = op->stateful}};
  if (op->doc && !opw_is_utf8(op->doc))
    opw_raise(scope, op->at, "the description is not UTF-8; save the file as that");
  for (int i = 0; i < opw_tensor_count(op); i++)
    add_tensor(&d, opw_tensor_of(op, i), i < op->inputs.count);
  for (int i = 0; d.needs_signatures && i < opw_tensor_count(op); i++)
    add_signature(&d, opw_tensor_of(op, i));
  for (int i = 0; i < op->attr_count; i++) add_attr(&d, &op->attrs[i]);
  for (int i = 0; i < op->require_count; i++)
    add_entry(scope, &d.made.require, op->require[i], op->at);
  for (int i = 0; i < op->kept_count; i++) add_entry(scope, &d.made.kept, op->kept[i], op->at);
  return d.made;
}
