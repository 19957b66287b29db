/* The container of Excel's old workbooks. */
#ifndef OPW_DEFINITIONS_SHEETS_COMPOUND_FILE_H
#define OPW_DEFINITIONS_SHEETS_COMPOUND_FILE_H

#include "base/text.h"

/* The little-endian number of `size` bytes at `offset`; zero past the end. */
uint32_t opw_little_endian(opw_bytes bytes, size_t offset, size_t size);

/* As much as can be had of the stream with one of the names in `spaced`. */
opw_bytes opw_read_compound_stream(opw_scope *scope, opw_bytes file, const char *spaced);

#endif
