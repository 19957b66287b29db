/* Zip archives. */
#ifndef OPW_SUPPORT_FORMATS_ZIP_H
#define OPW_SUPPORT_FORMATS_ZIP_H

#include "base/text.h"

typedef struct {
  const char *path;
  opw_bytes contents;
} opw_zip_entry;

/* Replaces the file in one step. The same entries give the same bytes. */
void opw_write_zip(opw_scope *scope, const char *path, const opw_zip_entry *entries, int count);

/* Open until the scope ends. What is read from it may come to `limit` bytes in all. */
typedef struct opw_zip opw_zip;
opw_zip *opw_open_zip(opw_scope *scope, const char *path, size_t limit);
opw_bytes opw_read_zip_entry(opw_zip *archive, const char *name);

#endif
