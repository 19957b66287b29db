#include "definitions/sheets/workbook.h"

#include <stdlib.h>
#include <string.h>

static void put(opw_scope *scope, opw_row *row, int column, const char *text) {
  enum { USUAL_WIDTH = 12 };
  if (column >= row->width) {
    const int width = column < USUAL_WIDTH ? USUAL_WIDTH : 2 * column;
    const char **cells = OPW_NEW(scope, const char *, width);
    if (row->width) memcpy(cells, row->cells, (size_t)row->width * sizeof *cells);
    *row = (opw_row){row->number, width, cells};
  }
  row->cells[column] = text;
}

void opw_set_cell(opw_scope *scope, const char *path, opw_sheet *sheet, int number, int column,
                  const char *text) {
  if (!*text) return;
  if (column < 0 || column >= OPW_MAX_SHEET_COLUMNS)
    opw_raise(scope, (opw_place){.file = path},
              "a cell is in none of a sheet's %d columns; save the workbook again",
              OPW_MAX_SHEET_COLUMNS);
  const int last = sheet->row_count ? sheet->rows[sheet->row_count - 1].number : 0;
  if (number < last || number < 1)
    opw_raise(scope, (opw_place){.file = path},
              "the rows are out of order; save the workbook again");
  if (number > last && sheet->row_count == OPW_MAX_SHEET_ROWS)
    opw_raise(scope, (opw_place){.file = path}, "a sheet has at most %d rows that are not empty",
              OPW_MAX_SHEET_ROWS);
  if (number > last) OPW_PUSH(scope, sheet->rows, sheet->row_count)->number = number;
  put(scope, &sheet->rows[sheet->row_count - 1], column, text);
}

static int compare_rows(const void *a, const void *b) {
  return ((const opw_row *)a)->number - ((const opw_row *)b)->number;
}

void opw_merge_cells(opw_scope *scope, const char *path, opw_sheet *sheet, int first, int last,
                     int column) {
  enum { MOST_MERGED = 64 * OPW_MAX_SHEET_ROWS };
  if (!sheet->row_count) return;
  opw_row *row =
      bsearch(&(opw_row){first}, sheet->rows, (size_t)sheet->row_count, sizeof *row, compare_rows);
  const char *text = row ? opw_cell(row, column) : NULL;
  for (; text && row < sheet->rows + sheet->row_count && row->number <= last; row++) {
    if (++sheet->merged > MOST_MERGED)
      opw_raise(scope, (opw_place){.file = path}, "merged cells overlap; save the workbook again");
    put(scope, row, column, text);
  }
}
