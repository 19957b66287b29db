#include "build/kernels.h"

#include <string.h>

#include "base/file.h"
#include "base/output.h"
#include "build/generate.h"
#include "build/mentions.h"
#include "build/recipe.h"
#include "build/stale.h"
#include "support/embedded.h"
#include "support/process.h"

enum { MOST_PREPROCESSED_BYTES = 64 << 20 };

typedef struct {
  opw_scope *scope;
  const opw_project *project;
  const char *folder, *preprocessed;
  opw_kernel_file *file; /* that is being read or derived from */
  opw_kernel_file *files;
  opw_definition *definitions;
  int count;
  bool derives;
} reading;

const char *opw_kernel_path(opw_scope *scope, const opw_schema *schema) {
  return opw_format(scope, "kernels/%s.c", schema->name);
}

void opw_add_reading_flags(opw_scope *scope, opw_words *words, const char *sdk) {
  OPW_ADD(scope, words, "-E", "-w", "-DOPW_READING", "-isystem", opw_path(scope, sdk, "reading"));
}

void opw_write_reading_headers(opw_scope *scope, const char *sdk) {
  opw_write_file(scope, opw_path(scope, sdk, "reading/tgmath.h"),
                 opw_render(scope, "native/tgmath.h.in", NULL, 0));
}

const char *opw_flag_among(opw_scope *scope, const opw_project *project, const char *words) {
  static const char *const variables[] = {"CC", "CPPFLAGS", "CFLAGS"};
  opw_words flags = {0};
  for (int i = 0; i < project->cflags.count; i++)
    OPW_ADD(scope, &flags, project->cflags.items[i].rule);
  for (int i = 0; i < OPW_COUNT(variables); i++)
    opw_words_extend(scope, &flags, opw_words_of_variable(scope, variables[i]));
  for (int i = 0; i < flags.count; i++) {
    if (opw_is_among(flags.items[i], words)) return flags.items[i];
  }
  return NULL;
}

/* Those who turn optimisation off, or count lines, mean their own lines. The other flags change
 * what C means. */
static const char *flag_against_vectors(opw_scope *scope, const opw_project *project) {
  return opw_flag_among(scope, project,
                        "-O0 -Og --coverage -ftest-coverage -fcoverage-mapping " OPW_UNSAFE_MATH
                        " -fassociative-math -ffinite-math-only " OPW_CHANGING_C);
}

bool opw_is_read(opw_scope *scope, const opw_project *project, const opw_schema *schema) {
  return opw_derivation_of(&project->library, schema) ||
         !(schema->definition->as_written || flag_against_vectors(scope, project));
}

/* A kernel is preprocessed once, for every level and type. */
static void read_tokens(opw_scope *scope, void *data) {
  static const char by_target[] =
      "__(AVX|SSE|SSSE|FMA|F16C|BMI|POPCNT|LZCNT)[A-Z0-9_]*|FP_FAST_FMAF?|OPW_VECTOR_BYTES|OPW_"
      "TYPE_[0-9]|OPW_KERNEL_SYMBOL";
  static const char features[] = "_(GNU|DEFAULT|XOPEN|POSIX_C)_SOURCE";
  const reading *r = data;
  opw_kernel_file *file = r->file;
  const opw_bytes text = file->derived
                             ? (opw_bytes){file->derived, strlen(file->derived)}
                             : opw_read_file(scope, r->preprocessed, MOST_PREPROCESSED_BYTES);
  const c_tokens tokens = opw_kernel_tokens(scope, r->folder, file->source, text);
  for (int i = 0; !file->derived && i < tokens.files.count; i++) {
    const char *path = tokens.files.items[i];
    if (!opw_exists(path) || opw_is_folder(path) ||
        opw_starts_with(opw_read_file(scope, path, SIZE_MAX / 2).data, OPW_GENERATED_MARK))
      continue;
    const char *found = opw_file_with_word(scope, path, by_target);
    if (found)
      opw_raise(scope, (opw_place){.file = opw_path(scope, r->folder, found)},
                "it asks the preprocessor which level or type it is compiled for");
    file->wants_gnu |= opw_file_with_word(scope, path, features) != NULL;
  }
  file->tokens = tokens;
}

/* Gives the message of a job that fails, or NULL. */
static const char *attempt(reading *r, opw_job *job) {
  opw_error *outer = r->scope->error;
  opw_error error = {0};
  const opw_status status = opw_scope_run(r->scope, job, r, &error);
  r->scope->error = outer;
  if (status == OPW_NO_MEMORY) opw_raise_no_memory(r->scope);
  return status ? opw_format(r->scope, "%s", error.message) : NULL;
}

static int add_file(reading *r, opw_kernel_file file) {
  int count = r->count;
  *OPW_PUSH(r->scope, r->definitions, count) = *file.schema->definition;
  r->file = OPW_PUSH(r->scope, r->files, r->count);
  *r->file = file;
  if (file.derived || r->preprocessed) r->file->refusal = attempt(r, read_tokens);
  return r->count - 1;
}

static int add_derived(reading *r, int forward, opw_link link) {
  opw_scope *scope = r->scope;
  const opw_kernel_file from = r->files[forward];
  if (from.refusal) opw_raise(scope, OPW_NOWHERE, "%s", from.refusal);
  opw_derived *made = OPW_NEW(scope, opw_derived, 1);
  *made = opw_derive_kernel(scope, from.schema, link, from.tokens);
  made->definition.as_written = from.schema->definition->as_written;
  const char *name = made->definition.name;
  const opw_schema *own = opw_library_find(&r->project->library, name);
  if (own)
    opw_raise(scope, own->definition->at,
              "%s would be derived under this name; to use this operator, write %s: %s", name,
              opw_link_key(link), name);
  *(link == OPW_GRAD ? &r->definitions[forward].grad : &r->definitions[forward].tangent) =
      (opw_entry){.rule = name, .rule_at = made->definition.at};
  return add_file(r, (opw_kernel_file){opw_schema_compile(scope, &made->definition), from.owner,
                                       opw_format(scope, OPW_DERIVED "/%s.c", name), made->kernel});
}

/* A tangent that the user has written wins. */
static void add_derivatives(opw_scope *scope, void *data) {
  reading *r = data;
  const int forward = r->count - 1;
  const opw_schema *schema = r->files[forward].schema;
  const bool all = opw_derivation_of(&r->project->library, schema) == OPW_DERIVES_ALL;
  const char *source = r->files[forward].source;
  if (!r->preprocessed)
    opw_raise(scope, (opw_place){.file = opw_path(scope, r->folder, source)},
              opw_exists(source) ? "the C compiler cannot preprocess it" : "there is no such file");
  for (opw_link link = OPW_GRAD;
       link < (all && !schema->definition->tangent.rule ? OPW_LINK_COUNT : OPW_TANGENT); link++) {
    const int first = add_derived(r, forward, link);
    for (opw_link second = OPW_GRAD; all && second < OPW_LINK_COUNT; second++)
      add_derived(r, first, second);
  }
  r->derives = true;
}

static void vectorise_all(opw_scope *scope, opw_kernel_file *file) {
  if (!file->tokens.items || file->schema->definition->as_written) return;
  file->variants = OPW_NEW(scope, opw_vectorised, file->schema->variant_count);
  for (int i = 0; i < file->schema->variant_count; i++)
    file->variants[i] = opw_vectorise_kernel(scope, file->schema, i, file->tokens);
}

static const char *warn_of_ignored(opw_scope *scope, const opw_kernel_file *file,
                                   const char *folder) {
  const char *path = opw_kernel_path(scope, file->schema);
  if (!file->derived || !opw_exists(path)) return NULL;
  const char *name = file->schema->name;
  return opw_format(scope,
                    "%s: this file is not used, since %s has `grad: %s`, which derives %s; remove "
                    "it, or add %s to ops.yaml as `opwright show` prints it, and name it in grad:",
                    opw_path(scope, folder, path), file->owner->name,
                    file->owner->definition->grad.rule, name, name);
}

opw_kernel_files opw_read_kernels(opw_scope *scope, const opw_project *project, const char *folder,
                                  const char *const *preprocessed) {
  const opw_library *library = &project->library;
  opw_kernel_files kernels = {*project, .flag = flag_against_vectors(scope, project)};
  reading r = {scope, project, folder};
  for (int i = 0; i < library->count; i++) {
    const opw_schema *schema = library->ops[i];
    r.preprocessed = preprocessed[i];
    add_file(&r, (opw_kernel_file){schema, schema, opw_kernel_path(scope, schema)});
    const char *failure =
        !kernels.failed && opw_derivation_of(library, schema) ? attempt(&r, add_derivatives) : NULL;
    if (!failure) continue;
    kernels.failed = opw_kernel_path(scope, schema);
    kernels.failure = opw_format(scope,
                                 "%s\n`grad: %s` cannot derive %s for that reason. Change it, or "
                                 "write the gradient as an operator and name that in grad:",
                                 failure, schema->definition->grad.rule, schema->name);
    r.count = 0;
    r.derives = false;
    i = -1; /* start again, with none derived */
  }
  if (r.derives) {
    kernels.project.library =
        opw_library_compile(scope, library->name, library->at, r.definitions, r.count);
    opw_check_buildable(scope, &kernels.project.library);
    kernels.project.source = opw_write_ops_yaml(scope, &kernels.project);
  }
  kernels.files = r.files;
  for (int i = 0; i < r.count; i++) {
    r.files[i].schema = kernels.project.library.ops[i];
    if (!kernels.flag) vectorise_all(scope, &r.files[i]);
    if (!kernels.ignored) kernels.ignored = warn_of_ignored(scope, &r.files[i], folder);
  }
  return kernels;
}

bool opw_has_vectors(const opw_kernel_file *file) {
  for (int i = 0; file->variants && i < file->schema->variant_count; i++) {
    if (file->variants[i].body) return true;
  }
  return false;
}

const char *opw_vector_path(opw_scope *scope, const opw_kernel_file *file, int variant) {
  if (!file->variants || !file->variants[variant].body) return NULL;
  const char *types = opw_variant_text(scope, file->schema, variant, NULL, "-");
  return opw_format(scope, OPW_VECTORS "/%s%s%s.c", file->schema->name, *types ? "-" : "", types);
}

static opw_bytes vector_file(opw_scope *scope, const opw_kernel_file *file, int variant) {
  const opw_vectorised *made = &file->variants[variant];
  const char *types = opw_variant_text(scope, file->schema, variant, " = ", ", ");
  /* The user's file may have T_vec helpers that the kernel does not call. */
  const bool short_math =
      !made->long_math &&
      (file->derived || !opw_file_with_word(scope, file->source, "opw_v[a-z0-9_]+"));
  return OPW_RENDER(
      scope, "native/vectors.c.in", {"name", file->schema->name}, {"source", file->source},
      {"body", made->body}, {"types", opw_format(scope, "%s%s", *types ? ", for " : "", types)},
      {"defines",
       opw_format(scope, "%s%s",
                  file->wants_gnu ? "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n" : "",
                  short_math ? "#define OPW_SHORT_MATH\n" : "")},
      {"undefines", file->wants_gnu ? "#undef _GNU_SOURCE\n#undef _DEFAULT_SOURCE\n#undef "
                                      "_XOPEN_SOURCE\n#undef _POSIX_C_SOURCE\n"
                                    : ""});
}

void opw_write_kernels(opw_scope *scope, const opw_kernel_files *kernels) {
  opw_table written = {0};
  for (const opw_kernel_file *file = kernels->files;
       file < kernels->files + kernels->project.library.count; file++) {
    if (file->derived)
      opw_write_file(scope, file->source, (opw_bytes){file->derived, strlen(file->derived)});
    opw_table_put(scope, &written, file->source, file);
    for (int variant = 0; variant < file->schema->variant_count; variant++) {
      const char *path = opw_vector_path(scope, file, variant);
      if (!path) continue;
      opw_write_file(scope, path, vector_file(scope, file, variant));
      opw_table_put(scope, &written, path, file);
    }
  }
  opw_remove_stale(scope, OPW_DERIVED, &written, "// Derived");
  opw_remove_stale(scope, OPW_VECTORS, &written, OPW_GENERATED_MARK);
}
