/* Outputs' counts and shapes, once the inputs have been matched. */
#include <inttypes.h>

#include "schema/match/refuse.h"
#include "schema/match/steps.h"

static opw_status add_output_axes(opw_match *match, const opw_operand *output, const opw_dim *dim,
                                  opw_shape *result) {
  opw_slot size;
  if (dim->kind != OPW_DIM_RUN && !opw_eval(match, dim->size.expr, &size))
    return opw_refuse_formula(match, dim->size);
  const opw_axes found = opw_is_run(dim) ? opw_run_axes(match, dim) : (opw_axes){&size.integer, 1};
  const int64_t *axes = found.sizes;
  const int64_t count = found.count;
  if (count > OPW_MAX_RANK - result->rank) {
    return opw_refuse(match, output->runs, "%s would have more than %d axes", output->entry->name,
                      OPW_MAX_RANK);
  }
  for (int64_t i = 0; i < count; i++) {
    if (axes[i] < 0 && !(match->trace && opw_is_symbol(axes[i]))) {
      return opw_refuse(match, dim->size.expr->reads,
                        "output %s would have the negative size %" PRId64 ", from %s",
                        output->entry->name, axes[i], dim->size.text);
    }
    result->sizes[result->rank++] = axes[i];
  }
  if (count == OPW_UNKNOWN_RANK) result->rank = OPW_UNKNOWN_RANK;
  return OPW_OK;
}

opw_status opw_match_count(opw_match *match, const opw_operand *output, int64_t *out_count) {
  const opw_formula formula = output->several ? output->count : output->condition;
  opw_slot count = {1};
  if (formula.expr && !opw_eval(match, formula.expr, &count))
    return opw_refuse_formula(match, formula);
  *out_count = count.integer;
  if (!formula.expr || (uint64_t)count.integer <= OPW_MAX_ITEMS) return OPW_OK;
  if (match->trace && opw_is_symbol(count.integer)) return OPW_OK;
  return opw_refuse(match, formula.expr->reads,
                    "output %s would have %" PRId64 " tensors, from %s; it may have 0 to %d",
                    output->entry->name, count.integer, formula.text, OPW_MAX_ITEMS);
}

opw_status opw_match_shape(opw_match *match, const opw_operand *operand, opw_shape *out_shape) {
  out_shape->rank = operand->has_shape ? 0 : OPW_UNKNOWN_RANK;
  for (int i = 0; i < operand->dim_count && out_shape->rank != OPW_UNKNOWN_RANK; i++) {
    OPW_TRY(add_output_axes(match, operand, &operand->dims[i], out_shape));
  }
  return OPW_OK;
}
