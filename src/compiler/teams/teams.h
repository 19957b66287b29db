/* How a team of a GPU's threads runs one slice of a kernel.
 *
 * The rounds of a spread loop are dealt out among the members. Every member runs the rest, and so
 * has the same values and takes the same branches, but there only the leader writes to memory. The
 * plan holds for a team of any size, which is chosen at the call. */
#ifndef OPW_COMPILER_TEAMS_TEAMS_H
#define OPW_COMPILER_TEAMS_TEAMS_H

#include "compiler/vectorise/plan.h"

enum { OPW_MOST_ROOMS = 48 }; /* each is a parameter of the launch, and those have 4 KiB */

/* The elements of a memory that a member's next rounds use, moved in one access. */
typedef struct {
  opw_inst *first; /* access */
  opw_poly offset, step;
  bool loads, stores;
} opw_pack;

typedef struct {
  opw_vector_loop *v;
  int lanes; /* how many rounds in a row go to one member */
  opw_pack *packs;
  int pack_count;
  opw_insts collisions; /* additions of its own that may meet */
  double weight;        /* in choosing the size of a team */
} opw_spread_loop;

typedef struct {
  opw_spread_loop *spread; /* that it is, or is inside */
  bool waits;              /* for the whole team, before it runs */
  bool waits_each_round;   /* at the end of this loop's body */
  bool solo;               /* the leader alone runs it, and all that is inside it */
  bool atomic;
  bool own; /* of memory: each member has a copy */
  int pack; /* 0, or one more than its place among its loop's */
} opw_team_role;

typedef struct {
  const opw_operand *output;
  bool scattered; /* all teams may add to the output itself, at once */
  /* If these are not 0, each run of so many items keeps to its own run of so many elements. */
  opw_poly items, elements;
} opw_share;

typedef struct {
  opw_plan base;        /* has no vector loops */
  opw_program *guards;  /* what the host checks before the launch */
  opw_team_role *roles; /* by id */
  opw_insts all;        /* that is live */
  opw_insts spread;
  const opw_spread_loop *main; /* the one that a team's size should suit; NULL if none is spread */
  bool mostly_serial;          /* a team gains little over one thread */
  bool meets;                  /* the members wait for each other, or share memory */
  bool collides;               /* they add reals to one element, in any order */
  int passes; /* that a team of many blocks takes, if it meets; 0 if it cannot have many */
  int totals; /* that those hand on */
  opw_share *shares;
  int share_count;
} opw_team_plan;

/* With `in_order`, no loop is spread. */
opw_team_plan opw_plan_teams(opw_program *p, bool in_order);

static inline opw_team_role *opw_role_of(const opw_team_plan *plan, const opw_inst *inst) {
  return &plan->roles[inst->id];
}

/* Whether each member keeps the memory in its registers, or on its stack. */
bool opw_is_small_array(const opw_inst *memory);

/* Whether it goes from ctx->begin to ctx->end. */
bool opw_is_item_loop(opw_indices *an, const opw_inst *loop);

/* Whether every member may run it again for the whole loop, to find a maximum in order. */
bool opw_may_be_redone(const opw_vector_loop *v, const opw_inst *inst);

/* The steps of planning. The first gives the device's program, without the host's guards. */
opw_program *opw_split_guards(opw_program *p, opw_program **out_guards);
void opw_choose_spread(opw_team_plan *plan);
/* Whether an offset may come from the data of a tensor. */
bool opw_follows_data(const opw_program *p, const opw_inst *offset);
void opw_find_shares(opw_team_plan *plan, bool may_scatter);
void opw_find_packs(opw_team_plan *plan);
void opw_place_barriers(opw_team_plan *plan);
void opw_count_passes(opw_team_plan *plan);

#endif
