#include "build/diagnostics.h"

#include <string.h>

#include "base/file.h"

static const char *source_of(const opw_command *command) { return command->inputs.items[0]; }

/* The compiler ran in the project, but the user's editor is where the user is. */
static void add_log(opw_text *report, const char *log, const char *folder) {
  while (log && *log) {
    const size_t length = strcspn(log, "\n");
    const size_t path_length = strcspn(log, ":(\n"); /* nvcc writes "file(line): " */
    const char *path = opw_copy(report->scope, log, path_length);
    if (path_length < length && opw_exists(path)) path = opw_path(report->scope, folder, path);
    opw_text_add(report, "%s%.*s\n", path, (int)(length - path_length), log + path_length);
    log += length + (log[length] != '\0');
  }
}

/* Whether the compiler places an error in a file that opwright made from a kernel. */
static bool is_in_our_code(opw_scope *scope, const char *log) {
  const opw_words lines = opw_split(scope, log, "\n");
  for (int i = 0; i < lines.count; i++) {
    const char *line = lines.items[i] + (opw_starts_with(lines.items[i], "./") ? 2 : 0);
    if ((opw_starts_with(line, OPW_VECTORS) || opw_starts_with(line, OPW_DERIVED)) &&
        strstr(line, " error: "))
      return true;
  }
  return false;
}

/* Says which copy broke, if an earlier one did not. */
static void add_broken(opw_text *report, const opw_command *first, const opw_command *broken,
                       const char *folder) {
  add_log(report, broken->log, folder);
  if (is_in_our_code(report->scope, broken->log))
    opw_text_add(report,
                 "%s: note: an error in generated code is opwright's fault, so please report it; "
                 "`as_written: true` avoids vector code, and a written grad: avoids derived code\n",
                 opw_path(report->scope, folder, source_of(broken)));
  if (broken == first || !broken->types) return;
  opw_text_add(report, "%s: note: this is the copy for %s%slevel %s\n",
               opw_path(report->scope, folder, source_of(broken)), broken->types,
               *broken->types ? " at " : "", broken->level);
}

const char *opw_compile_report(opw_scope *scope, const opw_recipe *recipe, const char *folder) {
  opw_text report = opw_text_new(scope);
  const opw_command *end = recipe->compiles + recipe->count;
  for (const opw_command *first = recipe->compiles, *copy = first; first < end; first = copy) {
    const opw_command *broken = NULL;
    const opw_command *warned = NULL;
    for (; copy < end && strcmp(source_of(copy), source_of(first)) == 0; copy++) {
      if (!broken && copy->state == OPW_BROKE) broken = copy;
      if (!warned && copy->log && *copy->log) warned = copy;
    }
    if (broken) {
      add_broken(&report, first, broken, folder);
      /* A taken name or a bad flag breaks every kernel too, and those errors only mislead. */
      if (first < recipe->compiles + OPW_GENERATED_SOURCES) break;
    } else if (warned) {
      add_log(&report, warned->log, folder);
    }
  }
  return report.chars;
}

/* The symbol after `sign` in the line, as GNU ld, gold and lld quote it; NULL if there is no sign.
 */
static const char *symbol_after(opw_scope *scope, const char *line, const char *sign) {
  const char *at = strstr(line, sign);
  if (!at) return NULL;
  at += strlen(sign) + strspn(at + strlen(sign), " `'");
  return opw_copy(scope, at, strcspn(at, "'"));
}

/* The source of the copy that defines this symbol, or whose object the line names. */
static const char *source_named(const opw_recipe *recipe, const char *line, const char *symbol) {
  for (int i = OPW_GENERATED_SOURCES; i < recipe->count; i++) {
    const opw_command *command = &recipe->compiles[i];
    if (strstr(line, command->output)) return source_of(command);
    for (int j = 0; j < command->words.count; j++) {
      const char *value = strchr(command->words.items[j], '=');
      if (value && strcmp(value + 1, symbol) == 0) return source_of(command);
    }
  }
  return NULL;
}

static const char *explain(opw_scope *scope, const opw_recipe *recipe, const char *line,
                           const char *folder) {
  const char *repeated = symbol_after(scope, line, "multiple definition of");
  const char *symbol = repeated ? repeated : symbol_after(scope, line, "undefined reference to");
  if (!symbol) return NULL;
  const char *source = source_named(recipe, line, symbol);
  const char *file = opw_path(scope, folder, source ? source : "ops.yaml");
  if (repeated) {
    return opw_format(scope,
                      "%s: '%s' is defined more than once, since a kernel is compiled for each "
                      "type and level; make it static",
                      file, symbol);
  }
  if (strncmp(symbol, "opw_copy_", strlen("opw_copy_")) == 0) {
    return opw_format(
        scope,
        "%s: there is no kernel in this file; write OPW_KERNEL(<the operator's name>) { ... }",
        file);
  }
  return opw_format(scope,
                    "%s: nothing defines '%s'; list its file under build: sources:, or its library "
                    "under build: libraries:",
                    opw_path(scope, folder, "ops.yaml"), symbol);
}

const char *opw_link_report(opw_scope *scope, const opw_recipe *recipe, const char *folder) {
  enum { MOST_EXPLAINED = 20 };
  const char *log = recipe->link.log ? recipe->link.log : "";
  opw_words causes = {0};
  char *rest = opw_format(scope, "%s", log);
  for (const char *line; causes.count < MOST_EXPLAINED && (line = strtok_r(rest, "\n", &rest));) {
    const char *cause = explain(scope, recipe, line, folder);
    if (cause && opw_words_find(causes, cause) < 0) opw_words_add(scope, &causes, cause);
  }
  return causes.count ? opw_format(scope, "%s\n", opw_words_join(scope, causes, "\n")) : log;
}
