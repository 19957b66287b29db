#include <string.h>

#include "definitions/ir.h"
#include "support/formats/json.h"

static json_t *write_value(opw_scope *scope, const opw_value *value, const char *type) {
  if (value->kind == OPW_STRING && opw_starts_with(type, "dtype"))
    return json_string(opw_write_literal(scope, value, type, OPW_AS_IR));
  if (value->kind != OPW_LIST) return opw_json_value(value);
  json_t *list = json_array();
  for (int64_t i = 0; i < value->list.count; i++)
    list = opw_json_append(list, write_value(scope, &value->list.values[i], type));
  return list;
}

static json_t *write_tensors(const opw_prototype *op, opw_tensor_specs side) {
  json_t *list = json_array();
  for (int i = 0; i < side.count; i++) {
    json_t *types = json_array();
    json_t *formats = json_array();
    for (int k = 0; k < op->signature_count; k++) {
      types = opw_json_append(types,
                              json_string(opw_spell_type(opw_form_in(&side.items[i], k).type)->ir));
      formats = opw_json_append(formats, json_string(opw_form_in(&side.items[i], k).format));
    }
    list =
        opw_json_append(list, json_pack("{ss ss so so ss*}", "name", side.items[i].name,
                                        "param_type", opw_ir_param_type(&side.items[i]), "format",
                                        formats, "type", types, "doc", side.items[i].doc));
  }
  return list;
}

static json_t *write_operator(opw_scope *scope, const opw_prototype *op,
                              const opw_value *defaults) {
  json_t *attrs = json_array();
  for (int i = 0; i < op->attr_count; i++) {
    const opw_attr_spec *attr = &op->attrs[i];
    attrs = opw_json_append(
        attrs, json_pack("{ss ss ss so* ss*}", "name", attr->name, "param_type",
                         attr->optional || attr->fallback.kind ? "optional" : "required", "type",
                         opw_spell_attr_type(scope, attr->type)->ir, "default_value",
                         defaults[i].kind ? write_value(scope, &defaults[i], attr->type) : NULL,
                         "doc", attr->doc));
  }
  return json_pack("{ss ss* so so so}", "op", op->name, "doc", op->doc, "input_desc",
                   write_tensors(op, op->inputs), "output_desc", write_tensors(op, op->outputs),
                   "attr", attrs);
}

opw_bytes opw_write_ir_json(opw_scope *scope, opw_prototypes ops, opw_text *warnings) {
  json_t *list = opw_json_hold(scope, json_array());
  for (int i = 0; i < ops.count; i++) {
    opw_export export = {scope, &ops.items[i]};
    const opw_prototype op = opw_as_ascend_sees(&export);
    opw_check_signature_count(scope, &op);
    opw_value *defaults = OPW_NEW(scope, opw_value, op.attr_count);
    for (int j = 0; j < op.attr_count; j++) defaults[j] = opw_ir_default(scope, &op, &op.attrs[j]);
    opw_lose_from_ir(&export);
    opw_report_losses(&export, "IR JSON", OPW_KEPT_ASCEND, OPW_HOLDS_DOCS | OPW_HOLDS_FORMATS,
                      warnings);
    if (json_array_append_new(list, write_operator(scope, &op, defaults)))
      opw_raise_no_memory(scope);
  }
  const char *text = opw_format(scope, "%s\n", opw_json_text(scope, json_incref(list)));
  return (opw_bytes){text, strlen(text)};
}
