#include "proto/edits.h"

#include <stdlib.h>

/* No two fields' contents start at one place, so that is what names a field. */
typedef struct opw_edit {
  enum { REPLACE, REMOVE, APPEND } action;
  const char *start;
  opw_bytes fresh;
  int64_t order;
} edit;

static void add(opw_scope *scope, opw_edits *edits, edit added) {
  added.order = edits->count;
  *OPW_PUSH(scope, edits->items, edits->count) = added;
}

void opw_edit_replace(opw_scope *scope, opw_edits *edits, opw_bytes old, opw_bytes fresh) {
  add(scope, edits, (edit){REPLACE, old.data, fresh});
}

void opw_edit_remove(opw_scope *scope, opw_edits *edits, opw_bytes old) {
  add(scope, edits, (edit){REMOVE, old.data});
}

void opw_edit_append(opw_scope *scope, opw_edits *edits, opw_bytes old, opw_bytes fields) {
  if (fields.size) add(scope, edits, (edit){APPEND, old.data, fields});
}

typedef struct {
  opw_scope *scope;
  const edit *next, *end;
  opw_spliced out;
} splicer;

static void add_piece(splicer *s, opw_bytes piece) {
  *OPW_PUSH(s->scope, s->out.pieces, s->out.count) = piece;
  s->out.size += piece.size;
}

/* A key and a length are a varint field but for the type, which is in the first byte. */
static opw_bytes field_head(opw_scope *scope, uint64_t field, size_t length) {
  opw_text head = opw_text_new(scope);
  opw_put_varint(&head, (int)field, length);
  head.chars[0] |= OPW_WIRE_BYTES;
  return opw_text_bytes(head);
}

static void splice_message(splicer *s, opw_bytes message);

static void splice_field(splicer *s, const opw_wire *wire) {
  const bool whole = s->next->start == wire->bytes.data && s->next->action != APPEND;
  const edit *own = whole ? s->next++ : NULL;
  if (own && own->action == REMOVE) return;
  const size_t head = s->out.count;
  const size_t before = s->out.size;
  add_piece(s, (opw_bytes){"", 0});
  if (own) {
    add_piece(s, own->fresh);
  } else {
    splice_message(s, wire->bytes);
  }
  s->out.pieces[head] = field_head(s->scope, wire->field, s->out.size - before);
  s->out.size += s->out.pieces[head].size;
}

static void splice_message(splicer *s, opw_bytes message) {
  const edit *appended = s->next;
  while (s->next != s->end && s->next->start == message.data) s->next++;
  const edit *after_appended = s->next;
  const char *unwritten = message.data;
  for (opw_wire wire = opw_wire_open(s->scope, message);
       s->next != s->end && opw_wire_next(&wire);) {
    if (s->next->start > wire.rest.data) continue;
    add_piece(s, (opw_bytes){unwritten, (size_t)(wire.whole.data - unwritten)});
    unwritten = wire.rest.data;
    splice_field(s, &wire);
  }
  add_piece(s, (opw_bytes){unwritten, (size_t)(message.data + message.size - unwritten)});
  for (; appended != after_appended; appended++) add_piece(s, appended->fresh);
}

static int by_place(const void *left, const void *right) {
  const edit *a = left;
  const edit *b = right;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return (a->order > b->order) - (a->order < b->order);
}

opw_spliced opw_splice(opw_scope *scope, opw_edits *edits, opw_bytes message) {
  splicer s = {scope};
  if (edits->count) {
    qsort(edits->items, (size_t)edits->count, sizeof(edit), by_place);
    s = (splicer){scope, edits->items, edits->items + edits->count};
  }
  splice_message(&s, message);
  return s.out;
}

opw_bytes opw_edited_bytes(opw_scope *scope, opw_edits *edits, opw_bytes message) {
  if (!edits->count) return message;
  const opw_spliced spliced = opw_splice(scope, edits, message);
  opw_text text = opw_text_new(scope);
  for (size_t i = 0; i < spliced.count; i++)
    opw_text_add_bytes(&text, spliced.pieces[i].data, spliced.pieces[i].size);
  return opw_text_bytes(text);
}

bool opw_write_spliced(FILE *file, void *spliced) {
  const opw_spliced *s = spliced;
  bool written = true;
  for (size_t i = 0; written && i < s->count; i++)
    written = fwrite(s->pieces[i].data, 1, s->pieces[i].size, file) == s->pieces[i].size;
  return written;
}
