/* Runs that inputs broadcast over, as in NumPy: aligned at their ends, with 1 fitting any size. */
#include "schema/match/refuse.h"
#include "schema/match/steps.h"

static bool broadcasts_over(const opw_operand *input, int run) {
  return input->broadcast && input->runs == opw_only(run);
}

static int axes_in_run(const opw_operand *input, const opw_tensor *tensor) {
  return tensor->rank - (input->dim_count - 1);
}

/* The longest that any input makes the run; OPW_UNKNOWN_RANK if none is there to say. */
static int longest_run(opw_match *match, int run, bool *out_unranked) {
  int longest = OPW_UNKNOWN_RANK;
  for (int i = 0; i < match->schema->input_count; i++) {
    const opw_operand *input = &match->schema->inputs[i];
    for (int64_t j = 0; broadcasts_over(input, run) && j < opw_item_count(&match->args[i]); j++) {
      const opw_tensor *tensor = &opw_item(&match->args[i], j)->tensor;
      *out_unranked |= tensor->rank == OPW_UNKNOWN_RANK;
      if (axes_in_run(input, tensor) > longest) longest = axes_in_run(input, tensor);
    }
  }
  return longest;
}

/* In T[*A, E, *F] beside broadcast I[*A, M], the second gives A's length and the first its sizes.
 */
static void borrow_run(opw_match *match, int run, int length) {
  for (int i = 0; i < match->schema->input_count; i++) {
    const opw_operand *input = &match->schema->inputs[i];
    if (input->broadcast || !input->dim_count || !opw_item_count(&match->args[i])) continue;
    const opw_tensor *tensor = &opw_item(&match->args[i], 0)->tensor;
    match->undecided |= input->runs & opw_only(run) && tensor->rank == OPW_UNKNOWN_RANK;
    if (input->dims[0].kind != OPW_DIM_RUN || input->dims[0].name != run) continue;
    if (tensor->rank >= length && opw_bind_run(match, run, tensor->shape, length, i)) return;
  }
}

static bool widen(opw_match *match, int64_t *size, int64_t given) {
  const bool symbolic = match->trace && (opw_is_symbol(*size) || opw_is_symbol(given));
  if (given == 1 || given == *size) return true;
  if (*size == 1 || (symbolic && !opw_is_symbol(given))) {
    *size = given;
  } else if (symbolic && opw_is_symbol(*size)) {
    *size = opw_record(match->trace, OPW_BROADCAST, *size, given);
  } else {
    return symbolic;
  }
  return true;
}

static bool fits(const opw_match *match, int64_t size, int64_t given) {
  return given == 1 || given == size ||
         (match->trace && (opw_is_symbol(size) || opw_is_symbol(given)));
}

/* Widens `sizes` to take in each of the input's tensors or, if the run is fixed, checks them. */
static opw_status take_in(opw_match *match, int input, int run, int64_t *sizes, int64_t length) {
  const opw_operand *operand = &match->schema->inputs[input];
  const bool fixed = match->known & opw_only(run);
  for (int64_t item = 0; item < opw_item_count(&match->args[input]); item++) {
    const opw_tensor *tensor = &opw_item(&match->args[input], item)->tensor;
    const int count = axes_in_run(operand, tensor);
    bool sound = count <= length;
    for (int axis = 0; sound && axis < count; axis++) {
      int64_t *size = &sizes[length - count + axis];
      sound =
          fixed ? fits(match, *size, tensor->shape[axis]) : widen(match, size, tensor->shape[axis]);
    }
    if (sound) continue;
    opw_select_item(match, operand, item);
    opw_refuse_shape(match, input, 0, "it cannot be broadcast %s ", fixed ? "to" : "with");
    opw_error_add_sizes(match->error, sizes, length);
    return OPW_INVALID;
  }
  return OPW_OK;
}

opw_status opw_match_broadcast(opw_match *match, int run) {
  bool unranked = false;
  int64_t length = longest_run(match, run, &unranked);
  if (!(match->known & opw_only(run))) {
    if (unranked || length < 0) return OPW_OK;
    borrow_run(match, run, (int)length);
    if (match->undecided) return OPW_OK;
  }
  const bool fixed = match->known & opw_only(run);
  int64_t *sizes = NULL;
  if (fixed) {
    sizes = (int64_t *)opw_list_slots(match, run)[0].pointer;
    length = opw_list_slots(match, run)[1].integer;
  } else {
    sizes = opw_workspace_add(&match->workspace, (size_t)length * sizeof *sizes);
    if (!sizes) return opw_no_memory(match->error);
    for (int i = 0; i < length; i++) sizes[i] = 1;
  }
  for (int i = 0; i < match->schema->input_count; i++) {
    if (broadcasts_over(&match->schema->inputs[i], run))
      OPW_TRY(take_in(match, i, run, sizes, length));
  }
  if (fixed || opw_bind_run(match, run, sizes, length, OPW_NO_INDEX)) return OPW_OK;
  return opw_refuse(match, 0, "the product of %s %s", match->schema->names[run].text, match->fault);
}
