#include "schema/bind.h"

#include <inttypes.h>
#include <string.h>

#include "schema/refuse.h"

static opw_status refuse_type(const opw_match *match, int input) {
  const opw_schema *schema = match->schema;
  const opw_operand *operand = &schema->inputs[input];
  opw_refuse(match, 0, "%s is %s, but must be ", operand->entry->name,
             opw_dtypes[match->args[input].tensor.dtype].name);
  if (operand->type_variable == OPW_NO_INDEX) {
    opw_error_add(match->error, "%s", opw_dtypes[operand->dtype].name);
    return OPW_INVALID;
  }
  for (int i = 0; i < input; i++) {
    if (schema->inputs[i].type_variable != operand->type_variable || !match->args[i].kind) continue;
    opw_error_add(match->error, "%s, like %s", opw_dtypes[match->args[i].tensor.dtype].name,
                  schema->inputs[i].entry->name);
    return OPW_INVALID;
  }
  const opw_type_variable *variable = &schema->types[operand->type_variable];
  for (int i = 0; i < variable->count; i++) {
    opw_error_add(match->error, "%s%s",
                  i == 0                    ? ""
                  : i + 1 < variable->count ? ", "
                                            : " or ",
                  opw_dtypes[variable->choices[i]].name);
  }
  return OPW_INVALID;
}

opw_status opw_bind_types(opw_match *match) {
  const opw_schema *schema = match->schema;
  unsigned bound = 0;
  match->variant = 0;
  /* A variable that only absent inputs have takes its first type. */
  for (int i = 0; i < schema->type_count; i++) match->types[i] = schema->types[i].choices[0];
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    const opw_value *arg = &match->args[i];
    if (OPW_UNLIKELY(arg->kind != OPW_TENSOR)) {
      if (arg->kind == OPW_NONE && input->optional) continue;
      return opw_refuse(match, 0, "input %s must be a tensor, but got %s", input->entry->name,
                        opw_kind_name(arg->kind));
    }
    if (arg->tensor.rank > OPW_MAX_RANK) {
      return opw_refuse(match, 0, "%s has %d axes; the limit is %d", input->entry->name,
                        arg->tensor.rank, OPW_MAX_RANK);
    }
    const opw_dtype dtype = arg->tensor.dtype;
    const int variable = input->type_variable;
    if (variable == OPW_NO_INDEX || bound >> variable & 1) {
      if (dtype == (variable == OPW_NO_INDEX ? input->dtype : match->types[variable])) continue;
      return refuse_type(match, i);
    }
    const opw_type_variable *type = &schema->types[variable];
    if (type->position[dtype] == OPW_NO_INDEX) return refuse_type(match, i);
    bound |= 1U << variable;
    match->types[variable] = dtype;
    match->variant += type->position[dtype] * type->stride;
  }
  return OPW_OK;
}

static opw_status check_string(const opw_match *match, const opw_attr *attr,
                               const opw_value *value) {
  const char *text = value->list.items;
  if ((int64_t)strlen(text) != value->list.count) {
    return opw_refuse(match, 0, "attribute %s holds a NUL character", attr->entry->name);
  }
  if (!attr->choices.count || opw_words_find(attr->choices, text) >= 0) return OPW_OK;
  opw_refuse(match, 0, "attribute %s is '%.200s', but must be one of", attr->entry->name, text);
  for (int i = 0; i < attr->choices.count; i++) {
    opw_error_add(match->error, "%s %s", i ? "," : "", attr->choices.items[i]);
  }
  return OPW_INVALID;
}

static opw_status bind_attr(const opw_match *match, const opw_attr *attr, const opw_value *value,
                            opw_slot *slots) {
  /* Hosts without a bool attribute send 0 or 1, and people write 2 for 2.0. */
  if (value->kind == OPW_INT && attr->kind == OPW_FLOAT) {
    slots[0].real = (double)value->integer;
    return OPW_OK;
  }
  const bool flag =
      value->kind == OPW_INT && attr->kind == OPW_FLAG && (uint64_t)value->integer < 2;
  if (value->kind != attr->kind && !flag) {
    return opw_refuse(match, 0, "attribute %s must be %s, but got %s", attr->entry->name,
                      opw_kind_name(attr->kind), opw_kind_name(value->kind));
  }
  switch (attr->kind) {
    case OPW_FLOAT: slots[0].real = value->real; return OPW_OK;
    case OPW_STRING: slots[0].pointer = value->list.items; return check_string(match, attr, value);
    case OPW_INTS:
    case OPW_FLOATS:
      /* NULL is kept for an absent list. */
      slots[0].pointer = value->list.count ? value->list.items : slots;
      slots[1].integer = value->list.count;
      if (attr->length == OPW_NO_INDEX || attr->length == value->list.count) return OPW_OK;
      return opw_refuse(match, 0, "attribute %s has %" PRId64 " items, but must have %" PRId64,
                        attr->entry->name, value->list.count, attr->length);
    default: slots[0].integer = value->integer; return OPW_OK;
  }
}

opw_status opw_bind_attrs(opw_match *match) {
  const opw_schema *schema = match->schema;
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_attr *attr = &schema->attrs[i];
    const opw_name *name = &schema->names[i];
    const opw_value *value = &match->args[schema->input_count + i];
    opw_slot *slots = &match->slots[name->slot];
    if (value->kind == OPW_NONE) value = &attr->fallback;
    if (value->kind != OPW_NONE) {
      OPW_TRY(bind_attr(match, attr, value, slots));
      if (attr->optional) slots[name->slot_count - 1].integer = 1;
    } else if (attr->optional) {
      memset(slots, 0, (size_t)name->slot_count * sizeof *slots);
      match->absent |= opw_only(i);
    } else {
      return opw_refuse(match, 0, "attribute %s is missing, and has no default", name->text);
    }
    match->known |= opw_only(i);
  }
  return OPW_OK;
}

opw_status opw_check_attrs(const opw_schema *schema, const opw_value *args, opw_error *error) {
  return opw_bind_attrs(&(opw_match){.schema = schema, .args = args, .error = error});
}
