/* Which loops run in vectors, one round to a lane, and what each value in them is like. */
#ifndef OPW_COMPILER_VECTORISE_PLAN_H
#define OPW_COMPILER_VECTORISE_PLAN_H

#include "compiler/analyse/overlap.h"
#include "compiler/analyse/reductions.h"

enum { OPW_MOST_ABREAST = 4 };

typedef enum {
  OPW_UNIFORM, /* the same in every lane */
  OPW_STEPPED, /* an integer that gains the same from each lane to the next */
  OPW_VARYING,
} opw_lane_kind;

typedef struct {
  opw_lane_kind kind;
  bool fixed; /* the step is a constant */
  int64_t step;
  bool as_vector;          /* something needs it as one */
  bool divergent;          /* of an inner loop: its lanes end in different rounds */
  const opw_inst *partner; /* of a store: the one that fills its gaps */
  bool odd;                /* it has the second element of each pair */
} opw_lanes;

typedef struct {
  opw_inst *carry;
  opw_reduction how;
  bool *slice; /* by opw_number_in: what it is made of, if it may have to be done again in order */
} opw_gathered;

/* The lanes do not get in each other's way if either is not negative, once `per_lane` times the
 * number of lanes is taken from the second. Otherwise the loop runs one lane at a time. */
typedef struct {
  opw_poly either[2];
  int64_t per_lane;
} opw_lane_check;

/* A comparison has its usual truth in every lane whose index i has margin + step * i >= 0. */
typedef struct {
  const opw_inst *test;
  bool truth;
  opw_poly margin;
  int64_t step;
} opw_edge;

typedef struct {
  opw_inst *loop;
  opw_insts body;
  int span; /* of the body's ids */
  opw_lanes *lanes;
  opw_gathered *gathered;
  opw_lane_check *checks;
  opw_edge *edges;
  int gathered_count, check_count, edge_count;
  bool wide;     /* it has a 64-bit vector, and so half as many lanes */
  double cost;   /* of one round, in simple instructions */
  int abreast;   /* how many vectors go through its inner loops together, where they fit */
  int copies;    /* of each gathered value, which the rounds use in turn */
  bool one_body; /* its last, partial round has no code of its own */
} opw_vector_loop;

typedef struct {
  opw_inst *loop;
  opw_vector_loop *vector; /* NULL if it stays as it is */
  const char *reason;      /* NULL if it is inside a vector loop, or holds one */
  opw_place cause;
} opw_loop_plan;

typedef struct {
  opw_program *p;
  opw_indices *an;
  opw_loop_plan *loops; /* by id */
  int vector_count;
  bool has_lane_arrays;
} opw_plan;

/* The plan's program may be a rearranged one. */
opw_plan opw_plan_vectors(opw_program *p);

static inline int opw_number_in(const opw_vector_loop *v, const opw_inst *inst) {
  return inst->id - v->loop->id;
}
opw_lanes opw_lanes_of(const opw_vector_loop *v, const opw_inst *inst);
static inline bool opw_varies(const opw_vector_loop *v, const opw_inst *inst) {
  return opw_lanes_of(v, inst).kind != OPW_UNIFORM;
}

/* Memory that is taken inside the loop has a vector for each element. */
static inline bool opw_is_per_lane(const opw_vector_loop *v, const opw_inst *memory) {
  return opw_is_local(memory) && opw_is_inside(memory, v->loop);
}

/* A varying offset is a sum of uniform parts and this one, which may be of 32 bits. */
opw_inst *opw_varying_part(const opw_vector_loop *v, opw_inst *offset);
/* Whether a comparison is of steps so short that it can be made in any lanes. */
bool opw_compares_steps(const opw_vector_loop *v, const opw_inst *comparison);
/* Whether it converts a stepped value to 32 bits or fewer, with no need of 64-bit lanes. */
bool opw_narrows_steps(const opw_vector_loop *v, const opw_inst *inst);
/* Whether it has no vector form, and is done a lane at a time. */
bool opw_goes_by_lane(const opw_vector_loop *v, const opw_inst *inst);

/* The store of a loop that was a memcpy or a memset, and can be one again; else NULL. */
opw_inst *opw_bulk_store(const opw_inst *loop);

/* A guess, in simple instructions. */
double opw_scalar_cost(const opw_inst *inst);
/* Whether the access goes along the last axis of a strided operand. */
bool opw_has_last_stride(const opw_plan *plan, const opw_vector_loop *v, const opw_inst *access);

/* The steps of planning one loop. Those that give a bool fill in the reason if it is false. */
opw_vector_loop *opw_outline(opw_scope *scope, opw_inst *loop);
void opw_find_lanes(opw_scope *scope, opw_vector_loop *v);
bool opw_find_gathered(const opw_plan *plan, opw_vector_loop *v, opw_loop_plan *verdict);
bool opw_allows_lanes(const opw_plan *plan, opw_vector_loop *v, opw_loop_plan *verdict);

void opw_find_pairs(const opw_plan *plan, opw_vector_loop *v);
void opw_find_edges(const opw_plan *plan, opw_vector_loop *v);

/* 0 or 1 for a condition that is the same in all vectors that are clear of the edges; else -1. */
int opw_truth_inside(const opw_vector_loop *v, const opw_inst *test);

/* Whether it can be worked out before the loop, with no risk. Its atoms then get names. */
bool opw_is_ready(const opw_plan *plan, const opw_vector_loop *v, const opw_poly *poly);

/* A sum into one element of memory becomes a carried sum, which is added there after the loop. */
opw_program *opw_carry_sums(opw_program *p);

/* Where a loop keeps the index of a maximum, a second loop finds it instead. */
opw_program *opw_find_places_afterwards(opw_program *p);

/* Has vector loops go along copies of what they would stride through. NULL if none would gain. */
opw_program *opw_pack_tiles(const opw_plan *plan);

/* Has a pass over a row keep the costly calls that a later one repeats. NULL if none does. */
opw_program *opw_keep_calls(const opw_plan *plan);

/* NULL if there is nothing to fetch ahead. */
opw_program *opw_add_prefetches(const opw_plan *plan);

#endif
