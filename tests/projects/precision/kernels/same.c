#include "same.h"

OPW_KERNEL(same) {
  for (int64_t i = 0; i < a->args_len; i++) opw_return(ctx, a->args[i]);
  return OPW_OK;
}
