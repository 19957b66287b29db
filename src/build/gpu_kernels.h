/* Which operators run on a GPU, and from what: the user's .cu file, or one that is generated. */
#ifndef OPW_BUILD_GPU_KERNELS_H
#define OPW_BUILD_GPU_KERNELS_H

#include "build/kernels.h"

#define OPW_GENERATED_CUDA "build/cuda"

/* "kernels/<op>.cu", or NULL if the project in the working directory has none. */
const char *opw_written_cuda(opw_scope *scope, const opw_schema *schema);

/* Sets each file's `cuda`, and writes what is generated. Gives a line for each operator that stays
 * on the CPU, or that gains nothing from a GPU. */
const char *opw_make_gpu_kernels(opw_scope *scope, opw_kernel_files *kernels);

#endif
