/* PyTorch has one set of operator names for the process, and they cannot be redefined. Every
 * opwright library, of any version, notes here which library name it has registered. */
#ifndef OPW_HOSTS_TORCH_CLAIM_H
#define OPW_HOSTS_TORCH_CLAIM_H

#include <stdbool.h>

#include "base/error.h"

/* Sets `*out_first` unless a copy of this very build holds the name. Fails if another build does.
 */
opw_status opw_torch_claim(const char *name, bool *out_first, opw_error *error);

#endif
