/* From a schema to a prototype, and look-ups in one. */
#include "definitions/prototype.h"

#include <ctype.h>
#include <string.h>

enum { UNTYPED_GROUP = OPW_MAX_TYPE_VARIABLES, FIRST_LISTED_GROUP };

opw_words opw_distinct_types(opw_scope *scope, const opw_tensor_spec *tensor) {
  opw_words types = {0};
  for (int i = 0; i < tensor->form_count; i++) {
    if (opw_words_find(types, tensor->forms[i].type) < 0)
      opw_words_add(scope, &types, tensor->forms[i].type);
  }
  return types;
}

opw_attr_spec *opw_find_attr_spec(const opw_prototype *op, const char *name) {
  for (int i = 0; i < op->attr_count; i++) {
    if (strcmp(op->attrs[i].name, name) == 0) return &op->attrs[i];
  }
  return NULL;
}

static const char *kept_key(opw_scope *scope, const char *format, const char *name) {
  return name ? opw_format(scope, "%s.%s", format, name) : format;
}

void opw_keep(opw_scope *scope, opw_prototype *op, const char *format, const char *name,
              const char *text) {
  *OPW_PUSH(scope, op->kept, op->kept_count) = (opw_entry){kept_key(scope, format, name), text};
}

const char *opw_kept(opw_scope *scope, const opw_prototype *op, const char *format,
                     const char *name) {
  const opw_entries kept = op->schema->definition->kept;
  const int found = opw_find_entry(kept, kept_key(scope, format, name));
  return found == OPW_NO_INDEX ? NULL : kept.items[found].rule;
}

const char *opw_type_name(opw_scope *scope, const char *name) {
  const char *camel = opw_camel_case(scope, "", name);
  return islower((unsigned char)*name) && strcmp(opw_snake_case(scope, camel), name) == 0 ? camel
                                                                                          : name;
}

const char *opw_unused_name(opw_scope *scope, const opw_prototype *op, const char *wanted) {
  while (opw_find_attr_spec(op, wanted)) wanted = opw_format(scope, "%s_", wanted);
  return wanted;
}

void opw_check_signature_count(opw_scope *scope, const opw_prototype *op) {
  if (op->signature_count <= OPW_MAX_SIGNATURES) return;
  opw_raise(scope, op->at,
            "the types of %s combine in more than %d ways, and Ascend lists each; list fewer",
            op->name, OPW_MAX_SIGNATURES);
}

static void read_signatures(opw_scope *scope, opw_tensor_spec *tensor, const opw_entry *entry) {
  const opw_words declared = opw_distinct_types(scope, tensor);
  const opw_words items = opw_split(scope, entry->rule, ",");
  tensor->forms = OPW_NEW(scope, opw_form, tensor->form_count = items.count);
  tensor->group = FIRST_LISTED_GROUP + items.count;
  for (int i = 0; i < items.count; i++) {
    const opw_words parts = opw_split(scope, items.items[i], " ");
    const opw_type_spelling *type = opw_spell_type(parts.items[0]);
    const char *format = parts.count == 2 ? parts.items[1] : "ND";
    if (parts.count > 2 || !type || !opw_is_identifier(format) ||
        (!tensor->vague && opw_words_find(declared, type->ours) < 0)) {
      opw_raise(scope, entry->rule_at,
                "'%.100s' is not one of the types of %s and a format, as in %s NCHW",
                items.items[i], tensor->name, declared.count ? declared.items[0] : "f32");
    }
    const char *known = opw_spell_format(scope, format);
    tensor->forms[i] = (opw_form){type->ours, known ? known : format};
  }
  if (!items.count)
    opw_raise(scope, entry->rule_at, "list the types and formats of %s", tensor->name);
  tensor->vague = NULL;
}

/* A type that no kernel takes computes in nothing, and stays as it is. */
static const char *acc_name(const char *type) {
  const opw_dtype dtype = opw_dtype_named(type);
  return dtype == OPW_UNKNOWN_TYPE ? type : opw_dtype_name(opw_dtypes[dtype].acc);
}

static opw_tensor_spec tensor_of(opw_scope *scope, const opw_schema *schema, int index) {
  const opw_operand *operand = opw_operand_of(schema, index);
  const opw_entry *entry = operand->entry;
  opw_tensor_spec tensor = {entry->name, entry->doc, entry->name_at, .mut = operand->mut,
                            .operand = operand};
  tensor.arity = operand->any        ? OPW_MIXED
                 : operand->several  ? OPW_VARIADIC
                 : operand->optional ? OPW_OPTIONAL
                                     : OPW_ONE;
  if (tensor.arity == OPW_VARIADIC && !operand->uncounted) tensor.count = operand->count.text;
  const char *only = operand->any       ? OPW_UNTYPED
                     : operand->foreign ? operand->foreign
                                        : opw_dtype_name(operand->dtype);
  opw_words types = {&only, 1};
  tensor.group = UNTYPED_GROUP;
  if (operand->type_variable != OPW_NO_INDEX) {
    types = schema->types[operand->type_variable].names;
    tensor.variable = opw_operand_type_name(scope, schema, operand);
    tensor.group = operand->type_variable;
  }
  for (int i = 0; i < types.count; i++) {
    if (opw_is_among(types.items[i], OPW_UNTYPED " opaque")) tensor.vague = types.items[i];
  }
  if (tensor.vague) types = opw_read_types(scope, "all", false, OPW_NOWHERE);
  tensor.forms = OPW_NEW(scope, opw_form, tensor.form_count = types.count);
  for (int i = 0; i < types.count; i++)
    tensor.forms[i] = (opw_form){operand->acc ? acc_name(types.items[i]) : types.items[i], "ND"};
  const opw_entries listed = schema->definition->signatures;
  int found = index < schema->input_count
                  ? OPW_NO_INDEX
                  : opw_find_entry(listed, opw_format(scope, "outputs.%s", entry->name));
  if (found == OPW_NO_INDEX) found = opw_find_entry(listed, entry->name);
  if (found != OPW_NO_INDEX) read_signatures(scope, &tensor, &listed.items[found]);
  return tensor;
}

static opw_value literal_of(opw_scope *scope, const opw_attr *attr) {
  const opw_value *value = &attr->fallback;
  if (attr->foreign && value->kind)
    return opw_read_literal(scope, value->list.text, attr->foreign, attr->entry->rule_at);
  if (value->kind == OPW_DTYPE) return opw_string(opw_dtype_name((opw_dtype)value->integer));
  if (value->kind != OPW_INTS && value->kind != OPW_FLOATS) return *value;
  opw_value *items = OPW_NEW(scope, opw_value, value->list.count);
  for (int64_t i = 0; i < value->list.count; i++)
    items[i] =
        value->kind == OPW_INTS ? opw_int(value->list.ints[i]) : opw_float(value->list.floats[i]);
  return opw_list(items, value->list.count);
}

opw_attr_spec opw_attr_spec_of(opw_scope *scope, const opw_schema *schema, const opw_attr *attr) {
  const opw_entry *entry = attr->entry;
  opw_attr_spec spec = {entry->name,
                        entry->doc,
                        entry->name_at,
                        attr->foreign ? attr->foreign : opw_kind_name(attr->kind),
                        attr->length > 0 ? attr->length : 0,
                        attr->choices,
                        .optional = attr->optional,
                        .fallback = literal_of(scope, attr)};
  if (attr->type_variable != OPW_NO_INDEX)
    spec.variable = schema->types[attr->type_variable].entry->name;
  for (const opw_step *step = schema->steps; step && step < schema->steps + schema->step_count;
       step++) {
    const opw_expr *test = step->formula.expr;
    if (step->kind != OPW_STEP_REQUIRE || test->op != OPW_GE || test->right->type != OPW_INT)
      continue;
    const opw_expr *bound = test->right;
    const bool negated =
        bound->op == OPW_SUB && bound->left->op == OPW_CONSTANT && !bound->left->constant.integer;
    if (negated) bound = bound->right;
    if (bound->op != OPW_CONSTANT) continue;
    const opw_expr *subject = test->left->op == OPW_LEN ? test->left->left : test->left;
    if (subject->op != OPW_NAME || strcmp(subject->name, entry->name) != 0 ||
        attr->kind == OPW_FLAG)
      continue;
    spec.has_minimum = true;
    spec.minimum = negated ? -bound->constant.integer : bound->constant.integer;
  }
  return spec;
}

/* The last group changes fastest. */
static void number_signatures(opw_prototype *op) {
  op->signature_count = 1;
  for (int i = opw_tensor_count(op) - 1; i >= 0; i--) {
    opw_tensor_spec *tensor = opw_tensor_of(op, i);
    tensor->stride = tensor->form_count == 1;
    for (int j = i + 1; j < opw_tensor_count(op) && !tensor->stride; j++) {
      const opw_tensor_spec *later = opw_tensor_of(op, j);
      if (later->group == tensor->group && later->form_count > 1) tensor->stride = later->stride;
    }
    if (tensor->stride) continue;
    tensor->stride = op->signature_count;
    const int64_t more = (int64_t)op->signature_count * tensor->form_count;
    op->signature_count = more > OPW_MAX_SIGNATURES ? OPW_MAX_SIGNATURES + 1 : (int)more;
  }
}

opw_prototype opw_prototype_of(opw_scope *scope, const opw_schema *schema) {
  const opw_definition *definition = schema->definition;
  opw_prototype op = {schema->name, definition->doc, definition->at,
                      .stateful = definition->stateful, .schema = schema};
  for (int i = 0; i < definition->signatures.count; i++) {
    const opw_entry *listed = &definition->signatures.items[i];
    const char *output =
        listed->name + (opw_starts_with(listed->name, "outputs.") ? strlen("outputs.") : 0);
    if (opw_find_entry(definition->inputs, listed->name) == OPW_NO_INDEX &&
        opw_find_entry(definition->outputs, output) == OPW_NO_INDEX)
      opw_raise(scope, listed->name_at, "'%s' is not an input or an output of %s", listed->name,
                op.name);
  }
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    opw_tensor_specs *side = i < schema->input_count ? &op.inputs : &op.outputs;
    const opw_tensor_spec tensor = tensor_of(scope, schema, i);
    *OPW_PUSH(scope, side->items, side->count) = tensor;
  }
  op.attrs = OPW_NEW(scope, opw_attr_spec, op.attr_count = schema->attr_count);
  for (int i = 0; i < op.attr_count; i++)
    op.attrs[i] = opw_attr_spec_of(scope, schema, &schema->attrs[i]);
  number_signatures(&op);
  return op;
}
