#include "awkward.h"

OPW_KERNEL(awkward) {
  const bool given[] = {a->list,   a->has_name, a->has_len,   a->has_type,    a->has_e,
                        a->has_on, a->has_as,   a->has_table, !isinf(a->huge)};
  memcpy(a->Given, given, sizeof given);
  return OPW_OK;
}
