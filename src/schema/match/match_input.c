/* Divides an input's axes among its dims, and binds or checks each. */
#include <inttypes.h>

#include "schema/match/refuse.h"
#include "schema/match/steps.h"

/* Under a trace, a later input may know sizes of a run that the first did not. */
static opw_status refine_run(opw_match *match, int input, int name, const int64_t *axes,
                             int64_t count) {
  const int64_t *held = opw_list_slots(match, name)->pointer;
  bool better = false;
  for (int i = 0; i < count; i++) better |= opw_is_symbol(held[i]) && !opw_is_symbol(axes[i]);
  if (!better) return OPW_OK;
  int64_t *sizes = opw_workspace_add(&match->workspace, (size_t)count * sizeof *sizes);
  if (!sizes) return opw_no_memory(match->error);
  for (int i = 0; i < count; i++) sizes[i] = opw_is_symbol(axes[i]) ? held[i] : axes[i];
  if (opw_bind_run(match, name, sizes, count, input)) return OPW_OK;
  return opw_refuse_shape(match, input, 0, "the product of %s %s", match->schema->names[name].text,
                          match->fault);
}

static opw_status match_run(opw_match *match, int input, int name, const int64_t *shape, int axis,
                            int64_t count) {
  const int64_t *axes = count ? shape + axis : NULL;
  const char *text = match->schema->names[name].text;
  if (!(match->known & opw_only(name))) {
    if (opw_bind_run(match, name, axes, count, input)) return OPW_OK;
    return opw_refuse_shape(match, input, 0, "the product of %s %s", text, match->fault);
  }
  const int64_t *held = opw_list_slots(match, name)->pointer;
  for (int i = 0; axes && i < count; i++) {
    if (opw_agree(match, held[i], axes[i])) continue;
    return opw_refuse_shape(match, input, opw_only(name), "axis %d differs from %s", axis + i,
                            text);
  }
  return match->trace && axes ? refine_run(match, input, name, axes, count) : OPW_OK;
}

/* The one run whose length this input decides is the unknown one, or the one that it broadcasts. */
static bool is_open(const opw_match *match, const opw_operand *operand, const opw_dim *dim) {
  if (dim->kind == OPW_DIM_ITEM_RUN) return !opw_has_item(match, dim->name);
  return operand->broadcast || !(match->known & opw_only(dim->name));
}

/* How many axes each copy of the open run takes, or -1 if `rank` cannot fit. */
static int64_t spare_axes(opw_match *match, const opw_operand *operand, int dim_count, int rank,
                          int64_t *out_needed) {
  int64_t needed = dim_count;
  int open = 0;
  for (int i = 0; operand->runs && i < dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    if (!opw_is_run(dim)) continue;
    const bool known = !is_open(match, operand, dim);
    needed += (known ? opw_run_axes(match, dim).count : 0) - 1;
    open += !known;
  }
  *out_needed = needed;
  const int64_t spare = rank - needed;
  if (open > 1) return spare < 0 || spare % open ? -1 : spare / open;
  return spare < 0 || (spare && !open) ? -1 : spare;
}

static opw_status match_dims(opw_match *match, int input, const int64_t *shape, int dim_count,
                             int64_t spare) {
  const opw_operand *operand = &match->schema->inputs[input];
  int axis = operand->broadcast ? (int)spare : 0;
  for (int i = operand->broadcast; i < dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    if (opw_is_run(dim)) {
      const int64_t count = is_open(match, operand, dim) ? spare : opw_run_axes(match, dim).count;
      OPW_TRY(dim->kind == OPW_DIM_RUN ? match_run(match, input, dim->name, shape, axis, count)
                                       : opw_match_item(match, input, dim, shape, axis, count));
      axis += (int)count;
      continue;
    }
    if (dim->kind == OPW_DIM_NAME && !opw_bind_or_agree(match, dim->name, shape[axis], input)) {
      return opw_refuse_shape(match, input, opw_only(dim->name), "axis %d must be %s", axis,
                              dim->size.text);
    }
    if (dim->kind == OPW_DIM_ITEM) OPW_TRY(opw_match_item(match, input, dim, shape, axis, 1));
    axis++;
  }
  return OPW_OK;
}

/* An anchor's step takes only the dims before it, and the axes before its position. */
static opw_status match_shape(opw_match *match, const opw_step *step, const opw_tensor *tensor) {
  const int input = step->owner;
  const opw_operand *operand = &match->schema->inputs[input];
  const bool anchor = step->kind == OPW_STEP_ANCHOR;
  opw_slot end = {tensor->rank};
  if (anchor) {
    if (!opw_eval(match, step->formula.expr, &end)) return opw_refuse_formula(match, step->formula);
    match->undecided |= match->trace && opw_is_symbol(end.integer);
    if (match->undecided) return OPW_OK;
    if (end.integer < 0) end.integer += tensor->rank;
    if (end.integer < 0 || end.integer > tensor->rank - !opw_is_run(&operand->dims[step->dim])) {
      return opw_refuse_shape(match, input, step->formula.expr->reads, "it has no axis at %s",
                              step->formula.text);
    }
  }
  const int dim_count = anchor ? step->dim : operand->dim_count;
  int64_t needed = 0;
  const int64_t spare = spare_axes(match, operand, dim_count, (int)end.integer, &needed);
  if (spare >= 0) return match_dims(match, input, tensor->shape, dim_count, spare);
  const bool open = operand->broadcast || step->solvable & ~match->known;
  opw_refuse_shape(match, input, step->reads & ~match->schema->items,
                   "it needs %s%" PRId64 " %s%s%s", open ? "at least " : "", needed,
                   needed == 1 ? "axis" : "axes", anchor ? " before " : "",
                   anchor ? step->formula.text : "");
  for (const opw_dim *dim = operand->dims; dim && dim < operand->dims + dim_count; dim++) {
    if (dim->kind == OPW_DIM_ITEM_RUN && opw_has_item(match, dim->name))
      opw_explain_item(match, dim);
  }
  return OPW_INVALID;
}

bool opw_solve(opw_match *match, const opw_expr *expr, int64_t target, int source) {
  const opw_name_set unknown = expr->reads & ~match->known;
  while (expr->op != OPW_NAME) {
    const bool on_left = expr->left->reads & unknown;
    opw_slot slot;
    if (!opw_eval(match, on_left ? expr->right : expr->left, &slot)) return false;
    const int64_t other = slot.integer;
    bool done = true;
    if (expr->op == OPW_ADD) {
      done = opw_calculate(match, OPW_SUB, target, other, &target);
    } else if (expr->op == OPW_SUB) {
      done = opw_calculate(match, on_left ? OPW_ADD : OPW_SUB, other, target, &target);
    } else if (other == 0) {
      done = opw_agree(match, target, 0);
      target = 0;
    } else {
      const bool exact = opw_is_symbol(target) || opw_is_symbol(other) || target % other == 0;
      done = exact && opw_calculate(match, OPW_DIV, target, other, &target);
    }
    if (!done) return false;
    expr = on_left ? expr->left : expr->right;
  }
  if (target < 0 && !opw_is_symbol(target) && !(unknown & match->schema->lets)) return false;
  opw_bind_size(match, opw_first(unknown), target, source);
  return true;
}

static opw_status match_formula(opw_match *match, const opw_step *step, const opw_tensor *tensor) {
  const opw_operand *operand = &match->schema->inputs[step->owner];
  const opw_dim *dims = operand->dims;
  int axis = tensor->rank; /* counted from the end, since a broadcast run may be short */
  for (int i = step->dim; i < operand->dim_count; i++) {
    axis -= opw_is_run(&dims[i]) ? (int)opw_run_axes(match, &dims[i]).count : 1;
  }
  const int64_t size = tensor->shape[axis];
  if (step->reads & ~match->known) {
    if (opw_solve(match, step->formula.expr, size, step->owner)) return OPW_OK;
    return opw_refuse_shape(match, step->owner, step->reads, "no size %s makes %s equal %" PRId64,
                            match->schema->names[opw_first(step->reads & ~match->known)].text,
                            step->formula.text, size);
  }
  opw_slot wanted;
  if (!opw_eval(match, step->formula.expr, &wanted))
    return opw_refuse_formula(match, step->formula);
  if (opw_agree(match, wanted.integer, size)) return OPW_OK;
  return opw_refuse_shape(match, step->owner, step->reads, "axis %d must be %" PRId64, axis,
                          wanted.integer);
}

opw_status opw_match_input(opw_match *match, const opw_step *step) {
  const opw_value *arg = &match->args[step->owner];
  for (int64_t item = 0; item < opw_item_count(arg); item++) {
    const opw_tensor *tensor = &opw_item(arg, item)->tensor;
    opw_select_item(match, &match->schema->inputs[step->owner], item);
    OPW_TRY(step->kind == OPW_STEP_FORMULA ? match_formula(match, step, tensor)
                                           : match_shape(match, step, tensor));
  }
  if (step->kind == OPW_STEP_SHAPE) match->shaped |= 1U << step->owner;
  return OPW_OK;
}
