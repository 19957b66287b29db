/* Runs a schema's steps against the inputs' shapes, and works out the outputs' from the result. */
#include "schema/match.h"

#include <inttypes.h>

#include "schema/bind.h"
#include "schema/refuse.h"

static void bind(opw_match *match, int name, int64_t size, int source) {
  match->slots[match->schema->names[name].slot].integer = size;
  match->source[name] = (int8_t)source;
  match->known |= opw_only(name);
}

/* Sizes that differ only as symbols agree for now, and the trace says that they must. */
static bool agree(opw_match *match, int64_t a, int64_t b) {
  if (a == b) return true;
  if (!match->trace || !(opw_is_symbol(a) || opw_is_symbol(b))) return false;
  opw_record(match->trace, OPW_SAME, a, b);
  return true;
}

static bool bind_or_agree(opw_match *match, int name, int64_t size, int source) {
  if (match->known & opw_only(name)) {
    const int64_t held = match->slots[match->schema->names[name].slot].integer;
    if (!agree(match, held, size)) return false;
    if (!opw_is_symbol(held) || (opw_is_symbol(size) && held != OPW_UNKNOWN)) return true;
  }
  bind(match, name, size, source);
  return true;
}

static opw_slot *run_of(opw_match *match, int name) {
  return &match->slots[match->schema->names[name].list_slot];
}

static bool bind_run(opw_match *match, int name, const int64_t *axes, int64_t count, int source) {
  int64_t product = count > 0 ? axes[0] : count == 0 ? 1 : OPW_UNKNOWN;
  for (int64_t i = 1; i < count; i++) {
    if (!opw_calculate(match, OPW_MUL, product, axes[i], &product)) return false;
  }
  run_of(match, name)[0].pointer = axes;
  run_of(match, name)[1].integer = count;
  bind(match, name, product, source);
  return true;
}

static opw_status match_run(opw_match *match, int input, int name, int axis, int64_t count) {
  const int64_t *axes = count ? match->args[input].tensor.shape + axis : NULL;
  const char *text = match->schema->names[name].text;
  if (!(match->known & opw_only(name))) {
    if (bind_run(match, name, axes, count, input)) return OPW_OK;
    return opw_refuse_shape(match, input, 0, "the product of %s %s", text, match->fault);
  }
  const int64_t *held = run_of(match, name)->pointer;
  for (int i = 0; axes && i < count; i++) {
    if (agree(match, held[i], axes[i])) continue;
    return opw_refuse_shape(match, input, opw_only(name), "axis %d differs from %s", axis + i,
                            text);
  }
  return OPW_OK;
}

/* How many axes each copy of the input's one unknown run takes, or -1 if the rank cannot fit. */
static int64_t spare_axes(opw_match *match, int input, int64_t *out_needed) {
  const opw_operand *operand = &match->schema->inputs[input];
  int64_t needed = operand->dim_count;
  int open = 0;
  for (int i = 0; operand->runs && i < operand->dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    if (dim->kind != OPW_DIM_RUN) continue;
    const bool known = match->known & opw_only(dim->name);
    needed += (known ? run_of(match, dim->name)[1].integer : 0) - 1;
    open += !known;
  }
  *out_needed = needed;
  const int64_t spare = match->args[input].tensor.rank - needed;
  if (open > 1) return spare < 0 || spare % open ? -1 : spare / open;
  return spare < 0 || (spare && !open) ? -1 : spare;
}

static opw_status match_shape(opw_match *match, int input) {
  const opw_operand *operand = &match->schema->inputs[input];
  const int64_t *shape = match->args[input].tensor.shape;
  int64_t needed = 0;
  const int64_t spare = spare_axes(match, input, &needed);
  if (spare < 0) {
    return opw_refuse_shape(match, input, operand->runs, "it needs %s%" PRId64 " %s",
                            operand->runs & ~match->known ? "at least " : "", needed,
                            needed == 1 ? "axis" : "axes");
  }
  int axis = 0;
  for (int i = 0; i < operand->dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    if (dim->kind == OPW_DIM_RUN) {
      const bool known = match->known & opw_only(dim->name);
      const int64_t count = known ? run_of(match, dim->name)[1].integer : spare;
      OPW_TRY(match_run(match, input, dim->name, axis, count));
      axis += (int)count;
      continue;
    }
    if (dim->kind == OPW_DIM_NAME && !bind_or_agree(match, dim->name, shape[axis], input)) {
      return opw_refuse_shape(match, input, opw_only(dim->name), "axis %d must be %s", axis,
                              dim->size.text);
    }
    axis++;
  }
  match->shaped |= 1U << input;
  return OPW_OK;
}

/* Undoes `expr` from the outside in, until its one unknown name has the value that gives `target`.
 */
static bool solve(opw_match *match, const opw_expr *expr, int64_t target, int source) {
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
      done = agree(match, target, 0);
      target = 0;
    } else {
      const bool exact = opw_is_symbol(target) || opw_is_symbol(other) || target % other == 0;
      done = exact && opw_calculate(match, OPW_DIV, target, other, &target);
    }
    if (!done) return false;
    expr = on_left ? expr->left : expr->right;
  }
  if (target < 0 && !opw_is_symbol(target) && !(unknown & match->schema->lets)) return false;
  bind(match, opw_first(unknown), target, source);
  return true;
}

static opw_status match_formula(opw_match *match, const opw_step *step) {
  const opw_dim *dims = match->schema->inputs[step->owner].dims;
  int axis = 0;
  for (int i = 0; i < step->dim; i++) {
    axis += dims[i].kind == OPW_DIM_RUN ? (int)run_of(match, dims[i].name)[1].integer : 1;
  }
  const int64_t size = match->args[step->owner].tensor.shape[axis];
  if (step->reads & ~match->known) {
    if (solve(match, step->formula.expr, size, step->owner)) return OPW_OK;
    return opw_refuse_shape(match, step->owner, step->reads, "no size %s makes %s equal %" PRId64,
                            match->schema->names[opw_first(step->reads & ~match->known)].text,
                            step->formula.text, size);
  }
  opw_slot wanted;
  if (!opw_eval(match, step->formula.expr, &wanted))
    return opw_refuse_formula(match, step->formula);
  if (agree(match, wanted.integer, size)) return OPW_OK;
  return opw_refuse_shape(match, step->owner, step->reads, "axis %d must be %" PRId64, axis,
                          wanted.integer);
}

static opw_status match_let(opw_match *match, const opw_step *step) {
  const opw_name *let = &match->schema->names[step->owner];
  opw_slot value;
  if (step->reads & ~match->known) {
    if (solve(match, step->formula.expr, match->slots[let->slot].integer, OPW_NO_INDEX))
      return OPW_OK;
    return opw_refuse(match, step->binds, "no size makes %s equal %s", step->formula.text,
                      let->text);
  }
  if (!opw_eval(match, step->formula.expr, &value)) {
    /* HQ / HK means nothing when HK's input is absent, so it is absent too. */
    if (!(step->reads & match->absent)) return opw_refuse_formula(match, step->formula);
    if (!(match->known & opw_only(step->owner))) match->absent |= opw_only(step->owner);
    value.integer = 0;
  }
  if (bind_or_agree(match, step->owner, value.integer, OPW_NO_INDEX)) return OPW_OK;
  return opw_refuse(match, step->binds, "%s must be %s, which is %" PRId64, let->text,
                    step->formula.text, value.integer);
}

static opw_status check_condition(opw_match *match, const opw_step *step) {
  opw_slot holds;
  if (!opw_eval_condition(match, step->formula.expr, &holds))
    return opw_refuse_formula(match, step->formula);
  return holds.integer ? OPW_OK : opw_refuse(match, step->reads, "requires %s", step->formula.text);
}

static opw_status run_step(opw_match *match, const opw_step *step) {
  switch (step->kind) {
    case OPW_STEP_SHAPE: return match_shape(match, step->owner);
    case OPW_STEP_FORMULA: return match_formula(match, step);
    case OPW_STEP_LET: return match_let(match, step);
    default: return check_condition(match, step);
  }
}

static bool has_no_shape(const opw_value *arg) {
  return arg->kind == OPW_NONE || arg->tensor.rank == OPW_UNKNOWN_RANK;
}

static void assume(opw_match *match, opw_name_set names, bool unknown) {
  for (opw_name_set rest = names; rest; rest &= rest - 1) {
    const int name = opw_first(rest);
    if (match->schema->names[name].kind == OPW_NAME_RUN) {
      bind_run(match, name, NULL, unknown ? OPW_UNKNOWN_RANK : 0, OPW_NO_INDEX);
    } else {
      bind(match, name, unknown ? OPW_UNKNOWN : 0, OPW_NO_INDEX);
    }
  }
  if (!unknown) match->absent |= names;
}

/* When no step can run, the names that only absent inputs would have given become 0. False if an
 * input of unknown rank is the cause: then they are all unknown, and matching is over. */
static bool assume_absent(opw_match *match) {
  const opw_schema *schema = match->schema;
  opw_name_set in_present = 0;
  opw_name_set in_absent = 0;
  const opw_name_set open = schema->sizes & ~match->known;
  for (int i = 0; i < schema->input_count; i++) {
    if (match->args[i].kind != OPW_NONE && has_no_shape(&match->args[i])) {
      assume(match, open, true);
      return false;
    }
    *(match->args[i].kind == OPW_NONE ? &in_absent : &in_present) |= schema->inputs[i].reads;
  }
  const opw_name_set axes = open & ~schema->lets ? open & ~schema->lets : open;
  const opw_name_set shared = axes & in_absent ? axes & in_absent : axes;
  assume(match, axes & ~in_present ? axes & ~in_present : opw_only(opw_first(shared)), false);
  return true;
}

/* The steps are in order for a call with every input. Without one, some have to wait. */
static opw_status run_waiting_steps(opw_match *match, const opw_step **waiting, int count) {
  while (count || match->schema->sizes & ~match->known) {
    int next = 0;
    while (next < count && !opw_step_ready(waiting[next], match->known, match->shaped)) next++;
    if (next == count) {
      if (!assume_absent(match)) break;
      continue;
    }
    OPW_TRY(run_step(match, waiting[next]));
    for (count--; next < count; next++) waiting[next] = waiting[next + 1];
  }
  return OPW_OK;
}

static opw_status bind_chosen(opw_match *match) {
  for (opw_name_set rest = match->schema->chosen; rest; rest &= rest - 1) {
    const opw_name *name = &match->schema->names[opw_first(rest)];
    opw_slot bound;
    if (!opw_eval(match, name->formula.expr, &bound))
      return opw_refuse_formula(match, name->formula);
    if (bound.integer < 0 && !(match->trace && opw_is_symbol(bound.integer))) {
      return opw_refuse(match, name->formula.expr->reads, "the bound in %s <= %s is negative",
                        name->text, name->formula.text);
    }
    match->slots[name->slot + 1] = bound;
    if (match->trace) bound.integer = opw_record(match->trace, OPW_UP_TO, bound.integer, 0);
    bind(match, opw_first(rest), bound.integer, OPW_NO_INDEX);
  }
  return OPW_OK;
}

opw_status opw_match_args(opw_match *match, const opw_schema *schema, const opw_value *args,
                          opw_trace *trace, opw_error *error) {
  match->schema = schema;
  match->args = args;
  match->trace = trace;
  match->error = error;
  match->known = match->absent = match->shaped = 0;
  match->vague = false;
  OPW_TRY(opw_bind_types(match));
  OPW_TRY(opw_bind_attrs(match));

  const opw_step *waiting[OPW_MAX_STEPS];
  int waiting_count = 0;
  for (int i = 0; i < schema->step_count; i++) {
    const opw_step *step = &schema->steps[i];
    const bool of_input = step->kind == OPW_STEP_SHAPE || step->kind == OPW_STEP_FORMULA;
    if (of_input && has_no_shape(&args[step->owner])) continue;
    if (!waiting_count && opw_step_ready(step, match->known, match->shaped)) {
      OPW_TRY(run_step(match, step));
    } else {
      waiting[waiting_count++] = step;
    }
  }
  OPW_TRY(run_waiting_steps(match, waiting, waiting_count));
  return bind_chosen(match);
}

static opw_status add_output_axes(opw_match *match, const opw_operand *output, const opw_dim *dim,
                                  opw_result *result) {
  opw_slot size;
  const int64_t *axes = &size.integer;
  int64_t count = 1;
  if (dim->kind == OPW_DIM_RUN) {
    axes = run_of(match, dim->name)[0].pointer;
    count = run_of(match, dim->name)[1].integer;
  } else if (!opw_eval(match, dim->size.expr, &size)) {
    return opw_refuse_formula(match, dim->size);
  }
  if (count > OPW_MAX_RANK - result->rank) {
    return opw_refuse(match, output->runs, "output %s would have more than %d axes",
                      output->entry->name, OPW_MAX_RANK);
  }
  for (int64_t i = 0; i < count; i++) {
    if (axes[i] < 0 && !(match->trace && opw_is_symbol(axes[i]))) {
      return opw_refuse(match, dim->size.expr->reads,
                        "output %s would have the negative size %" PRId64 ", from %s",
                        output->entry->name, axes[i], dim->size.text);
    }
    result->shape[result->rank++] = axes[i];
  }
  if (count == OPW_UNKNOWN_RANK) result->rank = OPW_UNKNOWN_RANK;
  return OPW_OK;
}

opw_status opw_match_output(opw_match *match, int output, opw_result *out_result) {
  const opw_schema *schema = match->schema;
  const opw_operand *operand = opw_result_operand(schema, output);
  opw_slot present = {!operand->mut || match->args[operand - schema->inputs].kind != OPW_NONE};
  if (operand->condition.expr && !opw_eval(match, operand->condition.expr, &present)) {
    return opw_refuse_formula(match, operand->condition);
  }
  out_result->present = present.integer != 0;
  out_result->dtype = operand->type_variable == OPW_NO_INDEX ? operand->dtype
                                                             : match->types[operand->type_variable];
  out_result->rank = present.integer == OPW_UNKNOWN ? OPW_UNKNOWN_RANK : 0;
  for (int i = 0; i < operand->dim_count && out_result->present; i++) {
    if (out_result->rank == OPW_UNKNOWN_RANK) break;
    OPW_TRY(add_output_axes(match, operand, &operand->dims[i], out_result));
  }
  return OPW_OK;
}
