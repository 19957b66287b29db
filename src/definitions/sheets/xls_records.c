/* What freexl leaves out of an old workbook: the values of formulas, and merged cells. */
#include <string.h>

#include "definitions/sheets/compound_file.h"
#include "definitions/sheets/workbook.h"
#include "support/source.h"

enum { FORMULA = 0x06, END = 0x0a, SHEET = 0x85, MERGED = 0xe5, STRING = 0x207, START = 0x809 };

typedef struct {
  opw_scope *scope;
  const char *path;
  opw_bytes stream;
  size_t next;
  uint32_t type;
  opw_bytes record;
  size_t bytes_read; /* sheets may be made to overlap */
} reader;

static bool next_record(reader *r) {
  const size_t size = opw_little_endian(r->stream, r->next + 2, 2);
  if (r->next + 4 + size > r->stream.size || (r->bytes_read += 4 + size) > 4 * r->stream.size)
    return false;
  r->type = opw_little_endian(r->stream, r->next, 2);
  r->record = (opw_bytes){r->stream.data + r->next + 4, size};
  r->next += 4 + size;
  return r->type != END;
}

static int field(const reader *r, size_t offset) {
  return (int)opw_little_endian(r->record, offset, 2);
}

/* Its length, a flag for 16-bit characters, and those. */
static const char *read_text(const reader *r, size_t offset, size_t length_bytes) {
  const size_t width = 1 + (opw_little_endian(r->record, offset + length_bytes, 1) & 1);
  opw_text text = opw_text_new(r->scope);
  size_t at = offset + length_bytes + 1;
  for (size_t left = opw_little_endian(r->record, offset, length_bytes); left--; at += width) {
    uint32_t code = opw_little_endian(r->record, at, width);
    if (code >> 10 == 0xd800 >> 10 && left && left--)
      code =
          0x10000 + (code % 1024 << 10) + opw_little_endian(r->record, at += width, width) % 1024;
    if (!code) break;
    opw_add_character(&text, code, (opw_place){.file = r->path});
  }
  return text.chars;
}

static const char *read_result(reader *r) {
  enum { RESULT = 6, IS_TEXT = 0, IS_TRUTH = 1, IS_ERROR = 2 };
  if (field(r, RESULT + 6) != 0xffff) {
    const uint64_t bits = opw_little_endian(r->record, RESULT, 4) |
                          (uint64_t)opw_little_endian(r->record, RESULT + 4, 4) << 32;
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return opw_format(r->scope, OPW_CELL_NUMBER, number);
  }
  switch (opw_little_endian(r->record, RESULT, 1)) {
    case IS_TRUTH: return opw_little_endian(r->record, RESULT + 2, 1) ? "TRUE" : "FALSE";
    case IS_ERROR: return "#VALUE!";
    case IS_TEXT:
      while (next_record(r)) {
        if (r->type == STRING) return read_text(r, 0, 2);
      }
      return OPW_UNSAVED_FORMULA;
    default: return OPW_UNSAVED_FORMULA; /* scripts save empty text in place of a value */
  }
}

static void copy_rows(const reader *r, const opw_sheet *from, int *next, int last, opw_sheet *to) {
  for (; *next < from->row_count && from->rows[*next].number <= last; ++*next) {
    const opw_row *row = &from->rows[*next];
    for (int i = 0; i < row->width; i++) {
      if (row->cells[i]) opw_set_cell(r->scope, r->path, to, row->number, i, row->cells[i]);
    }
  }
}

/* Merged ranges come after every cell. */
static void complete_sheet(reader *r, opw_sheet *sheet) {
  opw_sheet whole = {sheet->name};
  int copied = 0;
  while (next_record(r)) {
    if (r->type == START && field(r, 2) != 0x10) { /* a chart within the sheet */
      while (next_record(r)) continue;
    } else if (r->type == FORMULA) {
      const int row = field(r, 0) + 1;
      const int column = field(r, 2);
      copy_rows(r, sheet, &copied, row, &whole);
      opw_set_cell(r->scope, r->path, &whole, row, column, read_result(r));
    } else if (r->type == MERGED) {
      copy_rows(r, sheet, &copied, INT32_MAX, &whole);
      for (size_t at = 2; at + 8 <= r->record.size; at += 8)
        opw_merge_cells(r->scope, r->path, &whole, field(r, at) + 1, field(r, at + 2) + 1,
                        field(r, at + 4));
    }
  }
  copy_rows(r, sheet, &copied, INT32_MAX, &whole);
  *sheet = whole;
}

void opw_complete_xls(opw_scope *scope, const char *path, opw_bytes file, opw_workbook workbook) {
  reader r = {scope, path, opw_read_compound_stream(scope, file, "Workbook WORKBOOK")};
  if (!r.stream.size)
    opw_raise(scope, (opw_place){.file = path},
              "this workbook is older than Excel 97, or damaged; save it again as .xlsx");
  while (next_record(&r)) {
    const char *name = r.type == SHEET ? read_text(&r, 6, 1) : NULL;
    for (int i = 0; name && i < workbook.count; i++) {
      if (strcmp(workbook.sheets[i].name, name) != 0) continue;
      const size_t after = r.next;
      r.next = opw_little_endian(r.record, 0, 4);
      complete_sheet(&r, &workbook.sheets[i]);
      r.next = after;
      break;
    }
  }
}
