/* The twins of a library that have symbols. Each function gives a path, and takes the sources of
 * the kernels that are to have them. */
#ifndef OPW_BUILD_DEBUG_H
#define OPW_BUILD_DEBUG_H

#include "build/twin.h"

/* For finding the line of a fault. It needs no sanitizer's runtime. */
const char *opw_build_with_lines(opw_scope *scope, const opw_recipe *recipe, opw_words kernels,
                                 const char *level, bool optimised);

/* For `check --debug`. It loads only in a process that has started with its runtime, which
 * is given as a value for LD_PRELOAD. */
const char *opw_build_sanitized(opw_scope *scope, const opw_recipe *recipe, opw_words kernels);
const char *opw_sanitizer_runtime(opw_scope *scope, const opw_recipe *recipe, const char *library);

/* For `build --debug`. Any host loads it, so it lacks AddressSanitizer. */
const char *opw_build_for_debugger(opw_scope *scope, const opw_recipe *recipe, opw_words kernels,
                                   const char *library_name);

#endif
