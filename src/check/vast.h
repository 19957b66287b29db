/* Buffers of any size that take little memory: each is made a piece at a time as a kernel touches
 * it, from the pieces that were touched longest ago. For a worker that makes one call. */
#ifndef OPW_CHECK_VAST_H
#define OPW_CHECK_VAST_H

#include "opwright/definition.h"

enum { OPW_MOST_VAST_BUFFERS = 64 };

/* In elements: more than a row, or a piece. */
enum { OPW_VAST_SLACK = 1 << 22 };

/* Places are in elements, and are 0 until it is touched. Only a piece's first touch is seen. */
typedef struct {
  char name[80];
  int64_t elements;
  int64_t pieces; /* that were made for it */
  int64_t first, furthest;
} opw_touches;

typedef struct {
  opw_touches buffers[OPW_MOST_VAST_BUFFERS];
  int count;
  const opw_touches *missed; /* by an access that fell outside it, and ended the worker */
  int64_t missed_at;
  const opw_touches
      *wrapped; /* it was left at element 2^32 for its start, which ended the worker */
} opw_footprint;

/* `enough` ends the worker once every buffer that has such an element is touched there or beyond.
 * It may be 0. */
void opw_start_footprint(opw_footprint *shared, int64_t enough);

/* Of zeros. Ends the worker if there is no room for it. */
void *opw_vast_buffer(const char *name, int64_t elements, opw_dtype dtype);

/* Gives every element of a buffer of integers this value. */
void opw_fill_vast_buffer(const void *data, int64_t value);

#endif
