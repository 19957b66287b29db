/* The functions of opwright, of libm and of <string.h> that a plain kernel may call. */
#include <math.h>
#include <string.h>

#include "compiler/read/reader.h"

typedef c_value library_function(reader *r, const char *name, c_value *arguments);

static opw_inst *as(reader *r, opw_number type, c_value value) {
  return opw_emit_convert(r->p, type, c_fetch_number(r, value));
}

static c_value element_at(reader *r, c_value pointer) {
  const c_value place = c_follow(r, pointer);
  if (place.type->kind != C_SCALAR) c_refuse(r, "opw_load or opw_store is not given an element");
  return place;
}

static c_value load(reader *r, const char *name, c_value *arguments) {
  (void)name;
  const c_value place = element_at(r, arguments[0]);
  const opw_number acc = opw_accumulating_type(place.type->number);
  return c_number(
      r, opw_is_narrow(place.type->number) ? c_load(r, place.address, acc) : as(r, acc, place));
}

static c_value store(reader *r, const char *name, c_value *arguments) {
  (void)name;
  const c_value place = element_at(r, arguments[0]);
  const opw_number type = place.type->number;
  if (opw_is_narrow(type)) {
    c_store(r, place.address, c_fetch_number(r, arguments[1]), false);
  } else {
    c_assign(
        r, place,
        c_number(r, as(r, type == OPW_BOOL ? type : opw_accumulating_type(type), arguments[1])));
  }
  return c_nothing(r);
}

static c_value scratch(reader *r, const char *name, c_value *arguments) {
  return c_new_scratch(r, as(r, OPW_U64, arguments[strcmp(name, "opw_scratch") == 0 ? 1 : 2]));
}

static c_value element_of(reader *r, c_value pointer, opw_inst *index) {
  return c_follow(r, c_advance(r, pointer, IR_ADD, index));
}

/* Goes through one element with no loop, so that it may be a variable. */
static opw_inst *open_elements(reader *r, c_value pointer, c_value bytes) {
  const opw_number element = pointer.type->to->number;
  opw_inst *size = as(r, OPW_U64, bytes);
  opw_inst *length = opw_emit_length(r->p, size, element);
  opw_inst *zero = opw_emit_integer(r->p, OPW_I64, 0);
  if (length->code == IR_DIV && length->in[0] == opw_emit_convert(r->p, OPW_I64, size) &&
      r->variant != OPW_EVERY_VARIANT)
    c_refuse(
        r,
        "memset or memcpy is not plainly given whole elements; write count * sizeof in the call");
  if (opw_is_value(length, 1)) return zero;
  opw_inst *loop = opw_open_loop(r->p, zero, length);
  loop->integer = OPW_COPIES_BYTES;
  return opw_index_of(loop);
}

static c_value copy_bytes(reader *r, const char *name, c_value *arguments) {
  const c_value to = c_as_bulk(r, arguments[0]);
  const c_value from = c_as_bulk(r, arguments[1]);
  const opw_number types[] = {to.type->to->number, from.type->to->number};
  const bool converts = types[0] != types[1];
  if (converts && (opw_width(types[0]) != opw_width(types[1]) || opw_width(types[0]) < 4 ||
                   opw_variables_of(types[0] | types[1])))
    c_refuse(r, "%s copies between elements of different types", name);
  opw_inst *index = open_elements(r, to, arguments[2]);
  c_value value = c_fetch(r, element_of(r, from, index));
  if (converts) value = c_number(r, opw_emit(r->p, IR_BITS, types[0], value.number, NULL, NULL));
  c_assign(r, element_of(r, to, index), value);
  if (index->code == IR_INDEX) opw_close(r->p);
  return arguments[0];
}

static c_value set_bytes(reader *r, const char *name, c_value *arguments) {
  const c_value to = c_as_bulk(r, arguments[0]);
  const c_type *element = to.type->to;
  opw_inst *byte = as(r, OPW_U8, arguments[1]);
  const bool all_ones = opw_is_value(byte, 0xff) && opw_is_signed(element->number) &&
                        !opw_variables_of(element->number);
  if (!opw_is_value(byte, 0) && !all_ones) c_refuse(r, "%s fills with a byte that is not 0", name);
  opw_inst *index = open_elements(r, to, arguments[2]);
  c_assign(
      r, element_of(r, to, index),
      (c_value){element, .number = opw_emit_constant(r->p, c_moved_as(r, element), -all_ones)});
  if (index->code == IR_INDEX) opw_close(r->p);
  return arguments[0];
}

static c_value first_argument(reader *r, const char *name, c_value *arguments) {
  return strcmp(name, "__builtin_expect") == 0 ? c_number(r, as(r, OPW_I64, arguments[0]))
                                               : arguments[0];
}

static c_value hint(reader *r, const char *name, c_value *arguments) {
  (void)name, (void)arguments;
  return c_nothing(r);
}

static c_value special_number(reader *r, const char *name, c_value *arguments) {
  (void)arguments;
  const bool single = opw_is_among(name, "__builtin_inff __builtin_huge_valf __builtin_nanf");
  return c_number(
      r, opw_emit_constant(r->p, single ? OPW_F32 : OPW_F64, strstr(name, "nan") ? NAN : INFINITY));
}

static c_value classify(reader *r, const char *name, c_value *arguments) {
  opw_program *p = r->p;
  opw_inst *x = c_fetch_number(r, arguments[0]);
  if (!opw_is_real(x->type)) x = opw_emit_convert(p, OPW_F64, x);
  opw_inst *infinity = opw_emit_constant(p, x->type, INFINITY);
  opw_inst *result = NULL;
  if (strstr(name, "isnan")) {
    result = opw_emit_binary(p, IR_NE, x, x);
  } else if (strstr(name, "isinf_sign")) {
    opw_inst *below = opw_emit_binary(p, IR_EQ, x, opw_emit_constant(p, x->type, -INFINITY));
    result = opw_emit_select(p, below, opw_emit_integer(p, OPW_I32, -1),
                             opw_emit_convert(p, OPW_I32, opw_emit_binary(p, IR_EQ, x, infinity)));
  } else if (strstr(name, "signbit")) {
    opw_inst *sign = opw_emit_call(p, "copysign", opw_emit_constant(p, x->type, 1), x);
    result = opw_emit_binary(p, IR_LT, sign, opw_emit_constant(p, x->type, 0));
  } else {
    result = opw_emit_binary(p, strstr(name, "isinf") ? IR_EQ : IR_LT,
                             opw_emit_call(p, "fabs", x, NULL), infinity);
  }
  return (c_value){c_scalar(r, OPW_I32), .number = result};
}

static c_value magnitude(reader *r, const char *name, c_value *arguments) {
  opw_inst *x = as(r, strcmp(name, "abs") == 0 ? OPW_I32 : OPW_I64, arguments[0]);
  return c_number(r,
                  opw_emit_binary(r->p, IR_MAX, x, opw_emit(r->p, IR_NEG, x->type, x, NULL, NULL)));
}

static c_value sine_and_cosine(reader *r, const char *name, c_value *arguments) {
  opw_inst *x = as(r, opw_ends_with(name, "f") ? OPW_F32 : OPW_F64, arguments[0]);
  for (int i = 0; i < 2; i++)
    c_assign(r, c_follow(r, arguments[1 + i]),
             c_number(r, opw_emit_call(r->p, i ? "cos" : "sin", x, NULL)));
  return c_nothing(r);
}

static const struct {
  const char *names;
  int arity;
  library_function *call;
} special[] = {
    {"opw_load", 1, load},
    {"opw_store", 2, store},
    {"opw_scratch", 2, scratch},
    {"opw_reuse", 3, scratch},
    {"memcpy __builtin_memcpy", 3, copy_bytes},
    {"memset __builtin_memset", 3, set_bytes},
    {"__builtin_expect __builtin_assume_aligned", 2, first_argument},
    {"__builtin_inf __builtin_inff __builtin_huge_val __builtin_huge_valf", 0, special_number},
    {"__builtin_nan __builtin_nanf", 1, special_number},
    {"__builtin_isnan __builtin_isinf __builtin_isinf_sign __builtin_isfinite __builtin_signbit", 1,
     classify},
    {"__builtin_prefetch", 1, hint},
    {"__builtin_prefetch", 2, hint},
    {"__builtin_prefetch", 3, hint},
    {"abs labs llabs", 1, magnitude},
    {"sincos sincosf", 3, sine_and_cosine},
};

static c_value call_by_signature(reader *r, const opw_function *function,
                                 const c_value *arguments) {
  opw_inst model = {IR_CALL, OPW_I32, .function = function};
  for (int i = 0; i < function->arity; i++) {
    const c_address *address = &arguments[i].address;
    const char kind = function->signature[1 + i];
    if (kind == 's' && (address->count != 1 || !opw_is_leaf(address->memories[0]) ||
                        address->memories[0]->group || !opw_is_value(address->offset, 0)))
      c_refuse(r, "%s is not given an attribute or a string itself", function->name);
    model.in[i] =
        kind == 's' ? address->memories[0] : as(r, kind == 'u' ? OPW_U32 : OPW_U64, arguments[i]);
  }
  return c_number(r, opw_emit_like(r->p, &model));
}

/* As <tgmath.h> chooses it. One of ours takes the type of its first argument, or of its product. */
static opw_number generic_type(reader *r, const opw_function *function, const c_value *arguments) {
  opw_number type = OPW_F32;
  const bool own = function->traits & OPW_OWN;
  const bool by_first = own ? function->arity != 2 : function->traits & OPW_TAKES_INT;
  for (int i = 0; i < (by_first ? 1 : function->arity); i++) {
    const opw_number given = c_fetch_number(r, arguments[i])->type;
    type = opw_common_type(type, opw_is_real(given) || own ? given : OPW_F64);
  }
  return type;
}

static c_value call_math(reader *r, const c_token *token, const c_value *arguments, int count) {
  const char *name = token->text;
  const opw_function *function = opw_function_named(name);
  const bool builtin = !function && opw_starts_with(name, "__builtin_");
  if (builtin) function = opw_function_named(name += strlen("__builtin_"));
  const bool to_long =
      opw_is_among(name, "lrint lrintf llrint llrintf lround lroundf llround llroundf");
  if (to_long) name += strspn(name, "l");
  if (opw_starts_with(name, "nearby")) name = opw_format(r->scope, "r%s", name + strlen("nearby"));
  if (!function) function = opw_function_named(name);
  const bool single = !function && opw_ends_with(name, "f");
  if (single) function = opw_function_named(opw_copy(r->scope, name, strlen(name) - 1));
  if (!function || function->arity != count) {
    c_refuse(
        r,
        opw_is_among(name, "malloc calloc free alloca")
            ? "it calls %s, and not opw_scratch"
            : "it calls %.60s, which is no static helper and no function of libm that is known",
        token->text);
  }
  if (function->signature) return call_by_signature(r, function, arguments);
  const bool generic = (token->generic_math && !builtin && !single) || function->traits & OPW_OWN;
  opw_inst model = {IR_CALL,
                    generic  ? generic_type(r, function, arguments)
                    : single ? OPW_F32
                             : OPW_F64,
                    .function = function};
  for (int i = 0; i < count; i++) {
    /* The variable of opw_with_derivative keeps its identity. */
    const bool as_it_is = i == 1 && opw_function_is(function, "opw_with_derivative");
    const opw_number type = i && function->traits & OPW_TAKES_INT ? OPW_I32 : model.type;
    model.in[i] = as_it_is ? c_fetch_number(r, arguments[i]) : as(r, type, arguments[i]);
  }
  const bool only_for_derivatives = function->traits & OPW_OWN && function->arity != 2;
  opw_inst *result = only_for_derivatives && r->variant != OPW_EVERY_VARIANT
                         ? model.in[0]
                         : opw_emit_like(r->p, &model);
  return c_number(r, to_long ? opw_emit_convert(r->p, OPW_I64, result) : result);
}

c_value c_call_library(reader *r, const c_token *name, c_value *arguments, int count) {
  for (int i = 0; i < OPW_COUNT(special); i++) {
    if (special[i].arity == count && opw_is_among(name->text, special[i].names))
      return special[i].call(r, name->text, arguments);
  }
  return call_math(r, name, arguments, count);
}
