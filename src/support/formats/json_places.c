#include "support/formats/json_places.h"

#include <string.h>

#include "support/warnings.h"

typedef struct {
  opw_source *source;
  opw_text *warnings;
  const char *rest; /* which is sound JSON */
  opw_table places;
} walker;

static const char *address_of(opw_scope *scope, const json_t *value) {
  return opw_format(scope, "%p", (const void *)value);
}

static char next_sign(walker *w) { return *(w->rest += strspn(w->rest, " \t\r\n,:")); }

static void skip_string(walker *w) {
  for (w->rest++; *w->rest != '"';) w->rest += 1 + (*w->rest == '\\');
  w->rest++;
}

static const char *read_key(walker *w) {
  opw_scope *scope = w->source->scope;
  const char *start = w->rest;
  skip_string(w);
  const size_t length = (size_t)(w->rest - start);
  if (!memchr(start, '\\', length)) return opw_copy(scope, start + 1, length - 2);
  return json_string_value(opw_json_hold(scope, json_loadb(start, length, JSON_DECODE_ANY, NULL)));
}

static void walk(walker *w, json_t *value);

/* The first of two values of one key is walked as the second, which then takes back its places. */
static void walk_object(walker *w, json_t *object) {
  opw_scope *scope = w->source->scope;
  opw_place *place = OPW_NEW(scope, opw_place, 1);
  *place = opw_source_place(w->source, w->rest++);
  if (json_is_object(object)) opw_table_put(scope, &w->places, address_of(scope, object), place);
  for (opw_table keys = {0}; next_sign(w) != '}';) {
    const opw_place at = opw_source_place(w->source, w->rest);
    const char *key = read_key(w);
    if (opw_table_get(&keys, key))
      opw_warn(w->warnings, at, "\"%.100s\" is given twice, and only this one is read", key);
    opw_table_put(scope, &keys, key, key);
    walk(w, json_object_get(object, key));
  }
  w->rest++;
}

static void walk(walker *w, json_t *value) {
  switch (next_sign(w)) {
    case '{': walk_object(w, value); break;
    case '"': skip_string(w); break;
    case '[':
      w->rest++;
      for (size_t i = 0; next_sign(w) != ']'; i++) walk(w, json_array_get(value, i));
      w->rest++;
      break;
    default: w->rest += strcspn(w->rest, ",]}");
  }
}

opw_table opw_find_json_places(opw_source *source, json_t *root, opw_text *warnings) {
  walker w = {source, warnings, source->text};
  walk(&w, root);
  return w.places;
}

const opw_place *opw_json_place(opw_scope *scope, const opw_table *places, const json_t *value) {
  return opw_table_get(places, address_of(scope, value));
}
