/* A library's second name, which tells it from the builds before and after an edit. */
#ifndef OPW_BUILD_EXACT_NAME_H
#define OPW_BUILD_EXACT_NAME_H

#include "definitions/ops_yaml.h"

/* The library's name and a digest of the project's sources, from the working directory. Saved
 * models hold it, so it must not depend on the machine or on the release of opwright. */
const char *opw_exact_library_name(opw_scope *scope, const opw_project *project);

#endif
