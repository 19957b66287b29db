#include "support/linker.h"

#include "base/file.h"
#include "support/elf_file.h"
#include "support/process.h"

/* Hosts keep pointers into the library for ever, hence nodelete. With no SONAME, the loader cannot
 * take a rebuilt file for the one that it has. */
void opw_link_as_plugin(opw_scope *scope, opw_words *words, const char *exports,
                        const char *dependencies) {
  OPW_ADD(scope, words, "-shared", "-Wl,-z,nodelete,-z,defs,--build-id,--gc-sections",
          opw_format(scope, "-Wl,--version-script=%s", exports),
          opw_format(scope, "-Wl,--dependency-file=%s", dependencies));
}

void opw_link_whole_archive(opw_scope *scope, opw_words *words, const char *path) {
  OPW_ADD(scope, words, "-Wl,--whole-archive", path, "-Wl,--no-whole-archive");
}

/* One with no soname is sought by the linker, which would otherwise record its path as its name. */
void opw_link_shared(opw_scope *scope, opw_words *words, const char *path) {
  const bool named = opw_is_elf(path) && opw_read_linkage(scope, path).soname;
  OPW_ADD(scope, words, "-L", opw_folder_of(scope, path), "-Xlinker",
          named ? opw_plain_path(scope, path) : opw_format(scope, "-l:%s", opw_name_of(path)));
}

void opw_link_needed(opw_scope *scope, opw_words *words, opw_words paths, opw_words folders) {
  OPW_ADD(scope, words, "-Wl,--push-state,--no-as-needed");
  for (int i = 0; i < paths.count; i++) opw_link_shared(scope, words, paths.items[i]);
  opw_text run_path = opw_text_new(scope);
  opw_text_add(&run_path, "-rpath=$ORIGIN");
  for (int i = 0; i < folders.count; i++)
    opw_text_add(&run_path, ":%s", opw_path(scope, "$ORIGIN", folders.items[i]));
  OPW_ADD(scope, words, "-Wl,--pop-state", "-Xlinker", run_path.chars);
}
