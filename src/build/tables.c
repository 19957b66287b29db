/* The constant tables that tell the runtime what a library holds. */
#include "build/c_text.h"
#include "build/exact_name.h"
#include "build/generate.h"
#include "build/mentions.h"
#include "build/recipe.h"
#include "reports/description.h"
#include "runtime/abi/isa.h"
#include "schema/rules/callbacks.h"
#include "support/embedded.h"

const char *opw_variant_text(opw_scope *scope, const opw_schema *schema, int variant,
                             const char *link, const char *separator) {
  opw_text text = opw_text_new(scope);
  for (int i = 0; i < schema->type_count; i++) {
    if (i) opw_text_add(&text, "%s", separator);
    if (link) opw_text_add(&text, "%s%s", schema->types[i].entry->name, link);
    opw_text_add(&text, "%s", opw_dtypes[opw_variant_type(schema, variant, i)].name);
  }
  return text.chars;
}

/* The level stands before the types, so that no two operators' symbols can be equal. */
const char *opw_kernel_symbol(opw_scope *scope, const opw_schema *schema, int variant,
                              const char *level) {
  return opw_format(scope, "opw_copy_%s_%s_%s", schema->name, level,
                    opw_variant_text(scope, schema, variant, NULL, "_"));
}

const char *opw_callback_declarations(opw_scope *scope, const opw_definition *op) {
  opw_text text = opw_text_new(scope);
#define DECLARE(field, type)                                                                 \
  if (opw_find_entry(op->callback_names, #field) != OPW_NO_INDEX) {                          \
    opw_text_add(&text, #type " %s;\n",                                                      \
                 op->callback_names.items[opw_find_entry(op->callback_names, #field)].rule); \
  }
  OPW_CALLBACKS(DECLARE)
  for (int i = 0; i < op->outputs.count; i++) {
    const char *name = op->outputs.items[i].shape_name;
    if (name) opw_text_add(&text, "opw_shape_function %s;\n", name);
  }
  for (int i = 0; i < op->plugins.count; i++) {
    if (op->plugins.items[i].map_name)
      opw_text_add(&text, "opw_map_function %s;\n", op->plugins.items[i].map_name);
  }
  return text.chars;
}

static void add_copies(opw_text *text, const opw_schema *schema, const char *array,
                       opw_words levels) {
  opw_words symbols = {0};
  for (int level = 0; level < levels.count; level++) {
    for (int variant = 0; variant < schema->variant_count; variant++) {
      opw_words_add(text->scope, &symbols,
                    opw_kernel_symbol(text->scope, schema, variant, levels.items[level]));
    }
  }
  const char *list = opw_words_join(text->scope, symbols, ",\n    ");
  opw_text_add(text, "opw_kernel %s;\n", list);
  opw_text_add(text, "static opw_kernel *const %s[] = {\n    %s};\n", array, list);
}

static void add_operator(opw_text *text, const opw_schema *schema, int index, bool on_device) {
  static const char *const cuda[] = {"cuda"};
  const char *levels[OPW_ISA_COUNT];
  for (int i = 0; i < OPW_ISA_COUNT; i++) levels[i] = opw_isas[i].name;
  add_copies(text, schema, opw_format(text->scope, "opw_kernels_%d", index), OPW_WORDS(levels));
  if (on_device)
    add_copies(text, schema, opw_format(text->scope, "opw_cuda_kernels_%d", index),
               OPW_WORDS(cuda));
  opw_text_add(text, "OPW_DEFINE_THUNKS(%d)\n%s\n", index,
               opw_callback_declarations(text->scope, schema->definition));
}

static void add_section(opw_text *text, const char *key, opw_entries entries) {
  if (!entries.count) return;
  opw_text_add(text, "     .%s = OPW_ENTRIES(", key);
  for (int i = 0; i < entries.count; i++) {
    const opw_entry *entry = &entries.items[i];
    opw_text_add(text, "%s\n         {.name = %s, .rule = %s", i ? "," : "",
                 opw_c_string(text->scope, entry->name), opw_c_string(text->scope, entry->rule));
    if (entry->doc) opw_text_add(text, ", .doc = %s", opw_c_string(text->scope, entry->doc));
    if (entry->shape_name)
      opw_text_add(text, ", .shape = %s, .shape_name = \"%s\"", entry->shape_name,
                   entry->shape_name);
    opw_text_add(text, "}");
  }
  opw_text_add(text, "),\n");
}

static void add_rule(opw_text *text, const char *key, opw_entry entry) {
  if (entry.rule)
    opw_text_add(text, "     .%s = {.rule = %s},\n", key, opw_c_string(text->scope, entry.rule));
}

static void add_names(opw_text *text, const char *key, opw_names names) {
  for (int i = 0; i < names.count; i++) {
    if (!i) opw_text_add(text, "     .%s = OPW_NAMES(", key);
    opw_text_add(text, "%s%s", opw_c_string(text->scope, names.items[i]),
                 i + 1 < names.count ? ", " : "),\n");
  }
}

static void add_plugins(opw_text *text, opw_plugins plugins) {
  if (!plugins.count) return;
  opw_text_add(text, "     .plugins = {(const opw_plugin[]){\n");
  for (const opw_plugin *plugin = plugins.items; plugin < plugins.items + plugins.count; plugin++) {
    opw_text_add(text, "    {.framework = \"%s\", .implementation = %s, .at = {.line = %d},\n",
                 plugin->framework, opw_c_string(text->scope, plugin->implementation),
                 plugin->at.line);
    if (plugin->map_name)
      opw_text_add(text, "     .map = %s, .map_name = \"%s\",\n", plugin->map_name,
                   plugin->map_name);
    add_names(text, "origins", plugin->origins);
    add_names(text, "ignore", plugin->ignore);
    add_section(text, "attrs", plugin->attrs);
    add_section(text, "constants", plugin->constants);
    add_section(text, "inputs", plugin->inputs);
    opw_text_add(text, "    },\n");
  }
  opw_text_add(text, "     }, %d},\n", plugins.count);
}

static void add_definition(opw_text *text, const opw_definition *op) {
  opw_text_add(text, "    {.name = \"%s\",\n     .at = {.line = %d},\n", op->name, op->at.line);
  opw_text_add(text, "     .doc = %s,\n     .inherits = %s,\n", opw_c_string(text->scope, op->doc),
               opw_c_string(text->scope, op->inherits));
  opw_text_add(
      text, "     .is_private = %d, .cross_devices = %d, .no_fillers = %d, .partial_shapes = %d,\n",
      op->is_private, op->cross_devices, op->no_fillers, op->partial_shapes);
  if (op->stateful) opw_text_add(text, "     .stateful = true,\n");
  if (op->integer_angles) opw_text_add(text, "     .integer_angles = true,\n");
  if (op->any_tie) opw_text_add(text, "     .any_tie = true,\n");
  for (int i = 0; i < op->callback_names.count; i++) {
    opw_text_add(text, "     .callbacks.%s = %s,\n", op->callback_names.items[i].name,
                 op->callback_names.items[i].rule);
  }
  add_section(text, "callback_names", op->callback_names);
  add_section(text, "counts", op->counts);
  add_section(text, "in_place", op->in_place);
  add_section(text, "types", op->types);
  add_section(text, "inputs", op->inputs);
  add_section(text, "attrs", op->attrs);
  add_section(text, "outputs", op->outputs);
  add_section(text, "let", op->let);
  add_section(text, "require", op->require);
  add_rule(text, "parallel", op->parallel);
  add_rule(text, "batch", op->batch);
  add_rule(text, "autocast", op->autocast);
  add_rule(text, "flops", op->flops);
  add_rule(text, "grad", op->grad);
  add_rule(text, "tangent", op->tangent);
  add_plugins(text, op->plugins);
  opw_text_add(text, "    },\n");
}

static void add_row(opw_text *text, const opw_schema *schema, int index, bool on_device) {
  opw_text_add(text, "    {&opw_definitions[%d], opw_kernels_%d, %s, %d, %d},\n", index, index,
               on_device ? opw_format(text->scope, "opw_cuda_kernels_%d", index) : "NULL",
               schema->variant_count, schema->slot_count);
}

static bool may_refuse_values(opw_scope *scope, opw_words sources, const opw_kernel_file *file) {
  static const char failing[] = "opw_fail|OPW_FAILED|OPW_INVALID";
  bool may = file->schema->has_contracts || opw_file_with_word(scope, file->source, failing);
  for (int i = 0; i < sources.count && !may; i++)
    may = opw_file_with_word(scope, sources.items[i], failing);
  return may;
}

opw_bytes opw_generate_tables(opw_scope *scope, const opw_kernel_files *kernels, bool cuda) {
  const opw_project *project = &kernels->project;
  const opw_library *library = &project->library;
  opw_text operators = opw_text_new(scope);
  opw_text definitions = opw_text_new(scope);
  opw_text rows = opw_text_new(scope);
  opw_text thunks = opw_text_new(scope);
  const opw_words sources = opw_find_sources(scope, ".", project->sources);
  opw_text refusing = opw_text_new(scope);
  for (int i = 0; i < library->count; i++) {
    opw_text_add(&refusing, "%d", may_refuse_values(scope, sources, &kernels->files[i]));
    const bool on_device = kernels->files[i].cuda.count;
    add_operator(&operators, library->ops[i], i, on_device);
    add_definition(&definitions, library->ops[i]->definition);
    add_row(&rows, library->ops[i], i, on_device);
    opw_text_add(&thunks, "    OPW_THUNKS(%d),\n", i);
  }
  return OPW_RENDER(scope, "native/tables.c.in", {"name", library->name},
                    {"exact", opw_exact_library_name(scope, project)},
                    {"accelerator", cuda ? "&opw_cuda" : "NULL"},
                    {"levels", opw_format(scope, "%d", OPW_ISA_COUNT)},
                    {"types", opw_format(scope, "%d", OPW_DTYPE_COUNT)},
                    {"count", opw_format(scope, "%d", library->count)},
                    {"operators", operators.chars}, {"definitions", definitions.chars},
                    {"rows", rows.chars}, {"refusing", refusing.chars}, {"thunks", thunks.chars},
                    {"description", opw_c_string(scope, opw_describe_library(scope, library))},
                    {"source", opw_c_bytes(scope, project->source)});
}
