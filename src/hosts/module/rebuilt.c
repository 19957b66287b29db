/* The loader answers a path that it has seen with the file that it loaded then. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "hosts/module/module.h"
#include "runtime/registry.h"

static void close_file(void *file) { fclose(file); }
static void free_line(void *line) { free(*(char **)line); }

/* Where this library was, if its file has since been removed or replaced. */
static const char *former_path(opw_scope *scope) {
  static const char mark[] = " (deleted)\n";
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) return NULL;
  opw_defer(scope, close_file, maps);
  char **line = OPW_NEW(scope, char *, 1);
  opw_defer(scope, free_line, (void *)line);
  const uintptr_t own = (uintptr_t)mark;
  for (size_t room = 0; getline(line, &room, maps) > 0;) {
    char *rest = NULL;
    if (strtoumax(*line, &rest, 16) > own || strtoumax(rest + 1, NULL, 16) <= own) continue;
    const char *path = strchr(*line, '/');
    return path && opw_ends_with(path, mark) ? opw_copy(scope, path, strlen(path) - strlen(mark))
                                             : NULL;
  }
  return NULL;
}

void *opw_symbol_in_rebuilt(opw_scope *scope, const char *name) {
  const char *path = former_path(scope);
  return path && opw_exists(path) ? opw_library_symbol(scope, path, name) : NULL;
}
