#include "definitions/import.h"

#include <string.h>

#include "support/attempt.h"

bool opw_import_try(opw_import *import, opw_job *read, void *data) {
  opw_scope *scope = import->scope;
  const char *fault = opw_attempt(scope, read, data);
  if (!fault) return true;
  if (import->unread.count + import->nameless.count == OPW_MAX_UNREAD)
    opw_raise(scope, OPW_NOWHERE, "%s; more than %d operators cannot be read, so none is", fault,
              OPW_MAX_UNREAD);
  opw_words_add(scope, import->only && !import->is_named ? &import->nameless : &import->unread,
                import->current
                    ? opw_format(scope, "%s (%.100s is not read)", fault, import->current)
                    : fault);
  return false;
}

void opw_import_one(opw_import *import, opw_job *read, void *data) {
  opw_import_expect(import, NULL);
  opw_import_try(import, read, data);
}

void opw_import_expect(opw_import *import, const char *label) {
  import->current = label;
  import->is_named = false;
}

bool opw_import_wants(opw_import *import, const char *name) {
  import->current = name;
  import->is_named = !import->only || opw_names_operator(import->scope, import->only, name);
  if (!import->is_named) opw_words_add(import->scope, &import->passed_over, name);
  return import->is_named;
}

static bool same_entries(opw_entries a, opw_entries b) {
  for (int i = 0; a.count == b.count && i < a.count; i++) {
    if (strcmp(a.items[i].rule, b.items[i].rule) != 0 ||
        (a.items[i].name && strcmp(a.items[i].name, b.items[i].name) != 0))
      return false;
  }
  return a.count == b.count;
}

static bool same_definitions(const opw_definition *a, const opw_definition *b) {
  return same_entries(a->types, b->types) && same_entries(a->inputs, b->inputs) &&
         same_entries(a->attrs, b->attrs) && same_entries(a->outputs, b->outputs) &&
         same_entries(a->require, b->require) && same_entries(a->signatures, b->signatures) &&
         same_entries(a->kept, b->kept) && a->stateful == b->stateful;
}

static void compile(opw_scope *scope, void *definition) { opw_schema_compile(scope, definition); }

void opw_import_add(opw_import *import, const opw_prototype *op) {
  opw_scope *scope = import->scope;
  opw_check_identifier(scope, "an operator", op->name, op->at);
  opw_imported *added = OPW_NEW(scope, opw_imported, 1);
  *added = (opw_imported){opw_definition_of(scope, op), import->format};
  opw_scope_check(scope, opw_scope_once(compile, &added->definition, scope->error));
  opw_imported *first = opw_table_get(&import->by_name, op->name);
  if (!first) {
    opw_table_put(scope, &import->by_name, op->name, added);
    *OPW_PUSH(scope, import->ops, import->count) = added;
  } else if (import->format == OPW_IR_JSON) {
    opw_warn(import->warnings, first->definition.at,
             "this %s is not read; as in msopgen, the one on line %d takes its place", op->name,
             op->at.line);
    *first = *added;
  } else if (!same_definitions(&first->definition, &added->definition)) {
    first->withdrawn = true;
    opw_raise(scope, op->at, "'%s' is already defined on line %d, in another way; %s", op->name,
              first->definition.at.line,
              import->format == OPW_IR_SHEET
                  ? "keep an operator's rows together"
                  : "remove one or, if an #if chooses, #define or #undef its names at the top");
  }
}

bool opw_import_first_mention(opw_import *import, const char *subject) {
  if (opw_table_get(&import->mentioned, subject)) return false;
  opw_table_put(import->scope, &import->mentioned, subject, subject);
  return true;
}

opw_tensor_spec *opw_add_tensor_spec(opw_scope *scope, opw_tensor_specs *side, opw_place at) {
  if (side->count == OPW_MAX_OPERANDS)
    opw_raise(scope, at, "an operator has at most %d inputs, and as many outputs",
              OPW_MAX_OPERANDS);
  opw_tensor_spec *tensor = OPW_PUSH(scope, side->items, side->count);
  tensor->at = at;
  return tensor;
}

opw_attr_spec *opw_add_attr_spec(opw_scope *scope, opw_prototype *op, opw_place at) {
  if (op->attr_count == OPW_MAX_NAMES)
    opw_raise(scope, at, "an operator has at most %d attributes", OPW_MAX_NAMES);
  opw_attr_spec *attr = OPW_PUSH(scope, op->attrs, op->attr_count);
  attr->at = at;
  return attr;
}

void opw_add_forms(opw_scope *scope, opw_tensor_spec *tensor, opw_words types, const char *format) {
  for (int i = 0; i < types.count; i++)
    *OPW_PUSH(scope, tensor->forms, tensor->form_count) = (opw_form){types.items[i], format};
  if (tensor->form_count > OPW_MAX_SIGNATURES)
    opw_raise(scope, tensor->at, "a tensor lists at most %d types", OPW_MAX_SIGNATURES);
}
