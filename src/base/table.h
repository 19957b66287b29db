/* A hash table from text to pointers. It only grows. One thread may add while others look up. */
#ifndef OPW_BASE_TABLE_H
#define OPW_BASE_TABLE_H

#include <stdatomic.h>

#include "base/scope.h"

/* Starts zeroed. It borrows its keys. */
typedef struct {
  size_t count;
  struct opw_buckets *_Atomic buckets;
} opw_table;

/* NULL if the key is not there. */
void *opw_table_get(const opw_table *table, const char *key);

/* After this, adding that many keys cannot raise. */
void opw_table_reserve(opw_scope *scope, opw_table *table, size_t more);

/* Adds or replaces. */
void opw_table_put(opw_scope *scope, opw_table *table, const char *key, const void *value);

#endif
