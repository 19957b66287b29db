/* The lists that all the libraries in a process share, whichever release built them. Their nodes
 * are the same in every format.
 *
 * A node says which library it is from. So a field that is added to one needs only the node's size
 * at the end of opw_tables, where an older library has 0. */
#ifndef OPW_RUNTIME_ABI_PROCESS_H
#define OPW_RUNTIME_ABI_PROCESS_H

#include "runtime/abi/tables.h"

/* In opwright_libraries, the newest first. */
typedef struct opw_neighbour {
  const struct opw_neighbour *older;
  const opw_tables *tables; /* of any format */
} opw_neighbour;

/* In opwright_claims: a library has defined its operators in a host, under this name. */
typedef struct opw_claim {
  const char *host; /* its name, for messages too */
  struct opw_claim *next;
  const char *name; /* if it is the library's own, the very pointer that its tables have */
  const char *path;
  const void *build_id;
  size_t build_id_size;
} opw_claim;

#endif
