/* The one call path that every host uses: match, check, allocate, run. */
#ifndef OPW_RUNTIME_CALL_H
#define OPW_RUNTIME_CALL_H

#include "runtime/module.h"
#include "schema/schema.h"

typedef void opw_task(int64_t first, int64_t last, void *job);

/* What a host lends to one call. */
typedef struct {
  void *self;
  /* Makes a result, dense and uninitialised. It may leave `*out_data` NULL if the result is empty
   * or unwanted. An output that does not exist in this call is never asked for. */
  opw_status (*allocate)(void *self, int result, opw_dtype dtype, int rank, const int64_t *shape,
                         void **out_data, opw_error *error);
  /* Covers [0, count) with calls of `task`, on any threads, and waits for them. May be NULL. */
  opw_status (*parallel_for)(void *self, int64_t count, opw_task *task, void *job,
                             opw_error *error);
  /* Inputs never change here: each `mut` input is copied to one more result, after the outputs. */
  bool functional;
  int32_t device;
  void *stream;
} opw_host;

/* `args` holds the inputs and then the attributes, with OPW_NONE for any not given. After
 * OPW_INVALID no argument has changed. Results made before a failure are the host's to release. */
opw_status opw_call(const opw_op *op, const opw_value *args, const opw_host *host,
                    opw_error *error);

#endif
