#include "check/locate.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "build/debug.h"
#include "opwright/opwright.h"
#include "runtime/abi/isa.h"
#include "support/attempt.h"

enum { MOST_LINES = 8, RUNS_FOR_A_RACE = 4 };

typedef struct {
  const opw_locator *locator;
  const opw_subject *subject;
  opw_case failing;
  opw_verdict *verdict;
  bool optimised;
  opw_lines lines;
} search;

/* The rest of a real path, if it is inside the folder; else NULL. */
static const char *within(const char *path, const char *folder) {
  char real[PATH_MAX];
  if (!realpath(folder, real) || !opw_starts_with(path, real)) return NULL;
  return path[strlen(real)] == '/' ? path + strlen(real) + 1 : NULL;
}

/* It has no file if it is opwright's or the system's. A derived kernel counts as the user's. */
static opw_place users_place(opw_scope *scope, const opw_locator *locator, opw_place at) {
  if (within(at.file, "build") && !within(at.file, "build/derived")) return OPW_NOWHERE;
  const char *own = within(at.file, ".");
  if (!own && opw_starts_with(at.file, "/usr/")) return OPW_NOWHERE;
  return (opw_place){own ? opw_path(scope, locator->folder, own) : at.file, at.line};
}

static bool has_line(opw_lines lines, opw_place at) {
  for (int i = 0; i < lines.count; i++) {
    if (lines.items[i].line == at.line && strcmp(lines.items[i].file, at.file) == 0) return true;
  }
  return false;
}

static opw_lines lines_of(opw_scope *scope, const search *s, const char *library,
                          const opw_stack *stack) {
  const opw_locator *locator = s->locator;
  const bool last_try = s->optimised || locator->sanitized;
  opw_words libraries = {0};
  OPW_ADD(scope, &libraries, library);
  for (int i = 0; i < locator->recipe->helpers.count; i++)
    OPW_ADD(scope, &libraries, locator->recipe->helpers.items[i].path);
  const opw_source_frames frames = opw_read_stack(scope, stack, libraries);
  opw_lines lines = {0};
  for (int i = 0; i < frames.count && lines.count < MOST_LINES; i++) {
    /* The line of OPW_KERNEL, which calls the kernel's body, is only better than none. */
    if ((lines.count || !last_try) && opw_starts_with(frames.items[i].function, "opw_copy_")) break;
    const opw_place at = users_place(scope, locator, frames.items[i].at);
    if (at.file && !has_line(lines, at)) *OPW_PUSH(scope, lines.items, lines.count) = at;
  }
  return lines;
}

static void trace(opw_scope *scope, search *s, const opw_subject *subject, const char *library) {
  const opw_ruling ruling = s->verdict->ruling;
  for (int run = 0; run < (ruling == OPW_HANG ? 1 : RUNS_FOR_A_RACE); run++) {
    const opw_verdict again = opw_try_case(scope, subject, &s->failing);
    if (again.ruling != ruling || !again.stack.frames[0]) continue;
    s->lines = lines_of(scope, s, library, &again.stack);
    if (ruling != OPW_CRASH) s->verdict->message = again.message;
    return;
  }
}

static const opw_op *same_op(opw_scope *scope, opw_registry *registry, const opw_op *op) {
  const opw_op *found = opw_find(
      registry, opw_format(scope, "%s::%s", op->tables->name, opw_short_name(op->schema->name)),
      scope->error);
  opw_scope_check(scope, found ? OPW_OK : OPW_INVALID);
  return found;
}

static const opw_subject *same_subject(opw_scope *scope, opw_registry *registry,
                                       const opw_subject *subject) {
  opw_subject *same = OPW_NEW(scope, opw_subject, 1);
  *same = *subject;
  same->drawn = same_op(scope, registry, subject->drawn);
  same->origin.as_written = NULL;
  if (!subject->forward) return same;
  same->forward = same_subject(scope, registry, subject->forward);
  same->derivative.op = same_op(scope, registry, subject->derivative.op);
  return same;
}

static void free_registry(void *registry) { opw_registry_free(registry); }

/* Only the kernel that was running is compiled again, and only at its level. */
static void trace_in_twin(opw_scope *scope, void *data) {
  search *s = data;
  const opw_locator *locator = s->locator;
  const opw_op *running = s->verdict->running;
  opw_words kernels = {0};
  for (int i = 0; running && i < locator->count; i++) {
    if (strcmp(locator->files[i].schema->name, opw_short_name(running->schema->name)) == 0)
      OPW_ADD(scope, &kernels, locator->files[i].source);
  }
  const char *library = opw_build_with_lines(scope, locator->recipe, kernels,
                                             opw_isas[s->verdict->level].name, s->optimised);
  opw_registry *registry = opw_registry_new();
  if (!registry) opw_raise_no_memory(scope);
  opw_defer(scope, free_registry, registry);
  opw_scope_check(scope, opw_load_library(registry, library, scope->error));
  const opw_subject *subject = same_subject(scope, registry, s->subject);
  s->failing.sample.op = subject->drawn;
  trace(scope, s, subject, library);
}

opw_lines opw_locate(opw_scope *scope, const opw_locator *locator, const opw_subject *subject,
                     opw_case failing, opw_verdict *verdict) {
  const opw_ruling ruling = verdict->ruling;
  if (!verdict->stopped || verdict->in_python || ruling == OPW_VECTOR_CODE || ruling == OPW_DEVICE)
    return (opw_lines){0};
  opw_subject hurried = *subject;
  if (ruling == OPW_HANG) hurried.limit.processor = fmax(subject->limit.clock / 50, 0.01);
  failing.traced = true;
  search s = {locator, &hurried, failing, verdict};
  if (locator->sanitized) {
    trace(scope, &s, &hurried, locator->sanitized);
    return s.lines;
  }
  /* An optimiser merges lines, but some faults need it, and some kernels build only with it. */
  opw_attempt(scope, trace_in_twin, &s);
  s.optimised = true;
  if (!s.lines.count) opw_attempt(scope, trace_in_twin, &s);
  return s.lines;
}

const char *opw_lines_text(opw_scope *scope, opw_lines lines) {
  opw_text text = opw_text_new(scope);
  for (int i = 0; i < lines.count; i++)
    opw_text_add(&text, "%s %s:%d", i ? ", called from" : "; at", lines.items[i].file,
                 lines.items[i].line);
  return text.chars;
}
