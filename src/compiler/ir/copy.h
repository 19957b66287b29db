/* Making one program from another. A pass copies what is live, and steps in where it differs. */
#ifndef OPW_COMPILER_IR_COPY_H
#define OPW_COMPILER_IR_COPY_H

#include "compiler/ir/program.h"

typedef struct opw_copier opw_copier;

/* A pass's own state starts with this. */
struct opw_copier {
  opw_program *to;
  /* Returns whether it has dealt with the instruction, and set its `copy` if it has a value. */
  bool (*step_in)(opw_copier *copier, opw_inst *inst);
  /* If set, each is called inside the copy of every block, before or after its instructions. */
  void (*at_start)(opw_copier *copier, const opw_block *block);
  void (*at_end)(opw_copier *copier, const opw_block *block);
};

/* Sets `uses`, and clears `copy`. What has no effect on the operands or the status is dead. */
void opw_mark_live(opw_program *p);

/* Marks `from`, and starts an empty program like it. */
opw_program *opw_begin_copy(opw_copier *copier, opw_program *from);
/* That, and copies it all. */
opw_program *opw_copy_program(opw_copier *copier, opw_program *from);

/* The copy of a value that is used here. NULL stays NULL. */
opw_inst *opw_copy_of(opw_copier *copier, opw_inst *inst);

/* Each adds to the block that is open. */
void opw_copy_block(opw_copier *copier, const opw_block *block);
void opw_copy_inst(opw_copier *copier, opw_inst *inst);
/* Without asking `step_in` about this one. */
void opw_copy_as_is(opw_copier *copier, opw_inst *inst);

/* Opens a loop with the same range and name. */
opw_inst *opw_open_loop_like(opw_copier *copier, opw_inst *loop);
/* Once a loop's body is copied, this gives each carry's copy its next value. */
void opw_link_carries(opw_copier *copier, const opw_inst *loop);

/* How many rounds a loop makes that does not stop early. */
opw_inst *opw_emit_rounds(opw_program *p, opw_inst *from, opw_inst *to);

/* Turns variables into values, and simplifies until little changes. The result is marked. */
opw_program *opw_tidy(opw_program *p);
opw_program *opw_remove_cells(opw_program *p);

#endif
