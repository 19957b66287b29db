/* Loops that do nothing but arithmetic, or nothing but move memory, for each level. */
#ifndef OPW_BENCH_LOOPS_H
#define OPW_BENCH_LOOPS_H

#include <stdbool.h>

#include "runtime/abi/isa.h"

enum { OPW_STREAMS = 6, OPW_STREAM_STEP = 256 };

/* Places in memory that move on side by side. At each step, OPW_STREAM_STEP bytes of the first
 * `reads` are read, of the next `writes` written, and of the rest both. */
typedef struct {
  char *starts[OPW_STREAMS]; /* aligned to a cache line */
  size_t strides[OPW_STREAMS];
  size_t steps;
  int reads, writes;
  bool prefetch;
} opw_streams;

typedef struct {
  /* Each returns how many flops it did. */
  double (*f32)(long rounds), (*f64)(long rounds);
  void (*stream)(opw_streams streams);
} opw_loops;

extern const opw_loops opw_level_loops[OPW_ISA_COUNT];

#endif
