#include "runtime/abi/stored.h"

#include <string.h>

#include "base/text.h"
#include "runtime/abi/format1.h"

typedef struct {
  opw_scope *scope;
  const opw_tables *tables;
  bool is_newer;
} reader;

/* `to` is zeroed. */
static void read_struct(reader *r, void *to, size_t size, const void *from, size_t stored_size) {
  memcpy(to, from, stored_size < size ? stored_size : size);
  for (size_t i = size; i < stored_size; i++) r->is_newer |= ((const char *)from)[i] != 0;
}

static void *read_array(reader *r, size_t size, const void *from, size_t stored_size, int count) {
  char *items = count ? opw_alloc(r->scope, (size_t)count, size) : NULL;
  for (size_t i = 0; i < (size_t)count; i++)
    read_struct(r, items + i * size, size, (const char *)from + i * stored_size, stored_size);
  return items;
}

static void read_entries(reader *r, opw_entries *entries) {
  entries->items =
      read_array(r, sizeof(opw_entry), entries->items, r->tables->entry_size, entries->count);
}

static void read_plugins(reader *r, opw_plugins *plugins) {
  opw_plugin *items =
      read_array(r, sizeof *items, plugins->items, r->tables->plugin_size, plugins->count);
  for (int i = 0; i < plugins->count; i++) {
    read_entries(r, &items[i].attrs);
    read_entries(r, &items[i].constants);
    read_entries(r, &items[i].inputs);
  }
  plugins->items = items;
}

/* Each struct that a definition holds by value moves the fields after it, if its size differs. */
static void read_fields(reader *r, opw_definition *to, const char *from) {
  const size_t entry_size = r->tables->entry_size;
  const struct {
    void *at;
    size_t size, stored_size;
  } held[] = {{&to->parallel, sizeof(opw_entry), entry_size},
              {&to->flops, sizeof(opw_entry), entry_size},
              {&to->grad, sizeof(opw_entry), entry_size},
              {&to->callbacks, sizeof(opw_callbacks), r->tables->callbacks_size},
              {&to->batch, sizeof(opw_entry), entry_size},
              {&to->autocast, sizeof(opw_entry), entry_size},
              {&to->tangent, sizeof(opw_entry), entry_size}};
  const char *end = from + r->tables->definition_size;
  char *next = (char *)to;
  for (int i = 0; i < OPW_COUNT(held) && (char *)held[i].at - next < end - from; i++) {
    const size_t before = (size_t)((char *)held[i].at - next);
    memcpy(next, from, before);
    read_struct(r, held[i].at, held[i].size, from + before, held[i].stored_size);
    next += before + held[i].size;
    from += before + held[i].stored_size;
  }
  read_struct(r, next, (size_t)((char *)(to + 1) - next), from, (size_t)(end - from));
}

static opw_definition *read_definition(reader *r, const void *from) {
  opw_definition *to = OPW_NEW(r->scope, opw_definition, 1);
  read_fields(r, to, from);
  opw_entries *sections[] = {
      &to->types,  &to->inputs,   &to->attrs,          &to->outputs,    &to->let, &to->require,
      &to->counts, &to->in_place, &to->callback_names, &to->signatures, &to->kept};
  for (int i = 0; i < OPW_COUNT(sections); i++) read_entries(r, sections[i]);
  read_plugins(r, &to->plugins);
  return to;
}

opw_stored_op opw_read_op(opw_scope *scope, const opw_tables *tables, int index, const char *file) {
  reader r = {scope, tables};
  opw_built_op op = {0};
  read_struct(&r, &op, sizeof op, (const char *)tables->ops + (size_t)index * tables->op_size,
              tables->op_size);
  opw_definition *definition = read_definition(&r, op.definition);
  definition->name = opw_format(scope, "%s::%s", tables->name, definition->name);
  definition->at.file = file;
  op.definition = definition;
  return (opw_stored_op){op, r.is_newer};
}

const opw_tables *opw_read_tables(opw_scope *scope, const opw_tables *stored, const char *file) {
  if (stored->format > OPW_LIBRARY_FORMAT) {
    opw_raise(scope, (opw_place){.file = file},
              "this has library format %d, and this opwright reads up to %d; upgrade opwright",
              stored->format, OPW_LIBRARY_FORMAT);
  }
  if (stored->format == 1) stored = opw_migrate_format1(scope, stored);
  reader r = {scope};
  opw_tables *tables = OPW_NEW(scope, opw_tables, 1);
  read_struct(&r, tables, sizeof *tables, stored, stored->size);
  tables->accelerator = read_array(&r, sizeof(opw_accelerator), tables->accelerator,
                                   tables->accelerator_size, tables->accelerator != NULL);
  return tables;
}
