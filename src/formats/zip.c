#include "formats/zip.h"

#include <minizip/zip.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/file.h"

static bool add_entry(zipFile archive, const opw_zip_entry *entry) {
  const zip_fileinfo about = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  return zipOpenNewFileInZip(archive, entry->path, &about, NULL, 0, NULL, 0, NULL, Z_DEFLATED,
                             Z_DEFAULT_COMPRESSION) == ZIP_OK &&
         zipWriteInFileInZip(archive, entry->contents.data, (unsigned)entry->contents.size) ==
             ZIP_OK &&
         zipCloseFileInZip(archive) == ZIP_OK;
}

void opw_write_zip(opw_scope *scope, const char *path, const opw_zip_entry *entries, int count) {
  const char *partial = opw_partial_path(scope, path);
  zipFile archive = zipOpen(partial, APPEND_STATUS_CREATE);
  bool sound = archive;
  for (int i = 0; sound && i < count; i++) sound = add_entry(archive, &entries[i]);
  if (archive && zipClose(archive, NULL) != ZIP_OK) sound = false;
  if (!sound) opw_raise_system(scope, path, "write it");
  opw_commit_partial(scope, partial, path);
}
