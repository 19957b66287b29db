#include "runtime/call/any_results.h"

#include "runtime/call/kinds.h"
#include "schema/match/refuse.h"

uint64_t opw_digest(uint64_t digest, int64_t more) {
  digest = (digest ^ (uint64_t)more) * 0x9e3779b97f4a7c15U;
  return digest ^ digest >> 32;
}

uint64_t opw_digest_tensor(uint64_t digest, const opw_tensor *tensor) {
  digest = opw_digest(opw_digest(digest, tensor->dtype), tensor->rank);
  for (int i = 0; i < tensor->rank; i++) digest = opw_digest(digest, tensor->shape[i]);
  return digest;
}

static uint64_t digest_value(uint64_t digest, const opw_value *value) {
  opw_tensor view;
  digest = opw_digest(digest, opw_kind_letter(value->kind));
  if (opw_as_tensor(value, &view)) return opw_digest_tensor(digest, &view);
  if (value->kind != OPW_LIST) return digest;
  for (int64_t i = 0; i < value->list.count; i++)
    digest = digest_value(digest, &value->list.values[i]);
  return opw_digest(digest, OPW_LIST_END);
}

static const opw_operand *any_output(const opw_invocation *call) {
  return &call->schema->outputs[call->schema->output_count - 1];
}

opw_status opw_check_liked_items(const opw_invocation *call) {
  for (int i = 0; i < any_output(call)->like_count; i++) {
    const opw_any_source *like = &any_output(call)->likes[i];
    if (like->item < opw_item_count(&call->match.args[like->argument])) continue;
    return opw_refuse(&call->match, 0, "a result is like %s[%d], but there is no such item",
                      like->name->name, (int)like->item);
  }
  return OPW_OK;
}

opw_status opw_check_any_results(const opw_invocation *call) {
  const opw_operand *output = any_output(call);
  if (!output->like_count || call->schema->definition->callbacks.infer) return OPW_OK;
  uint64_t digest = 0;
  for (int i = 0; i < output->like_count; i++) {
    const opw_any_source *like = &output->likes[i];
    const opw_value *arg = &call->match.args[like->argument];
    if (arg->kind == OPW_GRAPH) return OPW_OK;
    for (int64_t item = 0; item < (arg->kind == OPW_LIST ? arg->list.count : 1); item++) {
      if (like->item == OPW_NO_INDEX || like->item == item)
        digest = digest_value(digest, opw_item(arg, item));
    }
  }
  if (digest == call->any_digest) return OPW_OK;
  return opw_error_set(call->error, OPW_FAILED,
                       "%s: the kernel's results do not have the kinds, types and shapes of '%s'",
                       call->schema->name, output->entry->rule);
}
