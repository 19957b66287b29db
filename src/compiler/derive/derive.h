/* The gradient and the tangent of a plain kernel, each as one more operator with a plain kernel. */
#ifndef OPW_COMPILER_DERIVE_DERIVE_H
#define OPW_COMPILER_DERIVE_DERIVE_H

#include "compiler/ir/program.h"
#include "schema/rules/gradient.h"

typedef struct {
  const char *kernel;
  bool sliced;     /* it keeps `parallel:` and `batch:` */
  uint32_t summed; /* a bit for each input whose gradient is a `sum` */
} opw_derivative;

/* The program was read for OPW_EVERY_VARIANT. Raises, at the line that is the cause, if it cannot.
 */
opw_derivative opw_derive(opw_program *p, opw_link link);

opw_definition opw_define_derived(opw_scope *scope, const opw_schema *forward, opw_link link,
                                  bool sliced, uint32_t summed);

#endif
