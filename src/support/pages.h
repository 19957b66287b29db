/* Memory that is asked of the system itself. */
#ifndef OPW_SUPPORT_PAGES_H
#define OPW_SUPPORT_PAGES_H

#include "base/text.h"

/* Zeroed, it holds nothing. */
typedef struct opw_pages {
  char *start;
  size_t size;
} opw_pages;

/* For timed work, so that kernels and the loops that they are held to get the same kind. Gives at
 * least `size` bytes that are in memory already. What they held is lost if they grow. */
void *opw_reserve_pages(opw_scope *scope, opw_pages *pages, size_t size);

/* As opw_read_file, but with no NUL after the bytes. It is mapped if it can be, since copying a
 * model's weights into fresh memory would double the time. */
opw_bytes opw_map_file(opw_scope *scope, const char *path, size_t limit);

/* Puts them in place of those at `to`, without copying. */
bool opw_move_pages(void *from, void *to, size_t size);

/* "reads" or "writes", by the context that a handler of SIGSEGV gets; "goes" if that does not say.
 */
const char *opw_fault_verb(const void *context);

#endif
