/* The workbooks of Excel 97 to 2003.
 *
 * freexl crashes on some damaged ones, so it runs in a child process. That sends records, each
 * ending in a NUL: "row column text" for a cell, and row 0 for the name of the next sheet. */
#include <freexl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "definitions/sheets/workbook.h"
#include "support/process.h"

static void send_cell(unsigned row, unsigned column, const FreeXL_CellValue *cell) {
  if (cell->type == FREEXL_CELL_NULL) return;
  printf("%u %u ", row + 1, column);
  if (cell->type == FREEXL_CELL_INT || cell->type == FREEXL_CELL_DOUBLE) {
    printf(OPW_CELL_NUMBER,
           cell->type == FREEXL_CELL_INT ? cell->value.int_value : cell->value.double_value);
  } else if (cell->value.text_value) {
    fputs(cell->value.text_value, stdout);
  }
  putchar('\0');
}

static bool send_sheet(const void *handle, unsigned short index) {
  const char *name = NULL;
  unsigned rows = 0;
  unsigned short columns = 0;
  if (freexl_get_worksheet_name(handle, index, &name) ||
      freexl_select_active_worksheet(handle, index) ||
      freexl_worksheet_dimensions(handle, &rows, &columns)) {
    return false;
  }
  printf("0 0 %s%c", name ? name : "", '\0');
  for (unsigned row = 0; row < rows; row++) {
    for (unsigned short column = 0; column < columns; column++) {
      FreeXL_CellValue cell;
      if (freexl_get_cell_value(handle, row, column, &cell)) return false;
      send_cell(row, column, &cell);
    }
  }
  return true;
}

static int send_workbook(void *path) {
  enum { MOST_SECONDS = 5 };
  setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
  close(STDERR_FILENO);
  const void *handle = NULL;
  unsigned count = 0;
  bool sound = freexl_open(path, &handle) == FREEXL_OK &&
               !freexl_get_info(handle, FREEXL_BIFF_SHEET_COUNT, &count) && count <= OPW_MAX_SHEETS;
  for (unsigned short i = 0; sound && i < count; i++) sound = send_sheet(handle, i);
  return sound && !fflush(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static opw_bytes receive_records(opw_scope *scope, const char *path) {
  opw_piped_child *reader = OPW_NEW(scope, opw_piped_child, 1);
  opw_start_piped(scope, path, send_workbook, (void *)path, reader);
  opw_text records = opw_text_new(scope);
  char block[1 << 16];
  for (size_t count; (count = fread(block, 1, sizeof block, reader->output));)
    opw_text_add_bytes(&records, block, count);
  if (opw_ended_well(opw_finish_piped(scope, path, reader))) return opw_text_bytes(records);
  opw_raise(scope, (opw_place){.file = path},
            "this workbook is damaged, or has a password; save it again as .xlsx");
}

opw_workbook opw_read_xls(opw_scope *scope, const char *path, opw_bytes file) {
  const opw_bytes records = receive_records(scope, path);
  opw_workbook workbook = {0};
  opw_sheet *sheet = NULL;
  for (char *at = (char *)records.data; at < records.data + records.size; at += strlen(at) + 1) {
    const int row = (int)strtol(at, &at, 10);
    const int column = (int)strtol(at, &at, 10);
    at++;
    if (row) {
      opw_set_cell(scope, path, sheet, row, column, at);
    } else {
      (sheet = OPW_PUSH(scope, workbook.sheets, workbook.count))->name = at;
    }
  }
  opw_complete_xls(scope, path, file, workbook);
  return workbook;
}
