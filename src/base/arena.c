#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>

void *opw_arena_add(opw_arena *arena, size_t bytes, size_t alignment) {
  void *block = NULL;
  if (bytes > PTRDIFF_MAX - alignment || posix_memalign(&block, alignment, alignment + bytes)) {
    return NULL;
  }
  *(void **)block = arena->newest;
  arena->newest = block;
  return (char *)block + alignment;
}

void opw_arena_release(opw_arena *arena) {
  while (arena->newest) {
    void *block = arena->newest;
    arena->newest = *(void **)block;
    free(block);
  }
}
