/* Room for an output whose size the kernel chooses. Its bound may be far more than the machine has,
 * so large room is only addresses, and a page becomes memory when the kernel writes it. */
#include <inttypes.h>
#include <sys/mman.h>

#include "base/platform.h"
#include "runtime/call/invocation.h"

/* Below this the C library's memory is faster, since it is used again without page faults. */
enum { LEAST_RESERVED_BYTES = 32 << 20 };

struct opw_reservation {
  struct opw_reservation *older;
  void *start;
  size_t bytes;
};

opw_status opw_reserve_room(opw_invocation *call, opw_tensor *room) {
  const int64_t bytes = opw_bytes_of(room);
  if (bytes < LEAST_RESERVED_BYTES || room->device.type) return opw_make_temporary(call, room);
  struct opw_reservation *record = opw_borrow(call, 1, sizeof *record);
  if (!record) return OPW_NO_MEMORY;
  room->data = opw_reserve_addresses((size_t)bytes);
  if (!room->data) {
    return opw_error_set(call->error, OPW_NO_MEMORY,
                         "%s: no memory for %" PRId64
                         " bytes, the room at the bound of a chosen size; give it a lower bound",
                         call->schema->name, bytes);
  }
  *record = (struct opw_reservation){call->reserved, room->data, (size_t)bytes};
  call->reserved = record;
  return OPW_OK;
}

void opw_release_room(opw_invocation *call) {
  for (; call->reserved; call->reserved = call->reserved->older)
    munmap(call->reserved->start, call->reserved->bytes);
}
