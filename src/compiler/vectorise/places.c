/* `if (x[i] > most) most = x[i], place = i` carries two values that depend on each other. With the
 * place found afterwards, as the index of an element that equals the maximum, each is a reduction.
 */
#include "compiler/vectorise/plan.h"

typedef struct {
  opw_copier copier;
  opw_program *from;
  opw_indices *an;
  bool any;
} finder;

static bool is_index(const opw_inst *value, const opw_inst *loop) {
  while (value->code == IR_CONVERT) value = value->in[0];
  return value == opw_index_of(loop);
}

static bool is_plain_offset(const opw_inst *value, const opw_inst *loop, int depth) {
  if (!value || !opw_is_inside(value, loop) || value->code == IR_INDEX) return true;
  return depth && opw_is_pure(value) && is_plain_offset(value->in[0], loop, depth - 1) &&
         is_plain_offset(value->in[1], loop, depth - 1) && !value->in[2];
}

/* The next element of an input, or its magnitude. */
static bool goes_along_input(finder *f, const opw_inst *value, const opw_inst *loop) {
  if (opw_function_is(value->function, "fabs")) value = value->in[0];
  if (value->code != IR_LOAD || value->in[0]->group || value->in[0]->code != IR_POINTER ||
      !is_plain_offset(value->in[1], loop, 6))
    return false;
  const opw_poly offset = opw_poly_of(f->an, value->in[1], 0);
  return opw_poly_same(opw_poly_coefficient(&offset, opw_atom_of(f->an, opw_index_of(loop), 0)),
                       opw_poly_constant(1));
}

/* The carry that changes under the same condition, if it is a maximum or a minimum but for `place`.
 */
static opw_inst *extreme_beside(finder *f, opw_inst *place, opw_reduction *out_how) {
  enum { LONGEST = 64 };
  opw_inst *choice = place->in[1];
  const opw_inst *loop = place->block->owner;
  const int kept = choice->in[1] == place ? 1 : 2;
  if (choice->code != IR_SELECT || choice->in[kept] != place || choice->uses > 1 ||
      place->uses > 2 || !is_index(choice->in[3 - kept], loop) || loop->in[2] ||
      loop->arms[0]->count > LONGEST)
    return NULL;
  opw_insts rest = {0};
  const opw_insts body = opw_flatten(f->from->scope, loop->arms[0]);
  OPW_EACH(inst, &body) {
    if (inst != choice && inst != place) opw_insts_add(f->from->scope, &rest, inst);
  }
  OPW_EACH(carry, loop->arms[0]) {
    const opw_inst *next = carry->in[1];
    if (carry->code != IR_CARRY || !carry->uses || carry == place || next->code != IR_SELECT ||
        next->in[0] != choice->in[0] || next->in[kept] != carry)
      continue;
    *out_how = opw_reduction_of(f->from->scope, carry, rest);
    if (out_how->compares && out_how->skips_nan &&
        goes_along_input(f, out_how->steps[0].taken, loop))
      return carry;
  }
  return NULL;
}

static opw_inst *at_index(opw_copier *copier, opw_inst *value, const opw_inst *loop,
                          opw_inst *index) {
  if (!value || !opw_is_inside(value, loop)) return opw_copy_of(copier, value);
  if (value->code == IR_INDEX) return index;
  opw_inst model = *value;
  for (int i = 0; i < 3; i++) model.in[i] = at_index(copier, value->in[i], loop, index);
  return opw_emit_like(copier->to, &model);
}

static bool step_in(opw_copier *copier, opw_inst *final) {
  finder *f = (finder *)copier;
  opw_program *p = copier->to;
  opw_reduction how = {0};
  opw_inst *carry = final->code == IR_FINAL ? extreme_beside(f, final->in[0], &how) : NULL;
  if (!carry) return false;
  const opw_inst *loop = final->in[1];
  opw_inst *extreme = opw_emit(p, IR_FINAL, carry->type, carry->copy, loop->copy, NULL);
  const bool highest = how.takes_ties != (loop->integer & OPW_DOWNWARD);
  opw_inst *nowhere = opw_emit_integer(p, OPW_I64, highest ? INT64_MIN : INT64_MAX);
  opw_inst *place = opw_emit_cell(p, OPW_I64, "place");
  opw_emit_set(p, place, nowhere);
  opw_inst *search = opw_open_loop(p, loop->copy->in[0], loop->copy->in[1]);
  search->integer = OPW_NOT_THE_USERS;
  opw_inst *equal = opw_emit_binary(
      p, IR_EQ, at_index(copier, how.steps[0].taken, loop, opw_index_of(search)), extreme);
  opw_emit_set(p, place,
               opw_emit_binary(p, highest ? IR_MAX : IR_MIN, opw_emit_get(p, place),
                               opw_emit_select(p, equal, opw_index_of(search), nowhere)));
  opw_close(p);
  opw_inst *found = opw_emit_get(p, place);
  opw_inst *stays = opw_emit_binary(p, IR_EQ, found, nowhere);
  if (!how.takes_ties)
    stays =
        opw_emit_binary(p, IR_OR, stays, opw_emit_binary(p, IR_EQ, carry->copy->in[0], extreme));
  const opw_inst *choice = final->in[0]->in[1];
  opw_inst *taken = at_index(copier, choice->in[choice->in[1] == final->in[0] ? 2 : 1], loop,
                             opw_emit_select(p, stays, loop->copy->in[0], found));
  final->copy = opw_emit_select(p, stays, final->in[0]->copy->in[0], taken);
  return f->any = true;
}

opw_program *opw_find_places_afterwards(opw_program *p) {
  finder f = {{.step_in = step_in}, p, opw_index_analysis(p)};
  opw_copy_program(&f.copier, p);
  return f.any ? opw_tidy(f.copier.to) : p;
}
