#include "build/stale.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"

void opw_remove_stale(opw_scope *scope, const char *folder, const opw_table *wanted,
                      const char *first_words) {
  const opw_words names = opw_is_folder(folder) ? opw_list_folder(scope, folder) : (opw_words){0};
  for (int i = 0; i < names.count; i++) {
    const char *path = opw_path(scope, folder, names.items[i]);
    const char *ending = strrchr(names.items[i], '.');
    if (opw_table_get(wanted, path) || !ending || !opw_is_among(ending, ".h .c .cu") ||
        !opw_exists(path) || opw_is_folder(path))
      continue;
    if (opw_starts_with(opw_read_file(scope, path, SIZE_MAX).data, first_words) && unlink(path))
      opw_raise_system(scope, path, "remove it");
  }
}
