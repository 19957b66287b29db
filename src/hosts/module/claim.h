/* PyTorch and TensorFlow each have one set of operator names for the process, which cannot be
 * redefined. Every opwright library, of any version, notes here what it has registered. */
#ifndef OPW_HOSTS_MODULE_CLAIM_H
#define OPW_HOSTS_MODULE_CLAIM_H

#include "base/text.h"
#include "runtime/abi/process.h"

/* What tells this build from every other, in hexadecimal. Copies of its file have the same. */
const char *opw_build_id(opw_scope *scope);

/* Gives the claim that a copy of this very build has on its name, or NULL. Fails if another has it.
 */
opw_status opw_find_claim(const char *host, const opw_claim **out_holder, opw_error *error);

/* The same, but if the name is free, `own` becomes the holder. */
opw_status opw_stake_claim(opw_claim *own, const opw_claim **out_holder, opw_error *error);

#endif
