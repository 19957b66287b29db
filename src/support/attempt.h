/* A fault in one part of a file does not stop the others from being read. */
#ifndef OPW_SUPPORT_ATTEMPT_H
#define OPW_SUPPORT_ATTEMPT_H

#include "base/scope.h"

/* Gives the job's message if it raises, and else NULL. Running out of memory still ends it all. */
const char *opw_attempt(opw_scope *scope, opw_job *job, void *data);

#endif
