/* Tensors and lists of results that opwright owns. */
#ifndef OPW_RUNTIME_CALL_RESULTS_H
#define OPW_RUNTIME_CALL_RESULTS_H

#include "runtime/call/call.h"

/* Makes `tensor` dense, with its own shape, an owner and, if asked, uninitialised data. */
opw_status opw_own_tensor(opw_tensor *tensor, bool with_data, const opw_allocator *allocator,
                          opw_error *error);

/* Gathers results. It is the owner of what it gives. */
typedef struct {
  opw_owner owner;
  opw_scope scope;
  const opw_allocator *allocator;
  bool with_data;
  opw_value *values; /* each holds a reference */
  char *kinds;
  size_t count, room, kind_count, kind_room;
  size_t any_tensors; /* how many of the last values `kinds` speaks of */
} opw_collector;

/* NULL, with the error set, if there is no memory. */
opw_collector *opw_collector_new(bool with_data, const opw_allocator *allocator, opw_error *error);

/* Takes over the value's reference, even if it fails. */
opw_status opw_collect(opw_collector *collector, size_t position, opw_value value,
                       opw_error *error);

/* A host that gathers into the collector. */
opw_host opw_collecting_host(opw_collector *collector);

/* Gives the results if `status` is OPW_OK, and else releases them. The collector may be NULL. */
opw_status opw_collector_finish(opw_collector *collector, opw_status status,
                                opw_results *out_results, opw_error *error);

#endif
