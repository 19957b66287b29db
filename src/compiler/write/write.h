/* From a program to the text of a kernel's body, which is meant to be read. */
#ifndef OPW_COMPILER_WRITE_WRITE_H
#define OPW_COMPILER_WRITE_WRITE_H

#include "compiler/vectorise/plan.h"

/* A plain kernel for every variant, which needs <tgmath.h>. */
const char *opw_write_plain(opw_program *p);

/* For one variant, at any level. It needs <opwright/generated.h>. */
const char *opw_write_vectors(const opw_plan *plan);

#endif
