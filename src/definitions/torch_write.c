#include <string.h>

#include "definitions/torch_schema.h"

/* The text that it came as is used for as long as that still says what the definition does. */
static const char *text_of(opw_export *export, opw_torch_argument argument, bool is_result,
                           int alias) {
  opw_scope *scope = export->scope;
  const char *name = argument.is_tensor ? argument.tensor.name : argument.attr.name;
  const char *text = opw_torch_argument_text(scope, &argument, is_result, alias);
  const char *kept = opw_kept(
      scope, export->op, is_result ? OPW_KEPT_TORCH ".results" : OPW_KEPT_TORCH ".arguments", name);
  if (kept) {
    const opw_torch_argument said =
        opw_parse_torch_argument(scope, kept, is_result, export->op->at);
    if (strcmp(opw_torch_argument_text(scope, &said, is_result, alias), text) == 0) return kept;
  }
  if (argument.is_tensor && !argument.tensor.vague) opw_lose(export, "element types");
  if (argument.is_tensor) return text;
  opw_attr_spec *attr = &argument.attr;
  if (opw_is_verbatim(attr->type)) opw_lose(export, "the type of %s", name);
  const char *value = strchr(text, '=');
  const bool unwritable =
      opw_is_verbatim(attr->type) ||
      (opw_starts_with(attr->type, "float") && value && strchr(value, 'n')) ||
      (opw_starts_with(attr->type, "dtype") && value && strchr(value, '-')) ||
      strstr(attr->type, "[][]") ||
      (opw_is_among(attr->type, "str[] bool[] dtype[]") && attr->fallback.list.count);
  if (!attr->fallback.kind || !unwritable) return text;
  opw_lose(export, "the default of %s", name);
  attr->optional = true;
  return opw_torch_argument_text(scope, &argument, false, alias);
}

/* The kept order, if that still names every argument; else the inputs and then the attributes. */
static opw_words order_of(opw_scope *scope, const opw_prototype *op, opw_words names) {
  const char *kept = opw_kept(scope, op, OPW_KEPT_TORCH, "order");
  const opw_words order = opw_split(scope, kept ? kept : "", ", ");
  bool whole = order.count == names.count + (opw_words_find(order, "*") >= 0);
  for (int i = 0; whole && i < names.count; i++) whole = opw_words_find(order, names.items[i]) >= 0;
  return whole ? order : names;
}

/* PyTorch wants only defaults after a default, until the star. */
static opw_words make_valid(opw_scope *scope, opw_words texts) {
  int last_required = -1;
  for (int i = 0; i < texts.count && strcmp(texts.items[i], "*") != 0; i++) {
    if (!strchr(texts.items[i], '=') && strcmp(texts.items[i], "...") != 0 &&
        !strchr(texts.items[i], '['))
      last_required = i;
  }
  opw_words valid = {0};
  bool defaulted = false;
  bool starred = false;
  for (int i = 0; i < texts.count; i++) {
    const char *text = texts.items[i];
    if (i < last_required && opw_ends_with(text, "=None"))
      text = opw_copy(scope, text, strlen(text) - strlen("=None"));
    const bool star = strcmp(text, "*") == 0;
    if (!starred && (star || (defaulted && i <= last_required && !strchr(text, '=')))) {
      opw_words_add(scope, &valid, "*");
      starred = true;
    }
    defaulted |= strchr(text, '=') != NULL;
    if (!star) opw_words_add(scope, &valid, text);
  }
  return valid;
}

const char *opw_torch_schema_text(opw_export *export) {
  opw_scope *scope = export->scope;
  const opw_prototype *op = export->op;
  opw_words names = opw_entry_names(scope, op->schema->definition->inputs);
  opw_words_extend(scope, &names, opw_entry_names(scope, op->schema->definition->attrs));
  const opw_words order = order_of(scope, op, names);
  opw_words arguments = {0};
  for (int i = 0, alias = 0; i < order.count; i++) {
    const int index = opw_words_find(names, order.items[i]);
    opw_torch_argument argument = {index < op->inputs.count};
    if (index >= 0 && argument.is_tensor) argument.tensor = op->inputs.items[index];
    if (!argument.is_tensor) argument.attr = op->attrs[index - op->inputs.count];
    opw_words_add(scope, &arguments, index < 0 ? "*" : text_of(export, argument, false, alias));
    alias += argument.tensor.mut;
  }
  opw_words results = {0};
  for (int i = 0; i < op->outputs.count; i++)
    opw_words_add(scope, &results,
                  text_of(export, (opw_torch_argument){true, op->outputs.items[i]}, true, 0));
  const bool bare =
      results.count == 1 && *results.items[0] != '(' && !strpbrk(results.items[0], "\r\n");
  return opw_format(scope, bare ? "(%s) -> %s" : "(%s) -> (%s)",
                    opw_words_join(scope, make_valid(scope, arguments), ", "),
                    opw_words_join(scope, results, ", "));
}

opw_bytes opw_write_torch_schemas(opw_scope *scope, opw_prototypes ops, opw_text *warnings) {
  opw_text text = opw_text_new(scope);
  for (int i = 0; i < ops.count; i++) {
    opw_export export = {scope, &ops.items[i]};
    const char *kept = opw_kept(scope, export.op, OPW_KEPT_TORCH, NULL);
    const char *schema = opw_torch_schema_text(&export);
    opw_text_add(&text, "%s%s\n",
                 kept ? kept : opw_format(scope, "%s::%s", ops.library, export.op->name), schema);
    bool scalars_only = true; /* a kept result such as int is a shape that the schema does say */
    for (int j = 0; j < opw_tensor_count(export.op); j++) {
      const opw_tensor_spec *tensor = opw_tensor_of(export.op, j);
      scalars_only &= !tensor->operand->has_shape ||
                      (j >= export.op->inputs.count && !tensor->operand->dim_count &&
                       opw_kept(scope, export.op, OPW_KEPT_TORCH ".results", tensor->name));
    }
    const bool draws = strstr(schema, "(Generator") || strstr(schema, ", Generator");
    opw_report_losses(
        &export, "a torch schema", OPW_KEPT_TORCH,
        OPW_HOLDS_LENGTHS | (draws ? OPW_HOLDS_STATE : 0) | (scalars_only ? OPW_HOLDS_SHAPES : 0),
        warnings);
  }
  return opw_text_bytes(text);
}
