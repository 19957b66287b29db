/* What a built library exports for the Python package.
 *
 * Every later package calls these in every stored library, so neither they nor the structs that
 * they take ever change. What is added gets a new name, which the package looks for. */
#ifndef OPW_HOSTS_PYTHON_EXPORTS_H
#define OPW_HOSTS_PYTHON_EXPORTS_H

#include "hosts/module/module.h"
#include "runtime/call.h"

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
OPW_EXPORT opw_status opwright_call(int op, const opw_value *args, opw_python_receive *receive,
                                    opw_error *error);

/* After the outputs it gives the `mut` inputs. */
OPW_EXPORT opw_status opwright_infer(int op, const opw_value *args, opw_trace *trace,
                                     opw_python_receive *receive, opw_error *error);

#endif
