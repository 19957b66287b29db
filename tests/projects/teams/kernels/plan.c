#include "plan.h"

OPW_KERNEL(plan) { return opw_fail(ctx, "it runs only on a GPU"); }
