#include "cli/model.h"

#include <string.h>

static void free_registry(void *registry) { opw_registry_free(registry); }
static void free_graph(void *graph) { opw_graph_free(graph); }

const opw_graph *opw_open_model(opw_scope *scope, const char *path, opw_words libraries,
                                bool lenient) {
  opw_registry *registry = opw_registry_new();
  if (!registry) opw_raise_no_memory(scope);
  opw_defer(scope, free_registry, registry);
  for (int i = 0; i < libraries.count; i++)
    opw_scope_check(scope, opw_load_library(registry, libraries.items[i], scope->error));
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
