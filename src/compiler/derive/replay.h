/* Running a block again, for the values that its reverse needs. There is no tape.
 *
 * The reverse of a block first replays it, then goes through it backwards; and so does the reverse
 * of each loop and branch in it. A replay of a block that takes memory makes the writes to it.
 * Deeper replays do not, so a value that they load is kept by the first if a later write could
 * replace it. A replay also keeps what the block's own loops carry, one value for each round.
 *
 * All this is written out whether or not it is needed. What is not turns out to be dead. */
#ifndef OPW_COMPILER_DERIVE_REPLAY_H
#define OPW_COMPILER_DERIVE_REPLAY_H

#include "compiler/derive/steps.h"

typedef struct {
  opw_copier copier;
  opw_program *from;
  opw_indices *an;
  const uint8_t *activity;
  const opw_insts *accesses; /* by group */
  const opw_block *block;    /* that is being replayed */
  struct opw_kept *kept;     /* by id */
  const opw_inst *measured;  /* if the replay is only to find how long this loop gets */
  opw_inst *longest;         /* the cell for that */
} opw_replayer;

void opw_begin_replays(opw_replayer *r, opw_program *from);

/* Gives the block's instructions their copies. If it is a loop's body, the index has one already.
 */
void opw_replay(opw_replayer *r, const opw_block *block);

/* Of memory that has derivatives, from the last replay of its block. */
opw_inst *opw_shadow_of(const opw_replayer *r, const opw_inst *memory);

#endif
