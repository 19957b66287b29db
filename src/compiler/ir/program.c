#include "compiler/ir/program.h"

#include <string.h>

/* A value that need not be made again, while its block is open. */
typedef struct entry {
  struct entry *next;
  opw_inst *key, *value;
  const opw_block *block;
  int version; /* of the memory, for a load */
} entry;

enum { VERSIONS = 251 };

struct opw_known {
  entry **buckets;
  size_t size, count;
  int clock, loop_edge;
  int written[VERSIONS], touched[VERSIONS]; /* when each group last was */
};

static opw_block *new_block(opw_program *p, opw_inst *owner) {
  opw_block *block = OPW_NEW(p->scope, opw_block, 1);
  block->owner = owner;
  block->parent = p->block;
  if (!owner) return block;
  block->depth = p->block->depth + 1;
  block->loops = p->block->loops + (owner->code == IR_LOOP);
  if (block->depth > OPW_MAX_BLOCK_DEPTH)
    opw_raise(p->scope, p->at, "blocks are nested more than %d deep", OPW_MAX_BLOCK_DEPTH);
  return block;
}

opw_program *opw_new_program(opw_scope *scope, const opw_schema *schema) {
  opw_program *p = OPW_NEW(scope, opw_program, 1);
  *p = (opw_program){scope, schema, .groups = 2 * OPW_MAX_OPERANDS,
                     .sliced = schema->parallel_count};
  p->known = OPW_NEW(scope, struct opw_known, 1);
  p->known->size = 64;
  p->known->buckets = OPW_NEW(scope, entry *, p->known->size);
  p->body = new_block(p, NULL);
  opw_enter_block(p, p->body);
  return p;
}

static size_t hash_of(const opw_inst *inst, int version) {
  uint64_t hash = (uint64_t)inst->code << 32 ^ inst->type ^ (uint64_t)version << 40;
  const uint64_t mix = UINT64_C(0x9e3779b97f4a7c15);
  for (int i = 0; i < 3; i++) hash = (hash ^ (uint64_t)(inst->in[i] ? inst->in[i]->id : 0)) * mix;
  for (const char *c = inst->text; c && *c; c++) hash = (hash ^ (uint8_t)*c) * mix;
  hash = (hash ^ (uint64_t)inst->integer ^ (uint64_t)inst->integer >> 32) * mix;
  return hash >> 32;
}

static bool same(const opw_inst *a, const opw_inst *b) {
  return a->code == b->code && a->type == b->type && a->integer == b->integer &&
         a->function == b->function && a->in[0] == b->in[0] && a->in[1] == b->in[1] &&
         a->in[2] == b->in[2] &&
         (a->text && b->text ? strcmp(a->text, b->text) == 0 : a->text == b->text);
}

static opw_inst *recall(opw_program *p, const opw_inst *key, int version) {
  entry **link = &p->known->buckets[hash_of(key, version) & (p->known->size - 1)];
  while (*link) {
    entry *found = *link;
    if (!found->block->open) {
      *link = found->next; /* or equal loops would make one long chain */
    } else if (found->version == version && same(found->key, key)) {
      return found->value;
    } else {
      link = &found->next;
    }
  }
  return NULL;
}

static void link_entry(struct opw_known *known, entry *added) {
  entry **bucket = &known->buckets[hash_of(added->key, added->version) & (known->size - 1)];
  added->next = *bucket;
  *bucket = added;
}

static void remember(opw_program *p, entry fact) {
  struct opw_known *known = p->known;
  if (++known->count > known->size) {
    entry **old = known->buckets;
    known->size *= 4;
    known->buckets = OPW_NEW(p->scope, entry *, known->size);
    for (size_t i = 0; i < known->size / 4; i++) {
      for (entry *moved = old[i], *next = NULL; moved; moved = next) {
        next = moved->next;
        link_entry(known, moved);
      }
    }
  }
  entry *added = OPW_NEW(p->scope, entry, 1);
  *added = fact;
  link_entry(known, added);
}

void opw_insts_add(opw_scope *scope, opw_insts *insts, opw_inst *inst) {
  *OPW_PUSH(scope, insts->items, insts->count) = inst;
}

void opw_append(opw_program *p, opw_block *block, opw_inst *inst) {
  inst->block = block;
  inst->position = block->count;
  *OPW_PUSH(p->scope, block->items, block->count) = inst;
}

static int level_of(const opw_program *p, const opw_inst *inst) {
  const bool from_operands =
      inst->code <= IR_ITEM || (inst->code == IR_LOAD && !inst->in[0]->group);
  if (!from_operands) return p->block->loops;
  int level = 0;
  for (int i = 0; i < 3; i++) {
    if (inst->in[i] && inst->in[i]->level > level) level = inst->in[i]->level;
  }
  return level;
}

static opw_inst *create(opw_program *p, const opw_inst *model) {
  if (p->count >= OPW_MAX_INSTRUCTIONS) {
    opw_raise(p->scope, p->at, "with its helpers written out, it has more than %d operations",
              OPW_MAX_INSTRUCTIONS);
  }
  opw_inst *inst = OPW_NEW(p->scope, opw_inst, 1);
  *inst = *model;
  inst->id = ++p->count;
  inst->at = p->at;
  inst->block = p->block;
  inst->level = level_of(p, inst);
  inst->arms[0] = inst->arms[1] = NULL;
  inst->copy = NULL;
  inst->uses = 0;
  return inst;
}

/* The outermost block that has its operands, short of leaving a branch. */
static opw_block *home_for(const opw_program *p, const opw_inst *inst) {
  opw_block *block = p->block;
  int needed = 0;
  for (int i = 0; i < 3; i++) {
    if (inst->in[i] && inst->in[i]->block->depth > needed) needed = inst->in[i]->block->depth;
  }
  while (block->depth > needed && block->owner->code == IR_LOOP) block = block->parent;
  return block;
}

static int version_of(const opw_program *p, const opw_inst *memory) {
  if (!memory->group) return 0;
  const int written = p->known->written[memory->group % VERSIONS];
  return written > p->known->loop_edge ? written : p->known->loop_edge;
}

static opw_inst load_of(const opw_inst *write) {
  return (opw_inst){IR_LOAD, write->in[2]->type, {write->in[0], write->in[1]}};
}

static bool keeps_value(const opw_inst *write) {
  const opw_number element = write->in[0]->type;
  return element == write->in[2]->type ||
         (opw_is_narrow(element) && !opw_is_real(write->in[2]->type));
}

/* Two additions to one element, with nothing between them that could tell, become one. */
static opw_inst *join_additions(opw_program *p, const opw_inst *model) {
  const opw_inst key = {IR_ADD_TO, model->in[2]->type, {model->in[0], model->in[1]}};
  opw_inst *earlier = recall(p, &key, p->known->touched[model->in[0]->group % VERSIONS]);
  if (!earlier || earlier->block != p->block) return model->in[2];
  opw_inst *sum = opw_emit_binary(p, IR_ADD, earlier->in[2], model->in[2]);
  earlier->in[2] = opw_emit_constant(p, sum->type, 0); /* the next copy drops it */
  return sum;
}

static opw_inst *emit_write(opw_program *p, opw_inst model) {
  if (model.code == IR_ADD_TO && p->derived) {
    const opw_inst load = load_of(&model);
    opw_inst *old = recall(p, &load, version_of(p, model.in[0]));
    if (old && same(old, &load)) old = NULL; /* only a stored value saves anything */
    if (opw_is_value(model.in[2], 0)) return NULL;
    model.in[2] = old ? opw_emit_binary(p, IR_ADD, old, model.in[2]) : join_additions(p, &model);
    if (old) model.code = IR_STORE;
  }
  opw_inst *write = create(p, &model);
  opw_append(p, p->block, write);
  const int group = write->in[0]->group % VERSIONS;
  const int now = p->known->written[group] = p->known->touched[group] = ++p->known->clock;
  if (p->out_of_order || !keeps_value(write)) return write;
  opw_inst *key = OPW_NEW(p->scope, opw_inst, 1);
  *key = load_of(write);
  if (write->code == IR_ADD_TO) key->code = IR_ADD_TO;
  remember(p, (entry){NULL, key, write->code == IR_ADD_TO ? write : write->in[2], p->block, now});
  return write;
}

opw_inst *opw_emit_like(opw_program *p, const opw_inst *model) {
  if (opw_is_write(model)) return emit_write(p, *model);
  opw_inst *inst = opw_fold(p, model);
  if (inst) return inst;
  const bool changes = model->code == IR_LOAD && model->in[0]->group;
  const bool repeats = model->code <= IR_ITEM || model->code == IR_FINAL ||
                       (model->code == IR_LOAD && !(changes && p->out_of_order));
  const int version = changes ? version_of(p, model->in[0]) : 0;
  inst = repeats ? recall(p, model, version) : NULL;
  if (inst) return inst;
  if (changes) p->known->touched[model->in[0]->group % VERSIONS] = ++p->known->clock;
  inst = create(p, model);
  if (opw_is_local(inst)) inst->group = ++p->groups;
  if (opw_is_leaf(inst)) {
    inst->block = p->body;
    inst->name = NULL;
  } else {
    opw_append(p, opw_is_pure(inst) ? home_for(p, inst) : p->block, inst);
  }
  if (repeats) remember(p, (entry){NULL, inst, inst, inst->block, version});
  return inst;
}

void opw_enter_block(opw_program *p, opw_block *block) {
  p->block = block;
  block->open = true;
  if (block->owner && block->owner->code == IR_LOOP) p->known->loop_edge = ++p->known->clock;
}

void opw_leave_block(opw_program *p) {
  p->block->open = false;
  p->block = p->block->parent;
}

opw_inst *opw_open_loop(opw_program *p, opw_inst *from, opw_inst *to) {
  opw_inst *loop = create(p, &(opw_inst){IR_LOOP, .in = {from, to}});
  loop->arms[0] = new_block(p, loop);
  opw_enter_block(p, loop->arms[0]);
  opw_emit(p, IR_INDEX, OPW_I64, NULL, NULL, NULL);
  return loop;
}

opw_inst *opw_open_if(opw_program *p, opw_inst *condition) {
  opw_inst *branch = create(p, &(opw_inst){IR_IF, .in = {condition}});
  for (int i = 0; i < 2; i++) branch->arms[i] = new_block(p, branch);
  opw_enter_block(p, branch->arms[0]);
  return branch;
}

void opw_open_else(opw_program *p) {
  opw_block *other = p->block->owner->arms[1];
  opw_leave_block(p);
  opw_enter_block(p, other);
}

void opw_close(opw_program *p) {
  opw_inst *owner = p->block->owner;
  opw_leave_block(p);
  opw_append(p, p->block, owner);
}
