/* Spreadsheets, as rows of text. */
#ifndef OPW_DEFINITIONS_SHEETS_WORKBOOK_H
#define OPW_DEFINITIONS_SHEETS_WORKBOOK_H

#include "base/text.h"

enum {
  OPW_MAX_SHEET_COLUMNS = 1 << 14, /* as in Excel */
  OPW_MAX_SHEET_ROWS = 1 << 17,
  OPW_MAX_SHEETS = 1024,
  OPW_MAX_UNZIPPED_BYTES = 64 << 20,
};

/* A number is as it would be typed, and a truth value is TRUE or FALSE, or else 1 or 0. */
typedef struct {
  int number, width;
  const char **cells; /* NULL where empty */
} opw_row;

static inline const char *opw_cell(const opw_row *row, int column) {
  return column >= 0 && column < row->width ? row->cells[column] : NULL;
}

typedef struct {
  const char *name;
  opw_row *rows; /* those that have anything, in order */
  int row_count;
  int merged; /* cells that have another's value */
} opw_sheet;

typedef struct {
  opw_sheet *sheets;
  int count;
} opw_workbook;

/* Each of a merged range's rows has its value, in its first column. */
opw_workbook opw_read_xlsx(opw_scope *scope, const char *path);
opw_workbook opw_read_xls(opw_scope *scope, const char *path, opw_bytes file);

/* TRUE and FALSE become truth values, and every other cell is text, never a formula. */
void opw_write_xlsx(opw_scope *scope, const char *path, const opw_sheet *sheet);

/* For readers. `number` is no less than the last. */
void opw_set_cell(opw_scope *scope, const char *path, opw_sheet *sheet, int number, int column,
                  const char *text);
/* Gives the rows from `first` to `last` what the first has in that column. */
void opw_merge_cells(opw_scope *scope, const char *path, opw_sheet *sheet, int first, int last,
                     int column);
/* Adds what freexl does not read. */
void opw_complete_xls(opw_scope *scope, const char *path, opw_bytes file, opw_workbook workbook);
/* A spreadsheet shows 15 digits, and saves 17. */
#define OPW_CELL_NUMBER "%.15g"
/* As scripts write them. */
#define OPW_UNSAVED_FORMULA "=(a formula with no saved value)"

#endif
