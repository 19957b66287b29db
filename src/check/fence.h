/* Buffers that lie flush against memory that cannot be touched. In a worker, touching that, or
 * writing to a sealed buffer, ends it with a finding that names the buffer. */
#ifndef OPW_CHECK_FENCE_H
#define OPW_CHECK_FENCE_H

#include <stdbool.h>
#include <stddef.h>

/* Pages fence a buffer exactly on one side only, so each case is run both ways. */
typedef enum { OPW_FENCE_END, OPW_FENCE_START } opw_fence_side;

typedef struct {
  const char *name;
  size_t bytes, element_size;
  size_t alignment; /* what it keeps the end from the fence is checked by opw_take_down_fences */
  opw_fence_side side;
  unsigned char poison;
} opw_fence_plan;

/* Filled with `contents`, or else the poison. NULL if there are too many, or there is no memory. It
 * may be called on any thread. */
void *opw_fence(opw_fence_plan plan, const void *contents);

/* Makes a fenced buffer read-only. */
void opw_seal(const void *data);

/* Holds each of so many threads at its first write to any buffer that is fenced by now, until all
 * are there or have left. By then, what they wrongly share has been overwritten. */
void opw_hold_writers(int threads);
void opw_writer_leaves(void);

/* Frees every buffer. */
void opw_take_down_fences(void);

#endif
