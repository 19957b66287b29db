#include "support/formats/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/output.h"
#include "base/table.h"

static bool add_entry(zipFile archive, const opw_zip_entry *entry) {
  const zip_fileinfo about = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  return zipOpenNewFileInZip(archive, entry->path, &about, NULL, 0, NULL, 0, NULL, Z_DEFLATED,
                             Z_DEFAULT_COMPRESSION) == ZIP_OK &&
         zipWriteInFileInZip(archive, entry->contents.data, (unsigned)entry->contents.size) ==
             ZIP_OK &&
         zipCloseFileInZip(archive) == ZIP_OK;
}

typedef struct {
  const opw_zip_entry *entries;
  int count;
} entry_list;

static void *lend_file(void *file, const char *name, int mode) {
  (void)name, (void)mode;
  return file;
}

static int keep_open(void *context, void *file) {
  (void)context, (void)file;
  return 0;
}

static bool write_archive(FILE *file, void *data) {
  const entry_list *list = data;
  zlib_filefunc_def functions;
  fill_fopen_filefunc(&functions);
  functions.opaque = file;
  functions.zopen_file = lend_file;
  functions.zclose_file = keep_open;
  zipFile archive = zipOpen2("", APPEND_STATUS_CREATE, NULL, &functions);
  bool sound = archive;
  for (int i = 0; sound && i < list->count; i++) sound = add_entry(archive, &list->entries[i]);
  return archive && zipClose(archive, NULL) == ZIP_OK && sound;
}

void opw_write_zip(opw_scope *scope, const char *path, const opw_zip_entry *entries, int count) {
  opw_write_filled(scope, path, write_archive, &(entry_list){entries, count});
}

struct opw_zip {
  opw_scope *scope;
  const char *path;
  unzFile file;
  size_t limit, unzipped;
  opw_table entries; /* their positions, by name in lower case; minizip would search for each */
};

static void close_zip(void *file) { unzClose(file); }

opw_zip *opw_open_zip(opw_scope *scope, const char *path, size_t limit) {
  opw_zip *archive = OPW_NEW(scope, opw_zip, 1);
  *archive = (opw_zip){scope, path, unzOpen64(path), limit};
  if (!archive->file)
    opw_raise(scope, (opw_place){.file = path}, "this file is cut short or damaged; save it again");
  opw_defer(scope, close_zip, archive->file);
  for (int end = unzGoToFirstFile(archive->file); !end; end = unzGoToNextFile(archive->file)) {
    char name[256] = "";
    unz64_file_pos *position = OPW_NEW(scope, unz64_file_pos, 1);
    if (unzGetCurrentFileInfo64(archive->file, NULL, name, sizeof name - 1, NULL, 0, NULL, 0) ||
        unzGetFilePos64(archive->file, position))
      break;
    opw_table_put(scope, &archive->entries, opw_lower_case(scope, name), position);
  }
  return archive;
}

opw_bytes opw_read_zip_entry(opw_zip *archive, const char *name) {
  const opw_place at = {.file = archive->path};
  unz_file_info64 about;
  const unz64_file_pos *position =
      opw_table_get(&archive->entries, opw_lower_case(archive->scope, name));
  if (!position || unzGoToFilePos64(archive->file, position) ||
      unzGetCurrentFileInfo64(archive->file, &about, NULL, 0, NULL, 0, NULL, 0))
    opw_raise(archive->scope, at, "this archive has no %.200s, so it is not what its name says",
              name);
  if (about.uncompressed_size > archive->limit - archive->unzipped)
    opw_raise(archive->scope, at, "unzipped, this is larger than the limit of %zu MiB",
              archive->limit >> 20);
  archive->unzipped += about.uncompressed_size;
  char *bytes = OPW_NEW(archive->scope, char, about.uncompressed_size + 1);
  if (unzOpenCurrentFile(archive->file) ||
      unzReadCurrentFile(archive->file, bytes, (unsigned)about.uncompressed_size) !=
          (int)about.uncompressed_size ||
      unzCloseCurrentFile(archive->file)) {
    opw_raise(archive->scope, at, "its part %.200s is damaged; save the file again", name);
  }
  return (opw_bytes){bytes, about.uncompressed_size};
}
