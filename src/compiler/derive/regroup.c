/* The reverse of a kernel has a loop for each of the kernel's, and more. Here each is taken as a
 * set of jobs: its sums, and its writes to each memory. A sum joins the earliest loop that it can,
 * and a write the latest, so that few passes are left and each element is stored once. */
#include "compiler/derive/steps.h"

enum { MOST_JOBS = 24, FARTHEST = 400 };

/* A bit for each group of memory; some share one. */
typedef uint64_t groups;

typedef struct {
  opw_inst *loop, *carry; /* no carry if it writes */
  opw_insts parts;        /* all that it needs in the loop, in order */
  groups reads, writes;
  uint64_t calls; /* a bit for each costly function */
  int home;       /* the position of the loop that does it */
  opw_inst *cell;
} job;

typedef struct {
  job **jobs; /* those that a loop does now, in their first order */
  int count;
  bool regular, fixed; /* its rounds are independent; its own jobs must stay together */
  groups reads, writes;
  bool may_fail;
  int ready; /* the position after which a value can be worked out */
  job *job;  /* of a carry */
} note;

typedef struct {
  opw_copier copier;
  opw_program *from;
  opw_indices *an;
  note *notes; /* by id */
  int *stamps, stamp;
  groups *bits; /* by group */
  int bits_used;
  bool copying; /* only what has the stamp */
} regrouper;

static groups bit_of(regrouper *r, const opw_inst *access) {
  const int group = access->in[0]->group;
  if (group && !r->bits[group]) r->bits[group] = UINT64_C(1) << r->bits_used++ % 64;
  return r->bits[group];
}

static void note_effects(regrouper *r, note *into, const opw_inst *inst) {
  if (!inst->uses) return;
  if (opw_is_access(inst)) *(opw_is_write(inst) ? &into->writes : &into->reads) |= bit_of(r, inst);
  into->may_fail |= inst->code == IR_FAIL;
  for (int i = 0; i < 2 && inst->arms[i]; i++) {
    OPW_EACH(inner, inst->arms[i]) note_effects(r, into, inner);
  }
}

static void find_parts(regrouper *r, job *j, opw_insts body, opw_insts roots) {
  opw_scope *scope = r->from->scope;
  r->stamp++;
  for (int i = 0; i < roots.count; i++) {
    const opw_inst *inst = roots.items[i];
    if (!inst || !opw_is_inside(inst, j->loop) || r->stamps[inst->id] == r->stamp) continue;
    r->stamps[inst->id] = r->stamp;
    for (int k = 0; k < 3; k++) opw_insts_add(scope, &roots, inst->in[k]);
    opw_insts_add(scope, &roots, inst->block->owner);
  }
  OPW_EACH(inst, &body) {
    if (r->stamps[inst->id] != r->stamp) continue;
    opw_insts_add(scope, &j->parts, inst);
    if (opw_is_access(inst)) *(opw_is_write(inst) ? &j->writes : &j->reads) |= bit_of(r, inst);
    if (inst->code == IR_CALL && inst->function->cost > 8)
      j->calls |= UINT64_C(1) << (size_t)(inst->function - opw_function_named("exp")) % 64;
  }
}

/* Its offset, with the index as 0, if it moves by one element a round. */
static opw_poly start_of(regrouper *r, const opw_inst *access, const opw_inst *loop) {
  const opw_poly offset = opw_poly_of(r->an, access->in[1], 0);
  const opw_poly start = opw_poly_sub(offset, opw_poly_of(r->an, opw_index_of(loop), 0));
  return opw_level_of_poly(r->an, &start) < loop->arms[0]->loops ? start : OPW_UNKNOWN_POLY;
}

/* Whether each round of the two keeps to the same one element of what the first writes. */
static bool keep_step(regrouper *r, const job *a, const job *b) {
  OPW_EACH(write, &a->parts) {
    if (!opw_is_write(write)) continue;
    OPW_EACH(access, &b->parts) {
      if (!opw_is_access(access) || bit_of(r, access) != bit_of(r, write)) continue;
      if (access->in[0] != write->in[0] ||
          !opw_poly_same(start_of(r, write, a->loop), start_of(r, access, b->loop)))
        return false;
    }
  }
  return true;
}

static bool add_job(regrouper *r, opw_inst *loop, opw_insts body, opw_inst *first) {
  opw_scope *scope = r->from->scope;
  note *own = &r->notes[loop->id];
  opw_insts roots = {0};
  OPW_EACH(inst, &body) {
    if (inst == first || (inst->uses && opw_is_write(inst) && opw_is_write(first) &&
                          bit_of(r, inst) == bit_of(r, first)))
      opw_insts_add(scope, &roots, inst);
  }
  if (roots.items[0] != first) return true;
  const opw_reduction how =
      first->code == IR_CARRY ? opw_reduction_of(scope, first, body) : (opw_reduction){IR_ADD};
  /* Every loop here ends up going upward, which a maximum that compares could tell. */
  if (own->count == MOST_JOBS || how.code == IR_CARRY ||
      (how.compares && loop->integer & OPW_DOWNWARD))
    return false;
  job *added = *OPW_PUSH(scope, own->jobs, own->count) = OPW_NEW(scope, job, 1);
  *added = (job){loop, first->code == IR_CARRY ? first : NULL, .home = loop->position};
  if (added->carry) r->notes[first->id].job = added;
  find_parts(r, added, body, roots);
  return true;
}

static bool find_jobs(regrouper *r, opw_inst *loop) {
  note *own = &r->notes[loop->id];
  const opw_insts body = opw_flatten(r->from->scope, loop->arms[0]);
  OPW_EACH(inst, &body) {
    if (inst->uses && (inst->code == IR_LOOP || inst->code == IR_FAIL || opw_is_local(inst)))
      return false;
  }
  OPW_EACH(inst, &body) {
    if (inst->uses && (inst->code == IR_CARRY || opw_is_write(inst)) &&
        !add_job(r, loop, body, inst))
      return false;
  }
  for (int i = 0; i < own->count; i++) {
    for (int k = 0; k < own->count; k++) {
      const job *a = own->jobs[i];
      /* Additions may come in any order, and at any place. */
      bool only_adds = !(a->writes & own->reads);
      OPW_EACH(inst, &a->parts) only_adds &= inst->code != IR_STORE;
      if (!only_adds && !keep_step(r, a, own->jobs[k])) return false;
      own->fixed |= i != k && a->writes & own->jobs[k]->reads;
    }
  }
  return !loop->in[2];
}

static note *note_at(regrouper *r, const opw_block *block, int position) {
  return &r->notes[block->items[position]->id];
}

static void move_job(regrouper *r, job *moved, int home) {
  const opw_block *block = moved->loop->block;
  note *old = note_at(r, block, moved->home);
  note *new = note_at(r, block, home);
  int kept = 0;
  old->reads = old->writes = 0;
  for (int i = 0; i < old->count; i++) {
    if (old->jobs[i] == moved) continue;
    old->reads |= old->jobs[i]->reads;
    old->writes |= old->jobs[i]->writes;
    old->jobs[kept++] = old->jobs[i];
  }
  old->count = kept;
  job **jobs = OPW_NEW(r->from->scope, job *, new->count + 1);
  const bool later = home > moved->home;
  for (int i = 0; i < new->count; i++) jobs[i + later] = new->jobs[i];
  jobs[later ? 0 : new->count] = moved;
  new->jobs = jobs;
  new->count++;
  new->reads |= moved->reads;
  new->writes |= moved->writes;
  moved->home = home;
}

static bool is_wide(const job *j) { return j->carry && j->carry->type == OPW_I64; }

static bool can_join(regrouper *r, const job *j, const opw_inst *loop) {
  const note *there = &r->notes[loop->id];
  if (!there->regular || !there->count || there->count >= 2 * MOST_JOBS ||
      loop->in[0] != j->loop->in[0] || loop->in[1] != j->loop->in[1])
    return false;
  /* A costly call is not made twice for the sake of a pass. */
  uint64_t here = 0;
  uint64_t already = 0;
  const note *old = &r->notes[j->loop->id];
  for (int i = 0; i < old->count; i++) here |= old->jobs[i] == j ? 0 : old->jobs[i]->calls;
  for (int i = 0; i < there->count; i++) {
    already |= there->jobs[i]->calls;
    if (is_wide(j) != is_wide(there->jobs[i]) ||
        (j->writes & (there->jobs[i]->reads | there->jobs[i]->writes) &&
         !keep_step(r, j, there->jobs[i])))
      return false;
  }
  return !(j->calls & here & ~already);
}

static int ready_after(regrouper *r, const opw_inst *value, const opw_block *block) {
  return value && value->block == block && !opw_is_leaf(value) ? r->notes[value->id].ready : -1;
}

static void lift(regrouper *r, job *sum) {
  const opw_block *block = sum->loop->block;
  int ready = -1;
  OPW_EACH(part, &sum->parts) {
    for (int i = 0; i < 3; i++)
      ready =
          ready_after(r, part->in[i], block) > ready ? ready_after(r, part->in[i], block) : ready;
  }
  int home = sum->home;
  for (int at = sum->home - 1; at > ready && at > sum->home - FARTHEST; at--) {
    const note *there = note_at(r, block, at);
    if (there->writes & sum->reads || there->may_fail) break;
    bool is_needed_here = false;
    for (int i = 0; i < there->count; i++) is_needed_here |= there->jobs[i]->carry != NULL;
    if (is_needed_here && can_join(r, sum, block->items[at])) home = at;
  }
  if (home != sum->home) move_job(r, sum, home);
}

static void sink(regrouper *r, job *write) {
  const opw_block *block = write->loop->block;
  int home = write->home;
  for (int at = write->home + 1; at < block->count && at < write->home + FARTHEST; at++) {
    const note *there = note_at(r, block, at);
    if (there->writes & write->reads & ~write->writes) break;
    const bool meets = (there->reads | there->writes) & write->writes;
    if ((meets || there->writes) && can_join(r, write, block->items[at])) home = at;
    if (meets) break;
  }
  if (home != write->home) move_job(r, write, home);
}

/* The loop's own jobs, as they were before any moved. */
static void move_jobs(regrouper *r, const opw_inst *loop, bool sums) {
  const note *own = &r->notes[loop->id];
  job *jobs[MOST_JOBS];
  int count = 0;
  for (int i = 0; own->regular && !own->fixed && i < own->count; i++) {
    const job *j = own->jobs[i];
    bool tied = false; /* to what has been moved here from later or earlier */
    for (int k = 0; k < own->count; k++)
      tied |= k != i && (j->writes & (own->jobs[k]->reads | own->jobs[k]->writes) ||
                         j->reads & own->jobs[k]->writes);
    if (j->loop == loop && !tied && (j->carry != NULL) == sums) jobs[count++] = own->jobs[i];
  }
  for (int i = 0; i < count; i++) (sums ? lift : sink)(r, jobs[i]);
}

static void plan_block(regrouper *r, const opw_block *block) {
  OPW_EACH(inst, block) {
    note *own = &r->notes[inst->id];
    if (!inst->uses) continue;
    note_effects(r, own, inst);
    own->regular = inst->code == IR_LOOP && find_jobs(r, inst);
    if (!own->regular) own->count = 0;
    for (int i = 0; i < 2 && inst->arms[i] && !own->regular; i++) plan_block(r, inst->arms[i]);
    move_jobs(r, inst, true);
    own->ready = opw_is_pure(inst) ? -1 : inst->position;
    if (inst->code == IR_FINAL && r->notes[inst->in[1]->id].regular)
      own->ready = r->notes[inst->in[0]->id].job->home;
    for (int i = 0; i < 3 && opw_is_pure(inst); i++)
      own->ready = ready_after(r, inst->in[i], block) > own->ready
                       ? ready_after(r, inst->in[i], block)
                       : own->ready;
  }
  for (int at = block->count - 1; at >= 0; at--) move_jobs(r, block->items[at], false);
}

/* A sum that has been lifted may need arithmetic that came later. */
static void copy_early(regrouper *r, opw_inst *value, const opw_inst *loop) {
  if (!value || opw_is_leaf(value) || value->copy || opw_is_inside(value, loop)) return;
  for (int i = 0; i < 3 && value->code != IR_FINAL; i++) copy_early(r, value->in[i], loop);
  opw_copy_inst(&r->copier, value);
}

/* Copies, of one loop's body, what some of its jobs need. */
static void copy_jobs(regrouper *r, job *const *jobs, int count, opw_inst *index) {
  opw_inst *loop = jobs[0]->loop;
  r->stamp++;
  for (int i = 0; i < count; i++) {
    OPW_EACH(part, &jobs[i]->parts) r->stamps[part->id] = r->stamp;
  }
  opw_index_of(loop)->copy = index;
  if (!index->name) index->name = opw_index_of(loop)->name;
  r->copying = true;
  opw_copy_block(&r->copier, loop->arms[0]);
  r->copying = false;
  for (int i = 0; i < count; i++) {
    if (jobs[i]->carry)
      opw_emit_set(r->copier.to, jobs[i]->cell, opw_copy_of(&r->copier, jobs[i]->carry->in[1]));
  }
}

static void copy_loop(regrouper *r, opw_inst *loop) {
  opw_program *p = r->copier.to;
  const note *own = &r->notes[loop->id];
  for (job *const *j = own->jobs; j < own->jobs + own->count; j++) {
    OPW_EACH(part, &(*j)->parts) {
      for (int i = 0; i < 3; i++) copy_early(r, part->in[i], (*j)->loop);
    }
    if (!(*j)->carry) continue;
    (*j)->cell = opw_emit_cell(p, (*j)->carry->type, (*j)->carry->name);
    opw_emit_set(p, (*j)->cell, opw_copy_of(&r->copier, (*j)->carry->in[0]));
  }
  opw_inst *copy = opw_open_loop_like(&r->copier, loop);
  copy->integer = 0;
  for (int first = 0, last = 0; first < own->count; first = last) {
    while (last < own->count && own->jobs[last]->loop == own->jobs[first]->loop) last++;
    copy_jobs(r, own->jobs + first, last - first, opw_index_of(copy));
  }
  opw_close(p);
}

static bool step_in(opw_copier *copier, opw_inst *inst) {
  regrouper *r = (regrouper *)copier;
  if (opw_is_leaf(inst)) return false;
  if (r->copying && r->stamps[inst->id] != r->stamp) return true;
  const opw_inst *carry = inst->code == IR_FINAL ? inst->in[0] : inst;
  if (carry->code == IR_CARRY && r->notes[carry->block->owner->id].regular) {
    inst->copy = opw_emit_get(copier->to, r->notes[carry->id].job->cell);
    return true;
  }
  if (r->notes[inst->id].regular) copy_loop(r, inst);
  return r->notes[inst->id].regular;
}

opw_program *opw_regroup(opw_program *p) {
  regrouper r = {{.step_in = step_in},
                 p,
                 opw_index_analysis(p),
                 OPW_NEW(p->scope, note, p->count + 1),
                 OPW_NEW(p->scope, int, p->count + 1)};
  r.bits = OPW_NEW(p->scope, groups, p->groups + 1);
  opw_begin_copy(&r.copier, p);
  plan_block(&r, p->body);
  opw_copy_block(&r.copier, p->body);
  return opw_tidy(r.copier.to);
}
