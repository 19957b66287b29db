/* What C's operators do to values. */
#include <string.h>

#include "compiler/read/reader.h"

typedef struct {
  const char *symbol;
  opw_code code;
  bool swapped;
} operation;

static operation operation_of(const char *symbol) {
  static const operation all[] = {
      {"+", IR_ADD},  {"-", IR_SUB},  {"*", IR_MUL},      {"/", IR_DIV},
      {"%", IR_REM},  {"&", IR_AND},  {"|", IR_OR},       {"^", IR_XOR},
      {"<<", IR_SHL}, {">>", IR_SHR}, {"==", IR_EQ},      {"!=", IR_NE},
      {"<", IR_LT},   {"<=", IR_LE},  {">", IR_LT, true}, {">=", IR_LE, true}};
  int i = 0;
  while (i < OPW_COUNT(all) - 1 && strcmp(all[i].symbol, symbol) != 0) i++;
  return all[i];
}

/* A comparison is an int in C, but the same as a bool wherever it is used. */
static c_value of_numbers(reader *r, opw_code code, opw_inst *x, opw_inst *y) {
  const bool shift = code == IR_SHL || code == IR_SHR;
  const bool logical =
      code >= IR_AND && code <= IR_XOR && x->type == OPW_BOOL && y->type == OPW_BOOL;
  const opw_number type = logical ? OPW_BOOL : opw_common_type(x->type, shift ? x->type : y->type);
  if (code >= IR_REM && code <= IR_SHR && (opw_is_real(x->type) || opw_is_real(y->type)))
    c_refuse(r, "it takes a real number's bits or remainder with an operator");
  x = opw_emit_convert(r->p, type, x);
  y = opw_emit_convert(r->p, type, y);
  opw_inst *result = opw_emit_binary(r->p, code, x, y);
  return (c_value){c_scalar(r, result->type == OPW_BOOL ? OPW_I32 : result->type),
                   .number = result};
}

static bool is_null(c_value value) {
  return value.type->kind == C_POINTER ? opw_is_value(value.address.which, 0)
                                       : value.number && opw_is_value(value.number, 0);
}

static bool is_in_tensor(const reader *r, c_value pointer) {
  const c_address *address = &pointer.address;
  const opw_operand *operand =
      address->count == 1 ? opw_operand_behind(r->p, address->memories[0]) : NULL;
  return operand && !operand->several && !operand->optional && !operand->condition.expr &&
         c_innermost(pointer.type->to)->kind == C_SCALAR;
}

/* An output is the very memory of an input, or has none of it. NULL for other pointers. */
static opw_inst *is_in_place(reader *r, c_value x, c_value y) {
  opw_program *p = r->p;
  if (!is_in_tensor(r, x) || !is_in_tensor(r, y)) return NULL;
  const opw_inst *first = x.address.memories[0];
  const opw_inst *second = y.address.memories[0];
  const int outputs =
      (first->integer >= r->schema->input_count) + (second->integer >= r->schema->input_count);
  if (outputs != 1 || first->type != second->type) return NULL;
  if (first->group != second->group) return opw_emit_integer(p, OPW_BOOL, false);
  const char *text = opw_format(r->scope, "(%s == %s)", first->text, second->text);
  opw_inst *alike =
      opw_emit_binary(p, IR_AND, opw_emit_binary(p, IR_EQ, x.address.which, y.address.which),
                      opw_emit_binary(p, IR_EQ, x.address.offset, y.address.offset));
  return opw_emit_binary(p, IR_AND, opw_emit_field(p, OPW_BOOL, text, OPW_NO_SLOT), alike);
}

static c_value of_pointers(reader *r, opw_code code, c_value x, c_value y) {
  if (x.type->kind != C_POINTER && code == IR_ADD) return of_pointers(r, code, y, x);
  if (y.type->kind != C_POINTER && (code == IR_ADD || code == IR_SUB))
    return c_advance(r, x, code, c_fetch_number(r, y));
  if ((code == IR_EQ || code == IR_NE) && (is_null(x) || is_null(y))) {
    opw_inst *given = c_truth(r, is_null(x) ? y : x);
    return c_number(r, code == IR_NE ? given : opw_emit_not(r->p, given));
  }
  opw_inst *equal = code == IR_EQ || code == IR_NE ? is_in_place(r, x, y) : NULL;
  if (equal) return c_number(r, code == IR_EQ ? equal : opw_emit_not(r->p, equal));
  const bool together = x.address.count == 1 && y.address.count == 1 &&
                        x.address.memories[0] == y.address.memories[0] &&
                        x.type->to->kind == C_SCALAR && y.type->to->kind == C_SCALAR &&
                        x.type->to->number == y.type->to->number;
  if (!together || (code != IR_SUB && code < IR_EQ))
    c_refuse(r, "it compares or subtracts pointers into different arrays");
  return of_numbers(r, code, x.address.offset, y.address.offset);
}

c_value c_operate(reader *r, const char *symbol, c_value x, c_value y) {
  const operation op = operation_of(symbol);
  x = c_fetch(r, x);
  y = c_fetch(r, y);
  const c_value left = op.swapped ? y : x;
  const c_value right = op.swapped ? x : y;
  if (x.type->kind == C_POINTER || y.type->kind == C_POINTER)
    return of_pointers(r, op.code, left, right);
  return of_numbers(r, op.code, c_fetch_number(r, left), c_fetch_number(r, right));
}

c_value c_operate_on_one(reader *r, char symbol, c_value x) {
  opw_program *p = r->p;
  if (symbol == '*') return c_follow(r, x);
  if (symbol == '!')
    return (c_value){c_scalar(r, OPW_I32), .number = opw_emit_not(p, c_truth(r, x))};
  if (symbol == '&') {
    if (!x.is_place) c_refuse(r, "it takes the address of an argument or a result");
    c_value pointer = {c_pointer_to(r, x.type), .address = x.address};
    if (!x.address.variable || x.address.variable->columns) return pointer;
    pointer.address.which = opw_emit_integer(p, OPW_I32, 1);
    pointer.address.offset = opw_emit_integer(p, OPW_I64, 0);
    return pointer;
  }
  opw_inst *number = c_fetch_number(r, x);
  number = opw_emit_convert(p, opw_common_type(number->type, number->type), number);
  if (symbol == '~') return of_numbers(r, IR_XOR, number, opw_emit_constant(p, number->type, -1));
  return c_number(r,
                  symbol == '-' ? opw_emit(p, IR_NEG, number->type, number, NULL, NULL) : number);
}
