#include "compiler/ir/numbers.h"

opw_number opw_held_type(opw_number element) {
  if (!opw_is_narrow(element)) return element & OPW_AS_STORED ? OPW_I64 : element;
  return OPW_F32 |
         (element & OPW_MAY_BE_F64 ? opw_variables_of(element) << OPW_VARIABLES_SHIFT : 0);
}

opw_number opw_accumulating_type(opw_number element) {
  return opw_is_real(element) ? opw_held_type(element) : opw_dtypes[opw_dtype_of(element)].acc;
}

static opw_number promoted(opw_number type) {
  return opw_width(type) < 4 && !opw_is_real(type) ? OPW_I32 : opw_held_type(type);
}

opw_number opw_common_type(opw_number a, opw_number b) {
  a = promoted(a);
  b = promoted(b);
  if (a == OPW_F64 || b == OPW_F64) return OPW_F64;
  if (opw_is_real(a) != opw_is_real(b)) return opw_is_real(a) ? a : b;
  if (opw_is_real(a)) return a | b;
  if (opw_width(a) != opw_width(b)) return opw_width(a) > opw_width(b) ? a : b;
  return opw_is_signed(a) ? b : a;
}

bool opw_fits_in(opw_number type, opw_number wider) {
  if (type == wider || type == OPW_BOOL) return true;
  if (wider & OPW_AS_STORED) return false;
  if (opw_is_real(type)) return opw_is_real(wider) && opw_common_type(type, wider) == wider;
  if (opw_is_real(wider)) return opw_width(type) < opw_width(wider);
  return opw_width(type) < opw_width(wider) && (opw_is_signed(wider) || !opw_is_signed(type));
}

int64_t opw_wrap(opw_number type, uint64_t value) {
  if (type == OPW_BOOL) return value != 0;
  const int spare = 64 - 8 * opw_width(type);
  return opw_is_signed(type) ? (int64_t)(value << spare) >> spare
                             : (int64_t)(value << spare >> spare);
}

opw_number opw_variable_type(const opw_schema *schema, int variant, int variable) {
  if (variant != OPW_EVERY_VARIANT) return opw_variant_type(schema, variant, variable);
  const opw_type_variable *choices = &schema->types[variable];
  unsigned reals = 0;
  for (int i = 0; i < choices->count; i++) {
    if (opw_dtype_is_real(choices->choices[i])) reals |= 1U << choices->choices[i];
  }
  const opw_number own = 1U << (OPW_VARIABLES_SHIFT + variable);
  if (!reals) return choices->count == 1 ? choices->choices[0] : OPW_I64 | own | OPW_AS_STORED;
  if (!(reals & (reals - 1))) return (opw_number)__builtin_ctz(reals);
  if (reals == (1U << OPW_F32 | 1U << OPW_F64)) return OPW_F32 | own;
  return OPW_F16 | own | OPW_AS_STORED | (reals & 1U << OPW_F64 ? OPW_MAY_BE_F64 : 0);
}

opw_number opw_element_type(const opw_schema *schema, int variant, const opw_operand *operand) {
  const opw_number type = operand->type_variable == OPW_NO_INDEX
                              ? operand->dtype
                              : opw_variable_type(schema, variant, operand->type_variable);
  return operand->acc || operand->summed ? opw_accumulating_type(type) : type;
}

const char *opw_c_type_name(opw_scope *scope, const opw_schema *schema, opw_number type) {
  const unsigned variables = opw_variables_of(type);
  opw_words sum = {0};
  for (unsigned rest = variables; rest; rest &= rest - 1) {
    const char *name = schema->types[__builtin_ctz(rest)].entry->name;
    if (type & OPW_AS_STORED) return name;
    if (!(variables & (variables - 1))) return opw_format(scope, "%s_acc", name);
    opw_words_add(scope, &sum, opw_format(scope, "(%s_acc)0", name));
  }
  if (variables) return opw_format(scope, "__typeof__(%s)", opw_words_join(scope, sum, " + "));
  if (type == OPW_BOOL) return "bool";
  if (opw_is_narrow(type)) return opw_format(scope, "opw_%s", opw_dtypes[type].name);
  if (opw_is_real(type)) return type == OPW_F32 ? "float" : "double";
  return opw_format(scope, "%sint%d_t", opw_is_signed(type) ? "" : "u", 8 * opw_width(type));
}
