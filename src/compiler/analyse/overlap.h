/* Which accesses may reach the same element, and which part of a memory a block keeps to. */
#ifndef OPW_COMPILER_ANALYSE_OVERLAP_H
#define OPW_COMPILER_ANALYSE_OVERLAP_H

#include "compiler/analyse/indices.h"

/* More accesses to one memory than this are not compared with each other. */
enum { OPW_MAX_COMPARED = 48 };

/* The live loads and writes in a block, by their memory's group. */
opw_insts *opw_accesses_by_group(const opw_program *p, const opw_block *block);

/* The innermost block that holds them all. */
opw_block *opw_common_block(opw_insts insts);

/* Whether equal offsets mean the same element, if any do. */
bool opw_offsets_compare(const opw_program *p, const opw_inst *a, const opw_inst *b);

/* In different rounds of the loop, and the same round of those around it. */
bool opw_may_meet_across(opw_indices *an, opw_inst *a, opw_inst *b, const opw_inst *loop);

/* At any two times in one run of the block. An access does not meet its own self. With `ordered`,
 * it does not count if `b` is sure to be the first. */
bool opw_may_meet_within(opw_indices *an, opw_inst *a, opw_inst *b, const opw_block *block,
                         bool ordered);

/* The elements that belong to one run of a block. Those of all its runs, in all slices, make up the
 * whole memory with none twice. */
typedef struct {
  opw_block *block; /* NULL if the slices do not have a part each */
  opw_poly start, size;
} opw_window;

bool opw_keeps_to(opw_indices *an, opw_insts accesses, const opw_window *window);

/* The innermost one that holds the accesses. */
opw_window opw_find_window(opw_indices *an, opw_insts accesses, opw_poly elements);

/* How many times the instructions run in one run of the block, if that is plain. A branch on
 * whether `given` is there counts as taken. */
opw_poly opw_count_runs(opw_indices *an, opw_insts insts, const opw_block *block,
                        const opw_inst *given);

#endif
