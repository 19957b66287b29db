#include "build/preview.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "build/generate.h"
#include "build/recipe.h"
#include "support/embedded.h"
#include "support/process.h"
#include "support/warnings.h"

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  (void)about, (void)kind, (void)place;
  return remove(path);
}

static void remove_tree(void *folder) { nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static const char *temporary_folder(opw_scope *scope) {
  const char *root = getenv("TMPDIR");
  char *folder = opw_format(scope, "%s/opwright-XXXXXX", root && *root == '/' ? root : P_tmpdir);
  if (!mkdtemp(folder)) opw_raise_system(scope, folder, "make this folder");
  opw_defer(scope, remove_tree, folder);
  return folder;
}

/* Other flags could have the compiler run a program of the project's, and so could a value that
 * starts with @, which names a file of flags. */
static void add_harmless_flags(opw_scope *scope, opw_words *words, opw_entries flags) {
  static const char *const options[] = {"-D", "-U", "-I", "-isystem", "-iquote", "-include"};
  for (int i = 0; i < flags.count; i++) {
    const char *flag = flags.items[i].rule;
    if (strcmp(flag, "-fopenmp") == 0 || opw_starts_with(flag, "-std="))
      OPW_ADD(scope, words, flag);
    for (int j = 0; j < OPW_COUNT(options); j++) {
      if (!opw_starts_with(flag, options[j])) continue;
      const char *value = flag + strlen(options[j]);
      if (!*value && i + 1 < flags.count) value = flags.items[++i].rule;
      if (*value && !strchr("@-", *value)) OPW_ADD(scope, words, options[j], value);
    }
  }
}

static opw_words preprocessor_for(opw_scope *scope, const opw_project *project, const char *sdk) {
  opw_words words = opw_words_of_variable(scope, "CC");
  if (!words.count) OPW_ADD(scope, &words, "cc");
  OPW_ADD(scope, &words, "-std=gnu11", "-O3", "-fopenmp-simd", "-iquote",
          opw_path(scope, sdk, "include"), "-isystem", sdk);
  for (int i = 0; i < project->include.count; i++)
    OPW_ADD(scope, &words, "-I", opw_plain_path(scope, project->include.items[i].rule));
  add_harmless_flags(scope, &words, project->cflags);
  opw_words_extend(scope, &words, opw_words_of_variable(scope, "CPPFLAGS"));
  opw_words_extend(scope, &words, opw_words_of_variable(scope, "CFLAGS"));
  opw_add_reading_flags(scope, &words, sdk);
  return words;
}

static const char *preprocess(opw_scope *scope, opw_words preprocessor, const opw_schema *schema,
                              const char *sdk) {
  const char *output = opw_format(scope, "%s/%s.i", sdk, schema->name);
  opw_words words = {0};
  opw_words_extend(scope, &words, preprocessor);
  opw_words_extend(scope, &words,
                   opw_implied_header(scope, schema, opw_path(scope, sdk, "include")));
  OPW_ADD(scope, &words, opw_kernel_path(scope, schema), "-o", output);
  const int quiet = open("/dev/null", O_WRONLY | O_CLOEXEC);
  const pid_t process = opw_start_program(scope, words, quiet);
  close(quiet);
  return process > 0 && opw_ended_well(opw_wait_for(scope, words.items[0], process)) ? output
                                                                                     : NULL;
}

typedef struct {
  const char *folder;
  opw_kernel_files kernels;
} preview;

static void read_kernels(opw_scope *scope, void *data) {
  preview *seen = data;
  const char *folder = seen->folder;
  const opw_project *project = &seen->kernels.project;
  const opw_library *library = &project->library;
  opw_check_buildable(scope, library);
  if (chdir(folder)) opw_raise_system(scope, folder, "enter this folder");
  const char *sdk = temporary_folder(scope);
  opw_unpack(scope, "sdk/opwright/", opw_path(scope, sdk, "opwright"));
  opw_write_reading_headers(scope, sdk);
  for (int i = 0; i < library->count; i++)
    opw_write_file(scope, opw_format(scope, "%s/include/%s.h", sdk, library->ops[i]->name),
                   opw_generate_header(scope, library->ops[i]));
  const opw_words preprocessor = preprocessor_for(scope, project, sdk);
  const char **preprocessed = OPW_NEW(scope, const char *, library->count);
  for (int i = 0; i < library->count; i++) {
    if (opw_is_read(scope, project, library->ops[i]) &&
        opw_exists(opw_kernel_path(scope, library->ops[i])))
      preprocessed[i] = preprocess(scope, preprocessor, library->ops[i], sdk);
  }
  seen->kernels = opw_read_kernels(scope, project, folder, preprocessed);
}

opw_kernel_files opw_preview_kernels(opw_scope *scope, const opw_project *project,
                                     const char *folder, opw_text *warnings) {
  char *here = getcwd(NULL, 0);
  if (!here) opw_raise_system(scope, ".", "find this folder's path");
  opw_defer(scope, free, here);
  preview seen = {folder, {*project}};
  if (opw_scope_run(scope, read_kernels, &seen, scope->error))
    opw_warn(warnings, OPW_NOWHERE, "its kernels were not read: %s", scope->error->message);
  if (chdir(here)) opw_raise_system(scope, here, "enter this folder");
  if (seen.kernels.failure) opw_warn(warnings, OPW_NOWHERE, "%s", seen.kernels.failure);
  if (seen.kernels.ignored) opw_warn(warnings, OPW_NOWHERE, "%s", seen.kernels.ignored);
  return seen.kernels;
}

static void add_loop(opw_text *text, const opw_loop_verdict *loop) {
  opw_text_add(text, "    %s:%d: ", loop->at.file, loop->at.line);
  if (!loop->reason) {
    opw_text_add(text, "%s\n", loop->vectorised ? "vectorised" : "runs with a vectorised loop");
  } else if (loop->cause.line == loop->at.line || !loop->cause.file) {
    opw_text_add(text, "not vectorised: %s\n", loop->reason);
  } else {
    opw_text_add(text, "not vectorised, for %s:%d: %s\n", loop->cause.file, loop->cause.line,
                 loop->reason);
  }
}

static const char *verdict_on(opw_scope *scope, const opw_vectorised *made) {
  if (made->refusal) return opw_format(scope, "not plain: %s\n", made->refusal);
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "plain\n");
  for (int i = 0; i < made->loop_count; i++) add_loop(&text, &made->loops[i]);
  return text.chars;
}

/* Variants that fare alike are listed together. */
static void add_variants(opw_text *text, const opw_kernel_file *file) {
  opw_scope *scope = text->scope;
  opw_words verdicts = {0};
  opw_words *types = OPW_NEW(scope, opw_words, file->schema->variant_count);
  for (int i = 0; i < file->schema->variant_count; i++) {
    const char *verdict = verdict_on(scope, &file->variants[i]);
    if (opw_words_find(verdicts, verdict) < 0) opw_words_add(scope, &verdicts, verdict);
    opw_words_add(scope, &types[opw_words_find(verdicts, verdict)],
                  opw_variant_text(scope, file->schema, i, NULL, "-"));
  }
  for (int i = 0; i < verdicts.count; i++) {
    const char *which = verdicts.count > 1
                            ? opw_format(scope, ", for %s,", opw_words_join(scope, types[i], " "))
                            : "";
    opw_text_add(text, "  %s%s is %s", file->schema->name, which, verdicts.items[i]);
  }
}

static void add_derived(opw_text *text, const opw_kernel_files *kernels,
                        const opw_kernel_file *file) {
  const opw_schema *schema = file->schema;
  const opw_project alone = {
      .library = {.name = kernels->project.library.name, .ops = &schema, .count = 1}};
  const char *yaml = opw_write_ops_yaml(text->scope, &alone).data;
  opw_text_add(text, "\n# %s, as it would be in ops.yaml\n%s", schema->name,
               strstr(yaml, "\nops:\n") + strlen("\nops:\n"));
  opw_text_add(text, "\n// kernels/%s.c\n%s", schema->name, file->derived);
}

const char *opw_list_kernels(opw_scope *scope, const opw_kernel_files *kernels,
                             const char *folder) {
  const opw_kernel_file *end = kernels->files + kernels->project.library.count;
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "\nkernels\n");
  for (const opw_kernel_file *file = kernels->files; file < end; file++) {
    const char *name = file->schema->name;
    if (file->variants) {
      add_variants(&text, file);
    } else if (file->schema->definition->as_written) {
      opw_text_add(&text, "  %s is compiled as written\n", name);
    } else if (kernels->flag) {
      opw_text_add(&text, "  %s is compiled as written, for %s\n", name, kernels->flag);
    } else if (file->refusal) {
      opw_text_add(&text, "  %s is not plain: %s\n", name, file->refusal);
    } else {
      const char *path = opw_path(scope, folder, file->source);
      opw_text_add(&text, "  %s was not read: %s %s\n", name, path,
                   opw_exists(path) ? "cannot be preprocessed" : "is missing");
    }
  }
  for (const opw_kernel_file *file = kernels->files; file < end; file++) {
    if (file->derived) add_derived(&text, kernels, file);
  }
  return text.chars;
}
