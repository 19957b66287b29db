/* A second library for `opwright check`, which has kernels as they are written in place of their
 * vector code. */
#ifndef OPW_BUILD_AS_WRITTEN_H
#define OPW_BUILD_AS_WRITTEN_H

#include "build/recipe.h"

/* For a project that has just been built by `recipe`, and whose own files it leaves alone. Only
 * these sources are compiled again, and only for that level. Gives the library's path. */
const char *opw_build_as_written(opw_scope *scope, const opw_recipe *recipe, opw_words sources,
                                 const char *level);

#endif
