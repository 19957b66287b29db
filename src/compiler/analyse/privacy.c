#include "compiler/analyse/privacy.h"

#include "compiler/analyse/overlap.h"

/* The elements from `start` to before `end`. */
typedef struct {
  opw_poly start, end;
} stretch;

enum { MOST_STRETCHES = 8 };

typedef struct {
  stretch items[MOST_STRETCHES];
  int count;
} stretches;

/* Widens what one round fills to what the rounds below `upto` do, if they leave no gaps. */
static bool sweep(opw_indices *an, stretch *filled, const opw_inst *loop, opw_inst *upto) {
  if (loop->code != IR_LOOP || loop->in[2]) return false;
  const int index = opw_atom_of(an, opw_index_of(loop), 0);
  const opw_poly length = opw_poly_sub(filled->end, filled->start);
  const opw_poly base = opw_poly_replace(filled->start, index, opw_poly_constant(0));
  const int level = loop->arms[0]->loops;
  if (!opw_poly_same(opw_poly_coefficient(&filled->start, index), length) ||
      opw_level_of_poly(an, &length) >= level || opw_level_of_poly(an, &base) >= level)
    return false;
  int64_t constant = 0;
  if (!opw_poly_is_constant(&length, &constant) &&
      !opw_proves_not_negative(opw_new_facts(an), length))
    return false;
  filled->end = opw_poly_replace(filled->start, index, opw_poly_of(an, upto, 0));
  filled->start = opw_poly_replace(filled->start, index, opw_poly_of(an, loop->in[0], 0));
  return true;
}

static void add_stretch(stretches *all, stretch added) {
  for (int i = 0; i < all->count; i++) {
    if (all->count < MOST_STRETCHES && opw_poly_same(all->items[i].end, added.start))
      all->items[all->count++] = (stretch){all->items[i].start, added.end};
  }
  if (all->count < MOST_STRETCHES) all->items[all->count++] = added;
}

/* Adds what the store is sure to have filled, in this round of `body`, when the reader runs. */
static void add_filled(opw_indices *an, stretches *all, opw_inst *store, opw_inst *reader,
                       const opw_block *body) {
  const opw_block *common = opw_common_block((opw_insts){(opw_inst *[]){store, reader}, 2});
  const opw_poly offset = opw_poly_of(an, store->in[1], 0);
  stretch filled = {offset, opw_poly_plus(offset, 1)};
  for (const opw_block *block = store->block; block != common; block = block->parent) {
    if (!sweep(an, &filled, block->owner, block->owner->in[1])) return;
  }
  if (opw_in_block(store, common)->position < opw_in_block(reader, common)->position)
    add_stretch(all, filled);
  /* The earlier rounds of a loop that they share. */
  for (const opw_block *block = common; block != body && block->owner->code == IR_LOOP;
       block = block->parent) {
    stretch earlier = filled;
    if (block->owner->integer & OPW_DOWNWARD ||
        !sweep(an, &earlier, block->owner, opw_index_of(block->owner)))
      return;
    add_stretch(all, earlier);
    if (!sweep(an, &filled, block->owner, block->owner->in[1])) return;
  }
}

static bool is_filled_first(opw_indices *an, opw_insts accesses, opw_inst *reader,
                            const opw_block *body) {
  stretches all = {.count = 0};
  OPW_EACH(store, &accesses) {
    if (store->code == IR_STORE) add_filled(an, &all, store, reader, body);
  }
  opw_facts *facts = opw_new_facts(an);
  opw_assume_run(facts, reader, 0);
  const opw_poly offset = opw_poly_of(an, reader->in[1], 0);
  for (int i = 0; i < all.count; i++) {
    if (opw_proves_not_negative(facts, opw_poly_sub(offset, all.items[i].start)) &&
        opw_proves_not_negative(facts, opw_poly_plus(opw_poly_sub(all.items[i].end, offset), -1)))
      return true;
  }
  return false;
}

/* Any item may be the first of a slice. So if nothing tells the rounds apart, none can count on
 * what an earlier one left. */
static bool goes_through_slice(const opw_program *p, const opw_inst *loop) {
  if (!p->sliced || loop->in[0]->code != IR_FIELD || loop->in[0]->integer != OPW_SLICE_BEGIN ||
      loop->in[1]->code != IR_FIELD || loop->in[1]->integer != OPW_SLICE_END || loop->block->loops)
    return false;
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inst, &all) {
    if (inst->uses && inst->code == IR_CARRY && inst->block->owner == loop) return false;
    for (int i = 0; i < 3 && inst->uses && inst->code != IR_LOOP; i++) {
      if (inst->in[i] == loop->in[0] || inst->in[i] == loop->in[1]) return false;
    }
    /* A flag in memory could say what the rest of the memory holds. */
    if (inst->uses && opw_is_write(inst) && opw_is_local(inst->in[0]) && !opw_is_inside(inst, loop))
      return false;
  }
  return true;
}

static opw_block *new_home(opw_indices *an, const opw_inst *memory, opw_insts accesses) {
  if (!accesses.count || accesses.count > OPW_MAX_COMPARED) return NULL;
  for (opw_block *block = opw_common_block(accesses); block != memory->block;
       block = block->parent) {
    if (block->owner->code != IR_LOOP) continue;
    bool filled = true;
    OPW_EACH(reader, &accesses)
      filled = filled && (reader->code == IR_STORE || is_filled_first(an, accesses, reader, block));
    if (filled || (an->p->derived && goes_through_slice(an->p, block->owner))) return block;
  }
  return NULL;
}

typedef struct {
  opw_copier copier;
  opw_insts moved;
  opw_block **homes; /* by group */
} mover;

static void take_memory(opw_copier *copier, const opw_block *block) {
  const mover *m = (mover *)copier;
  OPW_EACH(memory, &m->moved) {
    if (m->homes[memory->group] != block) continue;
    opw_inst model = *memory;
    model.in[0] = opw_copy_of(copier, memory->in[0]);
    model.integer = memory->code == IR_ROOM;
    memory->copy = opw_emit_like(copier->to, &model);
  }
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  const mover *m = (mover *)copier;
  if (inst->code == IR_PRESENT && m->homes[inst->in[0]->group])
    inst->copy = opw_emit_integer(copier->to, OPW_BOOL, true);
  return (inst->code == IR_PRESENT || opw_is_local(inst)) &&
         m->homes[(inst->code == IR_PRESENT ? inst->in[0] : inst)->group];
}

opw_program *opw_move_scratch_inward(opw_program *p) {
  enum { MOST_MOVED = 64 };
  opw_mark_live(p);
  opw_indices *an = opw_index_analysis(p);
  const opw_insts *accesses = opw_accesses_by_group(p, p->body);
  const opw_insts all = opw_flatten(p->scope, p->body);
  mover m = {{.step_in = step_in, .at_start = take_memory},
             .homes = OPW_NEW(p->scope, opw_block *, p->groups + 1)};
  OPW_EACH(memory, &all) {
    if (!memory->uses || !opw_is_local(memory) || m.moved.count == MOST_MOVED) continue;
    m.homes[memory->group] = new_home(an, memory, accesses[memory->group]);
    if (m.homes[memory->group]) opw_insts_add(p->scope, &m.moved, memory);
  }
  return m.moved.count ? opw_tidy(opw_copy_program(&m.copier, p)) : p;
}
