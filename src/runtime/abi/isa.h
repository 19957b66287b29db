/* The instruction-set levels that every kernel is compiled for. */
#ifndef OPW_RUNTIME_ABI_ISA_H
#define OPW_RUNTIME_ABI_ISA_H

#include "base/scope.h"

#ifdef __x86_64__
enum { OPW_ISA_COUNT = 3 };
#else
enum { OPW_ISA_COUNT = 1 };
#endif

typedef struct {
  const char *name;
  const char *flag; /* for the compiler; NULL if it needs none */
} opw_isa;

extern const opw_isa opw_isas[OPW_ISA_COUNT];

/* The best level that this machine runs, and that OPWRIGHT_ISA allows. */
int opw_isa_choose(opw_scope *scope);

#endif
