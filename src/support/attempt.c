#include "support/attempt.h"

#include "base/text.h"

const char *opw_attempt(opw_scope *scope, opw_job *job, void *data) {
  const opw_status status = opw_scope_run(scope, job, data, scope->error);
  if (status == OPW_OK) return NULL;
  if (status != OPW_INVALID) opw_scope_check(scope, status);
  return opw_format(scope, "%s", scope->error->message); /* which raises past a memory limit */
}
