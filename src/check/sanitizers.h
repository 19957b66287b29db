/* The process of `check --debug`, and what the sanitizers say in it. */
#ifndef OPW_CHECK_SANITIZERS_H
#define OPW_CHECK_SANITIZERS_H

#include "base/text.h"

/* AddressSanitizer's runtime must be the first library of a process. So this command starts again
 * with it, in the folder that is open as `folder`. */
_Noreturn void opw_restart_with_sanitizers(opw_scope *scope, const char *runtime, int folder);

/* Whether it has done so. If it has, the programs that it starts from now on are as they were. */
bool opw_resume_with_sanitizers(opw_scope *scope);

typedef struct {
  size_t start;        /* what comes before is the kernel's own output */
  const char *summary; /* in one line; NULL if there is no report */
  const char *details; /* may be NULL */
} opw_sanitizer_report;

/* `log` is a worker's standard error. */
opw_sanitizer_report opw_find_sanitizer_report(opw_scope *scope, const char *log);

#endif
