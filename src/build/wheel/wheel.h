/* A built library as a Python wheel that needs no opwright. */
#ifndef OPW_BUILD_WHEEL_WHEEL_H
#define OPW_BUILD_WHEEL_WHEEL_H

#include "build/helpers.h"
#include "definitions/ops_yaml.h"

/* In the project's folder, once it is built. Returns the path of the wheel, which is under build/.
 */
const char *opw_pack_wheel(opw_scope *scope, const opw_project *project, opw_helpers helpers);

/* The .pyi of one host's module. */
opw_bytes opw_generate_stub(opw_scope *scope, const opw_library *library, const char *host);

#endif
