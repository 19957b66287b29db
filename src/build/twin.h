/* A second library, in which some kernels are compiled as they are written and with other flags.
 * It shares the rest of the project's objects, and leaves the project's own files alone. */
#ifndef OPW_BUILD_TWIN_H
#define OPW_BUILD_TWIN_H

#include "build/recipe.h"

typedef struct {
  const char *name;  /* in those of its files */
  opw_words kernels; /* their sources */
  const char *level; /* NULL for all */
  /* They follow the project's. If there are any, `build: sources:` is compiled with them too. */
  opw_words flags;
  opw_words link_flags;
} opw_twin;

/* For a project that has just been built by `recipe`. Gives the library's path. It finds its
 * helpers from any folder in build/. */
const char *opw_build_twin(opw_scope *scope, const opw_recipe *recipe, opw_twin twin);

#endif
