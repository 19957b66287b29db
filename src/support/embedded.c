#include "support/embedded.h"

#include <string.h>

#include "base/file.h"
#include "base/output.h"

static const opw_blank *blank_at(const char *at, const opw_blank *blanks, int count) {
  for (int i = 0; i < count; i++) {
    const size_t length = strlen(blanks[i].key);
    if (strncmp(at + 1, blanks[i].key, length) == 0 && at[1 + length] == '@') return &blanks[i];
  }
  return NULL;
}

opw_bytes opw_render(opw_scope *scope, const char *name, const opw_blank *blanks, int count) {
  const opw_embedded *file = opw_embedded_files;
  while (file->name && strcmp(file->name, name) != 0) file++;
  if (!file->name) opw_raise(scope, OPW_NOWHERE, "this opwright was built without %s", name);
  opw_text text = opw_text_new(scope);
  const char *rest = file->start;
  for (const char *at; (at = strchr(rest, '@'));) {
    const opw_blank *blank = blank_at(at, blanks, count);
    opw_text_add(&text, "%.*s%s", (int)(at - rest), rest, blank ? blank->text : "@");
    rest = at + (blank ? strlen(blank->key) + 2 : 1);
  }
  opw_text_add(&text, "%s", rest);
  return opw_text_bytes(text);
}

void opw_unpack(opw_scope *scope, const char *prefix, const char *folder) {
  for (const opw_embedded *file = opw_embedded_files; file->name; file++) {
    if (strncmp(file->name, prefix, strlen(prefix)) != 0) continue;
    opw_write_file(scope, opw_path(scope, folder, file->name + strlen(prefix)),
                   (opw_bytes){file->start, (size_t)(file->end - file->start)});
  }
}
