/* An operator as its author wrote it: names and rule text. Readers make definitions, a built
 * library carries them as constant tables, and opw_schema_compile turns one into a schema. */
#ifndef OPW_SCHEMA_DEFINITION_H
#define OPW_SCHEMA_DEFINITION_H

#include "base/scope.h"

/* One `name: rule` line. */
typedef struct {
  const char *name, *rule, *doc;
  opw_place name_at, rule_at;
} opw_entry;

typedef struct {
  const opw_entry *items;
  int count;
} opw_entries;

#define OPW_ENTRIES(...) \
  { (const opw_entry[]){__VA_ARGS__}, OPW_COUNT(((const opw_entry[]){__VA_ARGS__})) }

/* A node of another framework that means this operator. */
typedef struct {
  const char *framework, *origin;
  opw_entries attrs; /* our name, and theirs as the rule */
} opw_origin;

typedef struct {
  const char *name, *doc;
  opw_place at;
  opw_entries types, inputs, attrs, outputs, let;
  opw_entries require;             /* no names */
  opw_entry parallel, flops, grad; /* no names; the rule is NULL if not given */
  const opw_origin *origins;
  int origin_count;
} opw_definition;

#endif
