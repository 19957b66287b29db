#include "schema/match/bind.h"

#include <inttypes.h>
#include <string.h>

#include "schema/match/refuse.h"

/* Names the first input in the call that has the variable's own type, if there is one. */
static void add_source(const opw_match *match, int variable) {
  for (int i = 0; i < match->schema->input_count; i++) {
    const opw_operand *input = &match->schema->inputs[i];
    if (input->type_variable != variable || input->acc || !opw_item_count(&match->args[i]))
      continue;
    opw_error_add(match->error, ", like %s%s", input->entry->name, input->several ? "[0]" : "");
    return;
  }
}

/* Ends a message with what a type variable may still be. */
static opw_status add_wanted_types(const opw_match *match, int variable) {
  const opw_schema *schema = match->schema;
  if (match->typed >> variable & 1) {
    opw_error_add(match->error, "%s", opw_dtypes[match->types[variable]].name);
    add_source(match, variable);
    return OPW_INVALID;
  }
  const opw_type_variable *type = &schema->types[variable];
  for (int i = 0; i < type->count; i++) {
    const char *separator = i + 1 < type->count ? ", " : " or ";
    opw_error_add(match->error, "%s%s", i ? separator : "", opw_dtypes[type->choices[i]].name);
  }
  return OPW_INVALID;
}

static inline bool bind_type(opw_match *match, int variable, opw_dtype dtype) {
  if (match->typed >> variable & 1) return dtype == match->types[variable];
  const opw_type_variable *type = &match->schema->types[variable];
  if (type->position[dtype] == OPW_NO_INDEX) return false;
  match->typed |= 1U << variable;
  match->types[variable] = dtype;
  match->variant += type->position[dtype] * type->stride;
  return true;
}

static opw_status refuse_insane(const opw_match *match, const opw_operand *input,
                                const opw_tensor *tensor) {
  if ((unsigned)tensor->dtype >= OPW_DTYPE_COUNT) {
    return opw_refuse_operand(match, input, " has no valid element type");
  }
  if (tensor->rank > 0 && !tensor->shape) return opw_refuse_operand(match, input, " has no shape");
  return opw_refuse_operand(match, input, " has %d axes; the limit is %d", tensor->rank,
                            OPW_MAX_RANK);
}

static inline bool is_usable(const opw_match *match, const opw_tensor *tensor) {
  return opw_is_sane(tensor) && (tensor->rank >= 0 || match->trace);
}

static inline opw_status bind_tensor(opw_match *match, const opw_operand *input,
                                     const opw_value *arg) {
  if (OPW_UNLIKELY(arg->kind != OPW_TENSOR)) {
    return opw_refuse(match, 0, "%s %s must be a tensor, but got %s",
                      input->several ? "each item of" : "input", input->entry->name,
                      opw_kind_name(arg->kind));
  }
  if (OPW_UNLIKELY(!is_usable(match, &arg->tensor)))
    return refuse_insane(match, input, &arg->tensor);
  if (input->acc) return OPW_OK; /* until all else has had its say */
  const opw_dtype dtype = arg->tensor.dtype;
  const int variable = input->type_variable;
  if (variable == OPW_NO_INDEX ? dtype == input->dtype : bind_type(match, variable, dtype)) {
    return OPW_OK;
  }
  opw_refuse_operand(match, input, " is %s, but must be %s", opw_dtypes[dtype].name,
                     variable == OPW_NO_INDEX ? opw_dtypes[input->dtype].name : "");
  return variable == OPW_NO_INDEX ? OPW_INVALID : add_wanted_types(match, variable);
}

static opw_status check_any(const opw_match *match, const opw_operand *input, const opw_value *arg,
                            int depth) {
  if ((unsigned)arg->kind > OPW_LIST) {
    return opw_refuse_operand(match, input, " is a %s, which only an attribute can be",
                              opw_kind_name(arg->kind));
  }
  if (arg->kind == OPW_TENSOR && !is_usable(match, &arg->tensor)) {
    return refuse_insane(match, input, &arg->tensor);
  }
  if (arg->kind == OPW_TENSOR && arg->tensor.dtype == OPW_UNKNOWN_TYPE && !match->trace) {
    return opw_refuse_operand(match, input, " is %s", opw_dtypes[OPW_UNKNOWN_TYPE].name);
  }
  if (arg->kind != OPW_LIST) return OPW_OK;
  if (depth == OPW_MAX_LIST_DEPTH) {
    return opw_refuse_operand(match, input, " has lists more than %d deep", OPW_MAX_LIST_DEPTH);
  }
  for (int64_t i = 0; i < arg->list.count; i++) {
    OPW_TRY(check_any(match, input, &arg->list.values[i], depth + 1));
  }
  return OPW_OK;
}

static opw_status bind_several(opw_match *match, const opw_operand *input, const opw_value *arg) {
  if (arg->kind != OPW_LIST || (uint64_t)arg->list.count > OPW_MAX_ITEMS) {
    return opw_refuse(match, 0, "input %s must be a list of at most %d items, but got %s",
                      input->entry->name, OPW_MAX_ITEMS,
                      arg->kind == OPW_LIST ? "more" : opw_kind_name(arg->kind));
  }
  for (match->item = 0; match->item < arg->list.count; match->item++) {
    const opw_value *item = &arg->list.values[match->item];
    OPW_TRY(input->any ? check_any(match, input, item, 0) : bind_tensor(match, input, item));
  }
  return OPW_OK;
}

opw_status opw_bind_types(opw_match *match) {
  const opw_schema *schema = match->schema;
  match->typed = 0;
  match->variant = 0;
  /* A variable that only absent inputs have takes its first type. */
  for (int i = 0; i < schema->type_count; i++) match->types[i] = schema->types[i].choices[0];
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    const opw_value *arg = &match->args[i];
    if (arg->kind == OPW_NONE && input->optional) continue;
    OPW_TRY(input->several ? bind_several(match, input, arg) : bind_tensor(match, input, arg));
  }
  return OPW_OK;
}

/* Whether every call gives a tensor of the variable's own type. */
static bool is_always_given(const opw_schema *schema, int variable) {
  for (int i = 0; i < schema->output_count; i++) {
    const opw_operand *output = &schema->outputs[i];
    if (output->type_variable == variable && !output->acc && !output->optional && !output->several)
      return true;
  }
  return false;
}

/* Nothing else in the call has fixed the variable. */
static opw_status bind_by_acc(opw_match *match, const opw_operand *input, opw_dtype acc) {
  const opw_type_variable *type = &match->schema->types[input->type_variable];
  const char *name = type->entry->name;
  opw_dtype first = OPW_UNKNOWN_TYPE;
  const int count = opw_types_computing_in(type, acc, &first);
  if (!count) {
    opw_refuse_operand(match, input, " is %s, but must be the type that %s computes in, and %s is ",
                       opw_dtypes[acc].name, name, name);
    return add_wanted_types(match, input->type_variable);
  }
  if (count > 1 && is_always_given(match->schema, input->type_variable)) {
    return opw_refuse_operand(match, input,
                              " is %s, which %d of the types of %s compute in, and nothing else in "
                              "this call tells which it is; give an input of type %s",
                              opw_dtypes[acc].name, count, name, name);
  }
  bind_type(match, input->type_variable, first);
  return OPW_OK;
}

static opw_status bind_acc(opw_match *match, const opw_operand *input, opw_dtype dtype) {
  const int variable = input->type_variable;
  if (!(match->typed >> variable & 1)) return bind_by_acc(match, input, dtype);
  const opw_dtype wanted = opw_match_type(match, input);
  if (dtype == wanted) return OPW_OK;
  opw_refuse_operand(match, input, " is %s, but must be %s, since %s is %s", opw_dtypes[dtype].name,
                     opw_dtypes[wanted].name, match->schema->types[variable].entry->name,
                     opw_dtypes[match->types[variable]].name);
  add_source(match, variable);
  return OPW_INVALID;
}

opw_status opw_bind_acc_types(opw_match *match) {
  for (int i = 0; i < match->schema->input_count; i++) {
    const opw_operand *input = &match->schema->inputs[i];
    const opw_value *arg = &match->args[i];
    for (match->item = 0; input->acc && match->item < opw_item_count(arg); match->item++)
      OPW_TRY(bind_acc(match, input, opw_item(arg, match->item)->tensor.dtype));
  }
  return OPW_OK;
}

opw_dtype opw_type_in_call(const opw_schema *schema, const opw_value *args, int variable) {
  opw_dtype dtype = schema->types[variable].choices[0];
  for (int i = 0; i < schema->input_count; i++) {
    if (schema->inputs[i].type_variable != variable || !opw_item_count(&args[i])) continue;
    const opw_value *first = opw_item(&args[i], 0);
    if (first->kind != OPW_TENSOR || !opw_dtype_is_known(first->tensor.dtype)) continue;
    if (!schema->inputs[i].acc) return first->tensor.dtype;
    opw_types_computing_in(&schema->types[variable], first->tensor.dtype, &dtype);
  }
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_value *value = &args[schema->input_count + i];
    if (!value->kind) value = &schema->attrs[i].fallback;
    if (schema->attrs[i].type_variable == variable && value->kind == OPW_DTYPE &&
        opw_dtype_is_known((uint64_t)value->integer))
      return (opw_dtype)value->integer;
  }
  return dtype;
}

static opw_status bind_dtype(opw_match *match, const opw_attr *attr, int64_t dtype) {
  if (!opw_dtype_is_known((uint64_t)dtype)) {
    return opw_refuse(match, 0, "attribute %s is a type that kernels cannot take",
                      attr->entry->name);
  }
  const int variable = attr->type_variable;
  if (variable == OPW_NO_INDEX || bind_type(match, variable, (opw_dtype)dtype)) return OPW_OK;
  opw_refuse(match, 0, "attribute %s is %s, but must be ", attr->entry->name,
             opw_dtypes[dtype].name);
  return add_wanted_types(match, variable);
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

static opw_status bind_attr(opw_match *match, const opw_attr *attr, const opw_value *value,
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
    case OPW_DTYPE:
      slots[0].integer = value->integer;
      return bind_dtype(match, attr, value->integer);
    case OPW_GRAPH: slots[0].pointer = value->graph; return OPW_OK;
    case OPW_TENSOR:
      slots[0].pointer = &value->tensor;
      if (is_usable(match, &value->tensor) && value->tensor.dtype != OPW_UNKNOWN_TYPE)
        return OPW_OK;
      return opw_refuse(match, 0, "attribute %s has a type or a rank that kernels cannot take",
                        attr->entry->name);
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
