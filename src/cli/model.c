#include "cli/model.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/project.h"
#include "definitions/built_library.h"
#include "support/warnings.h"

static void free_registry(void *registry) { opw_registry_free(registry); }
static void free_graph(void *graph) { opw_graph_free(graph); }

static bool maps_by_callback(const opw_library *library) {
  for (int i = 0; i < library->count; i++) {
    const opw_plugins plugins = library->ops[i]->definition->plugins;
    for (int j = 0; j < plugins.count; j++) {
      if (plugins.items[j].map_name) return true;
    }
  }
  return false;
}

static void build_project(opw_scope *scope, void *data) {
  const char **path = data;
  const opw_built_project built = opw_build_and_report(scope, *path, false, stderr);
  *path = opw_path(scope, built.folder,
                   opw_format(scope, "build/lib%s.so", built.project.library.name));
}

static const char *build_and_return(opw_scope *scope, const char *path) {
  char *here = getcwd(NULL, 0);
  if (!here) opw_raise_system(scope, ".", "find this folder's path");
  opw_defer(scope, free, here);
  const opw_status status = opw_scope_run(scope, build_project, (void *)&path, scope->error);
  if (status)
    opw_error_add(scope->error, "\nmap builds the project, since a plugin of it has a callback");
  opw_scope_check(scope, status);
  if (chdir(here)) opw_raise_system(scope, here, "enter this folder");
  return path;
}

/* An operator with no plugin may still lack what a call needs, and is then left out. */
static void add_project(opw_scope *scope, opw_registry *registry, const char *path,
                        opw_text *warnings) {
  const opw_library library =
      opw_read_ops_yaml(scope, opw_is_folder(path) ? opw_path(scope, path, "ops.yaml") : path)
          .library;
  if (!warnings && maps_by_callback(&library)) {
    opw_scope_check(scope, opw_load_library(registry, build_and_return(scope, path), scope->error));
    return;
  }
  for (int i = 0; i < library.count; i++) {
    opw_descriptor descriptor = {*library.ops[i]->definition};
    descriptor.schema.name = opw_format(scope, "%s::%s", library.name, descriptor.schema.name);
    const opw_status status = opw_register(registry, &descriptor, scope->error);
    if (!status || !descriptor.schema.plugins.count) continue;
    if (!warnings) opw_scope_check(scope, status);
    opw_warn(warnings, OPW_NOWHERE, "map cannot use %s: %s", descriptor.schema.name,
             scope->error->message);
  }
}

opw_registry *opw_open_registry(opw_scope *scope, opw_words libraries, opw_words projects,
                                opw_text *warnings) {
  opw_registry *registry = opw_registry_new();
  if (!registry) opw_raise_no_memory(scope);
  opw_defer(scope, free_registry, registry);
  for (int i = 0; i < libraries.count + projects.count; i++) {
    const char *path =
        i < libraries.count ? libraries.items[i] : projects.items[i - libraries.count];
    if (i < libraries.count || opw_is_elf(path)) {
      opw_scope_check(scope, opw_load_library(registry, path, scope->error));
    } else {
      add_project(scope, registry, path, warnings);
    }
  }
  return registry;
}

const opw_graph *opw_open_model(opw_scope *scope, const char *path, opw_registry *registry,
                                bool lenient) {
  opw_graph *graph = NULL;
  opw_scope_check(
      scope, opw_graph_open(registry, &(opw_graph_source){.path = path, .lenient = lenient}, &graph,
                            scope->error));
  opw_defer(scope, free_graph, graph);
  return graph;
}

int opw_read_assignment(opw_scope *scope, const char *word, const char *what, opw_words names,
                        const char **out_value) {
  int found = OPW_NO_INDEX;
  for (const char *sign = word; (sign = strchr(sign, '=')); sign++) {
    const int index = opw_words_find(names, opw_copy(scope, word, (size_t)(sign - word)));
    if (index < 0) continue;
    found = index;
    *out_value = sign + 1;
  }
  if (found != OPW_NO_INDEX) return found;
  const char *name = opw_copy(scope, word, strcspn(word, "="));
  opw_raise(scope, OPW_NOWHERE, "the model has no %s '%s'%s", what, name,
            opw_suggest(scope, name, names));
}
