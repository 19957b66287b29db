/* A vector loop inside a recurrence may have to stride through an operand that many items share, as
 * a scan does through B[b, n, t]. Such a tile is copied to scratch with its axes exchanged, and
 * kept for as long as the items go on using it. A tile that is added to is collected there in the
 * same way. */
#include "compiler/vectorise/plan.h"

enum { MOST_TILES = 8 };

typedef struct {
  opw_inst *access, *outer, *inner;
  opw_poly start, outer_step, inner_step;
  opw_inst *room, *held, *held_start; /* the last two are cells */
} tile;

typedef struct {
  opw_copier copier;
  const opw_plan *plan;
  tile tiles[MOST_TILES];
  int count;
} packer;

static bool has_fixed_range(const opw_inst *loop) {
  return opw_is_value(loop->in[0], 0) && opw_is_leaf(loop->in[1]) && !loop->in[2] &&
         loop->in[1]->integer >= OPW_NO_SLOT;
}

/* Of sizes alone; or with `shared`, also of an item's number divided by those. */
static bool is_made_of_sizes(const packer *k, const opw_poly *poly, const opw_inst *shared,
                             bool divided) {
  bool fits = poly->count >= 0;
  for (const opw_monomial *term = poly->terms; term - poly->terms < poly->count; term++) {
    for (int i = 0; i < term->degree; i++) {
      const opw_atom *atom = k->plan->an->atoms[term->atoms[i]];
      fits &= atom->inst
                  ? !atom->rank || (divided && atom->inst == opw_index_of(shared))
                  : shared && atom->code == IR_DIV && is_made_of_sizes(k, &atom->x, shared, true) &&
                        is_made_of_sizes(k, &atom->y, NULL, false);
    }
  }
  return fits;
}

static bool is_alone(const opw_insts *all, const opw_inst *access) {
  OPW_EACH(inst, all) {
    if (inst->uses && inst->code == IR_FAIL && inst->block->loops > 1) return false;
    if (inst->uses && opw_is_access(inst) && inst->in[0]->group == access->in[0]->group &&
        inst->code != access->code)
      return false;
  }
  return true;
}

static void consider(packer *k, const opw_insts *all, opw_inst *access, opw_inst *inner) {
  opw_indices *an = k->plan->an;
  opw_inst *outer = inner->block->owner;
  const opw_operand *operand = opw_operand_behind(an->p, access->in[0]);
  const bool fits =
      access->code == IR_LOAD
          ? !access->in[0]->group && access->type == opw_held_type(access->in[0]->type)
          : access->code == IR_ADD_TO && access->in[2]->type == access->in[0]->type;
  if (!fits || !operand || operand->mut || operand->strided || operand->several ||
      k->count == MOST_TILES)
    return;
  tile found = {access, outer, inner};
  const opw_poly offset = opw_poly_of(an, access->in[1], 0);
  opw_poly rest;
  found.inner_step = opw_poly_divide(
      &offset, (opw_monomial){1, 1, {opw_atom_of(an, opw_index_of(inner), 0)}}, &rest);
  found.outer_step = opw_poly_divide(
      &rest, (opw_monomial){1, 1, {opw_atom_of(an, opw_index_of(outer), 0)}}, &found.start);
  int64_t step = 0;
  if (!opw_poly_is_constant(&found.inner_step, &step) &&
      opw_poly_is_constant(&found.outer_step, &step) && step == 1 &&
      is_made_of_sizes(k, &found.inner_step, NULL, false) &&
      is_made_of_sizes(k, &found.start, outer->block->owner, false) && is_alone(all, access))
    k->tiles[k->count++] = found;
}

static void find_tiles(packer *k) {
  const opw_program *p = k->plan->p;
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inner, &all) {
    if (inner->code != IR_LOOP || !inner->uses || !k->plan->loops[inner->id].vector ||
        inner->block->depth != 2 || inner->block->loops != 2)
      continue;
    const opw_inst *outer = inner->block->owner;
    if (!has_fixed_range(inner) || !has_fixed_range(outer)) continue;
    OPW_EACH(access, inner->arms[0]) {
      if (access->uses && opw_is_access(access)) consider(k, &all, access, inner);
    }
  }
}

static opw_inst *length_of(packer *k, opw_inst *loop) {
  opw_program *p = k->copier.to;
  return opw_emit_rounds(p, opw_emit_integer(p, OPW_I64, 0), opw_copy_of(&k->copier, loop->in[1]));
}

static opw_inst *place_in_room(packer *k, const tile *t, opw_inst *outer, opw_inst *inner) {
  return opw_emit_binary(k->copier.to, IR_ADD,
                         opw_emit_binary(k->copier.to, IR_MUL, outer, length_of(k, t->inner)),
                         inner);
}

/* Copies a tile in, or adds it out. */
static void move_tile(packer *k, const tile *t, opw_inst *start) {
  opw_program *p = k->copier.to;
  opw_inst *zero = opw_emit_integer(p, OPW_I64, 0);
  opw_inst *memory = opw_copy_of(&k->copier, t->access->in[0]);
  p->at = t->access->at;
  opw_inst *inner = opw_index_of(opw_open_loop(p, zero, length_of(k, t->inner)));
  opw_inst *outer = opw_index_of(opw_open_loop(p, zero, length_of(k, t->outer)));
  inner->block->owner->integer = outer->block->owner->integer = OPW_NOT_THE_USERS;
  opw_inst *row = opw_emit_binary(
      p, IR_ADD, start,
      opw_emit_binary(p, IR_MUL, inner, opw_emit_poly(&k->copier, k->plan->an, &t->inner_step)));
  opw_inst *offset = opw_emit_binary(p, IR_ADD, row, outer);
  opw_inst *place = place_in_room(k, t, outer, inner);
  if (t->access->code == IR_LOAD) {
    opw_emit_write(p, IR_STORE, t->room, place, opw_emit_load(p, memory, offset));
  } else {
    opw_emit_write(p, IR_ADD_TO, memory, offset, opw_emit_load(p, t->room, place));
  }
  opw_close(p);
  opw_close(p);
}

static void flush(packer *k, const tile *t) {
  opw_program *p = k->copier.to;
  opw_open_if(p, opw_emit_get(p, t->held));
  move_tile(k, t, opw_emit_get(p, t->held_start));
  opw_close(p);
}

static opw_inst *size_of(packer *k, const tile *t) {
  return opw_emit_binary(k->copier.to, IR_MUL, length_of(k, t->outer), length_of(k, t->inner));
}

static void hold_tile(packer *k, const tile *t) {
  opw_program *p = k->copier.to;
  opw_inst *zero = opw_emit_integer(p, OPW_I64, 0);
  opw_open_if(p, opw_emit_binary(p, IR_LT, zero, size_of(k, t)));
  opw_inst *start = opw_emit_poly(&k->copier, k->plan->an, &t->start);
  opw_open_if(p, opw_emit_binary(p, IR_OR, opw_emit_not(p, opw_emit_get(p, t->held)),
                                 opw_emit_binary(p, IR_NE, start, opw_emit_get(p, t->held_start))));
  if (t->access->code == IR_LOAD) {
    move_tile(k, t, start);
  } else {
    flush(k, t);
    opw_inst *loop = opw_open_loop(p, zero, size_of(k, t));
    loop->integer = OPW_NOT_THE_USERS;
    opw_emit_write(p, IR_STORE, t->room, opw_index_of(loop),
                   opw_emit_constant(p, t->room->type, -0.0));
    opw_close(p);
  }
  opw_emit_set(p, t->held, opw_emit_integer(p, OPW_BOOL, true));
  opw_emit_set(p, t->held_start, start);
  opw_close(p);
  opw_close(p);
}

static void copy_items(packer *k, opw_inst *items) {
  opw_program *p = k->copier.to;
  opw_inst *any = opw_emit_binary(p, IR_LT, opw_copy_of(&k->copier, items->in[0]),
                                  opw_copy_of(&k->copier, items->in[1]));
  for (tile *t = k->tiles; t < k->tiles + k->count; t++) {
    if (t->outer->block->owner != items) continue;
    const char *name =
        opw_format(p->scope, "%s_tile", opw_operand_behind(p, t->access->in[0])->entry->name);
    t->room = opw_emit_room(p, opw_held_type(t->access->in[0]->type),
                            opw_emit_select(p, any, size_of(k, t), opw_emit_integer(p, OPW_I64, 0)),
                            name);
    t->held = opw_emit_cell(p, OPW_BOOL, "held");
    t->held_start = opw_emit_cell(p, OPW_I64, "held_at");
  }
  opw_copy_as_is(&k->copier, items);
  for (const tile *t = k->tiles; t < k->tiles + k->count; t++) {
    if (t->outer->block->owner == items && t->access->code == IR_ADD_TO) flush(k, t);
  }
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  packer *k = (packer *)copier;
  if (inst->code == IR_LOOP && !inst->block->owner) {
    copy_items(k, inst);
    return true;
  }
  for (const tile *t = k->tiles; t < k->tiles + k->count; t++) {
    if (t->outer == inst) hold_tile(k, t);
    if (t->access != inst) continue;
    opw_inst *place =
        place_in_room(k, t, opw_index_of(t->outer)->copy, opw_index_of(t->inner)->copy);
    inst->copy = opw_emit(copier->to, inst->code, t->room->type, t->room, place,
                          opw_copy_of(copier, inst->in[2]));
    return true;
  }
  return false;
}

opw_program *opw_pack_tiles(const opw_plan *plan) {
  packer *k = OPW_NEW(plan->p->scope, packer, 1);
  *k = (packer){{.step_in = step_in}, plan};
  find_tiles(k);
  return k->count ? opw_tidy(opw_copy_program(&k->copier, plan->p)) : NULL;
}
