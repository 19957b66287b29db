/* Reads the definitions that a built library carries, without running any of it. */
#ifndef OPW_DEFINITIONS_BUILT_LIBRARY_H
#define OPW_DEFINITIONS_BUILT_LIBRARY_H

#include "definitions/ops_yaml.h"
#include "support/elf_file.h"

opw_project opw_read_built_library(opw_scope *scope, const char *path);

#endif
