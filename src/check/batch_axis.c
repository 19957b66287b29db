#include "check/batch_axis.h"

#include <string.h>

#include "check/data.h"
#include "schema/compile/parallel.h"

opw_items opw_items_from(opw_scope *scope, int64_t first, int64_t count, int64_t step) {
  const opw_items selection = {OPW_NEW(scope, int64_t, count), count};
  for (int64_t i = 0; i < count; i++) selection.items[i] = first + i * step;
  return selection;
}

static int axis_in(opw_batch_axis axis, const opw_operand *operand, int64_t item,
                   const opw_tensor *tensor) {
  int axes[OPW_MAX_RANK];
  opw_select_item(axis.match, operand, item);
  opw_locate_batch(axis.match, operand, tensor->rank, axes);
  for (int i = 0; i < tensor->rank; i++) {
    if (axes[i] == axis.index) return i;
  }
  return OPW_NO_INDEX;
}

int opw_axis_in_result(opw_batch_axis axis, const opw_output *result) {
  if (!result->tensor.data) return OPW_NO_INDEX;
  return axis_in(axis, opw_result_operand(axis.match->schema, result->operand), result->item,
                 &result->tensor);
}

static void copy_items(const opw_tensor *whole, const opw_tensor *part, int axis,
                       opw_items selection, bool to_part) {
  if (!opw_elements(part)) return;
  int64_t rows = 1;
  int64_t bytes = (int64_t)opw_dtype_size(whole->dtype);
  for (int i = 0; i < axis; i++) rows *= whole->shape[i];
  for (int i = axis + 1; i < whole->rank; i++) bytes *= whole->shape[i];
  for (int64_t first = 0, end = 1; first < selection.count; first = end++) {
    while (end < selection.count && selection.items[end] == selection.items[end - 1] + 1) end++;
    for (int64_t row = 0; row < rows; row++) {
      char *in_whole =
          (char *)whole->data + (row * whole->shape[axis] + selection.items[first]) * bytes;
      char *in_part = (char *)part->data + (row * selection.count + first) * bytes;
      memcpy(to_part ? in_part : in_whole, to_part ? in_whole : in_part,
             (size_t)((end - first) * bytes));
    }
  }
}

opw_tensor opw_gather(opw_scope *scope, const opw_tensor *from, int axis, opw_items selection) {
  int64_t *shape = OPW_NEW(scope, int64_t, from->rank);
  for (int i = 0; i < from->rank; i++) shape[i] = i == axis ? selection.count : from->shape[i];
  const opw_tensor part =
      opw_tensor_like(scope, &(opw_tensor){.shape = shape, .rank = from->rank}, from->dtype, NULL);
  copy_items(from, &part, axis, selection, true);
  return part;
}

void opw_scatter(const opw_tensor *to, const opw_tensor *from, int axis, opw_items selection) {
  copy_items(to, from, axis, selection, false);
}

opw_trial_call opw_call_on_items(opw_scope *scope, opw_trial_call call, opw_batch_axis axis,
                                 opw_items selection) {
  const opw_schema *schema = axis.match->schema;
  call.args = opw_copy_arguments(scope, call);
  for (int i = 0; i < schema->input_count; i++) {
    for (int64_t item = 0; item < opw_item_count(&call.args[i]); item++) {
      opw_tensor *tensor = opw_input_tensor(call.args, i, item);
      const int at = tensor ? axis_in(axis, &schema->inputs[i], item, tensor) : OPW_NO_INDEX;
      if (at != OPW_NO_INDEX && !(schema->inputs[i].broadcast && tensor->shape[at] == 1))
        *tensor = opw_gather(scope, tensor, at, selection);
    }
  }
  return call;
}

/* False if the tensor is broadcast along the run, or would have too many axes. */
static bool reshape(opw_scope *scope, opw_match *match, const opw_operand *operand, int run,
                    opw_value sizes, opw_tensor *tensor) {
  int64_t *shape = OPW_NEW(scope, int64_t, tensor->rank + sizes.list.count);
  int rank = 0;
  for (int i = 0, from = 0; i < operand->dim_count; i++) {
    const opw_dim *dim = &operand->dims[i];
    const int width = opw_dim_width(match, dim);
    const bool replaced = dim->kind == OPW_DIM_RUN && dim->name == run;
    if (from + width > tensor->rank) return false;
    for (int j = 0; j < (replaced ? sizes.list.count : width); j++)
      shape[rank++] = replaced ? sizes.list.ints[j] : tensor->shape[from + j];
    from += width;
  }
  const int64_t elements = opw_elements(tensor);
  tensor->shape = shape;
  tensor->rank = rank;
  return rank <= OPW_MAX_RANK && opw_elements(tensor) == elements;
}

opw_trial_call opw_call_reshaped(opw_scope *scope, opw_trial_call call, opw_match *match,
                                 int position) {
  const opw_schema *schema = match->schema;
  const int run = schema->parallel[position];
  const opw_name *name = &schema->names[run];
  const int64_t sizes[] = {1, match->slots[name->slot].integer};
  const int rank = match->slots[name->list_slot + 1].integer == 1 ? 2 : 1;
  bool sound = true;
  call.args = opw_copy_arguments(scope, call);
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    opw_tensor *tensor = NULL;
    for (int64_t item = 0;
         input->runs & opw_only(run) && (tensor = opw_input_tensor(call.args, i, item)); item++) {
      opw_select_item(match, input, item);
      sound &= reshape(scope, match, input, run, opw_ints(sizes + 2 - rank, rank), tensor);
    }
  }
  const opw_match *again = sound ? opw_match_call(scope, schema, call.args) : NULL;
  if (!again || again->slots[name->list_slot + 1].integer != rank) call.args = NULL;
  return call;
}
