/* The functions that a plain kernel may call, and all that the compiler knows of each. */
#ifndef OPW_COMPILER_IR_FUNCTIONS_H
#define OPW_COMPILER_IR_FUNCTIONS_H

#include "compiler/ir/numbers.h"

typedef enum {
  OPW_HAS_VECTOR = 1, /* as opw_v<name> */
  OPW_OVERFLOWS = 2,  /* an ordinary argument may give infinity */
  OPW_FLATTENS = 4,   /* an infinite argument gives a finite result */
  OPW_STEEP = 8,      /* its slope may be infinite */
  OPW_OWN = 16,       /* it is opwright's, and takes any real type under one name */
  OPW_TAKES_INT = 32, /* as its second argument */
} opw_function_trait;

typedef struct {
  const char *name; /* of the one for double */
  int arity;
  int cost; /* of a scalar call, in simple instructions */
  unsigned traits;
  /* The slope for each argument, in terms of the arguments x, y, z and the result r. NULL where it
   * is 0, and "?" where it is not known. */
  const char *slopes[3];
  const char *signature; /* for an integer function: its result's type, then each argument's */
} opw_function;

/* NULL if there is none. */
const opw_function *opw_function_named(const char *name);

bool opw_function_is(const opw_function *function, const char *name);

#endif
