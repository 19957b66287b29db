/* Allocations that are freed together. A zeroed arena is empty. */
#ifndef OPW_BASE_ARENA_H
#define OPW_BASE_ARENA_H

#include <stddef.h>

enum { OPW_CACHE_LINE = 64 };

typedef struct {
  void *newest;
} opw_arena;

/* Uninitialised memory, or NULL. `alignment` is a power of two, no less than a pointer's size. */
void *opw_arena_add(opw_arena *arena, size_t bytes, size_t alignment);

void opw_arena_release(opw_arena *arena);

/* An arena whose first kilobytes are its own, so that on the stack a small job allocates nothing.
 */
typedef struct {
  opw_arena heap;
  size_t used;
  _Alignas(max_align_t) char room[4096];
} opw_workspace;

static inline void opw_workspace_open(opw_workspace *workspace) {
  workspace->heap.newest = NULL;
  workspace->used = 0;
}

/* Uninitialised memory for any type, or NULL. */
static inline void *opw_workspace_add(opw_workspace *workspace, size_t bytes) {
  enum { ALIGNMENT = _Alignof(max_align_t) };
  const size_t start = workspace->used;
  if (bytes > sizeof workspace->room - start)
    return opw_arena_add(&workspace->heap, bytes, ALIGNMENT);
  workspace->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return workspace->room + start;
}

static inline void opw_workspace_close(opw_workspace *workspace) {
  if (workspace->heap.newest) opw_arena_release(&workspace->heap);
}

#endif
