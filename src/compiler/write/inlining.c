/* Which values get a variable, and which are written where they are used. */
#include "compiler/write/writer.h"

enum { DEEPEST = 6 };

typedef struct {
  const opw_block *block; /* of the one use; NULL if the value needs a name for it */
  int position;           /* of the statement that it ends up in */
  int depth;
  bool assigned; /* to a variable, whose name will do */
} usage;

static usage at_end_of(const opw_block *block) {
  return (usage){block, block->count, .assigned = true};
}

static usage usage_by(const opw_inst *user, int operand, usage own) {
  const opw_inst *loop = user->block->owner;
  switch (user->code) {
    case IR_CARRY:
      return operand ? at_end_of(user->block)
                     : (usage){loop->block, loop->position, .assigned = true};
    case IR_MERGE: return operand ? at_end_of(user->in[0]->arms[operand - 1]) : (usage){0};
    case IR_LOOP:
      if (operand == 2) return at_end_of(user->arms[0]);
      return (usage){0};
    case IR_MIN:
    case IR_MAX:
    case IR_BITS: return (usage){0}; /* they would write it twice, or take its address */
    default: return own;
  }
}

static bool can_move(const writer *w, const opw_inst *inst, int position) {
  enum { FARTHEST = 50 };
  if (inst->code == IR_BITS || inst->code == IR_ITEM || inst->code > IR_LOAD ||
      opw_is_local(inst) || inst->code == IR_TABLE)
    return false;
  if (inst->code != IR_LOAD || !inst->in[0]->group) return true;
  for (int i = inst->position; i <= position && i < inst->block->count && w->team; i++) {
    if (i > inst->position + FARTHEST || opw_role_of(w->team, inst->block->items[i])->waits)
      return false;
  }
  if (w->team && position == inst->block->count) return false; /* a round may end with a wait */
  for (int i = inst->position; i < position; i++) {
    const opw_inst *between = inst->block->items[i];
    if (i > inst->position + FARTHEST ||
        (between->uses && (opw_is_write(between) || between->arms[0])))
      return false;
  }
  return true;
}

/* A cast or a test of a pointer says no more with a name. */
static bool is_slight(const opw_inst *inst) {
  return inst->code == IR_PAIR || inst->code == IR_PRESENT ||
         (inst->code == IR_CONVERT && !inst->name && opw_is_leaf(inst->in[0]));
}

void w_choose_inlined(writer *w) {
  const opw_insts all = opw_flatten(w->scope, w->p->body);
  usage *usages = OPW_NEW(w->scope, usage, w->p->count + 1);
  /* These come before what they use. */
  OPW_EACH(inst, &all) {
    if (inst->uses && inst->code == IR_MERGE)
      opw_insts_add(w->scope, &w->values[inst->in[0]->id].merges, inst);
    for (int i = 0; inst->uses && (inst->code == IR_CARRY || inst->code == IR_LOOP) && i < 3; i++) {
      if (inst->in[i]) usages[inst->in[i]->id] = usage_by(inst, i, (usage){0});
    }
  }
  for (int at = all.count - 1; at >= 0; at--) {
    const opw_inst *inst = all.items[at];
    if (!inst->uses) continue;
    const usage use = usages[inst->id];
    const bool inlined = is_slight(inst) || (inst->uses == 1 && (!inst->name || use.assigned) &&
                                             use.block == inst->block && use.depth < DEEPEST &&
                                             can_move(w, inst, use.position));
    w->values[inst->id].inlined = inlined;
    usage own = inlined ? (usage){use.block, use.position, use.depth + 1}
                        : (usage){inst->block, inst->position};
    if (inst->code == IR_PAIR) own.block = NULL;
    for (int i = 0; i < 3; i++) {
      if (inst->in[i]) usages[inst->in[i]->id] = usage_by(inst, i, own);
    }
  }
}

bool w_is_written(const writer *w, const opw_inst *inst) {
  if (!inst->uses || (w->slice && opw_is_inside(inst, w->redone->loop) &&
                      !w->slice[opw_number_in(w->redone, inst)]))
    return false;
  /* The loop that it looks ahead in may since have been vectorised. */
  if (inst->code == IR_PREFETCH) return !w_is_vector(w, inst->in[1]);
  const bool is_value = inst->code < IR_STORE || inst->code == IR_MERGE;
  return !is_value || !w_is_vector(w, inst) || opw_lanes_of(w->v, inst).as_vector;
}
