/* Where the objects of a JSON file are, which jansson does not keep. */
#ifndef OPW_SUPPORT_FORMATS_JSON_PLACES_H
#define OPW_SUPPORT_FORMATS_JSON_PLACES_H

#include "base/table.h"
#include "support/formats/json.h"
#include "support/source.h"

/* `root` is what the source parses as. Warns of each key that an object has twice. */
opw_table opw_find_json_places(opw_source *source, json_t *root, opw_text *warnings);

/* NULL unless the value is an object. */
const opw_place *opw_json_place(opw_scope *scope, const opw_table *places, const json_t *value);

#endif
