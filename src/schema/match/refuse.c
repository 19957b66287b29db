#include "schema/match/refuse.h"

#include <inttypes.h>

enum { MOST_SHOWN = OPW_MAX_RANK };

static void add_size(opw_error *error, int64_t size) {
  if (opw_is_symbol(size)) {
    opw_error_add(error, "?");
  } else {
    opw_error_add(error, "%" PRId64, size);
  }
}

static void add_list(opw_error *error, opw_kind kind, const void *items, int64_t count) {
  opw_error_add(error, "[");
  for (int64_t i = 0; i < count && i < MOST_SHOWN; i++) {
    if (i) opw_error_add(error, ", ");
    if (kind == OPW_FLOATS) {
      opw_error_add(error, "%g", ((const double *)items)[i]);
    } else {
      add_size(error, ((const int64_t *)items)[i]);
    }
  }
  opw_error_add(error, count > MOST_SHOWN ? ", ...]" : "]");
}

void opw_error_add_sizes(opw_error *error, const int64_t *sizes, int64_t count) {
  add_list(error, OPW_INTS, sizes, count);
}

static void add_value(const opw_match *match, int index) {
  const opw_schema *schema = match->schema;
  const opw_name *name = &schema->names[index];
  const opw_slot value = match->slots[name->slot];
  const opw_kind kind = index < schema->attr_count ? schema->attrs[index].kind : OPW_INT;
  opw_error *error = match->error;
  if (match->absent & opw_only(index)) {
    opw_error_add(error, "%s is absent", name->text);
    return;
  }
  opw_error_add(error, "%s = ", name->text);
  if (name->list_slot != OPW_NO_INDEX) {
    const opw_slot *list = &match->slots[name->list_slot];
    add_list(error, kind, list[0].pointer, list[1].integer);
  } else if (kind == OPW_FLOAT) {
    opw_error_add(error, "%g", value.real);
  } else if (kind == OPW_STRING) {
    opw_error_add(error, "'%s'", (const char *)value.pointer);
  } else if (kind == OPW_FLAG) {
    opw_error_add(error, value.integer ? "true" : "false");
  } else if (match->trace) {
    add_size(error, value.integer);
  } else {
    opw_error_add(error, "%" PRId64, value.integer);
  }
  if (schema->sizes & opw_only(index) && match->source[index] != OPW_NO_INDEX) {
    opw_error_add(error, " (from %s)", schema->inputs[match->source[index]].entry->name);
  }
}

static opw_status add_values(const opw_match *match, opw_name_set shown) {
  const char *separator = "; here ";
  for (opw_name_set rest = shown & match->known; rest; rest &= rest - 1) {
    opw_error_add(match->error, "%s", separator);
    add_value(match, opw_first(rest));
    separator = ", ";
  }
  return OPW_INVALID;
}

opw_status opw_refuse(const opw_match *match, opw_name_set shown, const char *format, ...) {
  opw_error_set(match->error, OPW_INVALID, "%s: ", match->schema->name);
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(match->error, format, arguments);
  va_end(arguments);
  return add_values(match, shown);
}

opw_status opw_refuse_operand(const opw_match *match, const opw_operand *operand,
                              const char *format, ...) {
  opw_refuse(match, 0, "%s", operand->entry->name);
  if (operand->several) opw_error_add(match->error, "[%" PRId64 "]", match->item);
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(match->error, format, arguments);
  va_end(arguments);
  return OPW_INVALID;
}

opw_status opw_refuse_shape(const opw_match *match, int input, opw_name_set shown,
                            const char *format, ...) {
  const opw_entry *entry = match->schema->inputs[input].entry;
  const opw_tensor *tensor = &opw_item(&match->args[input], match->item)->tensor;
  opw_refuse_operand(match, &match->schema->inputs[input], " has shape ");
  opw_error_add_sizes(match->error, tensor->shape, tensor->rank);
  opw_error_add(match->error, ", which does not fit %s: ", entry->rule);
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(match->error, format, arguments);
  va_end(arguments);
  return add_values(match, shown);
}

opw_status opw_refuse_formula(const opw_match *match, opw_formula formula) {
  return opw_refuse(match, formula.expr->reads, "%s %s", formula.text, match->fault);
}
