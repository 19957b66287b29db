#include "plan.h"

#include <opwright/team.cuh>

OPW_KERNEL(plan) {
  opw_context whole = *ctx;
  whole.end = a->items;
  opw_launch launch(&whole);
  launch.allow_passes((int)a->passes, 1);
  launch.spread(opw_span(a->rounds), 8, (int)a->traits);
  if (!launch.prepare()) return opw_fail(ctx, "out of memory");
  return opw_fail(ctx, "%u blocks of %u; teams of %u, for %lld items, %d times", launch.blocks,
                  launch.threads, 1U << launch.teams.shift, (long long)launch.teams.items_each,
                  launch.passes);
}
