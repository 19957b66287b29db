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

#endif
