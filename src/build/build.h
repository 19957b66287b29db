/* From a project to its shared library. */
#ifndef OPW_BUILD_BUILD_H
#define OPW_BUILD_BUILD_H

#include "build/recipe.h"

typedef struct {
  bool cuda;
  /* If the library has CUDA kernels, it keeps them, and they are made as they were before. */
  bool as_before;
} opw_build_options;

typedef struct {
  const char *library; /* its path; NULL if the compiler or the linker failed */
  const char *report;  /* their errors and warnings */
  int compiled;        /* how many objects were out of date */
  bool up_to_date;     /* there was nothing to do */
  bool cuda;
  opw_kernel_files kernels;
  opw_recipe recipe;
} opw_build;

/* Two builds of one project take turns. This one's lasts until the scope ends. Returns whether it
 * had to wait. */
bool opw_lock_project(opw_scope *scope, const char *folder);

/* Makes `folder` the working directory. A failed build leaves the last library as it was. */
opw_build opw_build_project(opw_scope *scope, const opw_project *project, const char *folder,
                            opw_build_options options);

#endif
