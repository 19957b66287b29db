/* What a kernel or a callback may ask of the runtime that calls it, which need not be the one that
 * is linked beside it. These tables are part of the library format, and grow only at their ends.
 *
 * A context and a mapping gain what they need through them, and never as a field: code that read a
 * new field could not tell whether the runtime has it. */
#ifndef OPW_RUNTIME_ABI_SERVICES_H
#define OPW_RUNTIME_ABI_SERVICES_H

#include <stdarg.h>

#include "opwright/plugin.h"

struct opw_services {
  void *(*scratch)(struct opw_slice *, size_t);
  opw_status (*fail)(struct opw_slice *, const char *, va_list);
  opw_value (*attribute)(struct opw_slice *, const char *);
  int64_t (*size)(struct opw_slice *, const char *);
  opw_status (*choose)(struct opw_slice *, const char *, int64_t);
  opw_status (*give)(struct opw_slice *, const opw_value *);
  void *(*give_tensor)(struct opw_slice *, opw_tensor);
  opw_status (*run)(struct opw_slice *, const opw_graph *, const opw_value *, int64_t,
                    opw_results *);
  size_t own_size;
  opw_status (*lack)(struct opw_slice *, const char *function);
  bool (*must_repeat)(struct opw_slice *);
};

struct opw_mapper {
  opw_value (*take)(opw_mapping *, const char *);
  opw_status (*set)(opw_mapping *, const char *, opw_value);
  opw_status (*set_inputs)(opw_mapping *, opw_names);
  opw_status (*refuse)(opw_mapping *, const char *, va_list);
  size_t own_size;
  opw_status (*lack)(opw_mapping *, const char *function);
};

/* The public function for a service after `lack` first asks this. If the runtime is too old, and
 * no answer is safe, it gives its own name to `lack`, which fails the call whatever the kernel then
 * returns. */
#define OPW_OFFERS(table, service) (offsetof(__typeof__(*(table)), service) < (table)->own_size)
#define OPW_LACKS "it needs a newer opwright than the one that runs it; upgrade opwright to have "

#endif
