/* The definition formats. What a reader accepts goes on to a writer or a generator. */
#include <string.h>

#include "base/file.h"
#include "build/generate.h"
#include "build/wheel/wheel.h"
#include "definitions/files.h"
#include "fuzz.h"
#include "reports/description.h"
#include "reports/markdown.h"
#include "schema/compile/listing.h"
#include "support/formats/zip.h"
#include "vendors/ascend/ascend.h"
#include "vendors/gaudi/gaudi.h"

static const char *const paths[] = {[OPW_YAML] = "ops.yaml",
                                    [OPW_IR_JSON] = "ops.json",
                                    [OPW_IR_SHEET] = "ops.xlsx",
                                    [OPW_REGISTER_OP] = "ops.cc",
                                    [OPW_TORCH_SCHEMAS] = "ops.txt"};

typedef struct {
  opw_definitions read;
  opw_bytes input;
  size_t choice;
  opw_text warnings;
} subject;

static void read_written(opw_scope *scope, void *data) {
  subject *s = data;
  s->read = opw_read_definitions(scope, paths[s->choice], NULL, &s->warnings);
}

static void convert(opw_scope *scope, void *data) {
  subject *s = data;
  subject again = {.choice = s->choice % OPW_COUNT(paths), .warnings = s->warnings};
  opw_write_definitions(scope, &s->read.project, (opw_definition_format)again.choice,
                        paths[again.choice], &s->warnings);
  /* Another format may need more names for an operator than the notation allows. */
  const char *said = scope->error->message;
  if (fuzz_accepts(scope, read_written, &again)) {
    fuzz_expect(again.read.count == s->read.count, "no operator is lost");
  } else {
    fuzz_expect(strstr(said, "limit") || strstr(said, "at most"), "what is written reads back: %s",
                said);
  }
}

static void show(opw_scope *scope, void *data) {
  const opw_library *library = &((subject *)data)->read.project.library;
  opw_list_library(scope, library);
  opw_markdown_library(scope, library);
  opw_describe_library(scope, library);
}

static void generate_native(opw_scope *scope, void *data) {
  const opw_project *project = &((subject *)data)->read.project;
  opw_check_buildable(scope, &project->library);
  for (int i = 0; i < project->library.count; i++)
    opw_generate_header(scope, project->library.ops[i]);
  opw_generate_name_probe(scope, &project->library);
  const opw_kernel_files kernels = {*project,
                                    OPW_NEW(scope, opw_kernel_file, project->library.count)};
  for (int i = 0; i < project->library.count; i++)
    kernels.files[i] = (opw_kernel_file){project->library.ops[i], .source = "unwritten.c"};
  if (project->source.data) opw_generate_tables(scope, &kernels, false);
  opw_generate_stub(scope, &project->library, "torch");
}

static void generate_ascend(opw_scope *scope, void *data) {
  static const char *const frameworks[] = {"tf", "onnx", "caffe", "pytorch", "ms"};
  static const char *const units[][2] = {
      {"aicpu", "py"}, {"ai_core-ascend310", "py"}, {"ai_core-ascend910b1", "cpp"}};
  subject *s = data;
  const char *const *unit = units[s->choice % OPW_COUNT(units)];
  const opw_ascend_options options = opw_read_ascend_options(
      scope, frameworks[s->choice % OPW_COUNT(frameworks)], unit[0], unit[1]);
  opw_generate_ascend(&(opw_tree){scope, "unwritten"}, &s->read, &options, &s->warnings);
}

static void generate_gaudi(opw_scope *scope, void *data) {
  subject *s = data;
  opw_generate_gaudi(&(opw_tree){scope, "unwritten"}, &s->read,
                     (opw_gaudi_options){"gaudi2", s->choice % 2}, &s->warnings);
}

static void call(opw_scope *scope, void *data) {
  const subject *s = data;
  const opw_op *op = NULL;
  /* A runtime leaves out an operator that no kernel can take, and registers the rest. */
  if (!opw_list_ops(fuzz_register(scope, &s->read.project.library), &op, 1)) return;
  fuzz_call_operator(scope, op, (opw_bytes){"", 0});
  fuzz_call_operator(scope, op, s->input);
}

/* The input's size picks each step's options, so that mutations keep to one for a while. */
static void read_and_use(opw_scope *scope, const char *path, opw_bytes input) {
  static opw_job *const steps[] = {convert,         show,           generate_native,
                                   generate_ascend, generate_gaudi, call};
  subject s = {.input = input, .choice = input.size, .warnings = opw_text_new(scope)};
  s.read = opw_read_definitions(scope, path, NULL, &s.warnings);
  s.read.folder = NULL; /* so that no file that the input names is opened */
  for (int i = 0; i < OPW_COUNT(steps); i++) fuzz_accepts(scope, steps[i], &s);
}

/* A sheet's input is its XML parts, with form feeds between them, since no mutation of a zip file
 * keeps its checksums. Our own workbooks have no shared strings. */
static const char *const sheet_parts[] = {"xl/worksheets/sheet1.xml", "xl/workbook.xml",
                                          "xl/_rels/workbook.xml.rels", "xl/sharedStrings.xml"};

static void run_sheet(opw_scope *scope, opw_bytes input) {
  opw_zip_entry entries[OPW_COUNT(sheet_parts)];
  opw_bytes rest = input;
  for (int i = 0; i < OPW_COUNT(entries); i++)
    entries[i] = (opw_zip_entry){sheet_parts[i], fuzz_take_part(&rest, "\f")};
  opw_write_zip(scope, paths[OPW_IR_SHEET], entries, OPW_COUNT(entries));
  read_and_use(scope, paths[OPW_IR_SHEET], input);
}

static opw_bytes unzip_sheet(opw_scope *scope, const char *path) {
  opw_zip *archive = opw_open_zip(scope, path, SIZE_MAX);
  opw_text parts = opw_text_new(scope);
  for (int i = 0; i + 1 < OPW_COUNT(sheet_parts); i++)
    opw_text_add(&parts, "%s\f", opw_read_zip_entry(archive, sheet_parts[i]).data);
  return opw_text_bytes(parts);
}

static void add_each_operator(opw_scope *scope, fuzz_seeds *seeds, opw_definition_format format) {
  const opw_library all = fuzz_operators(scope);
  opw_text warnings = opw_text_new(scope);
  for (int i = 0; i < all.count; i++) {
    const opw_project one = {.library = {all.name, .ops = &all.ops[i], .count = 1}};
    opw_write_definitions(scope, &one, format, paths[format], &warnings);
    fuzz_add_seed(scope, seeds,
                  format == OPW_IR_SHEET ? unzip_sheet(scope, paths[format])
                                         : opw_read_file(scope, paths[format], SIZE_MAX));
  }
}

static void seed_sheet(opw_scope *scope, fuzz_seeds *seeds) {
  add_each_operator(scope, seeds, OPW_IR_SHEET);
}
const fuzz_target fuzz_sheet = {"sheet", run_sheet, seed_sheet};

#define TEXT_TARGET(name, format)                                       \
  static void run_##name(opw_scope *scope, opw_bytes input) {           \
    read_and_use(scope, fuzz_save(scope, paths[format], input), input); \
  }                                                                     \
  static void seed_##name(opw_scope *scope, fuzz_seeds *seeds) {        \
    add_each_operator(scope, seeds, format);                            \
  }                                                                     \
  const fuzz_target fuzz_##name = {#name, run_##name, seed_##name}

TEXT_TARGET(yaml, OPW_YAML);
TEXT_TARGET(json, OPW_IR_JSON);
TEXT_TARGET(register_op, OPW_REGISTER_OP);
TEXT_TARGET(torch, OPW_TORCH_SCHEMAS);
