/* The `batch:` that an operator is held to: its own, and more of its parallel axes if they might
 * keep the promise too. */
#ifndef OPW_CHECK_PROMISE_H
#define OPW_CHECK_PROMISE_H

#include "schema/rules/schema.h"

typedef struct {
  /* The operator's, with a `parallel:` in which no let is a mere product. */
  const opw_schema *schema;
  int declared;            /* how many of its parallel names the operator has under `batch:` */
  int count;               /* how many are on trial, which falls when an undeclared one breaks it */
  int cuts[OPW_MAX_NAMES]; /* for each of those, the cases that were cut along it and agreed */
} opw_promise;

/* With as many names on trial as `batch:` would take. */
opw_promise opw_widest_promise(opw_scope *scope, const opw_schema *schema);

/* The note that suggests more names for `batch:`, or NULL. */
const char *opw_suggest_batch(opw_scope *scope, const opw_schema *schema,
                              const opw_promise *promise);

/* "write ... in place of ...", for an operator whose promise holds of only `count` names. */
const char *opw_retract_batch(opw_scope *scope, const opw_schema *schema, int count);

#endif
