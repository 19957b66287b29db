#include "build/gpu_kernels.h"

#include "base/file.h"
#include "base/keywords.h"
#include "base/output.h"
#include "build/fields.h"
#include "build/generate.h"
#include "build/stale.h"
#include "support/embedded.h"

const char *opw_written_cuda(opw_scope *scope, const opw_schema *schema) {
  const char *source = opw_format(scope, "kernels/%s.cu", schema->name);
  return opw_exists(source) ? source : NULL;
}

static bool is_dynamic(const opw_schema *schema) {
  bool dynamic = schema->takes_any || schema->gives_any;
  for (int i = 0; i < schema->attr_count; i++) dynamic |= schema->attrs[i].kind == OPW_GRAPH;
  return dynamic;
}

static const opw_field *field_with_keyword(opw_scope *scope, const opw_schema *schema) {
  const opw_field *fields = opw_kernel_fields(scope, schema);
  for (const opw_field *field = fields; field < fields + schema->slot_count; field++) {
    if (field->name && opw_is_cpp_keyword(field->name)) return field;
  }
  return NULL;
}

static void check_written(opw_scope *scope, const opw_schema *schema) {
  if (is_dynamic(schema)) {
    opw_raise(scope, schema->definition->at,
              "%s has 'any' or a graph, which run only on the CPU; remove kernels/%s.cu",
              schema->name, schema->name);
  }
  const opw_field *field = field_with_keyword(scope, schema);
  if (field) {
    opw_raise(scope, field->at,
              "'%s' cannot be %s with a CUDA kernel: it is a keyword of C++; choose another name",
              field->name, field->what);
  }
}

/* What rules a GPU out before the kernel is looked at; else NULL. */
static const char *obstacle_to(opw_scope *scope, const opw_kernel_files *kernels,
                               const opw_kernel_file *file) {
  const opw_schema *schema = file->schema;
  const opw_field *field = field_with_keyword(scope, schema);
  const char *flag = opw_flag_among(scope, &kernels->project, OPW_CHANGING_C);
  if (is_dynamic(schema)) return "it has 'any' or a graph";
  if (field) return opw_format(scope, "its name '%s' is a keyword of C++", field->name);
  if (opw_find_entry(schema->definition->callback_names, "devices") != OPW_NO_INDEX)
    return "its `devices:` callback may leave any operand on the host; use `on host` instead";
  if (flag) return opw_format(scope, "%s changes what its C means", flag);
  if (file->refusal) return file->refusal;
  return file->tokens.items ? NULL : opw_format(scope, "%s cannot be read", file->source);
}

static const char *write_variant(opw_scope *scope, const opw_kernel_file *file, int variant,
                                 const char *text) {
  const opw_schema *schema = file->schema;
  const char *ending = opw_variant_text(scope, schema, variant, NULL, "-");
  const char *types = opw_variant_text(scope, schema, variant, " = ", ", ");
  const char *path =
      opw_format(scope, OPW_GENERATED_CUDA "/%s%s%s.cu", schema->name, *ending ? "-" : "", ending);
  opw_write_file(
      scope, path,
      OPW_RENDER(scope, "native/cuda.cu.in", {"name", schema->name}, {"source", file->source},
                 {"types", opw_format(scope, "%s%s", *types ? ", for " : "", types)},
                 {"text", text}));
  return path;
}

/* A host places an operator whatever its types, so all of them run on a GPU or none does. */
static void generate(const opw_kernel_files *kernels, opw_kernel_file *file, opw_text *notes) {
  opw_scope *scope = notes->scope;
  const opw_schema *schema = file->schema;
  opw_cuda_kernel *made = OPW_NEW(scope, opw_cuda_kernel, schema->variant_count);
  const char *obstacle = obstacle_to(scope, kernels, file);
  for (int i = 0; i < schema->variant_count && !obstacle; i++) {
    made[i] = opw_make_cuda_kernel(scope, schema, i, file->tokens);
    obstacle = made[i].refusal;
  }
  if (obstacle) {
    opw_text_add(notes, "%s stays on the CPU: %s\n", schema->name, obstacle);
    return;
  }
  if (made->serial)
    opw_text_add(notes, "%s runs on one thread of the GPU; give it `batch:` or `parallel:`\n",
                 schema->name);
  for (int i = 0; i < schema->variant_count; i++)
    opw_words_add(scope, &file->cuda, write_variant(scope, file, i, made[i].text));
}

const char *opw_make_gpu_kernels(opw_scope *scope, opw_kernel_files *kernels) {
  opw_text notes = opw_text_new(scope);
  opw_table wanted = {0};
  for (opw_kernel_file *file = kernels->files;
       file < kernels->files + kernels->project.library.count; file++) {
    const char *written = opw_written_cuda(scope, file->schema);
    if (written) {
      check_written(scope, file->schema);
      for (int i = 0; i < file->schema->variant_count; i++)
        opw_words_add(scope, &file->cuda, written);
    } else {
      generate(kernels, file, &notes);
    }
    for (int i = 0; i < file->cuda.count; i++)
      opw_table_put(scope, &wanted, file->cuda.items[i], file);
  }
  opw_remove_stale(scope, OPW_GENERATED_CUDA, &wanted, OPW_GENERATED_MARK);
  return notes.chars;
}
