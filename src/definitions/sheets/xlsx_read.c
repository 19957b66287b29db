#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "definitions/sheets/workbook.h"
#include "support/formats/zip.h"

typedef struct reader reader;

/* What to do at the start and the end of each element of one part. */
typedef struct {
  void (*start)(reader *r, const char *tag, const char **attributes);
  void (*end)(reader *r, const char *tag);
} part_handlers;

struct reader {
  opw_scope *scope;
  const char *path;
  opw_zip *archive;
  part_handlers handlers;
  int depth;
  opw_text text;
  bool in_text, in_phonetics;
  opw_table targets; /* of the workbook's relationships */
  const char *strings_part;
  opw_words strings, sheet_parts;
  opw_workbook workbook;
  opw_sheet *sheet;
  int row, column, total_rows;
  char type;
  bool formula;
};

enum { MAX_DEPTH = 64 };

static _Noreturn void refuse(const reader *r, const char *fault) {
  opw_raise(r->scope, (opw_place){.file = r->path}, "the workbook is damaged: %s; save it again",
            fault);
}

static void check_limit(const reader *r, int count, int most, const char *what) {
  if (count > most)
    opw_raise(r->scope, (opw_place){.file = r->path}, "the workbook has more than %d %s", most,
              what);
}

static const char *local_name(const char *name) {
  const char *colon = strchr(name, ':');
  return colon ? colon + 1 : name;
}

static const char *attribute(const char **attributes, const char *name) {
  for (; *attributes; attributes += 2) {
    if (strcmp(local_name(*attributes), name) == 0) return attributes[1];
  }
  return "";
}

static void on_start(void *data, const char *name, const char **attributes) {
  reader *r = data;
  const char *tag = local_name(name);
  check_limit(r, ++r->depth, MAX_DEPTH, "levels of XML");
  r->in_phonetics |= strcmp(tag, "rPh") == 0;
  r->in_text = !r->in_phonetics && opw_is_among(tag, "t v");
  r->handlers.start(r, tag, attributes);
}

static void on_end(void *data, const char *name) {
  reader *r = data;
  r->depth--;
  r->in_text = false;
  r->in_phonetics &= strcmp(local_name(name), "rPh") != 0;
  if (r->handlers.end) r->handlers.end(r, local_name(name));
  if (opw_is_among(local_name(name), "c si")) r->text.length = 0;
}

static void on_text(void *data, const char *text, int length) {
  reader *r = data;
  if (r->in_text) opw_text_add_bytes(&r->text, text, (size_t)length);
}

static void on_doctype(void *data, const char *name, const char *system, const char *public,
                       int subset) {
  (void)name, (void)system, (void)public, (void)subset;
  refuse(data, "it declares entities");
}

static void free_parser(void *parser) { XML_ParserFree(parser); }

/* A handler may raise: all that expat has allocated is reachable from the parser. */
static void read_part(reader *r, const char *name, part_handlers handlers) {
  const opw_bytes bytes = opw_read_zip_entry(r->archive, name);
  XML_Parser parser = XML_ParserCreate(NULL);
  if (!parser) opw_raise_no_memory(r->scope);
  opw_defer(r->scope, free_parser, parser);
  r->handlers = handlers;
  XML_SetUserData(parser, r);
  XML_SetElementHandler(parser, on_start, on_end);
  XML_SetCharacterDataHandler(parser, on_text);
  XML_SetStartDoctypeDeclHandler(parser, on_doctype);
  if (XML_Parse(parser, bytes.data, (int)bytes.size, true) != XML_STATUS_OK)
    refuse(r, XML_ErrorString(XML_GetErrorCode(parser)));
}

static void start_relationship(reader *r, const char *tag, const char **attributes) {
  if (strcmp(tag, "Relationship") != 0) return;
  const char *target = attribute(attributes, "Target");
  const char *part =
      opw_format(r->scope, *target == '/' ? "%s" : "xl/%s", target + (*target == '/'));
  if (opw_ends_with(attribute(attributes, "Type"), "/sharedStrings")) r->strings_part = part;
  opw_table_put(r->scope, &r->targets, opw_format(r->scope, "%s", attribute(attributes, "Id")),
                part);
}

static void start_listed_sheet(reader *r, const char *tag, const char **attributes) {
  if (strcmp(tag, "sheet") != 0) return;
  const char *part = opw_table_get(&r->targets, attribute(attributes, "id"));
  if (!part) refuse(r, "a sheet is missing");
  check_limit(r, r->workbook.count + 1, OPW_MAX_SHEETS, "sheets");
  opw_words_add(r->scope, &r->sheet_parts, part);
  OPW_PUSH(r->scope, r->workbook.sheets, r->workbook.count)->name =
      opw_format(r->scope, "%s", attribute(attributes, "name"));
}

/* Excel writes a control character, a carriage return say, as _x000D_. */
static const char *gathered_text(const reader *r) {
  char *text = opw_copy(r->scope, r->text.chars, r->text.length);
  char *to = text;
  for (const char *from = text; *from; from++) {
    char *end = NULL;
    const long code = opw_starts_with(from, "_x00") ? strtol(from + 2, &end, 16) : 0;
    const bool escaped = end == from + 6 && *end == '_' && code > 0 && code < 128;
    *to++ = (char)(escaped ? code : *from);
    if (escaped) from = end;
  }
  *to = '\0';
  return text;
}

static void start_nothing(reader *r, const char *tag, const char **attributes) {
  (void)r, (void)tag, (void)attributes;
}

static void end_string(reader *r, const char *tag) {
  if (strcmp(tag, "si") == 0) opw_words_add(r->scope, &r->strings, gathered_text(r));
}

/* "C12". Gives what follows it. */
static const char *read_reference(const char *text, int *out_row, int *out_column) {
  int column = 0;
  for (int i = 0; i < 3 && *text >= 'A' && *text <= 'Z'; i++)
    column = 26 * column + *text++ - 'A' + 1;
  char *end = NULL;
  const long row = strtol(text, &end, 10);
  *out_row = row > 0 && row <= 1 << 20 ? (int)row : 0;
  *out_column = column - 1;
  return end;
}

static void spread_merged(reader *r, const char *range) {
  int first = 0;
  int last = 0;
  int column = 0;
  int unused = 0;
  range = read_reference(range, &first, &column);
  read_reference(range + (*range == ':'), &last, &unused);
  opw_merge_cells(r->scope, r->path, r->sheet, first, last, column);
}

static void start_in_sheet(reader *r, const char *tag, const char **attributes) {
  const char *reference = attribute(attributes, "r");
  if (strcmp(tag, "row") == 0) {
    r->row++;
    r->column = -1;
    if (*reference) read_reference(reference, &r->row, &r->column);
  } else if (strcmp(tag, "c") == 0) {
    r->column++;
    if (*reference) read_reference(reference, &r->row, &r->column);
    const char *type = attribute(attributes, "t");
    r->type = (char)(!*type ? 'n' : type[1] ? 't' : *type);
    r->formula = false;
  } else if (strcmp(tag, "f") == 0) {
    r->formula = true;
  } else if (strcmp(tag, "mergeCell") == 0) {
    spread_merged(r, attribute(attributes, "ref"));
  }
}

static void end_in_sheet(reader *r, const char *tag) {
  if (strcmp(tag, "c") != 0) return;
  if (!r->text.length && !(r->formula && r->type == 'n')) return;
  const char *text = gathered_text(r);
  if (!*text) text = OPW_UNSAVED_FORMULA;
  if (r->type == 's') {
    const long index = strtol(text, NULL, 10);
    if (index < 0 || index >= r->strings.count) refuse(r, "a cell's text is missing");
    text = r->strings.items[index];
  }
  if (r->type == 'b') text = *text == '0' ? "FALSE" : "TRUE";
  if (r->type == 'n' && r->text.length && strpbrk(text, ".eE"))
    text = opw_format(r->scope, OPW_CELL_NUMBER, strtod(text, NULL));
  opw_set_cell(r->scope, r->path, r->sheet, r->row, r->column, text);
  check_limit(r, r->total_rows + r->sheet->row_count, OPW_MAX_SHEET_ROWS, "rows");
}

opw_workbook opw_read_xlsx(opw_scope *scope, const char *path) {
  reader r = {scope, path, opw_open_zip(scope, path, OPW_MAX_UNZIPPED_BYTES),
              .text = opw_text_new(scope)};
  read_part(&r, "xl/_rels/workbook.xml.rels", (part_handlers){start_relationship});
  read_part(&r, "xl/workbook.xml", (part_handlers){start_listed_sheet});
  if (r.strings_part) read_part(&r, r.strings_part, (part_handlers){start_nothing, end_string});
  for (int i = 0; i < r.workbook.count; i++) {
    r.sheet = &r.workbook.sheets[i];
    r.row = 0;
    read_part(&r, r.sheet_parts.items[i], (part_handlers){start_in_sheet, end_in_sheet});
    r.total_rows += r.sheet->row_count;
  }
  return r.workbook;
}
