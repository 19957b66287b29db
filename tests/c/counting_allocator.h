/* Lends one alignment's worth of memory at a time, and counts how many are out at once. */
#ifndef OPW_TESTS_COUNTING_ALLOCATOR_H
#define OPW_TESTS_COUNTING_ALLOCATOR_H

#include <stdlib.h>

static int held, most_held;

static void *lend(void *self, size_t bytes, size_t alignment) {
  (void)self, (void)bytes;
  if (++held > most_held) most_held = held;
  return aligned_alloc(alignment, alignment);
}

static void take_back(void *self, void *memory) {
  (void)self;
  held--;
  free(memory);
}

#endif
