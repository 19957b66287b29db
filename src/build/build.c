#include "build/build.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "build/cuda.h"
#include "build/diagnostics.h"
#include "build/generate.h"
#include "build/gpu_kernels.h"
#include "build/libraries.h"
#include "build/stale.h"
#include "support/elf_file.h"
#include "support/embedded.h"

#define CUDA_CHOICES OPW_OBJECTS "/cuda"

bool opw_lock_project(opw_scope *scope, const char *folder) {
  const char *path = opw_path(scope, folder, OPW_OBJECTS "/lock");
  opw_make_parents(scope, path);
  return opw_lock(scope, path, O_RDWR | O_CREAT);
}

static void write_headers(opw_scope *scope, const opw_library *library, opw_table *written) {
  for (int i = 0; i < library->count; i++) {
    const char *path = opw_format(scope, OPW_HEADERS "/%s.h", library->ops[i]->name);
    if (!opw_table_get(written, path))
      opw_write_file(scope, path, opw_generate_header(scope, library->ops[i]));
    opw_table_put(scope, written, path, path);
  }
}

/* The operators that `grad: auto` and `grad: all` may add, before any kernel has been read. */
static opw_words derivable_names(opw_scope *scope, const opw_library *library) {
  static const char *const endings[] = {"grad",         "tangent",      "grad_grad",
                                        "grad_tangent", "tangent_grad", "tangent_tangent"};
  opw_words names = {0};
  for (int i = 0; i < library->count; i++) {
    const opw_derivation derivation = opw_derivation_of(library, library->ops[i]);
    const int count =
        derivation == OPW_DERIVES_ALL ? OPW_COUNT(endings) : derivation == OPW_DERIVES_GRAD;
    for (int j = 0; j < count; j++)
      OPW_ADD(scope, &names, opw_format(scope, "%s_%s", library->ops[i]->name, endings[j]));
  }
  return names;
}

/* What an earlier build left could still be included, or hide a header of the user's. The headers
 * of what may be derived stay, until it is known what is. */
static void prepare_headers(opw_scope *scope, const opw_library *library) {
  opw_table wanted = {0};
  opw_unpack(scope, "sdk/", OPW_SDK);
  opw_write_reading_headers(scope, OPW_SDK);
  for (const opw_embedded *file = opw_embedded_files; file->name; file++)
    opw_table_put(scope, &wanted, opw_path(scope, "build", file->name), file);
  write_headers(scope, library, &wanted);
  const opw_words derived = derivable_names(scope, library);
  for (int i = 0; i < derived.count; i++)
    opw_table_put(scope, &wanted, opw_format(scope, OPW_HEADERS "/%s.h", derived.items[i]),
                  library);
  opw_remove_stale(scope, OPW_SDK "/opwright", &wanted, "");
  opw_remove_stale(scope, OPW_HEADERS, &wanted, OPW_GENERATED_MARK);
}

/* A kernel that cannot be preprocessed is compiled as written, and the compiler then says why. */
static opw_kernel_files read_kernels(opw_scope *scope, const opw_project *project,
                                     const char *folder, opw_recipe_writer *writer, bool cuda) {
  const opw_library *library = &project->library;
  opw_command *commands = OPW_NEW(scope, opw_command, library->count);
  const opw_command **of_op = OPW_NEW(scope, const opw_command *, library->count);
  const char **preprocessed = OPW_NEW(scope, const char *, library->count);
  int count = 0;
  for (int i = 0; i < library->count; i++) {
    const bool for_gpu = cuda && !opw_written_cuda(scope, library->ops[i]);
    if (!(for_gpu || opw_is_read(scope, project, library->ops[i])) ||
        !opw_exists(opw_kernel_path(scope, library->ops[i])))
      continue;
    commands[count] = opw_reading_command(writer, library->ops[i]);
    of_op[i] = &commands[count++];
  }
  opw_run_commands(&(opw_seen_files){scope}, commands, count);
  for (int i = 0; i < library->count; i++)
    preprocessed[i] = of_op[i] && of_op[i]->state != OPW_BROKE ? of_op[i]->output : NULL;
  return opw_read_kernels(scope, project, folder, preprocessed);
}

static void write_sources(opw_scope *scope, const opw_kernel_files *kernels, bool cuda) {
  const opw_library *library = &kernels->project.library;
  opw_table written = {0};
  write_headers(scope, library, &written);
  opw_remove_stale(scope, OPW_HEADERS, &written, OPW_GENERATED_MARK);
  opw_write_kernels(scope, kernels);
  opw_write_file(scope, OPW_NAME_PROBE, opw_generate_name_probe(scope, library));
  opw_write_file(scope, OPW_TABLES, opw_generate_tables(scope, kernels, cuda));
}

/* If the kernel is not even C in some type, the C compiler's message is the better one. */
static const char *explain_failure(opw_scope *scope, const opw_kernel_files *kernels,
                                   opw_recipe *recipe, const char *folder) {
  opw_command *first = recipe->compiles;
  while (strcmp(first->inputs.items[0], kernels->failed) != 0) first++;
  const opw_kernel_file *file = kernels->files;
  while (strcmp(file->source, kernels->failed) != 0) file++;
  opw_seen_files files = {scope};
  const bool sound = opw_run_commands(&files, recipe->compiles, 1) &&
                     opw_run_commands(&files, first, file->schema->variant_count);
  return sound ? opw_format(scope, "%s\n", kernels->failure)
               : opw_compile_report(scope, recipe, folder);
}

typedef struct {
  const char *path;
  bool has_cuda;
} old_library;

static void look_for_cuda(opw_scope *scope, void *data) {
  old_library *old = data;
  old->has_cuda = opw_read_section(scope, old->path, ".nv_fatbin").data != NULL;
}

/* A library may have come without the rest of build/. One that is damaged has nothing to keep. */
static bool was_built_with_cuda(opw_scope *scope, const char *library) {
  if (opw_exists(CUDA_CHOICES)) {
    opw_repeat_cuda_choices(scope, opw_read_file(scope, CUDA_CHOICES, SIZE_MAX));
    return true;
  }
  old_library old = {library};
  opw_scope_once(look_for_cuda, &old, &(opw_error){0});
  return old.has_cuda;
}

static void find_nvcc(opw_scope *scope, void *data) {
  (void)data;
  opw_find_cuda(scope, opw_words_of_variable(scope, "NVCC"), (opw_words){0});
}

static bool keeps_cuda(opw_scope *scope, const char *library) {
  if (!was_built_with_cuda(scope, library)) return false;
  const opw_status status = opw_scope_run(scope, find_nvcc, NULL, scope->error);
  if (status)
    opw_error_add(scope->error, "\n%s has CUDA kernels; `opwright build` makes it without them",
                  opw_name_of(library));
  opw_scope_check(scope, status);
  return true;
}

/* A new file takes the name, so a process that has the old one mapped is not disturbed. Returns
 * whether it is any different. */
static bool publish(opw_scope *scope, const opw_recipe *recipe, const char *library) {
  opw_link_sonames(scope, recipe);
  opw_outputs *outputs = opw_begin_outputs(scope, OPW_FOLDER_MODE);
  if (recipe->cuda_choices.size)
    opw_output_bytes(outputs, CUDA_CHOICES, OPW_FILE_MODE, recipe->cuda_choices);
  const bool changed = opw_output_bytes(outputs, library, OPW_PROGRAM_MODE,
                                        opw_read_file(scope, recipe->link.output, SIZE_MAX));
  opw_commit_outputs(outputs);
  if (!recipe->cuda_choices.size) unlink(CUDA_CHOICES);
  return changed;
}

opw_build opw_build_project(opw_scope *scope, const opw_project *project, const char *folder,
                            opw_build_options options) {
  opw_check_buildable(scope, &project->library);
  if (chdir(folder)) opw_raise_system(scope, folder, "enter this folder");
  const char *library = opw_format(scope, "build/lib%s.so", project->library.name);
  const bool cuda = (options.as_before && keeps_cuda(scope, library)) || options.cuda;
  prepare_headers(scope, &project->library);
  opw_recipe_writer *writer = opw_begin_recipe(scope, project, cuda);
  opw_kernel_files kernels = read_kernels(scope, project, folder, writer, cuda);
  if (kernels.ignored) opw_raise(scope, OPW_NOWHERE, "%s", kernels.ignored);
  const char *gpu_notes = cuda ? opw_make_gpu_kernels(scope, &kernels) : "";
  write_sources(scope, &kernels, cuda);
  opw_recipe recipe = opw_finish_recipe(writer, &kernels);
  opw_write_file(scope, "build/compile_commands.json", opw_compile_database(scope, &recipe));
  if (kernels.failed)
    return (opw_build){.report = explain_failure(scope, &kernels, &recipe, folder)};

  opw_seen_files files = {scope};
  const bool sound = opw_run_commands(&files, recipe.compiles, recipe.count) &&
                     opw_run_commands(&files, &recipe.link, 1);
  opw_build build = {.cuda = cuda, kernels, recipe};
  build.report = opw_format(scope, "%s%s", opw_compile_report(scope, &recipe, folder),
                            opw_link_report(scope, &recipe, folder));
  for (int i = 0; i < recipe.count; i++)
    build.compiled += recipe.compiles[i].state == OPW_SUCCEEDED;
  if (!sound) return build;
  build.up_to_date = !publish(scope, &recipe, library) && !files.started;
  build.library = opw_path(scope, folder, library);
  if (options.cuda || !build.up_to_date)
    build.report = opw_format(scope, "%s%s", build.report, gpu_notes);
  return build;
}
