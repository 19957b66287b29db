/* The processor fetches ahead along a row, but not into the next while it works on this one, and
 * never where an index that is read from data will lead. So a vector loop asks for what it will use
 * in a later round of the loop around it. */
#include "compiler/vectorise/plan.h"

enum {
  MOST_IN_A_LOOP = 4,
  LONGEST_OFFSET = 60,
  SHORT_ROWS_AHEAD = 4,
  GATHERED_ROWS_AHEAD = 12,
  BYTES_AHEAD = 2048,
  BUSY = 22
};

typedef struct {
  opw_copier copier;
  const opw_plan *plan;
  opw_inst **around; /* by the id of an access: the loop that it looks ahead in */
  int *rounds;       /* and how far */
} fetcher;

/* What an offset does from one round of a loop to the next. */
typedef enum { STAYS, MOVES, JUMPS, CANNOT_TELL } motion;

static motion motion_of(const opw_inst *value, const opw_inst *around, int *budget) {
  if (!value || !opw_is_inside(value, around)) return STAYS;
  if (value->code == IR_INDEX) return value == opw_index_of(around) ? MOVES : STAYS;
  const bool from_data = value->code == IR_LOAD && !value->in[0]->group;
  if (--*budget < 0 || (value->code >= IR_ITEM && !from_data)) return CANNOT_TELL;
  motion most = STAYS;
  for (int i = 0; i < 3; i++) {
    const motion own = motion_of(value->in[i], around, budget);
    most = own > most ? own : most;
  }
  return from_data && most == MOVES ? JUMPS : most;
}

static bool is_harmless(const opw_inst *value, const opw_inst *around) {
  if (!value || !opw_is_inside(value, around) || value->code == IR_INDEX) return true;
  return opw_is_pure(value) && is_harmless(value->in[0], around) &&
         is_harmless(value->in[1], around) && is_harmless(value->in[2], around);
}

/* Then a later round is sure to make the loads and divisions that the offset needs. */
static bool runs_in_every_round(const opw_inst *access, const opw_inst *around) {
  for (const opw_block *block = access->block; block != around->arms[0]; block = block->parent) {
    const opw_inst *owner = block->owner;
    if (owner->code != IR_LOOP || owner->in[2] || opw_is_inside(owner->in[0], around) ||
        opw_is_inside(owner->in[1], around))
      return false;
  }
  return true;
}

static void choose_accesses(fetcher *f, const opw_vector_loop *v, opw_inst *around,
                            bool between_rows, bool may_fail) {
  int count = 0;
  OPW_EACH(access, &v->body) {
    if (!opw_is_access(access) || access->in[0]->code != IR_POINTER ||
        opw_lanes_of(v, access->in[1]).step != 1)
      continue;
    const motion how = motion_of(access->in[1], around, &(int){LONGEST_OFFSET});
    const bool wanted = (how == JUMPS || (how == MOVES && between_rows)) &&
                        (!may_fail || is_harmless(access->in[1], around));
    if (!wanted || !runs_in_every_round(access, around) || ++count > MOST_IN_A_LOOP) continue;
    f->around[access->id] = around;
    f->rounds[access->id] =
        how == JUMPS && access->block == v->loop->arms[0] ? SHORT_ROWS_AHEAD : 1;
  }
}

/* What no loop around the vector loop looks ahead for. A row that data chooses is fetched some
 * rounds of its own loop early. With much arithmetic, the processor does not fetch far enough along
 * a row. */
static void choose_within(fetcher *f, const opw_vector_loop *v) {
  int count = 0;
  OPW_EACH(inst, &v->body) {
    if (inst->code == IR_FAIL || (opw_is_access(inst) && f->around[inst->id])) return;
  }
  OPW_EACH(access, &v->body) {
    opw_inst *owner = access->block->owner;
    if (!opw_is_access(access) || access->in[0]->code != IR_POINTER ||
        opw_lanes_of(v, access->in[1]).step != 1 || owner->code != IR_LOOP || owner->in[2] ||
        count == MOST_IN_A_LOOP)
      continue;
    const motion how = motion_of(access->in[1], owner, &(int){LONGEST_OFFSET});
    const bool streams = owner == v->loop && v->loop->block->loops < 2 && v->cost > BUSY &&
                         how == MOVES && is_harmless(access->in[1], owner);
    if (!streams && (owner == v->loop || how != JUMPS || opw_lanes_of(v, owner).divergent ||
                     opw_varies(v, owner->in[0])))
      continue;
    count++;
    f->around[access->id] = owner;
    f->rounds[access->id] =
        streams ? BYTES_AHEAD / opw_width(access->in[0]->type) : GATHERED_ROWS_AHEAD;
  }
}

/* Of several passes over a row, the next row is fetched during the last of the longest. */
static void choose_in_loop(fetcher *f, opw_inst *around) {
  const opw_vector_loop *longest = NULL;
  int passes = 0;
  OPW_EACH(inst, around->arms[0]) {
    const opw_vector_loop *v =
        inst->uses && inst->code == IR_LOOP ? f->plan->loops[inst->id].vector : NULL;
    if (v && (!longest || 2 * v->cost > longest->cost)) longest = v;
    passes += v != NULL;
  }
  if (!longest || around->in[2] || around->integer & OPW_NOT_THE_USERS) return;
  bool may_fail = false;
  const opw_insts all = opw_flatten(f->plan->p->scope, around->arms[0]);
  OPW_EACH(inst, &all) may_fail |= inst->code == IR_FAIL;
  OPW_EACH(inst, around->arms[0]) {
    const opw_vector_loop *v =
        inst->uses && inst->code == IR_LOOP ? f->plan->loops[inst->id].vector : NULL;
    if (v) choose_accesses(f, v, around, v == longest && passes > 1, may_fail);
  }
}

static opw_inst *in_round(fetcher *f, opw_inst *value, const opw_inst *around, opw_inst *index) {
  if (value == opw_index_of(around)) return index;
  if (!value || !opw_is_inside(value, around) || value->code == IR_INDEX)
    return opw_copy_of(&f->copier, value);
  opw_inst model = *value;
  model.name = NULL;
  for (int i = 0; i < 3; i++) model.in[i] = in_round(f, value->in[i], around, index);
  /* A load or a division goes no deeper than the one that it repeats. */
  opw_program *p = f->copier.to;
  opw_block *here = p->block;
  while (p->block->depth > value->block->depth) p->block = p->block->parent;
  opw_inst *later = opw_emit_like(p, &model);
  p->block = here;
  return later;
}

static bool step_in(opw_copier *copier, opw_inst *access) {
  fetcher *f = (fetcher *)copier;
  opw_program *p = copier->to;
  opw_inst *around = opw_is_access(access) ? f->around[access->id] : NULL;
  if (!around) return false;
  const bool downward = around->integer & OPW_DOWNWARD;
  opw_inst *later = opw_emit_binary(p, downward ? IR_SUB : IR_ADD, opw_index_of(around)->copy,
                                    opw_emit_integer(p, OPW_I64, f->rounds[access->id]));
  opw_inst *last =
      downward ? around->copy->in[0]
               : opw_emit_binary(p, IR_SUB, around->copy->in[1], opw_emit_integer(p, OPW_I64, 1));
  /* Along a row, it may as well run on into the next. */
  const bool along = f->plan->loops[around->id].vector;
  opw_inst *offset =
      in_round(f, access->in[1], around,
               along ? later : opw_emit_binary(p, downward ? IR_MAX : IR_MIN, later, last));
  opw_emit_like(p, &(opw_inst){IR_PREFETCH,
                               access->in[0]->type,
                               {opw_copy_of(copier, access->in[0]), offset},
                               .integer = opw_is_write(access)});
  return false;
}

opw_program *opw_add_prefetches(const opw_plan *plan) {
  opw_program *p = plan->p;
  fetcher f = {{.step_in = step_in},
               plan,
               OPW_NEW(p->scope, opw_inst *, p->count + 1),
               OPW_NEW(p->scope, int, p->count + 1)};
  const opw_insts all = opw_flatten(p->scope, p->body);
  OPW_EACH(inst, &all) {
    if (inst->uses && inst->code == IR_LOOP) choose_in_loop(&f, inst);
    if (inst->uses && inst->code == IR_LOOP && plan->loops[inst->id].vector)
      choose_within(&f, plan->loops[inst->id].vector);
  }
  bool any = false;
  OPW_EACH(inst, &all) any |= f.around[inst->id] != NULL;
  return any ? opw_copy_program(&f.copier, p) : NULL;
}
