#include "kinds.h"

OPW_KERNEL(kinds) {
  *a->count = a->args_len;
  for (int64_t i = 0; i < a->args_len; i++) {
    if (i) opw_return(ctx, opw_string(a->separator));
    opw_return(ctx, opw_string(opw_kind_name(a->args[i].kind)));
  }
  return OPW_OK;
}
