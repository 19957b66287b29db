/* What a build would make of a project's kernels, for `opwright show`. */
#ifndef OPW_BUILD_PREVIEW_H
#define OPW_BUILD_PREVIEW_H

#include "build/kernels.h"

/* It writes nothing in the project, and passes the preprocessor only the project's macros and
 * folders of headers. If the kernels cannot be read, that is a warning, and the result has no
 * `files`. */
opw_kernel_files opw_preview_kernels(opw_scope *scope, const opw_project *project,
                                     const char *folder, opw_text *warnings);

/* Which kernels are plain and which loops are vectorised; then each derived operator, ready to
 * copy. */
const char *opw_list_kernels(opw_scope *scope, const opw_kernel_files *kernels, const char *folder);

#endif
