/* Protocol buffers' wire format.
 *
 * A built library reads subgraphs and may need only libc, and the static protobuf-c that
 * distributions ship cannot be linked into a shared library. */
#ifndef OPW_PROTO_WIRE_H
#define OPW_PROTO_WIRE_H

#include "base/text.h"

typedef enum {
  OPW_WIRE_VARINT = 0,
  OPW_WIRE_64_BITS = 1,
  OPW_WIRE_BYTES = 2,
  OPW_WIRE_32_BITS = 5,
} opw_wire_type;

/* Steps through a message's fields. */
typedef struct {
  opw_scope *scope;
  opw_bytes rest;
  uint64_t field;
  opw_wire_type type;
  uint64_t number; /* of any type but bytes */
  opw_bytes bytes;
  opw_bytes whole; /* the field as it is written, from its key on */
} opw_wire;

static inline opw_wire opw_wire_open(opw_scope *scope, opw_bytes message) {
  return (opw_wire){.scope = scope, .rest = message};
}

/* False at the end. Raises if the message is damaged, as do the functions below. */
bool opw_wire_next(opw_wire *wire);

/* The current field's value. Text may hold no NUL. */
opw_bytes opw_wire_bytes(const opw_wire *wire);
const char *opw_wire_text(const opw_wire *wire);
uint64_t opw_wire_number(const opw_wire *wire, opw_wire_type type);

/* Steps to the next field with that number. */
bool opw_wire_seek(opw_wire *wire, int field);
#define OPW_WIRE_EACH(wire, scope, message, field) \
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_seek(&(wire), field);)

/* The last field with that number. If there is none, they give data that is NULL, "" and 0. */
opw_bytes opw_wire_find(opw_scope *scope, opw_bytes message, int field);
const char *opw_wire_find_text(opw_scope *scope, opw_bytes message, int field);
uint64_t opw_wire_find_number(opw_scope *scope, opw_bytes message, int field);

/* The float in a field of 32 bits. */
double opw_wire_real(uint64_t bits);

/* The values of a repeated field of numbers, as their bits. */
typedef struct {
  uint64_t *items;
  int64_t count;
} opw_repeated;

/* Adds the numbers of a repeated field, packed or not. */
void opw_wire_numbers(const opw_wire *wire, opw_wire_type type, opw_repeated *numbers);

void opw_put_varint(opw_text *out, int field, uint64_t number);
void opw_put_float(opw_text *out, int field, float real);
void opw_put_bytes(opw_text *out, int field, opw_bytes bytes);
void opw_put_text(opw_text *out, int field, const char *text);

/* What is written between these two is one nested message. */
size_t opw_put_open(opw_text *out, int field);
void opw_put_close(opw_text *out, size_t opened);

#endif
