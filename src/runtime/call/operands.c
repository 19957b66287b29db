/* A node's row of inputs and results, divided among an operator's operands. */
#include "runtime/call/call.h"

opw_status opw_group_operands(const opw_schema *schema, const opw_value *row, int total,
                              const int64_t *counts, opw_value *args, opw_error *error) {
  int64_t left = total;
  bool sound = true;
  for (int i = 0; sound && i < schema->input_count + schema->attr_count; i++) {
    if (i >= schema->input_count && schema->attrs[i - schema->input_count].kind != OPW_TENSOR)
      continue;
    const bool several = i < schema->input_count && schema->inputs[i].several;
    const int64_t count = counts ? counts[i] : 1;
    sound = count >= 0 && count <= left && (several || count <= 1);
    if (!sound) break;
    args[i] = several ? opw_list(row + total - left, count)
              : count ? row[total - left]
                      : (opw_value){OPW_NONE};
    left -= count;
  }
  if (sound && !left) return OPW_OK;
  return opw_error_set(
      error, OPW_INVALID,
      "%s: %d operands do not fit its inputs, of which an optional one has at most one",
      schema->name, total);
}

opw_status opw_check_results(const opw_schema *schema, int made, int named, opw_error *error) {
  if (made == named ||
      (made > named && !schema->variadic_outputs && !schema->mut_lists && !schema->gives_any))
    return OPW_OK;
  return opw_error_set(error, OPW_FAILED,
                       "%s: this call gives %d results, but the node has %d outputs", schema->name,
                       made, named);
}
