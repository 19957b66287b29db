/* The names that a kernel is given: its types, and what `a` and `ctx` point to. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "compiler/read/reader.h"

static void bind_type(reader *r, const char *name, const c_type *type) {
  c_bind(r, name, C_TYPE)->type = type;
}

static void bind_refused_type(reader *r, const char *name, const char *reason) {
  c_bind(r, name, C_TYPE)->reason = opw_format(r->scope, "it uses %s%s", name, reason);
}

static void bind_constant(reader *r, const char *name, opw_inst *value) {
  c_variable *constant = OPW_NEW(r->scope, c_variable, 1);
  *constant = (c_variable){c_scalar(r, value->type), name, value, .assigned = true};
  c_bind(r, name, C_VARIABLE)->variable = constant;
}

static void bind_element(reader *r, const char *name, opw_number type) {
  const char *acc = opw_format(r->scope, "%s_acc", name);
  if (opw_dtype_is_complex(opw_dtype_of(type))) {
    bind_refused_type(r, name, ", which is complex");
    bind_refused_type(r, acc, ", which is complex");
  } else {
    bind_type(r, name, c_scalar(r, type));
    bind_type(r, acc, c_scalar(r, opw_accumulating_type(type)));
  }
  bind_refused_type(r, opw_format(r->scope, "%s_vec", name), ", so it has vector code of its own");
}

void c_bind_builtins(reader *r) {
  static const struct {
    const char *names;
    opw_dtype type;
  } standard[] = {{"bool", OPW_BOOL},
                  {"int8_t", OPW_I8},
                  {"int16_t", OPW_I16},
                  {"int32_t", OPW_I32},
                  {"int64_t ssize_t ptrdiff_t intptr_t intmax_t", OPW_I64},
                  {"uint8_t", OPW_U8},
                  {"uint16_t", OPW_U16},
                  {"uint32_t opw_status", OPW_U32},
                  {"uint64_t size_t uintptr_t uintmax_t", OPW_U64}};
  for (int i = 0; i < OPW_COUNT(standard); i++) {
    const opw_words names = opw_split(r->scope, standard[i].names, " ");
    for (int j = 0; j < names.count; j++)
      bind_type(r, names.items[j], c_scalar(r, standard[i].type));
  }
  OPW_EACH_DTYPE(dtype)
  bind_element(r, opw_format(r->scope, "opw_%s", opw_dtypes[dtype].name), dtype);
  for (int i = 0; i < r->schema->type_count; i++)
    bind_element(r, r->schema->types[i].entry->name, opw_variable_type(r->schema, r->variant, i));
  bind_type(r, "opw_args", c_type_of_kind(r, C_ARGUMENTS));
  bind_type(r, "opw_context", c_type_of_kind(r, C_CONTEXT));
  bind_type(r, "opw_room", c_type_of_kind(r, C_ROOM));

  static const struct {
    const char *name;
    int value;
  } integers[] = {{"OPW_OK", OPW_OK},
                  {"OPW_INVALID", OPW_INVALID},
                  {"OPW_FAILED", OPW_FAILED},
                  {"OPW_NO_MEMORY", OPW_NO_MEMORY},
                  {"true", 1},
                  {"false", 0}};
  for (int i = 0; i < OPW_COUNT(integers); i++)
    bind_constant(r, integers[i].name, opw_emit_integer(r->p, OPW_I32, integers[i].value));
  /* A derived kernel is read without the preprocessor. */
  bind_constant(r, "INFINITY", opw_emit_constant(r->p, OPW_F32, INFINITY));
  bind_constant(r, "NAN", opw_emit_constant(r->p, OPW_F32, NAN));
  bind_constant(r, "INT64_MIN", opw_emit_integer(r->p, OPW_I64, INT64_MIN));
}

static bool are_paired(const opw_schema *schema, int input, int output) {
  bool paired =
      opw_find_entry(schema->definition->callback_names, "allows_in_place") != OPW_NO_INDEX ||
      opw_find_entry(schema->definition->callback_names, "enforces_in_place") != OPW_NO_INDEX;
  for (int i = 0; i < schema->pair_count; i++) {
    const opw_pair *pair = &schema->pairs[i];
    /* With lists, a pair's positions are not those of the operands. */
    paired |= schema->variadic_inputs || schema->variadic_outputs ||
              (input - pair->input == output - pair->output &&
               (input == pair->input || (pair->onward && input > pair->input)));
  }
  return paired;
}

/* Operands that may be one piece of memory, directly or through others, share the lowest's number.
 */
static int group_of(const reader *r, int operand) {
  const opw_schema *schema = r->schema;
  uint64_t shared = UINT64_C(1) << operand;
  for (uint64_t before = 0; r->variant != OPW_EVERY_VARIANT && before != shared;) {
    before = shared;
    for (int pair = 0; pair < schema->input_count * schema->output_count; pair++) {
      const int input = pair / schema->output_count;
      const int output = pair % schema->output_count;
      const uint64_t both = UINT64_C(1) << input | UINT64_C(1) << (schema->input_count + output);
      if (shared & both && are_paired(schema, input, output)) shared |= both;
    }
  }
  const bool written =
      operand >= schema->input_count || schema->inputs[operand].mut || shared & (shared - 1);
  return written ? 1 + opw_first(shared) : 0;
}

static c_value pointer(reader *r, const char *name, opw_number element, int slot, int group) {
  const char *text = opw_format(r->scope, "a->%s", name);
  opw_inst *memory = opw_emit_like(
      r->p, &(opw_inst){IR_POINTER, element, .integer = slot, .text = text, .group = group});
  return c_point_at(r, c_scalar(r, element), memory);
}

static c_value field(reader *r, const char *name, opw_number type, int slot) {
  return c_number(r, opw_emit_field(r->p, type, opw_format(r->scope, "a->%s", name), slot));
}

/* One text cannot compute in a type that may or may not wrap. */
static void check_variable(reader *r, const opw_operand *operand, opw_number element) {
  if (opw_is_real(element) ||
      !opw_variables_of(opw_variable_type(r->schema, r->variant, operand->type_variable)))
    return;
  if (opw_possible_types(r->schema, operand) &
      (1U << OPW_U32 | 1U << OPW_U64 | 1U << OPW_C64 | 1U << OPW_C128))
    c_refuse(r, "the types of %s are not all reals or all integers that fit in int64_t",
             operand->entry->name);
}

static c_value operand_value(reader *r, int index) {
  const opw_operand *operand = opw_operand_of(r->schema, index);
  const char *name = operand->entry->name;
  if (operand->any) c_refuse(r, "it uses %s, which is `any`", name);
  const opw_number element = opw_element_type(r->schema, r->variant, operand);
  if (opw_dtype_is_complex(opw_dtype_of(element)))
    c_refuse(r, "it uses %s, which is complex", name);
  if (operand->type_variable != OPW_NO_INDEX) check_variable(r, operand, element);
  c_value value = pointer(r, name, element, index, group_of(r, index));
  if (operand->several) value.type = c_pointer_to(r, value.type);
  return value;
}

static c_value attribute_value(reader *r, const opw_attr *attr, int slot) {
  const char *name = attr->entry->name;
  switch (attr->kind) {
    case OPW_INT: return field(r, name, OPW_I64, slot);
    case OPW_FLOAT: return field(r, name, OPW_F64, slot);
    case OPW_FLAG: return field(r, name, OPW_BOOL, slot);
    case OPW_STRING: return pointer(r, name, CHAR_MIN ? OPW_I8 : OPW_U8, slot, 0);
    case OPW_INTS: return pointer(r, name, OPW_I64, slot, 0);
    case OPW_FLOATS: return pointer(r, name, OPW_F64, slot, 0);
    default: c_refuse(r, "it uses %s, which is a dtype, a tensor or a graph", name);
  }
}

static c_value named_value(reader *r, const char *text, int index) {
  const opw_name *name = &r->schema->names[index];
  if (name->kind == OPW_NAME_ATTR) return attribute_value(r, &r->schema->attrs[index], name->slot);
  if (name->kind == OPW_NAME_CHOSEN) c_refuse(r, "it chooses the size %s", text);
  if (name->kind == OPW_NAME_ITEMS) return pointer(r, text, OPW_I64, name->slot, 0);
  return field(r, text, OPW_I64, name->slot);
}

c_value c_argument(reader *r, const char *name) {
  const opw_schema *schema = r->schema;
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    if (strcmp(name, operand->entry->name) == 0) return operand_value(r, i);
    if (operand->strided &&
        strcmp(name, opw_format(r->scope, "%s_stride", operand->entry->name)) == 0)
      return pointer(r, name, OPW_I64, operand->stride_slot, 0);
  }
  const int index = opw_find_name(schema, strcmp(name, "opw_dots") == 0 ? "..." : name);
  if (index != OPW_NO_INDEX) return named_value(r, name, index);
  if (opw_starts_with(name, "has_")) return field(r, name, OPW_BOOL, OPW_NO_SLOT);
  if (opw_ends_with(name, "_len")) return field(r, name, OPW_I64, OPW_NO_SLOT);
  c_refuse(r,
           opw_starts_with(name, "max_") ? "it uses %.60s, the room for a size that it chooses"
                                         : "there is no argument %.60s",
           name);
}

c_value c_context_member(reader *r, const char *name) {
  const bool begin = strcmp(name, "begin") == 0;
  if (!begin && strcmp(name, "end") != 0) c_refuse(r, "it uses ctx->%.60s", name);
  if (!r->schema->parallel_count) return c_number(r, opw_emit_integer(r->p, OPW_I64, !begin));
  return c_number(r, opw_emit_field(r->p, OPW_I64, begin ? "ctx->begin" : "ctx->end",
                                    begin ? OPW_SLICE_BEGIN : OPW_SLICE_END));
}
