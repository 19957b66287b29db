/* Changes to a protobuf message, kept beside it so that what stays is never copied in memory. */
#ifndef OPW_PROTO_EDITS_H
#define OPW_PROTO_EDITS_H

#include <stdio.h>

#include "proto/wire.h"

/* Starts zeroed. */
typedef struct {
  struct opw_edit *items;
  int64_t count;
} opw_edits;

/* `old` is what a field holds, at any depth, in its place in the message. The bytes are borrowed.
 * Edits may come in any order, but none may lie in a field that is replaced or removed. */
void opw_edit_replace(opw_scope *scope, opw_edits *edits, opw_bytes old, opw_bytes fresh);
void opw_edit_remove(opw_scope *scope, opw_edits *edits, opw_bytes old);
/* Here `old` may also be the whole message. */
void opw_edit_append(opw_scope *scope, opw_edits *edits, opw_bytes old, opw_bytes fields);

/* The message with its edits, and with the lengths around them made right. */
typedef struct {
  opw_bytes *pieces;
  size_t count, size;
} opw_spliced;

opw_spliced opw_splice(opw_scope *scope, opw_edits *edits, opw_bytes message);
opw_bytes opw_edited_bytes(opw_scope *scope, opw_edits *edits, opw_bytes message);

/* An opw_file_writer, for an opw_spliced. */
bool opw_write_spliced(FILE *file, void *spliced);

#endif
