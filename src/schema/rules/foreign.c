#include "schema/rules/foreign.h"

#include <string.h>
#include <strings.h>

const char *opw_foreign_type(const char *word) {
  static const char *const types[] = {OPW_UNTYPED,
                                      "opaque",
                                      "string",
                                      "resource",
                                      "variant",
                                      "qint8",
                                      "qint16",
                                      "qint32",
                                      "quint8",
                                      "quint16",
                                      "complex32",
                                      "int2",
                                      "int4",
                                      "uint1",
                                      "uint2",
                                      "uint4",
                                      "float8_e4m3fnuz",
                                      "float8_e4m3b11fnuz",
                                      "float8_e5m2fnuz",
                                      "float8_e8m0",
                                      "float4_e2m1fn",
                                      "hifloat8"};
  for (int i = 0; i < OPW_COUNT(types); i++) {
    if (strcasecmp(word, types[i]) == 0) return types[i];
  }
  return NULL;
}

static void check_operand(opw_scope *scope, const opw_schema *schema, const opw_operand *operand,
                          bool output) {
  const opw_entry *entry = operand->entry;
  const char *type = operand->foreign;
  const opw_type_variable *variable =
      operand->type_variable == OPW_NO_INDEX ? NULL : &schema->types[operand->type_variable];
  if (variable && variable->choices[0] == OPW_UNKNOWN_TYPE) type = variable->names.items[0];
  if (type && strcmp(type, OPW_UNTYPED) == 0) {
    opw_raise(scope, entry->rule_at,
              "'%s' of %s has no element type%s; write its type and axes, as in f32[*rows, D]",
              entry->name, schema->name, operand->has_shape ? "" : " and no shape rule");
  }
  if (type) {
    opw_raise(scope, entry->rule_at, "'%s' of %s has the type %s, which no kernel can take",
              entry->name, schema->name, type);
  }
  if (operand->uncounted) {
    opw_raise(scope, entry->rule_at, "say how many tensors '%s' has, in place of '?'", entry->name);
  }
  if (output && operand->optional && !operand->condition.expr) {
    opw_raise(scope, entry->rule_at,
              "say when this output exists, as in T[N] if has(bias), in place of '?'");
  }
}

void opw_refuse_foreign(opw_scope *scope, const opw_schema *schema) {
  for (int i = 0; i < schema->input_count + schema->output_count; i++)
    check_operand(scope, schema, opw_operand_of(schema, i), i >= schema->input_count);
  for (const opw_attr *attr = schema->attrs; attr < schema->attrs + schema->attr_count; attr++) {
    if (!attr->foreign) continue;
    opw_raise(scope, attr->entry->rule_at,
              "no kernel can take '%s: %.100s'; the types are int, float, bool, str, enum, int[], "
              "float[], dtype, tensor and graph",
              attr->entry->name, attr->entry->rule);
  }
  if (schema->variant_count <= OPW_MAX_VARIANTS) return;
  opw_raise(scope, schema->types[0].entry->name_at,
            "the types combine in more than %d ways; list fewer", OPW_MAX_VARIANTS);
}
