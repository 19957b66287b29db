#include "schema/plugins/origins.h"

#include <string.h>

enum { MAX_ORIGINS = 256 }; /* of one type, since each is compared with the others */

typedef struct {
  char text[OPW_MAX_NAME_LENGTH];
} type_key;

static type_key key_of(const char *type) {
  type_key key = {""};
  for (size_t length = 0; *type && length + 1 < sizeof key.text; type++) {
    if (*type != '_')
      key.text[length++] = (char)(*type >= 'A' && *type <= 'Z' ? *type - 'A' + 'a' : *type);
  }
  return key;
}

const opw_origin_owner *opw_origins_near(const opw_table *origins, const char *type) {
  const type_key key = key_of(type);
  return opw_table_get(origins, key.text);
}

static bool covers(const opw_origin_owner *owner, opw_framework framework, opw_origin origin) {
  return owner->plugin->framework == framework && strcmp(owner->origin.type, origin.type) == 0 &&
         (framework != OPW_ONNX ||
          (strcmp(owner->origin.domain, origin.domain) == 0 && owner->origin.first <= origin.last &&
           origin.first <= owner->origin.last));
}

static const char *describe(opw_scope *scope, const opw_compiled_plugin *plugin) {
  const opw_place at =
      plugin->plugin->at.line ? plugin->plugin->at : plugin->schema->definition->at;
  const char *file = at.file ? at.file : plugin->schema->definition->at.file;
  const char *name = plugin->schema->definition->name;
  return file ? opw_format(scope, "%s (%s:%d)", name, file, at.line) : name;
}

static _Noreturn void refuse_both(opw_scope *scope, opw_origin origin,
                                  const opw_compiled_plugin *older,
                                  const opw_compiled_plugin *newer) {
  opw_raise(scope, newer->plugin->at.file ? newer->plugin->at : OPW_NOWHERE,
            "%s has two plugins: those of %s and of %s; remove one", opw_origin_text(scope, origin),
            describe(scope, older), describe(scope, newer));
}

void opw_add_origins(opw_scope *scope, opw_table *origins, const opw_compiled_plugin *plugin,
                     const struct opw_op *op, bool strict) {
  const int count = plugin->plugin->origins.count;
  for (int i = 0; strict && i < count; i++) {
    int earlier = 0;
    for (const opw_origin_owner *owner = opw_origins_near(origins, plugin->origins[i].type); owner;
         owner = owner->next) {
      if (++earlier == MAX_ORIGINS)
        opw_raise(scope, plugin->plugin->at,
                  "more than %d origins have the type %.100s; write a range of opsets, as in 7..13",
                  MAX_ORIGINS, plugin->origins[i].type);
      if (covers(owner, plugin->framework, plugin->origins[i]))
        refuse_both(scope, plugin->origins[i], owner->plugin, plugin);
    }
  }
  opw_origin_owner *added = OPW_NEW(scope, opw_origin_owner, count);
  type_key *keys = OPW_NEW(scope, type_key, count);
  opw_table_reserve(scope, origins, (size_t)count);
  for (int i = 0; i < count; i++) {
    keys[i] = key_of(plugin->origins[i].type);
    added[i] =
        (opw_origin_owner){plugin, plugin->origins[i], op, opw_table_get(origins, keys[i].text)};
    opw_table_put(scope, origins, keys[i].text, &added[i]);
  }
}

const opw_origin_owner *opw_find_origin_owner(opw_scope *scope, const opw_table *origins,
                                              opw_framework framework, opw_origin origin) {
  const opw_origin_owner *found = NULL;
  for (const opw_origin_owner *owner = opw_origins_near(origins, origin.type); owner;
       owner = owner->next) {
    if (!covers(owner, framework, origin)) continue;
    if (found && found->plugin != owner->plugin)
      refuse_both(scope, origin, owner->plugin, found->plugin);
    found = owner;
  }
  return found;
}
