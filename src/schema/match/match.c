/* Runs a schema's steps against the inputs' shapes. */
#include "schema/match/match.h"

#include <inttypes.h>

#include "schema/match/bind.h"
#include "schema/match/refuse.h"
#include "schema/match/steps.h"

static opw_status match_let(opw_match *match, const opw_step *step) {
  const opw_name *let = &match->schema->names[step->owner];
  opw_slot value;
  if (step->reads & ~match->known) {
    if (opw_solve(match, step->formula.expr, match->slots[let->slot].integer, OPW_NO_INDEX))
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
  if (opw_bind_or_agree(match, step->owner, value.integer, OPW_NO_INDEX)) return OPW_OK;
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
    case OPW_STEP_REQUIRE: return check_condition(match, step);
    case OPW_STEP_LET: return match_let(match, step);
    case OPW_STEP_BROADCAST: return opw_match_broadcast(match, step->owner);
    default: return opw_match_input(match, step);
  }
}

static bool lacks_a_rank(const opw_match *match, int input) {
  if (!match->trace || !match->schema->inputs[input].has_shape) return false;
  const opw_value *arg = &match->args[input];
  for (int64_t i = 0; i < opw_item_count(arg); i++) {
    if (opw_item(arg, i)->tensor.rank == OPW_UNKNOWN_RANK) return true;
  }
  return false;
}

static bool has_nothing_to_match(const opw_match *match, const opw_step *step) {
  const bool of_input = step->kind == OPW_STEP_SHAPE || step->kind == OPW_STEP_ANCHOR ||
                        step->kind == OPW_STEP_FORMULA;
  return of_input &&
         (!opw_item_count(&match->args[step->owner]) || lacks_a_rank(match, step->owner));
}

static void assume(opw_match *match, opw_name_set names, bool unknown) {
  for (opw_name_set rest = names; rest; rest &= rest - 1) {
    const int name = opw_first(rest);
    if (match->schema->names[name].list_slot != OPW_NO_INDEX) {
      opw_bind_run(match, name, NULL, unknown ? OPW_UNKNOWN_RANK : 0, OPW_NO_INDEX);
      opw_list_slots(match, name)->pointer = NULL; /* n of n[i] has no product in that slot */
    } else {
      opw_bind_size(match, name, unknown ? OPW_UNKNOWN : 0, OPW_NO_INDEX);
    }
  }
  if (!unknown) match->absent |= names;
}

/* When no step can run, the names that only absent inputs would have given become 0, unless an
 * input of unknown rank is the cause. */
static void assume_absent(opw_match *match) {
  const opw_schema *schema = match->schema;
  opw_name_set in_present = 0;
  opw_name_set in_absent = 0;
  const opw_name_set open = schema->sizes & ~match->known;
  for (int i = 0; i < schema->input_count; i++) {
    match->undecided |= lacks_a_rank(match, i);
    *(opw_item_count(&match->args[i]) ? &in_present : &in_absent) |= schema->inputs[i].reads;
  }
  match->undecided |= !open;
  if (match->undecided) return;
  const opw_name_set axes = open & ~schema->lets ? open & ~schema->lets : open;
  const opw_name_set shared = axes & in_absent ? axes & in_absent : axes;
  assume(match, axes & ~in_present ? axes & ~in_present : opw_only(opw_first(shared)), false);
}

/* The steps are in order for a call with every input. Without one, some have to wait. */
static opw_status run_waiting_steps(opw_match *match, const opw_step **waiting, int count) {
  while (!match->undecided && (count || match->schema->sizes & ~match->known)) {
    int next = 0;
    while (next < count && !opw_step_ready(waiting[next], match->known, match->shaped)) next++;
    if (next == count) {
      assume_absent(match);
      continue;
    }
    OPW_TRY(run_step(match, waiting[next]));
    for (count--; next < count; next++) waiting[next] = waiting[next + 1];
  }
  if (match->undecided) assume(match, match->schema->sizes & ~match->known, true);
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
    opw_bind_size(match, opw_first(rest), bound.integer, OPW_NO_INDEX);
  }
  return OPW_OK;
}

static opw_status bind_counts(opw_match *match) {
  for (opw_name_set rest = match->schema->indices; rest; rest &= rest - 1) {
    opw_bind_size(match, opw_first(rest), 0, OPW_NO_INDEX);
  }
  for (opw_name_set rest = match->schema->items; rest; rest &= rest - 1) {
    opw_list_slots(match, opw_first(rest))[1].integer = 0;
  }
  for (int i = 0; i < match->schema->input_count; i++) {
    const opw_operand *input = &match->schema->inputs[i];
    if (!input->several) continue;
    const int64_t count = match->args[i].list.count;
    if (opw_bind_or_agree(match, opw_first(input->count.expr->reads), count, i)) continue;
    return opw_refuse(match, input->count.expr->reads, "%s has %" PRId64 " items, but must have %s",
                      input->entry->name, count, input->count.text);
  }
  return OPW_OK;
}

opw_status opw_check_known_types(const opw_schema *schema, const opw_value *values, int64_t count,
                                 opw_error *error) {
  for (int64_t i = 0; schema->dtype_limit < OPW_DTYPE_COUNT && i < count; i++) {
    const opw_value *value = &values[i];
    if (value->kind == OPW_LIST)
      OPW_TRY(opw_check_known_types(schema, value->list.values, value->list.count, error));
    if (value->kind != OPW_TENSOR && value->kind != OPW_DTYPE) continue;
    const opw_dtype dtype =
        value->kind == OPW_TENSOR ? value->tensor.dtype : (opw_dtype)value->integer;
    if ((int)dtype < schema->dtype_limit) continue;
    return opw_error_set(error, OPW_INVALID,
                         "%s: its library was built before opwright had %s; rebuild it",
                         schema->name, opw_dtype_name(dtype));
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
  match->vague = match->undecided = false;
  OPW_TRY(opw_bind_types(match));
  OPW_TRY(opw_bind_attrs(match));
  if (schema->has_acc_inputs) OPW_TRY(opw_bind_acc_types(match));
  if (OPW_UNLIKELY(schema->dtype_limit < OPW_DTYPE_COUNT))
    OPW_TRY(opw_check_known_types(schema, args, schema->input_count + schema->attr_count, error));
  if (schema->indices || schema->takes_any) OPW_TRY(bind_counts(match));

  const opw_step *waiting[OPW_MAX_STEPS];
  int waiting_count = 0;
  for (int i = 0; i < schema->step_count && !match->undecided; i++) {
    const opw_step *step = &schema->steps[i];
    if (has_nothing_to_match(match, step)) continue;
    if (!waiting_count && opw_step_ready(step, match->known, match->shaped)) {
      OPW_TRY(run_step(match, step));
    } else {
      waiting[waiting_count++] = step;
    }
  }
  OPW_TRY(run_waiting_steps(match, waiting, waiting_count));
  return bind_chosen(match);
}
