#include "bench/selection.h"

#include <string.h>

#include "sampling/sample.h"

opw_selection opw_select(opw_scope *scope, opw_words ops, opw_words types, opw_words pins) {
  opw_selection s = {ops, pins};
  opw_words known = {0};
  OPW_EACH_DTYPE(dtype) opw_words_add(scope, &known, opw_dtypes[dtype].name);
  for (int i = 0; i < types.count; i++) {
    const char *text = types.items[i];
    const char *sign = strchr(text, '=');
    const char *name = sign ? sign + 1 : text;
    if (opw_dtype_named(name) == OPW_UNKNOWN_TYPE)
      opw_raise(scope, OPW_NOWHERE, "unknown type '%s'%s", name, opw_suggest(scope, name, known));
    *OPW_PUSH(scope, s.types, s.type_count) = (opw_type_choice){
        text, sign ? opw_copy(scope, text, (size_t)(sign - text)) : NULL, opw_dtype_named(name)};
  }
  return s;
}

static bool offers(const opw_type_variable *variable, const opw_type_choice *choice) {
  return variable->position[choice->dtype] != OPW_NO_INDEX &&
         (!choice->variable || strcmp(choice->variable, variable->entry->name) == 0);
}

static bool has_type(const opw_schema *schema, const opw_type_choice *choice) {
  for (int i = 0; i < schema->type_count; i++) {
    if (offers(&schema->types[i], choice)) return true;
  }
  for (int i = 0;
       !schema->type_count && !choice->variable && i < schema->input_count + schema->output_count;
       i++) {
    if (!opw_operand_of(schema, i)->any && opw_operand_of(schema, i)->dtype == choice->dtype)
      return true;
  }
  return false;
}

/* Each variable that could have a chosen type has one. */
bool opw_wants_variant(const opw_selection *s, const opw_schema *schema, int variant) {
  for (int i = 0; i < schema->type_count; i++) {
    bool could = false;
    bool has = false;
    for (int j = 0; j < s->type_count; j++) {
      if (!offers(&schema->types[i], &s->types[j])) continue;
      could = true;
      has |= s->types[j].dtype == opw_variant_type(schema, variant, i);
    }
    if (could && !has) return false;
  }
  return true;
}

bool opw_wants_operator(const opw_selection *s, const opw_schema *schema) {
  bool typed = !s->type_count;
  for (int i = 0; i < s->type_count; i++) typed |= has_type(schema, &s->types[i]);
  return typed && (!s->ops.count || opw_words_find(s->ops, schema->name) >= 0);
}

static const char *name_in(opw_scope *scope, const char *pin) {
  return opw_copy(scope, pin, strcspn(pin, "="));
}

opw_words opw_pins_for(opw_scope *scope, const opw_selection *s, const opw_schema *schema) {
  opw_words pins = {0};
  for (int i = 0; i < s->pins.count; i++) {
    const char *name = name_in(scope, s->pins.items[i]);
    if (opw_can_pin(schema, name) &&
        opw_find_entry(schema->definition->types, name) == OPW_NO_INDEX)
      opw_words_add(scope, &pins, s->pins.items[i]);
  }
  return pins;
}

void opw_check_selection(opw_scope *scope, const opw_selection *s, const opw_library *library) {
  opw_words ops = {0};
  opw_words names = {0};
  opw_words used = {0};
  for (int i = 0; i < library->count; i++) {
    const opw_schema *schema = library->ops[i];
    opw_words_add(scope, &ops, schema->name);
    if (!opw_wants_operator(s, schema)) continue;
    for (int j = 0; j < schema->name_count; j++) {
      if (opw_can_pin(schema, schema->names[j].text) &&
          opw_words_find(names, schema->names[j].text) < 0)
        opw_words_add(scope, &names, schema->names[j].text);
    }
    for (int j = 0; j < s->type_count; j++) {
      if (has_type(schema, &s->types[j])) opw_words_add(scope, &used, s->types[j].text);
    }
    const opw_words pins = opw_pins_for(scope, s, schema);
    opw_words_extend(scope, &used, pins);
    if (pins.count)
      opw_draw_sample(scope, &(opw_op){schema}, &(opw_wish){.pins = pins}, &(opw_sample){0},
                      scope->error);
  }
  for (int i = 0; i < s->ops.count; i++) {
    if (opw_words_find(ops, s->ops.items[i]) < 0)
      opw_raise(scope, OPW_NOWHERE, "%s has no operator '%s'%s", library->name, s->ops.items[i],
                opw_suggest(scope, s->ops.items[i], ops));
  }
  const char *none = s->ops.count ? "no chosen operator" : "no operator";
  for (int i = 0; i < s->type_count; i++) {
    if (opw_words_find(used, s->types[i].text) < 0)
      opw_raise(scope, OPW_NOWHERE, "%s has the type %s", none, s->types[i].text);
  }
  for (int i = 0; i < s->pins.count; i++) {
    const char *name = name_in(scope, s->pins.items[i]);
    if (opw_words_find(used, s->pins.items[i]) < 0)
      opw_raise(scope, OPW_NOWHERE, "%s has a size or an attribute '%s'%s", none, name,
                opw_suggest(scope, name, names));
  }
}
