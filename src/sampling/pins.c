/* A draft's values as NAME=VALUE, both ways. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sampling/draft.h"

static bool is_pinnable(const opw_schema *schema, int name) {
  const opw_name_kind kind = schema->names[name].kind;
  if (name < schema->attr_count && schema->attrs[name].type_variable != OPW_NO_INDEX) return false;
  return kind != OPW_NAME_CHOSEN && kind != OPW_NAME_INDEX;
}

/* The run `...` is "..." here too. */
static int find_size_or_attribute(const opw_schema *schema, const char *text) {
  const int name = opw_find_name(schema, text);
  return name != OPW_NO_INDEX && is_pinnable(schema, name) ? name : OPW_NO_INDEX;
}

static int find_optional_input(const opw_schema *schema, const char *text) {
  const int input = opw_find_entry(schema->definition->inputs, text);
  return input != OPW_NO_INDEX && schema->inputs[input].optional ? input : OPW_NO_INDEX;
}

bool opw_can_pin(const opw_schema *schema, const char *name) {
  return find_size_or_attribute(schema, name) != OPW_NO_INDEX ||
         find_optional_input(schema, name) != OPW_NO_INDEX ||
         opw_find_entry(schema->definition->types, name) != OPW_NO_INDEX;
}

static _Noreturn void refuse(opw_scope *scope, const opw_schema *schema, const char *pin,
                             const char *wanted) {
  opw_raise(scope, OPW_NOWHERE, "%s: in '%s', the value must be %s", opw_short_name(schema->name),
            pin, wanted);
}

/* Gives what the text should have been, or NULL. */
static const char *read_item(opw_scope *scope, const opw_schema *schema, int name, const char *text,
                             opw_slot *out) {
  char *end = NULL;
  errno = 0;
  switch (opw_item_kind(schema, name)) {
    case OPW_FLOAT: out->real = strtod(text, &end); return *end || end == text ? "a number" : NULL;
    case OPW_INT:
      out->integer = strtoll(text, &end, 10);
      if (*end || end == text || errno || opw_is_symbol(out->integer)) return "a whole number";
      return out->integer < 0 && schema->names[name].kind != OPW_NAME_LET &&
                     name >= schema->attr_count
                 ? "at least 0"
                 : NULL;
    case OPW_FLAG:
      out->integer = strcmp(text, "true") == 0;
      return opw_is_among(text, "true false") ? NULL : "true or false";
    case OPW_DTYPE:
      out->integer = opw_dtype_named(text);
      return out->integer == OPW_UNKNOWN_TYPE ? "a type, such as f32" : NULL;
    case OPW_STRING: {
      const opw_words choices = schema->attrs[name].choices;
      out->pointer = text;
      if (!choices.count || opw_words_find(choices, text) >= 0) return NULL;
      return opw_format(scope, "one of %s", opw_words_join(scope, choices, ", "));
    }
    default: return strcmp(text, "given") == 0 ? NULL : "given or absent";
  }
}

static void pin_name(opw_scope *scope, opw_draft *draft, int name, const char *pin,
                     const char *value) {
  const opw_schema *schema = draft->schema;
  opw_drawn *drawn = &draft->names[name];
  draft->pinned |= opw_only(name);
  if (name < schema->attr_count && schema->attrs[name].optional && strcmp(value, "absent") == 0) {
    drawn->count = OPW_NO_INDEX;
    return;
  }
  const opw_words items =
      opw_is_list(schema, name) ? opw_split(scope, value, "[,]") : (opw_words){&value, 1};
  if (items.count > OPW_MOST_DRAWN_ITEMS)
    refuse(scope, schema, pin, opw_format(scope, "at most %d items", OPW_MOST_DRAWN_ITEMS));
  drawn->count = items.count;
  for (int i = 0; i < items.count; i++) {
    const char *wanted = read_item(scope, schema, name, items.items[i], &drawn->items[i]);
    if (wanted) refuse(scope, schema, pin, wanted);
  }
  /* One size stands for every tensor of a variadic input. */
  for (int i = items.count;
       i && schema->names[name].kind == OPW_NAME_ITEMS && i < OPW_MOST_DRAWN_ITEMS; i++)
    drawn->items[i] = drawn->items[i - 1];
}

void opw_apply_pin(opw_scope *scope, opw_draft *draft, const char *pin) {
  const opw_schema *schema = draft->schema;
  const char *text = opw_copy(scope, pin, strcspn(pin, "="));
  if (!strchr(pin, '=')) opw_raise(scope, OPW_NOWHERE, "'%s' should be NAME=VALUE", pin);
  const char *value = strchr(pin, '=') + 1;
  const int variable = opw_find_entry(schema->definition->types, text);
  const int input = find_optional_input(schema, text);
  const int name = find_size_or_attribute(schema, text);
  if (variable != OPW_NO_INDEX) {
    const opw_type_variable *type = &schema->types[variable];
    const int8_t position = type->position[opw_dtype_named(value)];
    if (position == OPW_NO_INDEX)
      refuse(scope, schema, pin,
             opw_format(scope, "one of %s", opw_words_join(scope, type->names, ", ")));
    draft->variant += (position - draft->variant / type->stride % type->count) * type->stride;
  } else if (input != OPW_NO_INDEX) {
    if (!opw_is_among(value, "given absent")) refuse(scope, schema, pin, "given or absent");
    draft->absent_inputs &= ~(1U << input);
    draft->absent_inputs |= (uint32_t)(*value == 'a') << input;
  } else if (name != OPW_NO_INDEX) {
    pin_name(scope, draft, name, pin, value);
  } else {
    opw_words known = opw_entry_names(scope, schema->definition->types);
    for (int i = 0; i < schema->name_count; i++) {
      if (is_pinnable(schema, i)) opw_words_add(scope, &known, schema->names[i].text);
    }
    opw_raise(scope, OPW_NOWHERE, "%s has no size, attribute or type '%s'%s",
              opw_short_name(schema->name), text, opw_suggest(scope, text, known));
  }
}

static const char *item_text(opw_scope *scope, opw_kind kind, opw_slot item) {
  switch (kind) {
    case OPW_FLOAT: return opw_format_real(scope, item.real);
    case OPW_INT: return opw_format(scope, "%" PRId64, item.integer);
    case OPW_FLAG: return item.integer ? "true" : "false";
    case OPW_DTYPE: return opw_dtype_name((opw_dtype)item.integer);
    case OPW_STRING: return item.pointer;
    default: return "given";
  }
}

static const char *items_text(opw_scope *scope, const opw_schema *schema, int name,
                              const opw_slot *items, int64_t count) {
  opw_words words = {0};
  for (int64_t i = 0; i < count; i++)
    opw_words_add(scope, &words, item_text(scope, opw_item_kind(schema, name), items[i]));
  return opw_format(scope, opw_is_list(schema, name) ? "[%s]" : "%s",
                    opw_words_join(scope, words, ","));
}

opw_words opw_pins_of(opw_scope *scope, const opw_draft *draft) {
  const opw_schema *schema = draft->schema;
  const opw_name_set left_out = opw_absent_axes(draft) | schema->lets;
  opw_words pins = {0};
  for (int i = 0; i < schema->type_count; i++) {
    opw_words_add(scope, &pins,
                  opw_format(scope, "%s=%s", schema->types[i].entry->name,
                             opw_dtype_name(opw_variant_type(schema, draft->variant, i))));
  }
  for (int i = 0; i < schema->input_count; i++) {
    if (!schema->inputs[i].optional) continue;
    opw_words_add(scope, &pins,
                  opw_format(scope, "%s=%s", schema->inputs[i].entry->name,
                             draft->absent_inputs >> i & 1 ? "absent" : "given"));
  }
  for (int at = 0; at < schema->name_count; at++) {
    const int i = (at + schema->attr_count) % schema->name_count; /* sizes first */
    const opw_drawn *drawn = &draft->names[i];
    if (!is_pinnable(schema, i) || left_out & opw_only(i)) continue;
    /* Text may have spaces in it, and is its default unless it is pinned. */
    if (opw_item_kind(schema, i) == OPW_STRING && !schema->attrs[i].choices.count &&
        schema->attrs[i].fallback.kind &&
        drawn->items[0].pointer == schema->attrs[i].fallback.list.text)
      continue;
    const int count = opw_drawn_count(draft, i);
    opw_words_add(
        scope, &pins,
        opw_format(
            scope, "%s=%s", schema->names[i].text,
            count == OPW_NO_INDEX ? "absent" : items_text(scope, schema, i, drawn->items, count)));
  }
  return pins;
}

static const char *value_text(opw_scope *scope, const opw_value *value) {
  opw_words words = {0};
  if (value->kind == OPW_NONE) return "absent";
  if (value->kind == OPW_STRING) return value->list.text;
  if (value->kind == OPW_TENSOR) {
    const opw_value shape = opw_ints(value->tensor.shape, value->tensor.rank);
    return opw_format(scope, "%s%s", opw_dtype_name(value->tensor.dtype),
                      value_text(scope, &shape));
  }
  if (value->kind < OPW_INTS || value->kind > OPW_LIST)
    return item_text(scope, value->kind, (opw_slot){value->integer});
  for (int64_t i = 0; i < value->list.count; i++) {
    const opw_value item = value->kind == OPW_LIST   ? value->list.values[i]
                           : value->kind == OPW_INTS ? opw_int(value->list.ints[i])
                                                     : opw_float(value->list.floats[i]);
    opw_words_add(scope, &words, value_text(scope, &item));
  }
  return opw_format(scope, "[%s]", opw_words_join(scope, words, ", "));
}

char *opw_describe_arguments(opw_scope *scope, const opw_schema *schema, const opw_value *args) {
  opw_words words = {0};
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    opw_words_add(scope, &words,
                  opw_format(scope, "%s%s%s", opw_argument_entry(schema, i)->name,
                             i < schema->input_count ? ": " : "=", value_text(scope, &args[i])));
  }
  return opw_words_join(scope, words, ", ");
}
