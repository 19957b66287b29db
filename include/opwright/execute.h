/* Running an operator, and what its schema can tell about one call. All are thread-safe. */
#ifndef OPWRIGHT_EXECUTE_H
#define OPWRIGHT_EXECUTE_H

#include "opwright/registry.h"

/* For the data of results. Zeroed, it is the C library's. */
typedef struct {
  void *self;
  void *(*allocate)(void *self, size_t bytes, size_t alignment);
  void (*release)(void *self, void *memory);
} opw_allocator;

typedef void opw_task(int64_t first, int64_t last, void *job);

/* Zeroed, it is the calling thread. */
typedef struct {
  void *self;
  /* Covers [0, count) with calls of `task`, on any threads, and waits for them. */
  opw_status (*parallel_for)(void *self, int64_t count, opw_task *task, void *job);
} opw_pool;

typedef struct {
  /* By position. A variadic input is one OPW_LIST; `any` takes all the rest. */
  opw_values args;
  opw_attrs attrs; /* by name */
  /* Dense tensors to write into, one for each result. Then nothing is allocated for results, and
   * `out_results` may be NULL. They share no memory with each other. A size that the kernel chooses
   * is not known in time to give one. */
  opw_values outputs;
  int output_count; /* for inference, where neither rules nor callbacks decide it */
  opw_allocator allocator;
  opw_pool pool;
} opw_request;

/* Variadic and `any` results are spread out, and an absent one is OPW_NONE. */
OPW_API opw_status opw_execute(const opw_op *op, const opw_request *request,
                               opw_results *out_results, opw_error *error);

/* A call whose types, shapes, strides and attributes have been matched, once for many runs. */
typedef struct opw_prepared opw_prepared;

typedef struct {
  const void *const *items;
  int count;
} opw_pointers;
#define OPW_POINTERS(...) ((opw_pointers)OPW_ARRAY(void *const, __VA_ARGS__))

/* Reads neither the inputs' data nor `request->outputs`, and copies what it needs of the rest. The
 * operator, and the data of a tensor or graph attribute, must last as long as the result. */
OPW_API opw_status opw_prepare(const opw_op *op, const opw_request *request,
                               opw_prepared **out_prepared, opw_error *error);

/* `inputs` has the data of each input that was a tensor, in the declared order and with lists
 * spread out. `outputs` has dense room for each result, or NULL for one that is absent or unwanted.
 * If it is empty, the results are allocated as opw_execute's are. Threads may share `prepared`. */
OPW_API opw_status opw_run_prepared(const opw_prepared *prepared, opw_pointers inputs,
                                    opw_pointers outputs, opw_results *out_results,
                                    opw_error *error);

/* Takes NULL. */
OPW_API void opw_prepared_free(opw_prepared *prepared);

/* The results without their data, from arguments that need none and may be partly unknown. */
OPW_API opw_status opw_infer(const opw_op *op, const opw_request *request, opw_results *out_results,
                             opw_error *error);

/* Needs every shape. A size that the kernel chooses counts at its bound. */
OPW_API opw_status opw_infer_cost(const opw_op *op, const opw_request *request, opw_cost *out_cost,
                                  opw_error *error);

/* Gives `request->args` again, with data that the operator accepts in every input tensor. */
OPW_API opw_status opw_fill(const opw_op *op, const opw_request *request, uint64_t seed,
                            opw_results *out_args, opw_error *error);

#endif
