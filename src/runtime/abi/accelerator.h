/* What a library that was built with --cuda adds to its tables, as part of its format. The runtime
 * never touches a device's memory, but asks for these, which put work on a stream. */
#ifndef OPW_RUNTIME_ABI_ACCELERATOR_H
#define OPW_RUNTIME_ABI_ACCELERATOR_H

#include <stdbool.h>

#include "opwright/value.h"

enum { OPW_CUDA = 2 }; /* an opw_device's type */

/* `in`, `ascending` and `sum`, with their limits worked out. */
typedef struct {
  bool ranged, ascending, summed;
  int64_t low, high, total;
  double real_low, real_high; /* for a tensor of a floating type */
  char complaint[200];
  size_t size;    /* of this struct in the runtime that fills it; the library takes the rest as 0 */
  bool has_other; /* the value after `or` */
  int64_t other;
  double real_other;
} opw_value_check;

/* Those that return text return NULL, or why they failed. One that is added later is NULL in older
 * libraries. */
typedef struct {
  const char *(*current)(int32_t *out_index);
  const char *(*allocate)(size_t bytes, void **out_memory, void *stream);
  void (*release)(void *memory, void *stream);
  const char *(*zero)(void *memory, size_t bytes, void *stream);
  /* As opw_tensor_copy, from one type to another too. Between the host and the device both are
   * dense and of one type, a copy to the host waits for the stream, and a graph captures neither.
   */
  const char *(*copy)(const opw_tensor *to, const opw_tensor *from, void *stream);
  /* A value that fails is a device-side assertion, which the host meets when it next waits. */
  const char *(*check)(const opw_tensor *dense, const opw_value_check *check, void *stream);
  /* Whether this thread's launches since it last asked were accepted. */
  const char *(*launched)(void);

  /* For `opwright check` and `bench`, which have no framework to lend them a stream. */
  const char *(*open)(void **out_stream, char *out_name, size_t room);
  const char *(*wait)(void *stream);
  /* Launches nothing but multiply-adds, in f32 or f64. */
  const char *(*spin)(opw_dtype dtype, double *out_flops, void *stream);
} opw_accelerator;

#endif
