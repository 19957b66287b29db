#include "definitions/sheets/compound_file.h"

/* Offsets in the header, and in an entry of the directory. */
enum {
  SHIFT = 30,
  DIRECTORY = 48,
  SMALL_LIMIT = 56,
  SMALL_TABLE = 60,
  MORE_PARTS = 68,
  PARTS = 76
};
enum { NAME_LENGTH = 32, START = 116, SIZE = 120, ENTRY_BYTES = 128 };
enum { PARTS_IN_HEADER = 109, SMALL_SECTOR = 64 };

typedef struct {
  opw_bytes bytes;
  size_t sector;
  opw_bytes table; /* of each sector's next */
} store;

uint32_t opw_little_endian(opw_bytes bytes, size_t offset, size_t size) {
  uint32_t number = 0;
  while (offset + size <= bytes.size && size--)
    number = number << 8 | (unsigned char)bytes.data[offset + size];
  return number;
}

/* False at the end of a chain, and once a chain must have gone round. */
static bool add_sector(opw_text *text, const store *s, size_t index) {
  const size_t start = index * s->sector;
  if (start >= s->bytes.size || text->length >= s->bytes.size) return false;
  const size_t left = s->bytes.size - start;
  opw_text_add_bytes(text, s->bytes.data + start, left < s->sector ? left : s->sector);
  return true;
}

static opw_bytes read_chain(opw_scope *scope, const store *s, size_t index) {
  opw_text text = opw_text_new(scope);
  while (add_sector(&text, s, index)) index = opw_little_endian(s->table, 4 * index, 4);
  return opw_text_bytes(text);
}

/* The header lists the first parts of the table, and a chain of its own the rest. */
static opw_bytes read_table(opw_scope *scope, opw_bytes file, const store *s) {
  opw_text table = opw_text_new(scope);
  opw_bytes list = file;
  size_t at = PARTS;
  size_t end = PARTS + 4 * PARTS_IN_HEADER;
  for (size_t next = opw_little_endian(file, MORE_PARTS, 4);
       add_sector(&table, s, opw_little_endian(list, at, 4));) {
    if ((at += 4) < end) continue;
    list = s->bytes;
    at = next * s->sector;
    end = at + s->sector - 4;
    next = opw_little_endian(list, end, 4);
  }
  return opw_text_bytes(table);
}

opw_bytes opw_read_compound_stream(opw_scope *scope, opw_bytes file, const char *spaced) {
  const size_t sector = opw_little_endian(file, SHIFT, 2) == 12 ? 4096 : 512;
  if (file.size <= sector) return (opw_bytes){""};
  store large = {{file.data + sector, file.size - sector}, sector};
  large.table = read_table(scope, file, &large);
  const opw_bytes entries = read_chain(scope, &large, opw_little_endian(file, DIRECTORY, 4));
  for (size_t at = 0; at + ENTRY_BYTES <= entries.size; at += ENTRY_BYTES) {
    char name[NAME_LENGTH + 1] = "";
    for (size_t i = 0; i < NAME_LENGTH; i++) name[i] = entries.data[at + 2 * i];
    if (!*name || !opw_is_among(name, spaced)) continue;
    const size_t start = opw_little_endian(entries, at + START, 4);
    if (opw_little_endian(entries, at + SIZE, 4) >= opw_little_endian(file, SMALL_LIMIT, 4))
      return read_chain(scope, &large, start);
    const store small = {read_chain(scope, &large, opw_little_endian(entries, START, 4)),
                         SMALL_SECTOR,
                         read_chain(scope, &large, opw_little_endian(file, SMALL_TABLE, 4))};
    return read_chain(scope, &small, start);
  }
  return (opw_bytes){""};
}
