/* The compiler of plain kernels. It is given text and gives text, and knows nothing of files.
 *
 *     read -> ir -> analyse -> vectorise -> write
 *                      |-> teams -> write, as CUDA
 *                      \-> derive -> write, as a plain kernel that is read in its turn */
#ifndef OPW_COMPILER_COMPILER_H
#define OPW_COMPILER_COMPILER_H

#include "compiler/read/tokens.h"
#include "schema/rules/gradient.h"

enum { OPW_MAX_COMPILING_BYTES = 1 << 30 };

typedef struct {
  opw_place at;
  bool vectorised;
  const char *reason; /* why not; NULL if a loop around it or inside it is vectorised instead */
  opw_place cause;
} opw_loop_verdict;

typedef struct {
  const char *refusal; /* "file:line: why" if the kernel is not plain */
  const char *body;    /* NULL if the kernel is better compiled as it is written */
  bool long_math;      /* it calls a vector function that OPW_SHORT_MATH leaves out */
  opw_loop_verdict *loops;
  int loop_count;
} opw_vectorised;

opw_vectorised opw_vectorise_kernel(opw_scope *scope, const opw_schema *schema, int variant,
                                    c_tokens tokens);

typedef struct {
  const char *refusal; /* "file:line: why" if it cannot run on a GPU */
  const char *text;
  bool serial; /* one thread would do all of it */
} opw_cuda_kernel;

opw_cuda_kernel opw_make_cuda_kernel(opw_scope *scope, const opw_schema *schema, int variant,
                                     c_tokens tokens);

typedef struct {
  opw_definition definition;
  const char *kernel; /* as its file would have it */
} opw_derived;

/* Raises, at the line that is the cause, if it cannot. */
opw_derived opw_derive_kernel(opw_scope *scope, const opw_schema *schema, opw_link link,
                              c_tokens tokens);

#endif
