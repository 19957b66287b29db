/* From a program to the text of a kernel's body, which is meant to be read. */
#ifndef OPW_COMPILER_WRITE_WRITE_H
#define OPW_COMPILER_WRITE_WRITE_H

#include "compiler/teams/teams.h"

/* A plain kernel for every variant, which needs <tgmath.h>. */
const char *opw_write_plain(opw_program *p);

/* For one variant, at any level. It needs <opwright/generated.h>. */
const char *opw_write_vectors(const opw_plan *plan);

/* For one variant: a __global__ function, and the OPW_KERNEL that launches it. It needs
 * <opwright/team.cuh>. Raises, at the line that is the cause, if it cannot. */
const char *opw_write_cuda(const opw_team_plan *plan);

#endif
