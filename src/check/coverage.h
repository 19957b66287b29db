/* Whether reference.py ran in enough of an operator's cases for their passing to mean something. */
#ifndef OPW_CHECK_COVERAGE_H
#define OPW_CHECK_COVERAGE_H

#include "check/case.h"

/* The cases that have one pin. */
typedef struct {
  const char *pin;
  int compared, raised;
  const char *exception; /* the last */
} opw_share;

/* Starts zeroed. */
typedef struct {
  opw_share all, *shares;
  int share_count;
  const char *mistake; /* an exception that no input explains */
} opw_coverage;

/* For a case that passed. */
void opw_cover(opw_scope *scope, opw_coverage *coverage, const opw_case *tried,
               const opw_verdict *verdict);

/* The message of a finding, or NULL. */
const char *opw_coverage_fault(opw_scope *scope, const opw_coverage *coverage);

#endif
