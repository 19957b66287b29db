/* What a built library exports for the Python package.
 *
 * Every later package calls these in every stored library, so neither they nor the structs that
 * they take ever change. What is added gets a new name, which the package looks for. */
#ifndef OPW_HOSTS_PYTHON_EXPORTS_H
#define OPW_HOSTS_PYTHON_EXPORTS_H

#include "hosts/module/module.h"
#include "runtime/call/call.h"

OPW_EXPORT int opwright_format(void);

/* It knows the opw_dtype numbers below this. Format 1 lacks the function. */
OPW_EXPORT int opwright_type_count(void);

/* JSON: the operators' signatures, in the order that `op` indexes below. */
OPW_EXPORT const char *opwright_describe(void);

/* The name of the instruction-set level in use; NULL if the library cannot run. */
OPW_EXPORT const char *opwright_open(opw_error *error);

/* Takes one of a result's tensors, whose data it sets; or, with no tensor, a letter of the kinds of
 * `any`. An absent result is a tensor of shape [0]. Returns false on failure. */
typedef bool opw_python_receive(int result, opw_tensor *tensor, bool present, char letter);

/* An `any` input is a list of tensors, and its kinds are one more argument, after the attributes.
 */
static inline const char *opw_python_kinds(const opw_schema *schema, const opw_value *args) {
  const opw_value *kinds = &args[schema->input_count + schema->attr_count];
  return schema->takes_any && kinds->kind == OPW_STRING ? kinds->list.text : NULL;
}

OPW_EXPORT opw_status opwright_call(int op, const opw_value *args, opw_python_receive *receive,
                                    opw_error *error);

/* The same, but `receive` must honour a result's strides, which are dense in some order. Older
 * libraries lack this function. */
OPW_EXPORT opw_status opwright_call_strided(int op, const opw_value *args,
                                            opw_python_receive *receive, opw_error *error);

/* The same, with its slices run in a pool, which may be another library's. Older libraries lack
 * this function and the next. */
OPW_EXPORT opw_status opwright_call_in_pool(int op, const opw_value *args, const opw_pool *pool,
                                            opw_python_receive *receive, opw_error *error);

/* Makes a pool of this library's own threads. The pool's `self` is their number, and no address. */
OPW_EXPORT opw_status opwright_parallel_for(void *threads, int64_t count, opw_task *task,
                                            void *job);

/* After the outputs it gives the `mut` inputs. */
OPW_EXPORT opw_status opwright_infer(int op, const opw_value *args, opw_trace *trace,
                                     opw_python_receive *receive, opw_error *error);

/* For each operator, 1 or 0 as a digit: whether some values may make a call fail, as its rules or a
 * word in its sources suggest. The tables define it, in every library that has opwright_locate. */
extern const char opwright_refuses_values[];

/* Where one of a call's runs or batch axes is. */
typedef struct {
  int32_t width; /* how many axes it stands for */
  bool is_run;   /* else its width is always 1 */
  bool is_batch; /* a host may cut and join calls along it */
  /* If so, for each input and then each output, how many of its axes follow these. */
  int32_t after[64];
} opw_python_axis;
_Static_assert(2 * OPW_MAX_OPERANDS <= 64 && OPW_MAX_NAMES <= 64,
               "opwright_locate needs more room");

enum { OPW_PYTHON_LACKS_AXIS = -1, OPW_PYTHON_ABSENT = -2 }; /* in `after` */

/* Gives the batch axes in their order and then the other runs: 64 at most, and none if
 * the arguments leave them open. A size may be OPW_UNKNOWN. Older libraries lack this function. */
OPW_EXPORT opw_status opwright_locate(int op, const opw_value *args, opw_python_axis *out_axes,
                                      int *out_count, opw_error *error);

/* Whether an attribute's value may decide a result's presence, shape or device. Older libraries
 * lack this function and the next. */
OPW_EXPORT bool opwright_attr_shapes_results(int op, int attr);

/* Gives 0 if the operator has no cost, or the arguments leave it open. */
OPW_EXPORT opw_status opwright_flops(int op, const opw_value *args, uint64_t *out_flops,
                                     opw_error *error);

#endif
