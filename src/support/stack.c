#include "support/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "base/file.h"
#include "support/process.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): registers are given as integers */
/* Nothing can be unwound from a call of NULL, so it is taken back. */
static void *interrupted_at(ucontext_t *context) {
#ifdef __x86_64__
  greg_t *registers = context->uc_mcontext.gregs;
  if (!registers[REG_RIP]) {
    registers[REG_RIP] = *(const greg_t *)registers[REG_RSP] - 1;
    registers[REG_RSP] += (greg_t)sizeof(greg_t);
  }
  return (void *)registers[REG_RIP];
#elif defined __aarch64__
  if (!context->uc_mcontext.pc) context->uc_mcontext.pc = context->uc_mcontext.regs[30] - 4;
  return (void *)context->uc_mcontext.pc;
#else
  (void)context;
  return NULL;
#endif
}
/* NOLINTEND(performance-no-int-to-ptr) */

void opw_take_stack(opw_stack *stack, void *context) {
  stack->interrupted = context ? interrupted_at(context) : NULL;
  backtrace(stack->frames, OPW_MOST_FRAMES);
}

/* Each frame is a function's line, and then "file:line", with "?" for what is not known. */
static void add_frames(opw_scope *scope, opw_source_frames *frames, const char *answer) {
  const opw_words lines = opw_split(scope, answer, "\n");
  for (int i = 1; i < lines.count; i++) {
    const char *colon = strrchr(lines.items[i], ':');
    const int line = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
    char path[PATH_MAX];
    if (line > 0 &&
        realpath(opw_copy(scope, lines.items[i], (size_t)(colon - lines.items[i])), path))
      *OPW_PUSH(scope, frames->items, frames->count) =
          (opw_source_frame){lines.items[i - 1], {opw_format(scope, "%s", path), line}};
  }
}

static bool is_one_of(const char *path, opw_words libraries) {
  for (int i = 0; i < libraries.count; i++) {
    if (opw_same_file(path, libraries.items[i])) return true;
  }
  return false;
}

opw_source_frames opw_read_stack(opw_scope *scope, const opw_stack *stack, opw_words libraries) {
  opw_source_frames frames = {0};
  for (int i = 0; i < OPW_MOST_FRAMES && stack->frames[i]; i++) {
    if (i && stack->frames[i] == stack->frames[i - 1]) continue; /* recursion */
    const char *address = (char *)stack->frames[i] - (stack->frames[i] != stack->interrupted);
    Dl_info file;
    if (!dladdr(address, &file) || !is_one_of(file.dli_fname, libraries)) continue;
    opw_words words = {0};
    OPW_ADD(scope, &words, "addr2line", "-f", "-i", "-e", file.dli_fname,
            opw_format(scope, "%#tx", address - (const char *)file.dli_fbase));
    const char *answer = opw_output_of(scope, words);
    if (answer) add_frames(scope, &frames, answer);
  }
  return frames;
}
