/* Expressions of single numbers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/write/writer.h"

const char *w_type(writer *w, opw_number type) {
  return opw_c_type_name(w->scope, w->p->schema, type);
}

static w_expression cast(writer *w, opw_number type, w_expression value) {
  return w_made(w, W_UNARY, "(%s)%s", w_type(w, type), w_within(w, value, W_UNARY));
}

static w_expression signed_literal(const char *text) {
  return (w_expression){text, *text == '-' ? W_UNARY : W_ATOM};
}

static w_expression real_literal(writer *w, const opw_inst *constant) {
  const double value = constant->real;
  w_expression literal = signed_literal(isnan(value) ? (signbit(value) ? "-NAN" : "NAN")
                                        : value < 0  ? "-INFINITY"
                                                     : "INFINITY");
  if (isfinite(value) && constant->type == OPW_F32) {
    int digits = 1;
    while (strtof(opw_format(w->scope, "%.*g", digits, value), NULL) != (float)value) digits++;
    const double shortest = strtod(opw_format(w->scope, "%.*g", digits, value), NULL);
    return signed_literal(opw_format(w->scope, "%sf", opw_format_real(w->scope, shortest)));
  }
  if (isfinite(value)) literal = signed_literal(opw_format_real(w->scope, value));
  return constant->type == (isfinite(value) ? OPW_F64 : OPW_F32) ? literal
                                                                 : cast(w, constant->type, literal);
}

/* An int64_t that fits in an int is written as one. Where that would matter, it is cast. */
static w_expression integer_literal(writer *w, const opw_inst *constant) {
  const int64_t value = constant->integer;
  if (constant->type == OPW_BOOL) return signed_literal(value ? "true" : "false");
  if (constant->type == OPW_U32) return w_made(w, W_ATOM, "%lldu", (long long)value);
  if (constant->type == OPW_U64) return w_made(w, W_ATOM, "%lluul", (unsigned long long)value);
  if (value == INT64_MIN) return signed_literal("INT64_MIN");
  const w_expression literal = signed_literal(opw_format(w->scope, "%lld", (long long)value));
  return value == INT32_MIN ? cast(w, constant->type, literal) : literal;
}

w_expression w_scalar(writer *w, const opw_inst *inst) {
  if (inst->code == IR_CONSTANT)
    return (opw_is_real(inst->type) ? real_literal : integer_literal)(w, inst);
  if (opw_is_leaf(inst)) return (w_expression){inst->text, W_ATOM};
  if (inst->code == IR_FINAL) inst = inst->in[0];
  const w_value *value = &w->values[inst->id];
  return value->inlined ? w_scalar_definition(w, inst)
                        : (w_expression){*w_name_of(w, inst), W_ATOM};
}

const char *w_element(writer *w, const opw_inst *memory, w_expression offset) {
  return opw_format(w->scope, "%s[%s]", w_scalar(w, memory).text, offset.text);
}

const char *w_address(writer *w, const opw_inst *memory, w_expression offset) {
  const w_expression start = w_scalar(w, memory);
  return strcmp(offset.text, "0") == 0 ? start.text : w_infix(w, IR_ADD, start, offset).text;
}

const char *w_element_of(writer *w, const opw_inst *access, w_expression offset) {
  const char *packed = w->values[access->id].element;
  return packed ? packed : w_element(w, access->in[0], offset);
}

const char *w_address_of(writer *w, const opw_inst *access, w_expression offset) {
  const char *packed = w->values[access->id].element;
  return packed ? opw_format(w->scope, "&%s", packed) : w_address(w, access->in[0], offset);
}

static w_expression loaded(writer *w, const opw_inst *load, w_expression offset) {
  const opw_inst *memory = load->in[0];
  if (opw_is_narrow(memory->type) && !opw_is_real(load->type))
    return w_made(w, W_ATOM, "%s.bits", w_element_of(w, load, offset));
  if (memory->type != load->type)
    return w_made(w, W_ATOM, "opw_load(%s)", w_address_of(w, load, offset));
  return (w_expression){w_element_of(w, load, offset), W_ATOM};
}

static w_expression called(writer *w, const opw_inst *call, const w_expression *operands) {
  const opw_function *function = call->function;
  opw_words arguments = {0};
  for (int i = 0; i < function->arity; i++) opw_words_add(w->scope, &arguments, operands[i].text);
  const bool single =
      (w->plan || w->for_cpp) && call->type == OPW_F32 && !(function->traits & OPW_OWN);
  /* A GPU lacks the functions of integers and strings, so team.cuh has its own. */
  const char *name =
      w->for_cpp && function->signature
          ? opw_format(w->scope, "opw_%s", function->name + strspn(function->name, "_"))
          : function->name;
  return w_made(w, W_ATOM, "%s%s(%s)", name, single ? "f" : "",
                opw_words_join(w->scope, arguments, ", "));
}

static bool is_whole(const opw_inst *inst) {
  return inst->code == IR_CONSTANT && opw_is_real(inst->type) && fabs(inst->real) < 1000 &&
         inst->real == (int)inst->real && (inst->real != 0 || !signbit(inst->real));
}

/* Beside a real, a whole number needs no type of its own. */
static w_expression beside_other(writer *w, const opw_inst *inst, int side, int other,
                                 const w_expression *operands) {
  const bool bare = is_whole(inst->in[side]) && inst->in[other]->code != IR_CONSTANT;
  if (bare) return signed_literal(opw_format(w->scope, "%d", (int)inst->in[side]->real));
  const bool needs_width =
      inst->in[side]->code == IR_CONSTANT && inst->in[side]->type == OPW_I64 && side < other &&
      (inst->code == IR_SHL || inst->code == IR_SHR || inst->in[other]->code == IR_CONSTANT);
  return needs_width ? cast(w, OPW_I64, operands[side]) : operands[side];
}

static w_expression chosen(writer *w, w_expression condition, w_expression yes, w_expression no) {
  return w_made(w, W_LOOSE, "%s ? %s : %s", w_within(w, condition, W_ORDER),
                w_within(w, yes, W_ORDER), w_within(w, no, W_ORDER));
}

static w_expression binary(writer *w, const opw_inst *inst, const w_expression *operands) {
  const w_expression x = beside_other(w, inst, 0, 1, operands);
  const w_expression y = beside_other(w, inst, 1, 0, operands);
  const opw_inst *right = inst->in[1];
  if (inst->code == IR_MIN || inst->code == IR_MAX)
    return chosen(w, inst->code == IR_MIN ? w_infix(w, IR_LT, x, y) : w_infix(w, IR_LT, y, x), x,
                  y);
  if (inst->type == OPW_BOOL && (inst->code == IR_AND || inst->code == IR_OR))
    return w_made(w, W_LOOSE, "%s %s %s", w_within(w, x, W_ORDER),
                  inst->code == IR_AND ? "&&" : "||", w_within(w, y, W_ORDER));
  if ((inst->code == IR_LT || inst->code == IR_LE) && inst->in[0]->code == IR_CONSTANT)
    return w_made(w, W_ORDER, "%s %s %s", w_within(w, y, W_SUM),
                  inst->code == IR_LT ? ">" : ">=", x.text);
  if (inst->code == IR_ADD && right->code == IR_CONSTANT && opw_is_signed(right->type) &&
      right->integer < 0 && right->integer > INT32_MIN)
    return w_infix(w, IR_SUB, x, (w_expression){y.text + 1, W_ATOM});
  return w_infix(w, inst->code, x, y);
}

w_expression w_operation(writer *w, const opw_inst *inst, const w_expression *operands) {
  switch (inst->code) {
    case IR_NEG: return w_made(w, W_UNARY, "-%s", w_within(w, operands[0], W_ATOM));
    case IR_NOT: return w_made(w, W_UNARY, "!%s", w_within(w, operands[0], W_ATOM));
    case IR_CONVERT: return cast(w, inst->type, operands[0]);
    case IR_SELECT:
    case IR_MERGE:
      return chosen(w, operands[0], beside_other(w, inst, 1, 2, operands),
                    beside_other(w, inst, 2, 1, operands));
    case IR_CALL: return called(w, inst, operands);
    case IR_PRESENT: return w_made(w, W_ORDER, "%s != 0", operands[0].text);
    case IR_ITEM: return (w_expression){w_element(w, inst->in[0], operands[1]), W_ATOM};
    case IR_LOAD: return loaded(w, inst, operands[1]);
    default: return binary(w, inst, operands);
  }
}

w_expression w_scalar_definition(writer *w, const opw_inst *inst) {
  w_expression operands[3] = {0};
  for (int i = 0; i < 3 && inst->in[i]; i++)
    operands[i] = w_scalar(w, inst->code == IR_MERGE && !i ? inst->in[0]->in[0] : inst->in[i]);
  return w_operation(w, inst, operands);
}

static w_expression atom_text(writer *w, const opw_atom *atom) {
  if (atom->inst)
    return atom->inst->type == OPW_I64 ? w_scalar(w, atom->inst)
                                       : cast(w, OPW_I64, w_scalar(w, atom->inst));
  const w_expression x = w_poly(w, &atom->x);
  const w_expression y = w_poly(w, &atom->y);
  if (atom->code <= IR_REM) return w_infix(w, atom->code, x, y);
  return chosen(w, atom->code == IR_MIN ? w_infix(w, IR_LT, x, y) : w_infix(w, IR_LT, y, x), x, y);
}

w_expression w_poly(writer *w, const opw_poly *poly) {
  w_expression sum = {"0", W_ATOM};
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    w_expression product = w_made(w, W_ATOM, "%lld", llabs(term->factor));
    for (int i = 0; i < term->degree; i++) {
      const w_expression atom = atom_text(w, w->plan->an->atoms[term->atoms[i]]);
      product = !i && llabs(term->factor) == 1 ? atom : w_infix(w, IR_MUL, product, atom);
    }
    sum = term == poly->terms && term->factor > 0
              ? product
              : w_infix(w, term->factor < 0 ? IR_SUB : IR_ADD, sum, product);
  }
  return sum;
}
