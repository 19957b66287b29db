#include "proto/wire.h"

#include <string.h>

enum { LONGEST_VARINT = 10 };

static _Noreturn void damaged(opw_scope *scope) {
  opw_raise(scope, OPW_NOWHERE, "this is not a model, or it is cut short or damaged");
}

static opw_bytes take(opw_wire *wire, uint64_t size) {
  if (size > wire->rest.size) damaged(wire->scope);
  const opw_bytes taken = {wire->rest.data, size};
  wire->rest = (opw_bytes){taken.data + size, wire->rest.size - size};
  return taken;
}

static uint64_t take_number(opw_wire *wire, opw_wire_type type) {
  uint64_t number = 0;
  if (type == OPW_WIRE_64_BITS || type == OPW_WIRE_32_BITS) {
    const opw_bytes bytes = take(wire, type == OPW_WIRE_64_BITS ? 8 : 4);
    memcpy(&number, bytes.data, bytes.size);
    return number;
  }
  for (int i = 0; type == OPW_WIRE_VARINT && i < LONGEST_VARINT; i++) {
    const unsigned char byte = (unsigned char)*take(wire, 1).data;
    number |= (uint64_t)(byte & 0x7f) << 7 * i;
    if (byte < 0x80) return number;
  }
  damaged(wire->scope);
}

bool opw_wire_next(opw_wire *wire) {
  if (!wire->rest.size) return false;
  const char *start = wire->rest.data;
  const uint64_t key = take_number(wire, OPW_WIRE_VARINT);
  wire->field = key >> 3;
  wire->type = (opw_wire_type)(key & 7);
  if (!wire->field) damaged(wire->scope);
  if (wire->type == OPW_WIRE_BYTES) {
    wire->bytes = take(wire, take_number(wire, OPW_WIRE_VARINT));
  } else {
    wire->number = take_number(wire, wire->type);
  }
  wire->whole = (opw_bytes){start, (size_t)(wire->rest.data - start)};
  return true;
}

opw_bytes opw_wire_bytes(const opw_wire *wire) {
  if (wire->type != OPW_WIRE_BYTES) damaged(wire->scope);
  return wire->bytes;
}

const char *opw_wire_text(const opw_wire *wire) {
  const opw_bytes bytes = opw_wire_bytes(wire);
  if (memchr(bytes.data, 0, bytes.size)) damaged(wire->scope);
  return opw_copy(wire->scope, bytes.data, bytes.size);
}

uint64_t opw_wire_number(const opw_wire *wire, opw_wire_type type) {
  if (wire->type != type) damaged(wire->scope);
  return wire->number;
}

bool opw_wire_seek(opw_wire *wire, int field) {
  while (opw_wire_next(wire)) {
    if (wire->field == (uint64_t)field) return true;
  }
  return false;
}

opw_bytes opw_wire_find(opw_scope *scope, opw_bytes message, int field) {
  opw_bytes found = {0};
  OPW_WIRE_EACH(wire, scope, message, field) found = opw_wire_bytes(&wire);
  return found;
}

const char *opw_wire_find_text(opw_scope *scope, opw_bytes message, int field) {
  const opw_wire found = {scope, .type = OPW_WIRE_BYTES,
                          .bytes = opw_wire_find(scope, message, field)};
  return found.bytes.size ? opw_wire_text(&found) : "";
}

uint64_t opw_wire_find_number(opw_scope *scope, opw_bytes message, int field) {
  uint64_t number = 0;
  OPW_WIRE_EACH(wire, scope, message, field) number = opw_wire_number(&wire, OPW_WIRE_VARINT);
  return number;
}

double opw_wire_real(uint64_t bits) {
  float real = 0;
  memcpy(&real, &bits, sizeof real);
  return real;
}

void opw_wire_numbers(const opw_wire *wire, opw_wire_type type, opw_repeated *numbers) {
  if (wire->type != OPW_WIRE_BYTES) {
    *OPW_PUSH(wire->scope, numbers->items, numbers->count) = opw_wire_number(wire, type);
    return;
  }
  for (opw_wire packed = opw_wire_open(wire->scope, wire->bytes); packed.rest.size;) {
    *OPW_PUSH(wire->scope, numbers->items, numbers->count) = take_number(&packed, type);
  }
}

static size_t encode(uint64_t number, char *out) {
  size_t size = 0;
  for (; number >= 0x80; number >>= 7) out[size++] = (char)(number | 0x80);
  out[size] = (char)number;
  return size + 1;
}

static void put_number(opw_text *out, uint64_t number) {
  char bytes[LONGEST_VARINT];
  opw_text_add_bytes(out, bytes, encode(number, bytes));
}

static void put_key(opw_text *out, int field, opw_wire_type type) {
  put_number(out, (uint64_t)field << 3 | type);
}

void opw_put_varint(opw_text *out, int field, uint64_t number) {
  put_key(out, field, OPW_WIRE_VARINT);
  put_number(out, number);
}

void opw_put_float(opw_text *out, int field, float real) {
  put_key(out, field, OPW_WIRE_32_BITS);
  opw_text_add_bytes(out, (const char *)&real, sizeof real);
}

void opw_put_bytes(opw_text *out, int field, opw_bytes bytes) {
  put_key(out, field, OPW_WIRE_BYTES);
  put_number(out, bytes.size);
  if (bytes.size) opw_text_add_bytes(out, bytes.data, bytes.size);
}

void opw_put_text(opw_text *out, int field, const char *text) {
  opw_put_bytes(out, field, (opw_bytes){text, strlen(text)});
}

size_t opw_put_open(opw_text *out, int field) {
  put_key(out, field, OPW_WIRE_BYTES);
  return out->length;
}

/* The length goes before the message, which moves up to make room. */
void opw_put_close(opw_text *out, size_t opened) {
  char length[LONGEST_VARINT];
  const size_t size = out->length - opened;
  const size_t used = encode(size, length);
  opw_text_add_bytes(out, length, used);
  memmove(out->chars + opened + used, out->chars + opened, size);
  memcpy(out->chars + opened, length, used);
}
