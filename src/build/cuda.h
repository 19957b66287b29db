/* What --cuda adds to a build. */
#ifndef OPW_BUILD_CUDA_H
#define OPW_BUILD_CUDA_H

#include "base/text.h"
#include "definitions/ops_yaml.h"

typedef struct {
  opw_words compiler; /* nvcc, and the flags of every file */
  opw_words link;     /* for the C compiler, after the objects */
  opw_words programs; /* nvcc, and those of the toolkit that it runs */
  const char *host;   /* the compiler that it runs; NULL if that cannot be found */
  opw_bytes choices;  /* what the environment chose, for opw_repeat_cuda_choices */
} opw_cuda_toolkit;

/* Takes the words of NVCC and NVCCFLAGS. Reads OPWRIGHT_CUDA_ARCHS. Raises if there is no nvcc. */
opw_cuda_toolkit opw_find_cuda(opw_scope *scope, opw_words named, opw_words flags);

/* Sets those variables of an earlier build that are not set now. */
void opw_repeat_cuda_choices(opw_scope *scope, opw_bytes choices);

#endif
