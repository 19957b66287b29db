/* Words in a project's sources, which hint at what a kernel may do. */
#ifndef OPW_BUILD_MENTIONS_H
#define OPW_BUILD_MENTIONS_H

#include "base/scope.h"

/* The file, or one that it includes by a relative path; NULL if none has one of the words, which
 * are written as in a|b. */
const char *opw_file_with_word(opw_scope *scope, const char *path, const char *choices);

#endif
