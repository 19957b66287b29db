#include "build/libraries.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "support/elf_file.h"
#include "support/linker.h"

static void add_library(opw_scope *scope, opw_recipe *recipe, const opw_entry *entry) {
  opw_command *link = &recipe->link;
  const char *name = entry->rule;
  const bool shared = opw_names_shared_library(name);
  if (*name == '-' ||
      !(shared || strchr(name, '/') || opw_ends_with(name, ".a") || opw_ends_with(name, ".o"))) {
    OPW_ADD(scope, &link->words, *name == '-' ? name : opw_format(scope, "-l%s", name));
    return;
  }
  if (!opw_exists(name)) {
    opw_raise(scope, entry->rule_at,
              "there is no file '%s'; name a system library as in 'z' for libz.so", name);
  }
  OPW_ADD(scope, &link->inputs, name);
  if (!shared) {
    OPW_ADD(scope, &link->words, opw_plain_path(scope, name));
    return;
  }
  opw_add_helper(scope, &recipe->helpers, name, entry->rule_at);
  opw_link_shared(scope, &link->words, name);
}

/* A library that the flags find in the project is as much its own. */
static void add_sought(opw_scope *scope, opw_recipe *recipe, opw_place at) {
  const opw_words parts = opw_option_parts(scope, recipe->link.words);
  const opw_words folders = opw_option_values(scope, parts, "-L");
  const opw_words names = opw_option_values(scope, parts, "-l");
  for (int i = 0; i < parts.count; i++) {
    if (opw_names_shared_library(parts.items[i]) && opw_is_projects(parts.items[i]) &&
        opw_is_elf(parts.items[i]))
      opw_add_helper(scope, &recipe->helpers, parts.items[i], at);
  }
  if (opw_words_find(parts, "-Bstatic") >= 0) return;
  for (int i = 0; i < names.count; i++) {
    const char *name = names.items[i];
    const char *file = *name == ':' ? name + 1 : opw_format(scope, "lib%s.so", name);
    for (int j = 0; opw_names_shared_library(file) && j < folders.count; j++) {
      const char *path = opw_path(scope, folders.items[j], file);
      if (opw_is_projects(path)) opw_add_helper(scope, &recipe->helpers, path, at);
      if (opw_exists(path) || opw_exists(opw_format(scope, "%s/lib%s.a", folders.items[j], name)))
        break;
    }
  }
}

/* Each is needed by ours directly, since our run path does not serve what a helper needs. */
static void link_helpers(opw_scope *scope, opw_recipe *recipe) {
  opw_words paths = {0};
  opw_words folders = {0};
  for (int i = 0; i < recipe->helpers.count; i++) {
    const opw_helper helper = recipe->helpers.items[i];
    const char *folder = opw_folder_of(scope, helper.path);
    OPW_ADD(scope, &paths, helper.path);
    if (!strchr(helper.name, '/') && !opw_exists(opw_path(scope, folder, helper.name)))
      *OPW_PUSH(scope, recipe->aliased.items, recipe->aliased.count) = helper;
    folder = opw_path(scope, "..", folder);
    if (opw_words_find(folders, folder) < 0) OPW_ADD(scope, &folders, folder);
  }
  if (recipe->aliased.count) OPW_ADD(scope, &folders, "../" OPW_SONAMES);
  opw_link_needed(scope, &recipe->link.words, paths, folders);
}

void opw_link_libraries(opw_scope *scope, opw_recipe *recipe, const opw_project *project) {
  for (int i = 0; i < project->libraries.count; i++)
    add_library(scope, recipe, &project->libraries.items[i]);
  add_sought(scope, recipe, project->library.at);
  const char *own = opw_format(scope, "lib%s.so", project->library.name);
  for (int i = 0; i < recipe->helpers.count; i++) {
    if (strcmp(recipe->helpers.items[i].name, own) != 0) continue;
    opw_raise(scope, project->library.at,
              "%s is loaded as %s, as this library is; rename one of them",
              recipe->helpers.items[i].path, own);
  }
  if (recipe->helpers.count) link_helpers(scope, recipe);
}

void opw_link_sonames(opw_scope *scope, const opw_recipe *recipe) {
  static const char unnamed[] = OPW_OBJECTS "/soname";
  for (int i = 0; i < recipe->aliased.count; i++) {
    const opw_helper helper = recipe->aliased.items[i];
    const char *link = opw_path(scope, OPW_SONAMES, helper.name);
    if (opw_same_file(link, helper.path)) continue;
    opw_make_parents(scope, link);
    unlink(unnamed);
    if (symlink(opw_path(scope, "../../..", helper.path), unnamed) || rename(unnamed, link))
      opw_raise_system(scope, link, "write it");
  }
}
