/* n[i] and *s[i]: sizes that each tensor of a list has for itself. Lists that share one agree for
 * as far as both go, and it has as many items as the longest. */
#include <inttypes.h>

#include "schema/match/refuse.h"
#include "schema/match/steps.h"

static opw_axes held_axes(const opw_match *match, const opw_dim *dim) {
  if (dim->kind == OPW_DIM_ITEM_RUN) return opw_run_axes(match, dim);
  const int64_t *sizes = match->slots[match->schema->names[dim->name].list_slot].pointer;
  return (opw_axes){sizes + match->item, 1};
}

opw_status opw_explain_item(const opw_match *match, const opw_dim *dim) {
  const opw_axes held = held_axes(match, dim);
  const bool run = dim->kind == OPW_DIM_ITEM_RUN;
  opw_error_add(match->error, "; here %s[%" PRId64 "] = ", match->schema->names[dim->name].text,
                match->item);
  if (run) opw_error_add_sizes(match->error, held.sizes, held.count);
  if (!run) opw_error_add(match->error, "%" PRId64, *held.sizes);
  opw_error_add(match->error, " (from %s)",
                match->schema->inputs[match->source[dim->name]].entry->name);
  return OPW_INVALID;
}

static int64_t longest_list(const opw_match *match, const opw_name *name) {
  int64_t longest = 0;
  for (uint32_t rest = name->lists; rest; rest &= rest - 1) {
    const int64_t count = match->args[__builtin_ctz(rest)].list.count;
    if (count > longest) longest = count;
  }
  return longest;
}

static opw_status bind_item(opw_match *match, int input, const opw_dim *dim, opw_axes axes) {
  const opw_name *name = &match->schema->names[dim->name];
  opw_slot *list = opw_list_slots(match, dim->name);
  const int64_t longest = longest_list(match, name);
  if (match->item == 0) {
    const size_t each = sizeof(int64_t) + (name->holds_runs ? sizeof(opw_axes) : 0);
    const int64_t *room = opw_workspace_add(&match->workspace, (size_t)longest * each);
    if (!room) return opw_no_memory(match->error);
    list[0].pointer = room;
    if (name->holds_runs) list[2].pointer = room + longest;
  }
  int64_t *product = (int64_t *)list[0].pointer + match->item;
  *product = axes.count ? axes.sizes[0] : 1;
  for (int64_t i = 1; i < axes.count; i++) {
    if (!opw_calculate(match, OPW_MUL, *product, axes.sizes[i], product))
      return opw_refuse_shape(match, input, 0, "the product of %s %s", dim->size.text,
                              match->fault);
  }
  if (name->holds_runs) ((opw_axes *)list[2].pointer)[match->item] = axes;
  match->source[dim->name] = (int8_t)input;
  if (++list[1].integer == longest) match->known |= opw_only(dim->name);
  return OPW_OK;
}

opw_status opw_match_item(opw_match *match, int input, const opw_dim *dim, const int64_t *shape,
                          int axis, int64_t count) {
  if (!opw_has_item(match, dim->name))
    return bind_item(match, input, dim, (opw_axes){count ? shape + axis : NULL, count});
  const opw_axes held = held_axes(match, dim);
  for (int i = 0; i < held.count; i++) {
    if (opw_agree(match, held.sizes[i], shape[axis + i])) continue;
    opw_refuse_shape(match, input, 0, "axis %d %s %s", axis + i,
                     dim->kind == OPW_DIM_ITEM ? "must be" : "differs from", dim->size.text);
    return opw_explain_item(match, dim);
  }
  return OPW_OK;
}
