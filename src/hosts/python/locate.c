/* Where a call's batch axes are, from which python/opwright/_batch.py plans vmap and sharding. */
#include "hosts/python/exports.h"
#include "runtime/call/unpack.h"
#include "schema/compile/parallel.h"

/* A callback sees the whole call, so what it says need not hold of a part, or of several joined. */
static bool sees_the_whole(const opw_schema *schema) {
  bool sees = schema->definition->callbacks.validate;
  for (int i = 0; i < schema->output_count; i++)
    sees |= opw_has_shape_callback(&schema->outputs[i]);
  return sees;
}

static opw_status locate_name(opw_match *match, int name, opw_python_axis *axis) {
  const opw_schema *schema = match->schema;
  axis->is_run = schema->names[name].kind == OPW_NAME_RUN;
  axis->is_batch = schema->batch & ~schema->tied & opw_only(name) && !sees_the_whole(schema);
  axis->width = axis->is_run ? (int32_t)match->slots[schema->names[name].list_slot + 1].integer : 1;
  for (int i = 0; axis->is_batch && i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    int64_t count = 0;
    if (i < schema->input_count) {
      count = opw_item_count(&match->args[i]);
    } else {
      OPW_TRY(opw_match_count(match, operand, &count));
    }
    axis->after[i] = count ? opw_axes_after(match, operand, name) : OPW_PYTHON_ABSENT;
  }
  return OPW_OK;
}

static opw_status locate(opw_match *match, opw_python_axis *axes, int *count) {
  const opw_schema *schema = match->schema;
  for (int i = 0; i < schema->batch_count; i++)
    OPW_TRY(locate_name(match, schema->parallel[i], &axes[(*count)++]));
  for (int name = 0; name < schema->name_count; name++) {
    if (schema->names[name].kind == OPW_NAME_RUN && !(schema->batch & opw_only(name)))
      OPW_TRY(locate_name(match, name, &axes[(*count)++]));
  }
  return OPW_OK;
}

opw_status opwright_locate(int op, const opw_value *args, opw_python_axis *out_axes, int *out_count,
                           opw_error *error) {
  const opw_op *ops = opw_module_ops(error);
  if (!ops) return OPW_FAILED;
  const opw_schema *schema = ops[op].schema;
  opw_value unpacked[OPW_MAX_ARGUMENTS];
  opw_scope scope = {0};
  opw_trace trace = {0};
  opw_match match;
  opw_workspace_open(&match.workspace);
  *out_count = 0;
  opw_status status =
      opw_unpack_arguments(&scope, &ops[op], opw_python_kinds(schema, args), args, unpacked, error);
  if (!status) status = opw_match_args(&match, schema, unpacked, &trace, error);
  if (!status && !match.undecided && schema->batch) status = locate(&match, out_axes, out_count);
  opw_workspace_close(&match.workspace);
  opw_scope_release(&scope);
  return status;
}
