/* What the compiler and the linker said, told once and in the user's terms. */
#ifndef OPW_BUILD_DIAGNOSTICS_H
#define OPW_BUILD_DIAGNOSTICS_H

#include "build/recipe.h"

/* For each file, the log of one copy: the first that broke, else the first that warned. `folder` is
 * the project as the user named it. */
const char *opw_compile_report(opw_scope *scope, const opw_recipe *recipe, const char *folder);

const char *opw_link_report(opw_scope *scope, const opw_recipe *recipe, const char *folder);

#endif
