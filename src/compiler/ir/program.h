/* The one representation of a plain kernel: blocks of instructions, in which each value is made
 * once. Loops and branches keep their nesting, and there are no jumps.
 *
 * A program is built from start to end. The builder folds what it can, gives an equal value that is
 * already there, and lifts arithmetic out of loops. Every pass builds a new program (copy.h). */
#ifndef OPW_COMPILER_IR_PROGRAM_H
#define OPW_COMPILER_IR_PROGRAM_H

#include "compiler/ir/functions.h"

enum {
  OPW_MAX_INSTRUCTIONS = 400000, /* of a program, with its helpers written out */
  OPW_MAX_BLOCK_DEPTH = 200,
};

typedef enum {
  /* These are in no block. */
  IR_CONSTANT,
  IR_FIELD,   /* a number that the kernel is given, such as a->D */
  IR_POINTER, /* memory that it is given, or a string */
  /* Arithmetic. Both operands have the same type, and a comparison gives a bool. */
  IR_ADD,
  IR_SUB,
  IR_MUL,
  IR_DIV,
  IR_REM,
  IR_AND,
  IR_OR,
  IR_XOR,
  IR_SHL,
  IR_SHR,
  IR_MIN, /* of integers */
  IR_MAX,
  IR_EQ,
  IR_NE,
  IR_LT,
  IR_LE,
  IR_NEG,
  IR_NOT,
  IR_CONVERT, /* if `integer` is set, the value is known to fit */
  IR_BITS,    /* the same bits, as another type */
  IR_SELECT,  /* condition, yes, no */
  IR_CALL,
  IR_PRESENT, /* whether memory is not NULL */
  IR_PAIR,    /* an argument of opw_fail, and the rest */
  /* Memory, whose type is its elements'. It is new each time that its block runs. */
  IR_ITEM,  /* list, index */
  IR_ROOM,  /* bytes; if `integer` is set, the kernel fails when there are none to be had */
  IR_ARRAY, /* length */
  IR_TABLE, /* `integer` constants */
  IR_LOAD,  /* memory, offset. A narrow real that is loaded as an integer gives its bits */
  IR_STORE, /* memory, offset, value */
  IR_ADD_TO,
  IR_PREFETCH, /* memory, offset; `integer` is set if it is to be written */
  IR_FAIL,     /* with a format in `text`, its arguments; or else a status */
  /* The index goes through from..to, downward if `integer` says so. The loop ends early after a
   * round in which its third operand holds. */
  IR_LOOP,
  IR_INDEX,
  IR_CARRY, /* in a loop: the first value, and the one for the next round */
  IR_FINAL, /* after a loop: a carry, the loop */
  IR_IF,
  IR_MERGE, /* after a branch: the branch, and the value from each arm */
  /* Variables, which start as 0 each time that their block runs. opw_tidy removes them. */
  IR_CELL,
  IR_GET,
  IR_SET,
} opw_code;

/* The `integer` of a loop. */
enum { OPW_DOWNWARD = 1, OPW_MARKED_SIMD = 2, OPW_COPIES_BYTES = 4, OPW_NOT_THE_USERS = 8 };

/* What a field or a pointer is, beyond its text. Zero and up are the slots of the arguments. */
enum { OPW_NO_SLOT = -1, OPW_SLICE_BEGIN = -2, OPW_SLICE_END = -3, OPW_TYPE_SIZE = -4 };

typedef struct opw_inst opw_inst;

typedef struct opw_block {
  opw_inst **items;
  int count;
  opw_inst *owner; /* NULL for the kernel's body */
  struct opw_block *parent;
  int depth, loops; /* how many blocks are around it, and how many loops */
  bool open;
} opw_block;

struct opw_inst {
  opw_code code;
  opw_number type;
  opw_inst *in[3];
  union {
    int64_t integer;
    double real;
  };
  const char *text;
  const opw_function *function;
  opw_inst **constants; /* of a table */
  /* Memories that may share elements have the same group. It is 0 if nothing writes to them. */
  int group;
  opw_block *block, *arms[2]; /* a loop has one arm, which starts with its index */
  int id, position;           /* in the program, and in the block */
  int level;                  /* the value is the same in each round of any loop deeper than this */
  const char *name;           /* the user's word for it */
  opw_place at;
  int uses;       /* from opw_mark_live; 0 if it is dead */
  opw_inst *copy; /* in the program that is being made from this one */
};

typedef struct {
  opw_scope *scope;
  const opw_schema *schema;
  opw_block *body, *block; /* the second is being added to */
  opw_place at;            /* of what is added */
  int count, groups;
  bool sliced;       /* it is run on slices of the parallel axes */
  bool out_of_order; /* its blocks are filled in any order, so a load may not be the next to run */
  bool derived;      /* its arithmetic is ours, so adding 0 and the like may be left out */
  struct opw_known *known;
} opw_program;

/* NOLINTBEGIN(bugprone-macro-parentheses): `inst` is a name to declare */
#define OPW_EACH(inst, in_block)                                                              \
  for (opw_inst **inst##_at = (in_block)->items, *inst;                                       \
       inst##_at && inst##_at < (in_block)->items + (in_block)->count && (inst = *inst##_at); \
       inst##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

opw_program *opw_new_program(opw_scope *scope, const opw_schema *schema);

/* Adds an instruction like `model`, whose place in a program is not read, and gives its value. */
opw_inst *opw_emit_like(opw_program *p, const opw_inst *model);
opw_inst *opw_emit(opw_program *p, opw_code code, opw_number type, opw_inst *x, opw_inst *y,
                   opw_inst *z);

opw_inst *opw_emit_integer(opw_program *p, opw_number type, int64_t value);
/* Of any type. */
opw_inst *opw_emit_constant(opw_program *p, opw_number type, double value);
opw_inst *opw_emit_field(opw_program *p, opw_number type, const char *text, int slot);
opw_inst *opw_emit_binary(opw_program *p, opw_code code, opw_inst *x, opw_inst *y);
opw_inst *opw_emit_not(opw_program *p, opw_inst *x);
opw_inst *opw_emit_convert(opw_program *p, opw_number type, opw_inst *x);
opw_inst *opw_emit_fitting(opw_program *p, opw_number type, opw_inst *x);
opw_inst *opw_emit_select(opw_program *p, opw_inst *condition, opw_inst *yes, opw_inst *no);
opw_inst *opw_emit_call(opw_program *p, const char *name, opw_inst *x, opw_inst *y);
opw_inst *opw_emit_size_of(opw_program *p, opw_number type);
/* How many things of a size, or elements of a type, are in a number of bytes. */
opw_inst *opw_emit_quotient(opw_program *p, opw_inst *bytes, opw_inst *size);
opw_inst *opw_emit_length(opw_program *p, opw_inst *bytes, opw_number element);
/* Scratch that the kernel fails without. */
opw_inst *opw_emit_room(opw_program *p, opw_number element, opw_inst *length, const char *name);
opw_inst *opw_emit_load(opw_program *p, opw_inst *memory, opw_inst *offset);
/* IR_STORE or IR_ADD_TO, of a number of any type. */
void opw_emit_write(opw_program *p, opw_code code, opw_inst *memory, opw_inst *offset,
                    opw_inst *value);
opw_inst *opw_emit_cell(opw_program *p, opw_number type, const char *name);
opw_inst *opw_emit_get(opw_program *p, opw_inst *cell);
opw_inst *opw_emit_set(opw_program *p, opw_inst *cell, opw_inst *value);

/* Each enters the first arm. The instruction joins its block when it is closed. */
opw_inst *opw_open_loop(opw_program *p, opw_inst *from, opw_inst *to);
opw_inst *opw_open_if(opw_program *p, opw_inst *condition);
void opw_open_else(opw_program *p);
void opw_close(opw_program *p);
/* The parts of that, for one who fills blocks out of order. */
void opw_enter_block(opw_program *p, opw_block *block);
void opw_leave_block(opw_program *p);
void opw_append(opw_program *p, opw_block *block, opw_inst *inst);

/* What is simpler than the instruction, or NULL. */
opw_inst *opw_fold(opw_program *p, const opw_inst *model);

static inline bool opw_is_leaf(const opw_inst *inst) { return inst->code <= IR_POINTER; }
static inline bool opw_is_comparison(const opw_inst *inst) {
  return inst->code >= IR_EQ && inst->code <= IR_LE;
}
static inline bool opw_is_write(const opw_inst *inst) {
  return inst->code == IR_STORE || inst->code == IR_ADD_TO;
}
static inline bool opw_is_access(const opw_inst *inst) {
  return inst->code == IR_LOAD || opw_is_write(inst);
}
/* Memory that the kernel made, and may write. */
static inline bool opw_is_local(const opw_inst *inst) {
  return inst->code == IR_ROOM || inst->code == IR_ARRAY;
}
static inline opw_inst *opw_index_of(const opw_inst *loop) { return loop->arms[0]->items[0]; }

bool opw_is_value(const opw_inst *inst, double value);
/* It may be run where it was not asked for. */
bool opw_is_pure(const opw_inst *inst);
bool opw_is_never_negative(const opw_program *p, const opw_inst *inst);
bool opw_is_within(const opw_block *block, const opw_block *outer);
/* Whether it is in an arm of the loop or the branch, at any depth. */
bool opw_is_inside(const opw_inst *inst, const opw_inst *owner);
/* The instruction, or the one around it that is in the block. */
const opw_inst *opw_in_block(const opw_inst *inst, const opw_block *block);
/* The operand that the memory is, or is an item of; else NULL. */
const opw_operand *opw_operand_behind(const opw_program *p, const opw_inst *memory);

/* Every instruction in a block and in those inside it, each before its arms. */
typedef struct {
  opw_inst **items;
  int count;
} opw_insts;
opw_insts opw_flatten(opw_scope *scope, const opw_block *block);
void opw_insts_add(opw_scope *scope, opw_insts *insts, opw_inst *inst);

#endif
