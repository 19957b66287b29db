/* What the files that run a schema's steps share. */
#ifndef OPW_SCHEMA_MATCH_STEPS_H
#define OPW_SCHEMA_MATCH_STEPS_H

#include "schema/match/match.h"

static inline void opw_bind_size(opw_match *match, int name, int64_t size, int source) {
  match->slots[match->schema->names[name].slot].integer = size;
  match->source[name] = (int8_t)source;
  match->known |= opw_only(name);
}

/* Sizes that differ only as symbols agree for now, and the trace says that they must. */
static inline bool opw_agree(opw_match *match, int64_t a, int64_t b) {
  if (a == b) return true;
  if (!match->trace || !(opw_is_symbol(a) || opw_is_symbol(b))) return false;
  opw_record(match->trace, OPW_SAME, a, b);
  return true;
}

static inline bool opw_bind_or_agree(opw_match *match, int name, int64_t size, int source) {
  if (match->known & opw_only(name)) {
    const int64_t held = match->slots[match->schema->names[name].slot].integer;
    if (!opw_agree(match, held, size)) return false;
    if (!opw_is_symbol(held) || (opw_is_symbol(size) && held != OPW_UNKNOWN)) return true;
  }
  opw_bind_size(match, name, size, source);
  return true;
}

static inline opw_slot *opw_list_slots(opw_match *match, int name) {
  return &match->slots[match->schema->names[name].list_slot];
}

static inline bool opw_bind_run(opw_match *match, int name, const int64_t *axes, int64_t count,
                                int source) {
  int64_t product = count > 0 ? axes[0] : count == 0 ? 1 : OPW_UNKNOWN;
  for (int64_t i = 1; i < count; i++) {
    if (!opw_calculate(match, OPW_MUL, product, axes[i], &product)) return false;
  }
  opw_list_slots(match, name)[0].pointer = axes;
  opw_list_slots(match, name)[1].integer = count;
  opw_bind_size(match, name, product, source);
  return true;
}

/* Undoes `expr` from the outside in, until its one unknown name has the value that gives `target`.
 */
bool opw_solve(opw_match *match, const opw_expr *expr, int64_t target, int source);

/* Runs a step of one input, on each of its tensors. */
opw_status opw_match_input(opw_match *match, const opw_step *step);

/* Whether n[i] or *s[i] is bound for the selected item. The name is known once all of them are. */
static inline bool opw_has_item(const opw_match *match, int name) {
  return match->item < match->slots[match->schema->names[name].list_slot + 1].integer;
}

/* Binds or checks n[i] or *s[i], as the `count` axes of the selected tensor that start at `axis`.
 */
opw_status opw_match_item(opw_match *match, int input, const opw_dim *dim, const int64_t *shape,
                          int axis, int64_t count);

/* Ends a refusal with what n[i] or *s[i] is for the selected item. */
opw_status opw_explain_item(const opw_match *match, const opw_dim *dim);

opw_status opw_match_broadcast(opw_match *match, int run);

#endif
