/* Simpler instructions that give the very same value. */
#include <math.h>

#include "compiler/ir/program.h"

static bool is_constant(const opw_inst *inst) { return inst->code == IR_CONSTANT; }

static bool is_float_exactly(double value) { return (double)(float)value == value; }

static bool holds(opw_code code, int order) {
  return code == IR_EQ   ? order == 0
         : code == IR_NE ? order != 0
         : code == IR_LT ? order < 0
                         : order <= 0;
}

static opw_inst *of_integers(opw_program *p, const opw_inst *model) {
  const opw_number type = model->in[0]->type;
  const int64_t x = model->in[0]->integer;
  const int64_t y = model->in[1]->integer;
  const uint64_t u = (uint64_t)x;
  const uint64_t v = (uint64_t)y;
  const bool sign = opw_is_signed(type);
  const int order = sign ? (x > y) - (x < y) : (u > v) - (u < v);
  const opw_code code = model->code;
  if ((code == IR_DIV || code == IR_REM) && (!y || (sign && y == -1))) return NULL;
  if ((code == IR_SHL || code == IR_SHR) && v >= 8 * (uint64_t)opw_width(type)) return NULL;
  uint64_t result = 0;
  switch (code) {
    case IR_ADD: result = u + v; break;
    case IR_SUB: result = u - v; break;
    case IR_MUL: result = u * v; break;
    case IR_DIV: result = sign ? (uint64_t)(x / y) : u / v; break;
    case IR_REM: result = sign ? (uint64_t)(x % y) : u % v; break;
    case IR_AND: result = u & v; break;
    case IR_OR: result = u | v; break;
    case IR_XOR: result = u ^ v; break;
    case IR_SHL: result = u << v; break;
    case IR_SHR: result = sign ? (uint64_t)(x >> y) : u >> v; break;
    case IR_MIN: result = order < 0 ? u : v; break;
    case IR_MAX: result = order > 0 ? u : v; break;
    default: result = holds(code, order);
  }
  return opw_emit_integer(p, model->type, (int64_t)result);
}

/* For f32, working in double and rounding again gives the same as working in float. */
static opw_inst *of_reals(opw_program *p, const opw_inst *model) {
  const double x = model->in[0]->real;
  const double y = model->in[1]->real;
  const bool generic = opw_variables_of(model->in[0]->type);
  if (isnan(x) || isnan(y) || (generic && !(is_float_exactly(x) && is_float_exactly(y))))
    return NULL;
  if (opw_is_comparison(model))
    return opw_emit_integer(p, OPW_BOOL, holds(model->code, (x > y) - (x < y)));
  const opw_code code = model->code;
  const double result = code == IR_ADD   ? x + y
                        : code == IR_SUB ? x - y
                        : code == IR_MUL ? x * y
                                         : x / y;
  return isnan(result) ? NULL : opw_emit_constant(p, model->type, result);
}

static bool is_power_of_two(double value) {
  int exponent = 0;
  return isfinite(value) && fabs(frexp(value, &exponent)) == 0.5 && exponent > -100 &&
         exponent < 100;
}

static opw_inst *negated(opw_program *p, opw_inst *x) {
  return opw_emit(p, IR_NEG, x->type, x, NULL, NULL);
}

static opw_inst *real_arithmetic(opw_program *p, opw_code code, opw_inst *x, opw_inst *y) {
  if (code == IR_MUL && (opw_is_value(x, 1) || opw_is_value(y, 1)))
    return opw_is_value(x, 1) ? y : x;
  if (code == IR_DIV && is_constant(y) && is_power_of_two(y->real))
    return opw_emit_binary(p, IR_MUL, x, opw_emit_constant(p, y->type, 1 / y->real));
  if (!p->derived) return NULL;
  if ((code == IR_ADD || code == IR_SUB) && opw_is_value(y, 0)) return x;
  if (code == IR_ADD && opw_is_value(x, 0)) return y;
  if (code == IR_ADD && y->code == IR_NEG) return opw_emit_binary(p, IR_SUB, x, y->in[0]);
  if (code == IR_ADD && x->code == IR_NEG) return opw_emit_binary(p, IR_SUB, y, x->in[0]);
  if (code == IR_SUB && opw_is_value(x, 0)) return negated(p, y);
  if (code == IR_SUB && y->code == IR_NEG) return opw_emit_binary(p, IR_ADD, x, y->in[0]);
  if (code == IR_MUL && (opw_is_value(x, -1) || opw_is_value(y, -1)))
    return negated(p, opw_is_value(x, -1) ? y : x);
  return NULL;
}

static opw_inst *integer_comparison(opw_program *p, opw_code code, opw_inst *x, opw_inst *y) {
  if (x == y) return opw_emit_integer(p, OPW_BOOL, holds(code, 0));
  const bool equality = code == IR_EQ || code == IR_NE;
  if (equality && opw_is_value(y, 0) && x->code == IR_CONVERT && x->in[0]->type == OPW_BOOL)
    return code == IR_NE ? x->in[0] : opw_emit_not(p, x->in[0]);
  if (equality && is_constant(y) && x->code == IR_SELECT && is_constant(x->in[1]))
    return opw_emit_select(p, x->in[0], opw_emit_binary(p, code, x->in[1], y),
                           opw_emit_binary(p, code, x->in[2], y));
  if (code == IR_LE && opw_is_value(x, 0) && opw_is_never_negative(p, y))
    return opw_emit_integer(p, OPW_BOOL, 1);
  if (code == IR_LT && opw_is_value(y, 0) && opw_is_never_negative(p, x))
    return opw_emit_integer(p, OPW_BOOL, 0);
  /* Sizes and indices are compared as int64_t, whatever type they were put in. */
  bool as_signed = x->type != OPW_I64 && (x->code == IR_CONVERT || y->code == IR_CONVERT);
  for (int i = 0; i < 2; i++) {
    const opw_inst *side = i ? y : x;
    const bool from_index = side->code == IR_CONVERT && side->in[0]->type == OPW_I64 &&
                            (side->integer || side->type == OPW_U64);
    as_signed &= (from_index || is_constant(side)) &&
                 (side->type != OPW_U64 || opw_is_never_negative(p, side));
  }
  if (!as_signed) return NULL;
  return opw_emit_binary(p, code, opw_emit_convert(p, OPW_I64, x), opw_emit_convert(p, OPW_I64, y));
}

static opw_inst *integer_sum(opw_program *p, opw_code code, opw_inst *x, opw_inst *y) {
  if (opw_is_value(y, 0)) return x;
  if (code == IR_SUB && x == y) return opw_emit_integer(p, x->type, 0);
  if (code == IR_SUB && x->code == IR_ADD && (x->in[0] == y || x->in[1] == y))
    return x->in[x->in[0] == y];
  if (code == IR_ADD && x->code == IR_SUB && x->in[1] == y) return x->in[0];
  if (code == IR_ADD && y->code == IR_SUB && y->in[1] == x) return y->in[0];
  if (!is_constant(y)) return NULL;
  if (code == IR_SUB) return opw_emit_binary(p, IR_ADD, x, negated(p, y));
  if (x->code != IR_ADD || !is_constant(x->in[1])) return NULL;
  return opw_emit_binary(p, IR_ADD, x->in[0], opw_emit_binary(p, IR_ADD, x->in[1], y));
}

static bool denies(const opw_inst *x, const opw_inst *y) {
  return (x->code == IR_NOT && x->in[0] == y) ||
         (x->code == IR_LT && y->code == IR_LE && !opw_is_real(x->in[0]->type) &&
          x->in[0] == y->in[1] && x->in[1] == y->in[0]);
}

static opw_inst *masked(opw_code code, opw_inst *x, opw_inst *y) {
  const bool all_ones = is_constant(y) && y->integer == opw_wrap(y->type, UINT64_MAX);
  const bool zero = opw_is_value(y, 0);
  if (code == IR_AND ? zero : all_ones) return y;
  return zero || all_ones || x == y ? x : NULL;
}

static opw_inst *integer_arithmetic(opw_program *p, opw_code code, opw_inst *x, opw_inst *y) {
  if (x->type == OPW_BOOL && (denies(x, y) || denies(y, x)))
    return opw_emit_integer(p, OPW_BOOL, code != IR_AND);
  const bool commutes = code == IR_ADD || code == IR_MUL || (code >= IR_AND && code <= IR_XOR) ||
                        code == IR_MIN || code == IR_MAX;
  if (commutes && is_constant(x)) return opw_emit_binary(p, code, y, x);
  const bool zero = opw_is_value(y, 0);
  switch (code) {
    case IR_ADD:
    case IR_SUB: return integer_sum(p, code, x, y);
    case IR_MUL: return zero ? y : opw_is_value(y, 1) ? x : NULL;
    case IR_DIV: return opw_is_value(y, 1) ? x : NULL;
    case IR_AND:
    case IR_OR: return masked(code, x, y);
    case IR_MIN: return x == y ? x : NULL;
    case IR_MAX: return x == y || (zero && opw_is_never_negative(p, x)) ? x : NULL;
    default: return zero && code != IR_REM ? x : NULL;
  }
}

static opw_inst *binary(opw_program *p, const opw_inst *model) {
  opw_inst *x = model->in[0];
  opw_inst *y = model->in[1];
  const bool real = opw_is_real(x->type);
  if (is_constant(x) && is_constant(y)) return (real ? of_reals : of_integers)(p, model);
  if (real) return real_arithmetic(p, model->code, x, y);
  return (opw_is_comparison(model) ? integer_comparison : integer_arithmetic)(p, model->code, x, y);
}

static opw_inst *converted_constant(opw_program *p, opw_number type, const opw_inst *x) {
  if (!opw_is_real(x->type)) {
    if (!opw_is_real(type)) return opw_emit_integer(p, type, x->integer);
    const bool exact = x->integer < (INT64_C(1) << 53) &&
                       x->integer > (x->type == OPW_U64 ? -1 : -(INT64_C(1) << 53));
    return exact ? opw_emit_constant(p, type, (double)x->integer) : NULL;
  }
  if (opw_variables_of(x->type) && !is_float_exactly(x->real)) return NULL;
  if (opw_is_real(type)) return opw_emit_constant(p, type, x->real);
  return x->real > -1 && x->real < 128 ? opw_emit_constant(p, type, x->real) : NULL;
}

/* The float that a double is known to be, or NULL. */
static opw_inst *as_float(opw_program *p, opw_inst *x) {
  if (is_constant(x))
    return is_float_exactly(x->real) ? opw_emit_constant(p, OPW_F32, x->real) : NULL;
  return x->code == IR_CONVERT && x->in[0]->type == OPW_F32 ? x->in[0] : NULL;
}

static opw_inst *in_floats(opw_program *p, const opw_inst *wide) {
  const bool exact_call = wide->code == IR_CALL &&
                          opw_is_among(wide->function->name,
                                       "sqrt fabs fmax fmin copysign floor ceil trunc rint round");
  const bool one_rounding = (wide->code >= IR_ADD && wide->code <= IR_DIV) || wide->code == IR_NEG;
  if (!exact_call && !one_rounding && !opw_is_comparison(wide) && wide->code != IR_SELECT)
    return NULL;
  opw_inst narrow = *wide;
  for (int i = wide->code == IR_SELECT; i < 3 && wide->in[i]; i++) {
    narrow.in[i] = wide->in[i]->type == OPW_F64 ? as_float(p, wide->in[i]) : NULL;
    if (!narrow.in[i]) return NULL;
  }
  if (narrow.type == OPW_F64) narrow.type = OPW_F32;
  return opw_emit_like(p, &narrow);
}

static opw_inst *conversion(opw_program *p, const opw_inst *model) {
  opw_inst *x = model->in[0];
  const opw_number type = model->type;
  if (x->type == type) return x;
  if ((type | x->type) & OPW_AS_STORED) return NULL;
  if (type == OPW_BOOL) return opw_emit_binary(p, IR_NE, x, opw_emit_constant(p, x->type, 0));
  if (is_constant(x)) return converted_constant(p, type, x);
  if (type == OPW_F32 && x->type == OPW_F64 && x->code != IR_CONVERT) return in_floats(p, x);
  if (x->code != IR_CONVERT || x->in[0]->type & OPW_AS_STORED) return NULL;
  opw_inst *source = x->in[0];
  const bool integers = !opw_is_real(source->type) && !opw_is_real(x->type) && !opw_is_real(type);
  const bool kept = (x->integer && !opw_is_real(type)) || opw_fits_in(source->type, x->type);
  if (kept && (opw_is_real(x->type) == opw_is_real(source->type) || opw_is_real(type)))
    return (model->integer ? opw_emit_fitting : opw_emit_convert)(p, type, source);
  return integers && opw_width(type) <= opw_width(x->type) ? opw_emit_convert(p, type, source)
                                                           : NULL;
}

static opw_inst *logical_selection(opw_program *p, opw_inst *condition, opw_inst *yes,
                                   opw_inst *no) {
  if (opw_is_value(no, 0) || no == condition) return opw_emit_binary(p, IR_AND, condition, yes);
  if (opw_is_value(yes, 1) || yes == condition) return opw_emit_binary(p, IR_OR, condition, no);
  if (opw_is_value(yes, 0)) return opw_emit_binary(p, IR_AND, opw_emit_not(p, condition), no);
  return opw_is_value(no, 1) ? opw_emit_binary(p, IR_OR, opw_emit_not(p, condition), yes) : NULL;
}

static opw_inst *selection(opw_program *p, opw_inst *condition, opw_inst *yes, opw_inst *no) {
  if (is_constant(condition)) return condition->integer ? yes : no;
  if (yes == no) return yes;
  if (condition->code == IR_NOT) return opw_emit_select(p, condition->in[0], no, yes);
  if (yes->code == IR_SELECT && yes->in[0] == condition)
    return opw_emit_select(p, condition, yes->in[1], no);
  if (no->code == IR_SELECT && no->in[0] == condition)
    return opw_emit_select(p, condition, yes, no->in[2]);
  if (yes->type == OPW_BOOL) return logical_selection(p, condition, yes, no);
  if (opw_is_real(yes->type) || (condition->code != IR_LT && condition->code != IR_LE)) return NULL;
  if (condition->in[0] == yes && condition->in[1] == no) return opw_emit_binary(p, IR_MIN, yes, no);
  if (condition->in[0] == no && condition->in[1] == yes) return opw_emit_binary(p, IR_MAX, yes, no);
  return NULL;
}

static opw_inst *opposite(opw_program *p, opw_inst *x) {
  if (is_constant(x)) return opw_emit_integer(p, OPW_BOOL, !x->integer);
  if (x->code == IR_NOT) return x->in[0];
  if (x->code == IR_EQ || x->code == IR_NE)
    return opw_emit_binary(p, x->code == IR_EQ ? IR_NE : IR_EQ, x->in[0], x->in[1]);
  if (!opw_is_comparison(x) || opw_is_real(x->in[0]->type)) return NULL;
  return opw_emit_binary(p, x->code == IR_LT ? IR_LE : IR_LT, x->in[1], x->in[0]);
}

static opw_inst *negation(opw_program *p, opw_inst *x) {
  if (x->code == IR_NEG) return x->in[0];
  if (!is_constant(x)) return NULL;
  return opw_is_real(x->type) ? opw_emit_constant(p, x->type, -x->real)
                              : opw_emit_integer(p, x->type, (int64_t)(0 - (uint64_t)x->integer));
}

static opw_inst *call(opw_program *p, const opw_inst *model) {
  opw_inst *x = model->in[0];
  opw_inst *y = model->in[1];
  if (opw_function_is(model->function, "pow") && opw_is_value(y, 1)) return x;
  if (opw_function_is(model->function, "pow") && opw_is_value(y, 2))
    return opw_emit_binary(p, IR_MUL, x, x);
  if (!opw_function_is(model->function, "opw_times")) return NULL;
  for (int i = 0; i < 2; i++) {
    opw_inst *factor = model->in[i];
    if (opw_is_value(factor, 0)) return factor;
    if (p->derived && is_constant(factor) && isfinite(factor->real))
      return opw_emit_binary(p, IR_MUL, x, y);
  }
  return NULL;
}

static opw_inst *load(opw_program *p, const opw_inst *memory, const opw_inst *offset) {
  if (!is_constant(offset) || offset->integer < 0) return NULL;
  if (memory->code == IR_TABLE && offset->integer < memory->integer)
    return opw_emit_like(p, memory->constants[offset->integer]);
  for (int i = 0; memory->code == IR_POINTER && i < p->schema->input_count; i++) {
    const opw_operand *input = &p->schema->inputs[i];
    if (!input->strided || input->stride_slot != memory->integer ||
        offset->integer >= input->dim_count)
      continue;
    const int axis = (int)offset->integer;
    return opw_emit_field(p, OPW_I64, opw_format(p->scope, "%s[%d]", memory->text, axis),
                          input->stride_slot + axis);
  }
  return NULL;
}

static opw_inst *presence(opw_program *p, const opw_inst *memory) {
  const opw_operand *operand = opw_operand_behind(p, memory);
  const bool sure =
      operand ? !operand->optional && !operand->condition.expr
              : memory->code != IR_POINTER && (memory->code != IR_ROOM || memory->integer);
  return sure ? opw_emit_integer(p, OPW_BOOL, true) : NULL;
}

opw_inst *opw_fold(opw_program *p, const opw_inst *model) {
  if (opw_is_comparison(model) && model->in[0]->type == OPW_F64) {
    opw_inst *narrow = in_floats(p, model);
    if (narrow) return narrow;
  }
  if (model->code >= IR_ADD && model->code <= IR_LE) return binary(p, model);
  switch (model->code) {
    case IR_NEG: return negation(p, model->in[0]);
    case IR_NOT: return opposite(p, model->in[0]);
    case IR_CONVERT: return conversion(p, model);
    case IR_SELECT: return selection(p, model->in[0], model->in[1], model->in[2]);
    case IR_CALL: return call(p, model);
    case IR_LOAD: return load(p, model->in[0], model->in[1]);
    case IR_PRESENT: return presence(p, model->in[0]);
    default: return NULL;
  }
}
