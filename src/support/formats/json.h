/* jansson's values, as text in a scope. */
#ifndef OPW_SUPPORT_FORMATS_JSON_H
#define OPW_SUPPORT_FORMATS_JSON_H

#include <jansson.h>

#include "base/text.h"
#include "base/value.h"

/* Takes the reference. NULL stands for a value that jansson could not make. */
char *opw_json_text(opw_scope *scope, json_t *value);

/* Takes the reference, which the scope gives up. Raises if it is NULL. */
json_t *opw_json_hold(opw_scope *scope, json_t *value);
/* The scope holds the result. */
json_t *opw_json_parse(opw_scope *scope, const char *file, const char *text);
/* The same, but of a key that is given twice it takes the last, as Python does. */
json_t *opw_json_parse_loosely(opw_scope *scope, const char *file, const char *text);

/* Takes both references. NULL if either is. */
json_t *opw_json_append(json_t *array, json_t *item);

json_t *opw_json_words(opw_words words);

/* NULL for a tensor, a graph, a mixed list, or text that is not UTF-8. */
json_t *opw_json_value(const opw_value *value);

#endif
