/* For a host that runs kernels itself, as `opwright check` does behind its fences. A call is
 * prepared and run as any other, but where the runtime would slice it and enter the kernel, it
 * hands the call to the host's launcher. */
#ifndef OPW_RUNTIME_CALL_LAUNCHER_H
#define OPW_RUNTIME_CALL_LAUNCHER_H

#include "runtime/call/call.h"

/* The whole call of a built operator, on the CPU. Only `strided` inputs may be views. */
typedef struct {
  opw_match *match;  /* its slots are the kernel's arguments */
  opw_value *inputs; /* as a context shows them; a launcher may move their data */
  /* Where the runtime expects the results. A `sum` is to be there in its own type, added up. */
  const opw_tensor *outputs;
  int input_count, output_count;
  int64_t extent; /* the product of the parallel axes */
  void *invocation;
} opw_ready_call;

typedef struct opw_launcher {
  opw_status (*launch)(void *host_self, const opw_ready_call *call, opw_error *error);
  /* The runtime goes through no input: it checks no values, and copies none to an output. */
  bool leaves_data_alone;
} opw_launcher;

/* How many positions an operand takes, whether or not it is there. Outputs follow the inputs. */
int opw_operand_width(const opw_ready_call *call, int operand);

/* One entry into a kernel. Several may be under way at once. */
typedef struct {
  opw_kernel *kernel;
  const opw_slot *slots;
  const opw_tensor *outputs;
  int64_t begin, end;
  void *(*scratch)(void *self, size_t bytes);
  void *self;
  bool unexplained; /* set if the kernel fails without opw_fail */
} opw_kernel_entry;

/* A failure is OPW_FAILED or OPW_NO_MEMORY. */
opw_status opw_enter_kernel(const opw_ready_call *call, opw_kernel_entry *entry, opw_error *error);

#endif
