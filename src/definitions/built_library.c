#include "definitions/built_library.h"

#include "runtime/abi/tables.h"

opw_project opw_read_built_library(opw_scope *scope, const char *path) {
  const opw_bytes source = opw_read_section(scope, path, OPW_SOURCE_SECTION);
  if (!source.size)
    opw_raise(scope, (opw_place){.file = path}, "this is not a library that `opwright build` made");
  return opw_parse_ops_yaml(scope, path,
                            (opw_bytes){source.data, source.size - 1}); /* less a NUL */
}
