/* Ascend's IR as a spreadsheet: a row for each input, output and attribute. */
#ifndef OPW_DEFINITIONS_IR_SHEET_H
#define OPW_DEFINITIONS_IR_SHEET_H

#include "definitions/ir.h"

enum { OP, CLASSIFY, NAME, TYPE, TYPE_RANGE, REQUIRED, DOC, DEFAULT, FORMAT, COLUMN_COUNT };

extern const opw_ir_field opw_sheet_columns[COLUMN_COUNT];

#endif
