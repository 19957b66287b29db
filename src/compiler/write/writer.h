/* What the parts of the writer share. */
#ifndef OPW_COMPILER_WRITE_WRITER_H
#define OPW_COMPILER_WRITE_WRITER_H

#include "compiler/write/write.h"

/* How loosely an expression binds. */
typedef enum { W_ATOM, W_UNARY, W_PRODUCT, W_SUM, W_ORDER, W_LOOSE } w_binding;

typedef struct {
  const char *text;
  w_binding binding;
} w_expression;

typedef struct {
  const char *names[OPW_MOST_ABREAST]; /* once it has been declared */
  const char *step;                    /* of a stepped value with a name, if that is no constant */
  bool inlined;                        /* it is written where it is used */
  opw_insts merges;                    /* of a branch */
  const char *element;                 /* of an access: what stands for it in a pack */
  const char *flag;                    /* of a step of a maximum: what notes that it met NaN */
  const opw_inst *watched;             /* in this value */
} w_value;

/* The names of a carried value: outside its vector loop, inside, and of the lanes that met NaN. */
typedef struct {
  const char *scalar, *lanes, *unordered;
} w_total;

typedef struct {
  opw_scope *scope;
  opw_program *p;
  const opw_plan *plan; /* NULL for a plain kernel */
  opw_text text, rooms;
  int indent;
  w_value *values; /* by id */
  opw_table names;
  opw_words declared; /* the names in scope, oldest first */
  const opw_vector_loop *v;
  w_total *totals; /* for what it gathers */
  const char *on;  /* the active lanes */
  int narrowed;    /* how many branches and loops around this have made them fewer */
  bool inside;     /* the vector is clear of its loop's edges */
  int parts, part; /* how many more vectors than one are abreast, and which is being written */
  int room_count;
  const opw_vector_loop *redone; /* with `slice`, the loop of which only a part is being written */
  const bool *slice;
  const opw_team_plan *team; /* NULL unless it is for a GPU */
  bool for_cpp;
  bool solo; /* only the team's leader is here */
} writer;

/* text.c */
writer w_begin(opw_program *p, const opw_plan *plan, const opw_team_plan *team);
OPW_PRINTF(2) void w_line(writer *w, const char *format, ...);
/* Adds " {", and gives what w_close takes. */
OPW_PRINTF(2) int w_open(writer *w, const char *format, ...);
void w_else(writer *w, int opened);
void w_close(writer *w, int opened);
const char *w_new_name(writer *w, const char *wish);
OPW_PRINTF(3) w_expression w_made(writer *w, w_binding binding, const char *format, ...);
/* In brackets, if it binds more loosely than that. */
const char *w_within(writer *w, w_expression expression, w_binding loosest);
w_expression w_infix(writer *w, opw_code code, w_expression x, w_expression y);

/* inlining.c */
void w_choose_inlined(writer *w);
bool w_is_written(const writer *w, const opw_inst *inst);

/* scalars.c. A stepped value is that of the first lane. */
const char *w_type(writer *w, opw_number type);
w_expression w_scalar(writer *w, const opw_inst *inst);
w_expression w_scalar_definition(writer *w, const opw_inst *inst);
w_expression w_operation(writer *w, const opw_inst *inst, const w_expression *operands);
const char *w_element(writer *w, const opw_inst *memory, w_expression offset);
const char *w_address(writer *w, const opw_inst *memory, w_expression offset);
/* The same two for what an access reaches, which may be in a pack. */
const char *w_element_of(writer *w, const opw_inst *access, w_expression offset);
const char *w_address_of(writer *w, const opw_inst *access, w_expression offset);
w_expression w_poly(writer *w, const opw_poly *poly);

/* statements.c */
void w_block(writer *w, const opw_block *block);
void w_statement(writer *w, const opw_inst *inst);
/* What follows the format in a call of opw_fail, each with a comma before it. */
const char *w_failure_arguments(writer *w, const opw_inst *failure);
void w_scalar_write(writer *w, const opw_inst *write, w_expression offset, w_expression value);
void w_scalar_loop(writer *w, const opw_inst *loop);
void w_declare_carries(writer *w, const opw_inst *loop);
void w_advance_carries(writer *w, const opw_inst *loop);
void w_declare_merges(writer *w, const opw_inst *branch);
/* With `masked`, only the active lanes take its values. */
void w_arm(writer *w, const opw_inst *branch, int arm, bool masked);

/* vectors.c */
const char *w_vector_type(const writer *w, opw_number type);
const char *w_lane_word(const writer *w, opw_number type); /* as in opw_splat_f32 */
const char *w_lane_count(const writer *w);
const char *w_all_lanes(const writer *w);
w_expression w_vector(writer *w, const opw_inst *inst);
w_expression w_vector_definition(writer *w, const opw_inst *inst);
w_expression w_splat(writer *w, opw_number type, const char *scalar);
w_expression w_convert_lanes(writer *w, opw_number to, opw_number from, w_expression value);
w_expression w_step(writer *w, const opw_inst *inst);
const char *w_on_of(writer *w, w_expression mask);
/* `yes` in the lanes of `on`, and else `no`. */
const char *w_blend(writer *w, opw_number type, const char *on, const char *yes, const char *no);
/* In the lane called `lane`. It may declare a variable first. */
w_expression w_in_lane(writer *w, const opw_inst *inst, const char *lane);

/* vector_memory.c */
w_expression w_vector_read(writer *w, const opw_inst *access, opw_number type);
void w_vector_write(writer *w, const opw_inst *write);

/* vector_flow.c */
void w_vector_loop(writer *w, const opw_vector_loop *v);
void w_varying_branch(writer *w, const opw_inst *branch);
void w_divergent_loop(writer *w, const opw_inst *loop);
void w_by_lane(writer *w, const opw_inst *inst);
void w_note_unordered(writer *w, const opw_inst *inst);

/* team_flow.c */
void w_team_block(writer *w, const opw_block *block);
/* The parameter that says where a room or a large array is. */
const char *w_room_name(writer *w, const opw_inst *memory);

/* launch.c: how many elements a list or a text among the arguments has; else NULL. */
const char *w_list_length(writer *w, const opw_inst *pointer);

/* spans.c: an opw_span that holds the value in every run of the kernel, for the host. NULL if there
 * is none. `slice` is one that holds the length of a slice. */
const char *w_span(writer *w, const opw_poly *poly, const char *slice);
#define W_ANY_SLICE "opw_span(0, ctx->end)"

static inline const char **w_name_of(const writer *w, const opw_inst *inst) {
  return &w->values[inst->id].names[w->part && opw_varies(w->v, inst) ? w->part : 0];
}

/* Once for each vector that is abreast, unless the instruction is the same for all. */
#define W_EACH_PART(w, inst) for (bool more = true; more; more = w_next_part(w, inst))
static inline bool w_next_part(writer *w, const opw_inst *inst) {
  const bool more = w->part < w->parts && (opw_varies(w->v, inst) || opw_is_write(inst));
  w->part = more ? w->part + 1 : 0;
  return more;
}

static inline bool w_is_vector(const writer *w, const opw_inst *inst) {
  return w->v && opw_lanes_of(w->v, inst).kind == OPW_VARYING;
}

#endif
