/* Expressions of vectors. A condition is a mask, whose lanes are as wide as the loop's widest. */
#include <string.h>

#include "compiler/write/writer.h"

/* The type that the lanes have. */
static opw_number in_lanes(const writer *w, opw_number type) {
  if (type == OPW_BOOL) return w->v->wide ? OPW_I64 : OPW_I32;
  return opw_width(type) < 4 ? OPW_I32 : type;
}

const char *w_lane_word(const writer *w, opw_number type) {
  return opw_dtypes[in_lanes(w, type)].name;
}

const char *w_vector_type(const writer *w, opw_number type) {
  return opw_format(w->scope, "opw_%s_%s", w_lane_word(w, type),
                    opw_is_real(type) ? "vec" : "lanes");
}

const char *w_lane_count(const writer *w) { return w->v->wide ? "opw_f64_lanes" : "opw_f32_lanes"; }

const char *w_all_lanes(const writer *w) { return w->v->wide ? "OPW_ALL_64" : "OPW_ALL_32"; }

static int bits_of(const writer *w, opw_number type) { return 8 * opw_width(in_lanes(w, type)); }

w_expression w_splat(writer *w, opw_number type, const char *scalar) {
  return w_made(w, W_ATOM, type == OPW_BOOL ? "opw_splat_%s(-(int)(%s))" : "opw_splat_%s(%s)",
                w_lane_word(w, type), scalar);
}

const char *w_on_of(writer *w, w_expression mask) {
  return opw_format(w->scope, "opw_on_%d(%s)", bits_of(w, OPW_BOOL), mask.text);
}

const char *w_blend(writer *w, opw_number type, const char *on, const char *yes, const char *no) {
  return opw_format(w->scope, "opw_select_%s(opw_mask_%d(%s), %s, %s)", w_lane_word(w, type),
                    bits_of(w, type), on, yes, no);
}

static w_expression resized_mask(writer *w, w_expression mask, int from, int to) {
  return from == to ? mask : w_made(w, W_ATOM, "opw_i%d_of_i%d(%s)", to, from, mask.text);
}

static w_expression selected(writer *w, opw_number type, w_expression mask, w_expression yes,
                             w_expression no) {
  return w_made(w, W_ATOM, "opw_select_%s(%s, %s, %s)", w_lane_word(w, type),
                resized_mask(w, mask, bits_of(w, OPW_BOOL), bits_of(w, type)).text, yes.text,
                no.text);
}

w_expression w_convert_lanes(writer *w, opw_number to, opw_number from, w_expression value) {
  if (from == to) return value;
  if (from == OPW_BOOL) return selected(w, to, value, w_splat(w, to, "1"), w_splat(w, to, "0"));
  if (in_lanes(w, to) != in_lanes(w, from))
    value =
        w_made(w, W_ATOM, "opw_%s_of_%s(%s)", w_lane_word(w, to), w_lane_word(w, from), value.text);
  if (opw_width(to) >= 4 || opw_fits_in(from, to)) return value;
  if (opw_is_signed(to))
    return w_made(w, W_ATOM, "opw_extend(%s, %d)", value.text, 8 * opw_width(to));
  return w_infix(w, IR_AND, value, (w_expression){opw_width(to) == 1 ? "0xff" : "0xffff", W_ATOM});
}

w_expression w_step(writer *w, const opw_inst *inst) {
  const opw_lanes lanes = opw_lanes_of(w->v, inst);
  if (lanes.fixed)
    return w_made(w, lanes.step < 0 ? W_UNARY : W_ATOM, "%lld", (long long)lanes.step);
  if (inst->code == IR_INDEX) return w_step(w, inst->block->owner->in[0]);
  if (w->values[inst->id].step) return (w_expression){w->values[inst->id].step, W_ATOM};
  const int stepping = inst->in[1] && !opw_varies(w->v, inst->in[0]);
  const w_expression step = w_step(w, inst->in[stepping]);
  if (inst->code == IR_MUL || inst->code == IR_SHL) {
    const opw_inst *other = inst->in[!stepping];
    w_expression factor = w_scalar(w, other);
    if (inst->code == IR_SHL) factor = w_made(w, W_ATOM, "%d", 1 << other->integer);
    if (other->type != OPW_I64 || other->code == IR_CONSTANT)
      factor = w_made(w, W_UNARY, "(int64_t)%s", w_within(w, factor, W_UNARY));
    return strcmp(step.text, "1") == 0 ? factor : w_infix(w, IR_MUL, step, factor);
  }
  if (inst->code == IR_NEG || (inst->code == IR_SUB && stepping))
    return w_made(w, W_UNARY, "-%s", w_within(w, step, W_ATOM));
  return stepping || !opw_varies(w->v, inst->in[1])
             ? step
             : w_infix(w, inst->code, step, w_step(w, inst->in[1]));
}

/* In a narrower type, its low bits. */
static w_expression stepped_vector(writer *w, const opw_inst *inst, opw_number type) {
  w_expression steps = w_made(w, W_ATOM, "OPW_IOTA_%d", bits_of(w, type));
  if (!opw_is_signed(type))
    steps = w_made(w, W_UNARY, "(%s)%s", w_vector_type(w, type), steps.text);
  const w_expression step = w_step(w, inst);
  if (strcmp(step.text, "1") != 0) steps = w_infix(w, IR_MUL, steps, w_splat(w, type, step.text));
  return w_infix(w, IR_ADD, w_splat(w, type, w_scalar(w, inst).text), steps);
}

w_expression w_vector(writer *w, const opw_inst *inst) {
  const opw_lane_kind kind = opw_lanes_of(w->v, inst).kind;
  if (kind != OPW_VARYING)
    return kind ? stepped_vector(w, inst, inst->type)
                : w_splat(w, inst->type, w_scalar(w, inst).text);
  if (inst->code == IR_FINAL) inst = inst->in[0];
  const w_value *value = &w->values[inst->id];
  return value->inlined && !opw_goes_by_lane(w->v, inst)
             ? w_vector_definition(w, inst)
             : (w_expression){*w_name_of(w, inst), W_ATOM};
}

w_expression w_in_lane(writer *w, const opw_inst *inst, const char *lane) {
  const opw_lane_kind kind = opw_lanes_of(w->v, inst).kind;
  if (kind == OPW_UNIFORM) return w_scalar(w, inst);
  if (kind == OPW_STEPPED) {
    const w_expression gain =
        w_infix(w, IR_MUL, w_made(w, W_UNARY, "(int64_t)%s", lane), w_step(w, inst));
    return w_made(w, W_UNARY, "(%s)(%s)", w_type(w, inst->type),
                  w_infix(w, IR_ADD, w_scalar(w, inst), gain).text);
  }
  w_expression lanes = w_vector(w, inst);
  if (!opw_is_identifier(lanes.text)) {
    const char *name = w_new_name(w, NULL);
    w_line(w, "const %s %s = %s;", w_vector_type(w, inst->type), name, lanes.text);
    lanes.text = name;
  }
  return w_made(w, W_UNARY, inst->type == OPW_BOOL ? "!!%s[%s]" : "%s[%s]", lanes.text, lane);
}

static w_expression compared(writer *w, const opw_inst *inst) {
  const int bits = bits_of(w, OPW_BOOL);
  if (!opw_compares_steps(w->v, inst)) {
    const int own = bits_of(w, inst->in[0]->type);
    const w_expression test =
        w_infix(w, inst->code, w_vector(w, inst->in[0]), w_vector(w, inst->in[1]));
    return resized_mask(w, w_made(w, W_UNARY, "(opw_i%d_lanes)(%s)", own, test.text), own, bits);
  }
  const int64_t step = opw_lanes_of(w->v, inst->in[0]).step - opw_lanes_of(w->v, inst->in[1]).step;
  const w_expression gains = w_made(w, W_PRODUCT, "OPW_IOTA_%d * %lld", bits, (long long)step);
  const w_expression gap = w_made(w, W_ATOM, "opw_splat_i%d(opw_short_gap(%s, %s))", bits,
                                  w_scalar(w, inst->in[0]).text, w_scalar(w, inst->in[1]).text);
  return w_made(w, W_UNARY, "(opw_i%d_lanes)(%s)", bits, w_infix(w, inst->code, gains, gap).text);
}

/* While no lane holds NaN, a step of a maximum or a minimum is one instruction. */
static const opw_extreme_step *quick_step(const writer *w, const opw_inst *inst,
                                          opw_code *out_code) {
  for (const opw_gathered *g = w->v->gathered; g < w->v->gathered + w->v->gathered_count; g++) {
    const opw_inst *first = g->carry->in[0];
    const bool never_nan = first->code == IR_CONSTANT &&
                           first->real == first->real; /* NOLINT(misc-redundant-expression) */
    *out_code = g->how.code;
    for (int i = 0; (g->how.compares || never_nan) && i < g->how.step_count; i++) {
      if (g->how.steps[i].result == inst) return &g->how.steps[i];
    }
  }
  return NULL;
}

static w_expression called(writer *w, const opw_inst *call) {
  opw_words arguments = {0};
  for (int i = 0; i < call->function->arity; i++)
    opw_words_add(w->scope, &arguments, w_vector(w, call->in[i]).text);
  const char *name = call->function->name + (call->function->traits & OPW_OWN ? strlen("opw_") : 0);
  return w_made(w, W_ATOM, "opw_v%s_%s(%s)", name, w_lane_word(w, call->type),
                opw_words_join(w->scope, arguments, ", "));
}

/* C lets a scalar stand beside a vector, if it has the lanes' type. */
static w_expression operand(writer *w, const opw_inst *inst, int side) {
  const opw_inst *value = inst->in[side];
  const bool bare = !opw_varies(w->v, value) && value->type != OPW_BOOL &&
                    (side || inst->code < IR_SHL) &&
                    (opw_is_real(value->type) || value->code == IR_CONSTANT);
  return (bare ? w_scalar : w_vector)(w, value);
}

w_expression w_vector_definition(writer *w, const opw_inst *inst) {
  opw_code code = IR_MAX;
  const opw_extreme_step *step =
      inst->code == IR_CALL || inst->code == IR_SELECT ? quick_step(w, inst, &code) : NULL;
  const opw_inst *x = inst->in[0];
  if (step) {
    return w_made(w, W_ATOM, "opw_%s_%s(%s, %s)", code == IR_MAX ? "above" : "below",
                  w_lane_word(w, inst->type), w_vector(w, step->taken).text,
                  w_vector(w, step->kept).text);
  }
  const int truth = w->inside && inst->type == OPW_BOOL ? opw_truth_inside(w->v, inst) : -1;
  if (truth >= 0) return w_splat(w, OPW_BOOL, truth ? "true" : "false");
  if (opw_is_comparison(inst)) return compared(w, inst);
  if (opw_narrows_steps(w->v, inst) && opw_is_real(inst->type))
    return w_made(w, W_ATOM, "opw_f32_of_steps(%s, %s)", w_scalar(w, x).text, w_step(w, x).text);
  if (opw_narrows_steps(w->v, inst))
    return w_convert_lanes(w, inst->type, OPW_I32, stepped_vector(w, x, OPW_I32));
  switch (inst->code) {
    case IR_LOAD: return w_vector_read(w, inst, inst->type);
    case IR_CALL: return called(w, inst);
    case IR_CONVERT: return w_convert_lanes(w, inst->type, x->type, w_vector(w, x));
    case IR_BITS:
      return w_made(w, W_UNARY, "(%s)%s", w_vector_type(w, inst->type),
                    w_within(w, w_vector(w, x), W_UNARY));
    case IR_NEG:
    case IR_NOT:
      return w_made(w, W_UNARY, "%c%s", inst->code == IR_NEG ? '-' : '~',
                    w_within(w, w_vector(w, x), W_ATOM));
    case IR_MIN:
    case IR_MAX:
      return w_made(w, W_ATOM, "opw_%s_%s(%s, %s)", inst->code == IR_MIN ? "min" : "max",
                    w_lane_word(w, inst->type), w_vector(w, x).text, w_vector(w, inst->in[1]).text);
    case IR_SELECT:
      if (opw_varies(w->v, x))
        return selected(w, inst->type, w_vector(w, x), w_vector(w, inst->in[1]),
                        w_vector(w, inst->in[2]));
      return w_made(w, W_LOOSE, "%s ? %s : %s", w_within(w, w_scalar(w, x), W_ORDER),
                    w_within(w, w_vector(w, inst->in[1]), W_ORDER),
                    w_within(w, w_vector(w, inst->in[2]), W_ORDER));
    default: return w_infix(w, inst->code, operand(w, inst, 0), operand(w, inst, 1));
  }
}
