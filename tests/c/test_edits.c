/* A spliced message is the one that would have been written with the changes in it. */
#include "proto/edits.h"
#include "testing.h"

enum { DEEPEST = 4, MESSAGE = 1, TEXT = 2, NUMBER = 300, ROUNDS = 300 };

/* Many are empty, so that several fields end at one place, and some need two bytes of length. */
static opw_bytes draw_text(uint64_t *seed) {
  static const char letters[150];
  return (opw_bytes){letters, next_random(seed) % 2 ? 0 : next_random(seed) % sizeof letters};
}

static opw_bytes draw_message(opw_scope *scope, uint64_t *seed, int depth) {
  opw_text out = opw_text_new(scope);
  for (uint64_t count = next_random(seed) % 5; count; count--) {
    const uint64_t kind = next_random(seed) % 4;
    if (kind == 0) opw_put_varint(&out, NUMBER, next_random(seed));
    if (kind == 1) opw_put_bytes(&out, TEXT, draw_text(seed));
    if (kind > 1 && depth < DEEPEST)
      opw_put_bytes(&out, MESSAGE, draw_message(scope, seed, depth + 1));
  }
  return opw_text_bytes(out);
}

/* Makes edits at random, and gives what they should come to. */
static opw_bytes change(opw_scope *scope, uint64_t *seed, opw_edits *edits, opw_bytes message) {
  opw_text out = opw_text_new(scope);
  for (opw_wire wire = opw_wire_open(scope, message); opw_wire_next(&wire);) {
    const uint64_t action = wire.field == NUMBER ? 0 : 1 + next_random(seed) % 6;
    if (action == 1) {
      opw_edit_remove(scope, edits, wire.bytes);
    } else if (action == 2) {
      const opw_bytes fresh = draw_text(seed);
      opw_edit_replace(scope, edits, wire.bytes, fresh);
      opw_put_bytes(&out, (int)wire.field, fresh);
    } else if (wire.field == MESSAGE) {
      opw_put_bytes(&out, MESSAGE, change(scope, seed, edits, wire.bytes));
    } else {
      opw_text_add_bytes(&out, wire.whole.data, wire.whole.size);
    }
  }
  while (next_random(seed) % 3 == 0) {
    const opw_bytes fields = draw_message(scope, seed, DEEPEST);
    opw_edit_append(scope, edits, message, fields);
    opw_text_add_bytes(&out, fields.data, fields.size);
  }
  return opw_text_bytes(out);
}

static void splice_one(opw_scope *scope, void *seed) {
  const opw_bytes message = draw_message(scope, seed, 0);
  opw_edits edits = {0};
  const opw_bytes expected = change(scope, seed, &edits, message);
  const opw_bytes got = opw_edited_bytes(scope, &edits, message);
  assert_int_equal(got.size, expected.size);
  assert_memory_equal(got.data, expected.data, expected.size);
  assert_int_equal(opw_splice(scope, &edits, message).size, expected.size);
}

TEST(edits_at_any_depth_keep_every_length_right) {
  uint64_t seed = 1;
  opw_error error;
  for (int i = 0; i < ROUNDS; i++) {
    if (opw_scope_once(splice_one, &seed, &error)) fail_msg("%s", error.message);
  }
}

RUN_TESTS(CASE(edits_at_any_depth_keep_every_length_right))
