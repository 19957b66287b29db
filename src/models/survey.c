#include "models/survey.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/api/registry.h"
#include "runtime/graph/onnx.h"
#include "schema/plugins/origins.h"
#include "support/formats/json.h"
#include "support/source.h"

enum { MOST_TYPES = 16, MOST_ATTRS = 256, MOST_ITEMS = 8, LONGEST_EXAMPLE = 60 };

typedef struct {
  opw_visitor visitor;
  opw_scope *scope;
  opw_registry *registry;
  opw_survey survey;
  opw_table by_origin;
} surveyor;

bool opw_is_ours(opw_scope *scope, opw_registry *registry, opw_framework framework,
                 opw_origin origin) {
  if (framework == OPW_ONNX)
    return opw_find(registry,
                    strcmp(origin.domain, OPW_BARE_DOMAIN)
                        ? opw_format(scope, "%s::%s", origin.domain, origin.type)
                        : origin.type,
                    NULL);
  const size_t count = framework == OPW_TENSORFLOW ? opw_list_ops(registry, NULL, 0) : 0;
  const opw_op **ops = OPW_NEW(scope, const opw_op *, count);
  opw_list_ops(registry, ops, count);
  for (size_t i = 0; i < count; i++) {
    const char *name = opw_op_name(ops[i]);
    if (strcmp(
            opw_camel_case(scope, opw_copy(scope, name, strcspn(name, ":")), opw_short_name(name)),
            origin.type) == 0)
      return true;
  }
  return false;
}

/* Printable ASCII, since a model's bytes may be anything. */
static const char *printable(opw_scope *scope, const char *text) {
  char *copy = opw_format(scope, "%s", text);
  for (char *c = copy; *c; c++) *c = (char)(*c < ' ' || *c > '~' ? '?' : *c);
  return copy;
}

static bool wants(opw_visitor *visitor, opw_origin origin, bool standard) {
  surveyor *s = (surveyor *)visitor;
  if (standard) return false;
  const char *text = opw_origin_text(s->scope, origin);
  opw_foreign_op *op = opw_table_get(&s->by_origin, text);
  if (op) return op->text;
  op = OPW_NEW(s->scope, opw_foreign_op, 1);
  opw_table_put(s->scope, &s->by_origin, opw_format(s->scope, "%s", text), op);
  if (opw_find_origin_owner(s->scope, opw_registry_origins(s->registry), s->survey.framework,
                            origin) ||
      opw_is_ours(s->scope, s->registry, s->survey.framework, origin))
    return false;
  *op = (opw_foreign_op){origin, printable(s->scope, text)};
  *OPW_PUSH(s->scope, s->survey.ops, s->survey.count) = op;
  return true;
}

static void add_once(opw_scope *scope, opw_words *words, const char *word) {
  if (words->count < MOST_TYPES && opw_words_find(*words, word) < 0)
    opw_words_add(scope, words, word);
}

static void see_operands(opw_scope *scope, opw_foreign_op *op, opw_seen_operands *seen,
                         opw_names names, const opw_tensor_type *const *types) {
  if (op->count == 1 || names.count < seen->fewest) seen->fewest = names.count;
  for (int i = 0; i < names.count; i++) {
    opw_seen_operand *operand =
        i < seen->count ? &seen->items[i] : OPW_PUSH(scope, seen->items, seen->count);
    operand->present += *names.items[i] != '\0';
    if (!types || !types[i]) continue;
    add_once(scope, &operand->types, printable(scope, opw_spell_tensor_type(scope, types[i])));
    if (operand->elements.count < operand->types.count)
      opw_words_add(scope, &operand->elements, types[i]->element);
    if (types[i]->dtype == OPW_UNKNOWN_TYPE) add_once(scope, &op->unsupported, types[i]->element);
  }
}

static const char *example_of(opw_scope *scope, const opw_value *value) {
  switch (value->kind) {
    case OPW_INT: return opw_format(scope, "%" PRId64, value->integer);
    case OPW_FLOAT: return opw_format(scope, "%.7g", value->real);
    case OPW_FLAG: return value->integer ? "true" : "false";
    case OPW_DTYPE: return opw_dtype_name((opw_dtype)value->integer);
    case OPW_STRING:
      return printable(
          scope,
          opw_quote(scope, opw_format(scope, "%.*s", LONGEST_EXAMPLE, value->list.text), '"'));
    case OPW_INTS:
    case OPW_FLOATS:
    case OPW_LIST: break;
    default: return "...";
  }
  opw_words items = {0};
  for (int64_t i = 0; i < value->list.count && i < MOST_ITEMS; i++) {
    const opw_value item = value->kind == OPW_INTS     ? opw_int(value->list.ints[i])
                           : value->kind == OPW_FLOATS ? opw_float(value->list.floats[i])
                                                       : value->list.values[i];
    opw_words_add(scope, &items, example_of(scope, &item));
  }
  return opw_format(scope, "[%s%s]", opw_words_join(scope, items, ", "),
                    value->list.count > MOST_ITEMS ? ", ..." : "");
}

/* Text formats do not tell 1 from 1.0, nor a number from a list of one. */
static const char *wider(const char *seen, const char *type) {
  static const char numbers[] = "int float int[] float[]";
  if (!seen || !opw_is_among(seen, numbers) || !opw_is_among(type, numbers))
    return seen ? seen : type;
  const bool list = strchr(seen, '[') || strchr(type, '[');
  if (*seen == 'f' || *type == 'f') return list ? "float[]" : "float";
  return list ? "int[]" : "int";
}

static void see_attr(opw_scope *scope, opw_foreign_op *op, const opw_named *attr) {
  int index = 0;
  while (index < op->attr_count && strcmp(op->attrs[index].name, attr->name) != 0) index++;
  if (index == MOST_ATTRS) return;
  if (index == op->attr_count)
    *OPW_PUSH(scope, op->attrs, op->attr_count) =
        (opw_seen_attr){printable(scope, attr->name), .example = example_of(scope, &attr->value)};
  const opw_value *value = &attr->value;
  const char *type = value->kind != OPW_LIST ? opw_kind_name(value->kind)
                     : value->list.count
                         ? opw_format(scope, "%s[]", opw_kind_name(value->list.values->kind))
                         : "int[]";
  op->attrs[index].type = wider(op->attrs[index].type, type);
  op->attrs[index].present++;
}

static const opw_mapped_node *visit(opw_visitor *visitor, const opw_source_node *node) {
  surveyor *s = (surveyor *)visitor;
  opw_foreign_op *op = opw_table_get(&s->by_origin, opw_origin_text(s->scope, node->origin));
  op->count++;
  op->origin = node->origin;
  op->stateful |= node->stateful;
  see_operands(s->scope, op, &op->inputs, node->node.inputs, node->input_types);
  see_operands(s->scope, op, &op->outputs, node->node.outputs, node->output_types);
  if (node->guesses_outputs) op->outputs.fewest = op->outputs.count;
  for (int i = 0; i < node->node.attrs.count - node->implied_count; i++)
    see_attr(s->scope, op, &node->node.attrs.items[i]);
  return NULL;
}

opw_survey opw_survey_model(opw_scope *scope, opw_walk walk, opw_registry *registry) {
  surveyor s = {{wants, visit}, scope, registry};
  opw_is_model(walk.path, &s.survey.framework);
  walk.visitor = &s.visitor;
  opw_walk_model(scope, &walk);
  return s.survey;
}

static void list_operands(opw_text *text, const opw_foreign_op *op, const char *label,
                          opw_seen_operands seen) {
  for (int i = 0; i < seen.count; i++) {
    const opw_seen_operand *operand = &seen.items[i];
    opw_text_add(text, "  %-10s%d: %s%s\n", label, i,
                 operand->types.count ? opw_words_join(text->scope, operand->types, " or ") : "?",
                 operand->present < op->count ? ", not in every node" : "");
  }
}

const char *opw_list_survey(opw_scope *scope, const opw_survey *survey) {
  opw_text text = opw_text_new(scope);
  for (int i = 0; i < survey->count; i++) {
    const opw_foreign_op *op = survey->ops[i];
    opw_text_add(&text, "%-10s%s: %d node%s\n", "unmapped", op->text, op->count,
                 op->count == 1 ? "" : "s");
    list_operands(&text, op, "input", op->inputs);
    for (const opw_seen_attr *attr = op->attrs; attr && attr < op->attrs + op->attr_count; attr++)
      opw_text_add(&text, "  %-10s%s: %s, as in %s%s\n", "attribute", attr->name, attr->type,
                   attr->example, attr->present < op->count ? ", not in every node" : "");
    list_operands(&text, op, "output", op->outputs);
    if (op->unsupported.count)
      opw_text_add(&text, "  %s tensors are unsupported: no kernel can take them\n",
                   opw_words_join(scope, op->unsupported, " and "));
  }
  if (!survey->count) opw_text_add(&text, "Every operator is standard or mapped.\n");
  return text.chars;
}

static json_t *describe_operands(opw_seen_operands seen) {
  json_t *list = json_array();
  for (int i = 0; i < seen.count; i++)
    list = opw_json_append(list, opw_json_words(seen.items[i].types));
  return list;
}

json_t *opw_describe_survey(const opw_survey *survey) {
  json_t *list = json_array();
  for (int i = 0; i < survey->count; i++) {
    const opw_foreign_op *op = survey->ops[i];
    json_t *attrs = json_array();
    for (int j = 0; j < op->attr_count; j++)
      attrs = opw_json_append(
          attrs, json_pack("{ss ss ss si}", "name", op->attrs[j].name, "kind", op->attrs[j].type,
                           "example", op->attrs[j].example, "count", op->attrs[j].present));
    list = opw_json_append(
        list, json_pack("{ss si so so so so}", "origin", op->text, "count", op->count, "inputs",
                        describe_operands(op->inputs), "outputs", describe_operands(op->outputs),
                        "attrs", attrs, "unsupported", opw_json_words(op->unsupported)));
  }
  return list;
}
