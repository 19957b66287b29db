#include "check/sanitizers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <unistd.h>

#include "base/file.h"

/* It marks the second start, and holds the LD_PRELOAD of the first. */
#define RESTARTED "OPWRIGHT_FIRST_PRELOAD"

/* Faults are left to the fences, a report ends in a signal that a debugger stops at, and local
 * arrays stay on the stack that `check` poisons. */
#define OPTIONS                                                                      \
  "abort_on_error=1:log_path=stderr:color=never:handle_segv=0:handle_sigbus=0:"      \
  "handle_sigfpe=0:handle_abort=0:handle_sigill=0:use_sigaltstack=0:detect_leaks=0:" \
  "allocator_may_return_null=1"
#define ADDRESS_OPTIONS \
  OPTIONS ":detect_stack_use_after_return=0:protect_shadow_gap=0:print_legend=0"

static const char *value_of(const char *variable) {
  const char *value = getenv(variable);
  return value ? value : "";
}

static void set(opw_scope *scope, const char *variable, const char *first, const char *second) {
  if (setenv(variable, opw_format(scope, "%s%s%s", first, *first && *second ? ":" : "", second), 1))
    opw_raise_no_memory(scope);
}

void opw_restart_with_sanitizers(opw_scope *scope, const char *runtime, int folder) {
  const opw_bytes line = opw_read_file(scope, "/proc/self/cmdline", SIZE_MAX);
  opw_words words = {0};
  for (const char *word = line.data; word < line.data + line.size; word += strlen(word) + 1)
    opw_words_add(scope, &words, word);
  opw_words_add(scope, &words, NULL);
  set(scope, RESTARTED, value_of("LD_PRELOAD"), "");
  set(scope, "LD_PRELOAD", runtime, value_of("LD_PRELOAD"));
  set(scope, "ASAN_OPTIONS", value_of("ASAN_OPTIONS"), ADDRESS_OPTIONS);
  set(scope, "UBSAN_OPTIONS", value_of("UBSAN_OPTIONS"), OPTIONS);
  /* An older runtime may find its fixed addresses taken, if the system's are very random. */
  personality((unsigned)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  fflush(NULL);
  if (!fchdir(folder)) execv("/proc/self/exe", (char **)words.items);
  opw_raise_system(scope, "opwright", "start it again with the sanitizers");
}

bool opw_resume_with_sanitizers(opw_scope *scope) {
  if (!getenv(RESTARTED)) return false;
  if (!dlsym(RTLD_DEFAULT, "__asan_init"))
    opw_raise(scope, OPW_NOWHERE, "--debug cannot load AddressSanitizer from '%s'",
              value_of("LD_PRELOAD"));
  set(scope, "LD_PRELOAD", value_of(RESTARTED), "");
  unsetenv(RESTARTED);
  return true;
}

static const char *start_of_line(const char *log, const char *at) {
  while (at > log && at[-1] != '\n') at--;
  return at;
}

static const char *up_to(opw_scope *scope, const char *text, const char *end) {
  const char *at = strstr(text, end);
  return opw_copy(scope, text, at ? (size_t)(at - text) : strlen(text));
}

/* Each of the report's stacks ends at the kernel, since the calls beyond it are opwright's own. */
static const char *shortened(opw_scope *scope, const char *report) {
  opw_text text = opw_text_new(scope);
  const opw_words lines = opw_split(scope, report, "\n");
  bool beyond = false;
  for (int i = 0; i < lines.count; i++) {
    const char *line = lines.items[i];
    const bool is_caller = *line == '#' && !opw_starts_with(line, "#0 ");
    beyond = is_caller && (beyond || strstr(line, " in opw_copy_"));
    if (!beyond) opw_text_add(&text, "%s%s\n", *line == '#' ? "    " : "  ", line);
  }
  return text.chars;
}

/* The kind of fault comes first, and the map of shadow memory after the summary. */
static opw_sanitizer_report address_report(opw_scope *scope, const char *log, const char *fault) {
  const char *start = start_of_line(log, fault);
  const char *rule = start > log ? start_of_line(log, start - 1) : start;
  const char *kind = up_to(scope, up_to(scope, up_to(scope, fault, "\n"), " on "), ":");
  const char *verb = strstr(fault, "\nREAD of size")    ? ", in a read"
                     : strstr(fault, "\nWRITE of size") ? ", in a write"
                                                        : "";
  return (opw_sanitizer_report){
      (size_t)((*rule == '=' ? rule : start) - log),
      opw_format(scope, "AddressSanitizer stops it: %s%s", kind, verb),
      shortened(scope, up_to(scope, up_to(scope, start, "SUMMARY: "), "HINT: "))};
}

opw_sanitizer_report opw_find_sanitizer_report(opw_scope *scope, const char *log) {
  static const char address[] = "ERROR: AddressSanitizer: ";
  static const char undefined[] = ": runtime error: ";
  const char *at = strstr(log, address);
  if (at) return address_report(scope, log, at + strlen(address));
  at = strstr(log, undefined);
  if (!at) return (opw_sanitizer_report){strlen(log)};
  return (opw_sanitizer_report){(size_t)(start_of_line(log, at) - log),
                                opw_format(scope, "UndefinedBehaviorSanitizer stops it: %s",
                                           up_to(scope, at + strlen(undefined), "\n"))};
}
