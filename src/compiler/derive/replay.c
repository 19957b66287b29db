#include "compiler/derive/replay.h"

struct opw_kept {
  opw_inst *room;     /* for the values of a load or a carry; or a memory's shadow */
  opw_insts loops;    /* those that number the values of a load */
  opw_inst **lengths; /* the most rounds that each of them makes */
  bool decided, needed;
};

opw_inst *opw_shadow_of(const opw_replayer *r, const opw_inst *memory) {
  return r->kept[memory->id].room;
}

static bool depends_on(const opw_inst *value, const opw_inst *loop, int *budget) {
  if (!value || !opw_is_inside(value, loop)) return false;
  if (--*budget < 0 || value == opw_index_of(loop)) return true;
  if (value->code == IR_INDEX) value = value->block->owner;
  bool depends = value->code > IR_LOAD ? value->code != IR_LOOP
                                       : value->code == IR_LOAD && value->in[0]->group;
  for (int i = 0; i < 3; i++) depends = depends || depends_on(value->in[i], loop, budget);
  return depends;
}

/* A loop that only loads the same elements again needs no room for each round. */
static bool numbers_values(const opw_replayer *r, const opw_inst *load, const opw_inst *loop,
                           opw_insts inner) {
  int budget = 200;
  bool numbers = depends_on(load->in[1], loop, &budget);
  OPW_EACH(access, &r->accesses[load->in[0]->group])
    numbers |= opw_is_write(access) && opw_is_inside(access, loop);
  OPW_EACH(nested, &inner) numbers = numbers || depends_on(nested, loop, &budget);
  return numbers;
}

static struct opw_kept *plan_for(opw_replayer *r, opw_inst *load) {
  struct opw_kept *kept = &r->kept[load->id];
  const opw_block *home = load->in[0]->block;
  const opw_insts accesses = r->accesses[load->in[0]->group];
  if (kept->decided || load->block == home) return kept;
  kept->decided = true;
  kept->needed = accesses.count > OPW_MAX_COMPARED;
  OPW_EACH(write, &accesses)
    kept->needed = kept->needed ||
                   (opw_is_write(write) && opw_may_meet_within(r->an, load, write, home, true));
  for (const opw_block *block = load->block; kept->needed && block != home; block = block->parent) {
    if (block->owner->code == IR_LOOP &&
        (accesses.count > OPW_MAX_COMPARED || numbers_values(r, load, block->owner, kept->loops)))
      opw_insts_add(r->from->scope, &kept->loops, block->owner);
  }
  return kept;
}

static opw_inst *round_of(opw_replayer *r, opw_inst *loop) {
  return opw_emit_binary(r->copier.to, IR_SUB, opw_index_of(loop)->copy,
                         opw_copy_of(&r->copier, loop->in[0]));
}

static opw_inst *rounds_of(opw_replayer *r, opw_inst *loop) {
  opw_inst *from = opw_copy_of(&r->copier, loop->in[0]);
  return opw_emit_rounds(r->copier.to, from, opw_copy_of(&r->copier, loop->in[1]));
}

static opw_inst *place_of(opw_replayer *r, const struct opw_kept *kept) {
  opw_program *p = r->copier.to;
  opw_inst *place = opw_emit_integer(p, OPW_I64, 0);
  for (int i = kept->loops.count - 1; i >= 0; i--) {
    opw_inst *loop = kept->loops.items[i];
    place = opw_emit_binary(p, IR_ADD, opw_emit_binary(p, IR_MUL, place, kept->lengths[i]),
                            round_of(r, loop));
  }
  return place;
}

/* The most rounds that a loop makes anywhere in `around`, which has not been replayed yet. */
static opw_inst *longest_run(opw_replayer *r, opw_inst *loop, opw_inst *around) {
  opw_program *p = r->copier.to;
  if (loop->in[2])
    return opw_emit_refusal(p, OPW_I64, loop->at,
                            "this loop ends on what it writes to memory; give it a counter with a "
                            "bound, and leave it with break");
  if (!opw_is_inside(loop->in[0], around) && !opw_is_inside(loop->in[1], around))
    return rounds_of(r, loop);
  if (!opw_needs_no_write(r->from, (opw_insts){&loop, 1}, around))
    return opw_emit_refusal(p, OPW_I64, loop->at,
                            "the range of this loop depends on what is written to memory around "
                            "it; loop over a fixed range, and skip rounds with if");
  r->measured = loop;
  r->longest = opw_emit_cell(p, OPW_I64, "longest");
  opw_copy_as_is(&r->copier, around);
  r->measured = NULL;
  return opw_emit_get(p, r->longest);
}

static const char *name_for(opw_scope *scope, const opw_inst *inst) {
  return opw_format(scope, "kept_%s", inst->name ? inst->name : "values");
}

static void take_room_for_loads(opw_replayer *r, opw_inst *around) {
  opw_program *p = r->copier.to;
  for (int arm = 0; arm < 2 && around->arms[arm]; arm++) {
    const opw_insts all = opw_flatten(p->scope, around->arms[arm]);
    OPW_EACH(load, &all) {
      if (!load->uses || load->code != IR_LOAD || !opw_is_local(load->in[0]) ||
          load->in[0]->block != r->block || !plan_for(r, load)->needed)
        continue;
      struct opw_kept *kept = &r->kept[load->id];
      opw_inst *length = opw_emit_integer(p, OPW_I64, 1);
      kept->lengths = OPW_NEW(p->scope, opw_inst *, kept->loops.count);
      for (int i = 0; i < kept->loops.count; i++) {
        kept->lengths[i] = longest_run(r, kept->loops.items[i], around);
        length = opw_emit_binary(p, IR_MUL, length, kept->lengths[i]);
      }
      kept->room = opw_emit_room(p, load->type, length, name_for(p->scope, load->in[0]));
    }
  }
}

/* A recurrence inside an item has to be run first anyway, so it keeps what its own inner loops give
 * too. */
static void take_room_for_carries(opw_replayer *r, opw_inst *loop) {
  opw_program *p = r->copier.to;
  bool recurs = false;
  OPW_EACH(carry, loop->arms[0])
    recurs |= carry->code == IR_CARRY && opw_is_active(r->activity, carry) &&
              carry->in[1]->code != IR_ADD && carry->in[1]->code != IR_FINAL;
  OPW_EACH(value, loop->arms[0]) {
    if (value->uses &&
        (value->code == IR_CARRY || (value->code == IR_FINAL && recurs && loop->block->loops)))
      r->kept[value->id].room =
          opw_emit_room(p, value->type, rounds_of(r, loop), name_for(p->scope, value));
  }
}

static bool replay_load(opw_replayer *r, opw_inst *load) {
  opw_program *p = r->copier.to;
  const opw_inst *memory = load->in[0];
  const struct opw_kept *kept = &r->kept[load->id];
  if (!opw_is_local(memory) || !kept->needed || memory->block->depth > r->block->depth)
    return false;
  if (memory->block != r->block) {
    load->copy = opw_emit_load(p, kept->room, place_of(r, kept));
    return true;
  }
  opw_copy_as_is(&r->copier, load);
  if (!r->measured) opw_emit_write(p, IR_STORE, kept->room, place_of(r, kept), load->copy);
  return true;
}

static bool replay_carry(opw_replayer *r, opw_inst *carry) {
  opw_program *p = r->copier.to;
  opw_inst *loop = carry->block->owner;
  if (carry->block == r->block) {
    carry->copy = opw_emit_load(p, r->kept[carry->id].room, round_of(r, loop));
    if (!carry->copy->name && !opw_is_leaf(carry->copy)) carry->copy->name = carry->name;
    return true;
  }
  if (r->measured || loop->block != r->block || !opw_is_active(r->activity, loop)) return false;
  opw_copy_as_is(&r->copier, carry);
  opw_emit_write(p, IR_STORE, r->kept[carry->id].room, round_of(r, loop), carry->copy);
  return true;
}

static void prepare_for(opw_replayer *r, opw_inst *owner) {
  opw_program *p = r->copier.to;
  if (owner == r->measured)
    opw_emit_set(p, r->longest,
                 opw_emit_binary(p, IR_MAX, opw_emit_get(p, r->longest), rounds_of(r, owner)));
  if (owner->block != r->block || !opw_is_active(r->activity, owner)) return;
  if (owner->code == IR_LOOP && owner->in[2])
    opw_raise(p->scope, owner->at,
              "this loop ends on what it writes to memory; give it a counter with a bound, and "
              "leave it with break");
  take_room_for_loads(r, owner);
  if (owner->code == IR_LOOP) take_room_for_carries(r, owner);
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  opw_replayer *r = (opw_replayer *)copier;
  if (inst->arms[0]) prepare_for(r, inst);
  if (opw_is_write(inst))
    return r->measured || !opw_is_local(inst->in[0]) || inst->in[0]->block->depth < r->block->depth;
  if (inst->code == IR_LOAD) return replay_load(r, inst);
  if (inst->code == IR_CARRY || (inst->code == IR_FINAL && r->kept[inst->id].room))
    return replay_carry(r, inst);
  if (inst->code == IR_PRESENT && inst->in[0]->group && opw_is_real(inst->in[0]->type)) {
    inst->copy = opw_emit(copier->to, IR_PRESENT, OPW_BOOL,
                          opw_emit_derivative_of(copier->to, inst->in[0], "d_", 0), NULL, NULL);
    return true;
  }
  if (!opw_is_local(inst) || inst->block != r->block || !opw_is_active(r->activity, inst))
    return opw_skip_own_mark(copier, inst);
  opw_copy_as_is(copier, inst);
  r->kept[inst->id].room = opw_emit_shadow(copier->to, inst->copy, "d_");
  return true;
}

void opw_begin_replays(opw_replayer *r, opw_program *from) {
  *r =
      (opw_replayer){{.step_in = step_in}, from, opw_index_analysis(from), opw_find_activity(from)};
  r->accesses = opw_accesses_by_group(from, from->body);
  r->kept = OPW_NEW(from->scope, struct opw_kept, from->count + 1);
  opw_begin_copy(&r->copier, from);
}

void opw_replay(opw_replayer *r, const opw_block *block) {
  r->block = block;
  opw_copy_block(&r->copier, block);
}
