/* What the commands that take a project share. */
#ifndef OPW_CLI_PROJECT_H
#define OPW_CLI_PROJECT_H

#include <stdio.h>

#include "build/build.h"

typedef struct {
  const char *folder; /* as the user sees it; it is now the working directory */
  opw_project project;
  const opw_kernel_file *files; /* one for each operator */
  opw_recipe recipe;
} opw_built_project;

/* Builds it, and says how that went unless `to` is NULL. `operand` is a folder or its ops.yaml, or
 * NULL for this one. */
opw_built_project opw_build_with(opw_scope *scope, const char *operand, opw_build_options options,
                                 FILE *to);

/* For a command that builds only in order to use the library, and so takes nothing from it. */
opw_built_project opw_build_and_report(opw_scope *scope, const char *operand, bool cuda, FILE *to);

#define OPW_CUDA_OPTION \
  { "--cuda", NULL, "add kernels for NVIDIA GPUs; needs nvcc" }

#define OPW_DEVICE_OPTION(help) \
  { "--device", "DEVICE", help }

/* Takes that option's value, or NULL. */
bool opw_means_cuda(opw_scope *scope, const char *device);

/* The name of the GPU that a project's CUDA kernels will run on. Raises if there is none. */
const char *opw_find_gpu(opw_scope *scope, const opw_built_project *built);

#endif
