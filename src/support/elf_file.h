/* Parts of a 64-bit ELF file. Each function reads only what it needs, and runs nothing. */
#ifndef OPW_SUPPORT_ELF_FILE_H
#define OPW_SUPPORT_ELF_FILE_H

#include "base/text.h"

bool opw_is_elf(const char *path);

/* Its data is NULL if there is no such section. */
opw_bytes opw_read_section(opw_scope *scope, const char *path, const char *name);

/* What the loader is told. */
typedef struct {
  const char *soname; /* may be NULL */
  opw_words needed, run_path;
} opw_linkage;

opw_linkage opw_read_linkage(opw_scope *scope, const char *path);

#endif
