/* The Python process that runs reference.py and the frameworks. python_bridge.py is the other end.
 */
#ifndef OPW_CHECK_PYTHON_BRIDGE_H
#define OPW_CHECK_PYTHON_BRIDGE_H

#include "check/data.h"
#include "check/views.h"
#include "support/process.h"

/* Starts zeroed, but for the first two. */
typedef struct {
  const char *library;
  bool wants_hosts;
  opw_piped_child python;
  opw_words references, hosts; /* the names of each that there are */
  opw_words uncalled;          /* the public functions of reference.py that nothing there uses */
  opw_words notes;             /* about the frameworks that are not installed */
  opw_words host_faults;       /* why those that are cannot run */
  const char *fault;           /* why reference.py cannot run */
} opw_python_bridge;

/* In the project's folder. Does nothing if there is nothing to ask. The scope stops the process. */
void opw_start_bridge(opw_scope *scope, opw_python_bridge *bridge);

/* Says which function of reference.py has just missed an operator's name, or gives NULL. */
const char *opw_unused_reference(opw_scope *scope, const opw_python_bridge *bridge,
                                 opw_words operators);

/* After a worker died in the middle of a question. */
void opw_restart_bridge(opw_scope *scope, opw_python_bridge *bridge);

/* In a worker, which they end if the answer is not `got`. Unless it `compares`, a host has only to
 * give one. Hosts that have views get inputs with those `strides`. */
void opw_check_reference(opw_scope *scope, const opw_python_bridge *bridge, opw_trial_call call,
                         const opw_outcome *got, opw_data_style data);
void opw_check_hosts(opw_scope *scope, const opw_python_bridge *bridge, opw_trial_call call,
                     const opw_input_strides *strides, const opw_outcome *got, bool compares);

/* Each host differentiates `forward`, with the d_ inputs that `backward` had from this seed. */
void opw_check_host_gradients(opw_scope *scope, const opw_python_bridge *bridge,
                              opw_trial_call forward, opw_trial_call backward,
                              const opw_outcome *got, uint64_t seed, bool compares);

/* Each host follows `forward` in forward mode, from the t_ inputs that `tangent` has. */
void opw_check_host_tangents(opw_scope *scope, const opw_python_bridge *bridge,
                             opw_trial_call forward, opw_trial_call tangent, const opw_outcome *got,
                             bool compares);

#endif
