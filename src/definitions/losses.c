/* Tells what a conversion leaves behind. */
#include <string.h>

#include "definitions/import.h"

void opw_lose(opw_export *export, const char *format, ...) {
  opw_error what = {""};
  va_list arguments;
  va_start(arguments, format);
  opw_error_addv(&what, format, arguments);
  va_end(arguments);
  if (opw_words_find(export->lost, what.message) < 0)
    opw_words_add(export->scope, &export->lost, opw_format(export->scope, "%s", what.message));
}

static void lose_from_tensor(opw_export *export, const opw_tensor_spec *tensor, unsigned holds) {
  const opw_operand *operand = tensor->operand;
  if (!(holds & OPW_HOLDS_SHAPES) &&
      (operand->has_shape || opw_has_shape_callback(operand) || operand->like_count))
    opw_lose(export, "shape rules");
  if (!(holds & OPW_HOLDS_DOCS) && tensor->doc) opw_lose(export, "docs");
  if (operand->has_contract || operand->fill_low.expr)
    opw_lose(export, "the range of %s", tensor->name);
  if (operand->acc && !(holds & OPW_HOLDS_FORMATS))
    opw_lose(export, "that %s is %s", tensor->name, tensor->variable);
  if (operand->condition.expr) opw_lose(export, "when %s exists", tensor->name);
  if (operand->summed || operand->parameter || operand->on_host)
    opw_lose(export, "'sum', 'param' or 'on host'");
}

void opw_report_losses(opw_export *export, const char *format, const char *kept, unsigned holds,
                       opw_text *warnings) {
  const opw_prototype *op = export->op;
  const opw_definition *definition = op->schema->definition;
  for (int i = 0; i < opw_tensor_count(op); i++)
    lose_from_tensor(export, opw_tensor_of(op, i), holds);
  int minimums = 0;
  for (const opw_attr_spec *attr = op->attrs; attr < op->attrs + op->attr_count; attr++) {
    minimums += attr->has_minimum && holds & OPW_HOLDS_MINIMUMS;
    if (!(holds & OPW_HOLDS_DOCS) && attr->doc) opw_lose(export, "docs");
    if (!(holds & OPW_HOLDS_CHOICES) && attr->choices.count)
      opw_lose(export, "the choices of %s", attr->name);
    if (!(holds & OPW_HOLDS_LENGTHS) && attr->length)
      opw_lose(export, "the length of %s", attr->name);
  }
  for (int i = 0; i < definition->kept.count; i++) {
    const char *key = definition->kept.items[i].name;
    if (!opw_starts_with(key, kept))
      opw_lose(export, "what is kept for %.*s", (int)strcspn(key, "."), key);
  }
  const struct {
    bool lost;
    const char *what;
  } keys[] = {
      {definition->doc && !(holds & OPW_HOLDS_DOCS), "docs"},
      {definition->signatures.count && !(holds & OPW_HOLDS_FORMATS), "signatures:"},
      {definition->require.count > minimums, "require:"},
      {definition->let.count, "let:"},
      {definition->parallel.rule, "parallel:"},
      {definition->batch.rule, "batch:"},
      {definition->autocast.rule, "autocast:"},
      {definition->flops.rule, "flops:"},
      {definition->grad.rule, "grad:"},
      {definition->tangent.rule, "tangent:"},
      {definition->plugins.count, "from:"},
      {definition->counts.count, "counts:"},
      {definition->in_place.count, "in_place:"},
      {definition->callback_names.count, "callbacks:"},
      {definition->stateful && !(holds & OPW_HOLDS_STATE), "stateful:"},
      {definition->inherits, "inherits:"},
      {definition->is_private || definition->cross_devices || definition->no_fillers ||
           definition->partial_shapes || definition->integer_angles || definition->any_tie ||
           definition->as_written,
       "its flags"},
  };
  for (int i = 0; i < OPW_COUNT(keys); i++) {
    if (keys[i].lost) opw_lose(export, "%s", keys[i].what);
  }
  if (export->lost.count)
    opw_warn(warnings, op->at, "%s: %s cannot hold %s", op->name, format,
             opw_words_join(export->scope, export->lost, ", "));
}
