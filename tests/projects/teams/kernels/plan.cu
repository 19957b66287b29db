#include "plan.h"

#include <opwright/team.cuh>

OPW_KERNEL(plan) {
  opw_context whole = *ctx;
  whole.end = a->items;
  opw_launch launch(&whole);
  launch.allow_passes((int)a->passes, 1);
  launch.spread(opw_span(a->rounds), 8, (int)a->traits);
  const auto take_rooms = [&](opw_span) {
    launch.room_for_team(opw_span(a->team_bytes));
    launch.room_for_member(opw_span(a->member_bytes));
  };
  if (!launch.prepare(take_rooms)) return opw_fail(ctx, "out of memory");
  return opw_fail(ctx, "%u blocks of %u; teams of %u, for %lld items, %d times", launch.blocks,
                  launch.threads, 1U << launch.teams.shift, (long long)launch.teams.items_each,
                  launch.passes);
}
