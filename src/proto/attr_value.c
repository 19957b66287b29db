#include "proto/attr_value.h"

#include <string.h>

opw_bytes opw_tf_find_entry(opw_scope *scope, opw_bytes message, int map, const char *name,
                            int field) {
  opw_bytes found = {0};
  OPW_WIRE_EACH(entry, scope, message, map) {
    const opw_bytes key = opw_wire_find(scope, opw_wire_bytes(&entry), TF_ENTRY_KEY);
    if (key.size && key.size == strlen(name) && memcmp(key.data, name, key.size) == 0)
      found = opw_wire_find(scope, entry.bytes, field);
  }
  return found;
}

static void add_items(opw_scope *scope, opw_bytes message, opw_tf_items *items, bool in_list) {
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    if (wire.field == TF_LIST && !in_list) {
      *items = (opw_tf_items){.list = true};
      add_items(scope, opw_wire_bytes(&wire), items, true);
    }
    if (wire.field < TF_STRING || wire.field > TF_FUNCTION) continue;
    const int field = in_list && wire.field == TF_PLACEHOLDER ? TF_FUNCTION : (int)wire.field;
    if (!in_list || field != items->field) *items = (opw_tf_items){field, in_list};
    if (field >= TF_INT && field <= TF_TYPE) {
      opw_wire_numbers(&wire, field == TF_FLOAT ? OPW_WIRE_32_BITS : OPW_WIRE_VARINT,
                       &items->numbers);
      items->count = items->numbers.count;
    } else {
      *OPW_PUSH(scope, items->messages, items->count) = opw_wire_bytes(&wire);
    }
  }
}

opw_tf_items opw_tf_read_items(opw_scope *scope, opw_bytes attr_value) {
  opw_tf_items items = {0};
  add_items(scope, attr_value, &items, false);
  return items;
}
