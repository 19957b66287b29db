/* From a kernel's C to a program. */
#ifndef OPW_COMPILER_READ_READ_H
#define OPW_COMPILER_READ_READ_H

#include "compiler/ir/program.h"
#include "compiler/read/tokens.h"

/* Raises, at the line that is the cause, unless the kernel is plain. The result is tidy. Read for
 * OPW_EVERY_VARIANT, it is for deriving from, so no output is taken to be in an input's memory. */
opw_program *opw_read_kernel(opw_scope *scope, const opw_schema *schema, int variant,
                             c_tokens tokens);

#endif
