/* Finds the user's lines at which a case was stopped. A built library has no symbols for them, so
 * the case is run again in a twin that has. */
#ifndef OPW_CHECK_LOCATE_H
#define OPW_CHECK_LOCATE_H

#include "build/recipe.h"
#include "check/case.h"

/* A project that has just been built, and is the working directory. */
typedef struct {
  const char *folder; /* as the user sees it */
  const opw_recipe *recipe;
  const opw_kernel_file *files;
  int count;
  const char *sanitized; /* the library that is being checked, with --debug; else NULL */
} opw_locator;

typedef struct {
  opw_place *items; /* innermost first */
  int count;
} opw_lines;

/* There are none unless the kernel was stopped, and is stopped again. The verdict's message may
 * change, to be about the very access that is at those lines. */
opw_lines opw_locate(opw_scope *scope, const opw_locator *locator, const opw_subject *subject,
                     opw_case failing, opw_verdict *verdict);

/* "; at kernels/util.h:3, called from kernels/f.c:7", or nothing. */
const char *opw_lines_text(opw_scope *scope, opw_lines lines);

#endif
