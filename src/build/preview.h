/* What a build would make of a project's kernels, for `opwright show`. */
#ifndef OPW_BUILD_PREVIEW_H
#define OPW_BUILD_PREVIEW_H

#include "build/kernels.h"

/* It writes nothing in the project, and passes the preprocessor only the project's macros and
 * folders of headers. `folder` becomes the working directory. */
opw_kernel_files opw_preview_kernels(opw_scope *scope, const opw_project *project,
                                     const char *folder);

/* Which kernels are plain and which loops are vectorised; then each derived operator, ready to
 * copy. */
const char *opw_list_kernels(opw_scope *scope, const opw_kernel_files *kernels, const char *folder);

#endif
