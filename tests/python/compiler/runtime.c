/* What random kernels ask of the runtime. All memory lies between pages that cannot be touched. */
#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "opwright/context.h"

enum { PAGE = 4096, ROOM = 2560 * PAGE, ROOMS = 160, FOR_OPERANDS = 64 };

char message[200];
int inexact;
static char *rooms;
static int taken;

/* A room's memory touches its start or its end. */
void *room(int number, size_t bytes, int at_end) {
  if (!rooms) {
    rooms = mmap(0, (size_t)ROOM * (2 * ROOMS + 1), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < ROOMS; i++)
      mprotect(rooms + (2L * i + 1) * ROOM, ROOM, PROT_READ | PROT_WRITE);
  }
  if (number >= ROOMS || bytes > ROOM) return NULL;
  return rooms + (2L * number + 1) * ROOM + (at_end ? ROOM - bytes : 0);
}

void *opw_scratch(const opw_context *ctx, size_t bytes) {
  void *memory = room(FOR_OPERANDS + taken++, bytes, ctx->device);
  return memory ? memset(memory, 0xff, bytes) : NULL;
}

opw_status opw_fail(const opw_context *ctx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  (void)ctx;
  return OPW_FAILED;
}

int run(opw_kernel *kernel, const void *arguments, int64_t begin, int64_t end, int at_end) {
  taken = 0;
  feclearexcept(FE_INEXACT);
  const opw_status status = kernel(arguments, &(opw_context){begin, end, .device = at_end});
  inexact = fetestexcept(FE_INEXACT);
  return (int)status;
}
