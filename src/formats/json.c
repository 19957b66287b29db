#include "formats/json.h"

#include <stdlib.h>

char *opw_json_text(opw_scope *scope, json_t *value) {
  char *text = json_dumps(value, JSON_INDENT(2));
  json_decref(value);
  if (!text) opw_raise_no_memory(scope);
  opw_defer(scope, free, text);
  return text;
}

json_t *opw_json_append(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

json_t *opw_json_words(opw_words words) {
  json_t *array = json_array();
  /* Unchecked, since a path need not be UTF-8. */
  for (int i = 0; i < words.count; i++)
    array = opw_json_append(array, json_string_nocheck(words.items[i]));
  return array;
}
