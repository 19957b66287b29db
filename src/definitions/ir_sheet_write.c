#include "definitions/ir_sheet.h"

static const char **add_row(opw_scope *scope, opw_sheet *sheet) {
  opw_row *row = OPW_PUSH(scope, sheet->rows, sheet->row_count);
  *row = (opw_row){sheet->row_count, COLUMN_COUNT, OPW_NEW(scope, const char *, COLUMN_COUNT)};
  return row->cells;
}

static void write_tensor(opw_scope *scope, const opw_prototype *op, int index, const char **cells) {
  const opw_tensor_spec *tensor = opw_tensor_of(op, index);
  opw_words types = {0};
  opw_words formats = {0};
  for (int k = 0; k < op->signature_count; k++) {
    opw_words_add(scope, &types, opw_spell_type(opw_form_in(tensor, k).type)->ir);
    opw_words_add(scope, &formats, opw_form_in(tensor, k).format);
  }
  cells[CLASSIFY] = opw_format(scope, "%s%s", tensor->arity >= OPW_VARIADIC ? "DYNAMIC_" : "",
                               index < op->inputs.count ? "INPUT" : "OUTPUT");
  cells[NAME] = tensor->name;
  cells[TYPE] = "tensor";
  cells[TYPE_RANGE] = opw_words_join(scope, types, ",");
  cells[REQUIRED] = tensor->arity == OPW_OPTIONAL ? "FALSE" : "TRUE";
  cells[DOC] = tensor->doc;
  cells[FORMAT] = opw_words_join(scope, formats, ",");
}

static void write_attr(opw_export *export, const opw_attr_spec *attr, const char **cells) {
  const opw_value *value = &attr->fallback;
  cells[CLASSIFY] = value->kind ? "ATTR" : "REQUIRED_ATTR";
  cells[NAME] = attr->name;
  cells[TYPE] = opw_spell_attr_type(export->scope, attr->type)->ir;
  cells[REQUIRED] = value->kind ? "FALSE" : "TRUE";
  cells[DOC] = attr->doc;
  if (value->kind) cells[DEFAULT] = opw_write_literal(export->scope, value, attr->type, OPW_AS_IR);
  if (attr->optional) opw_lose(export, "that %s may be absent", attr->name);
  if (!value->kind && opw_ir_default(export->scope, export->op, attr).kind)
    opw_lose(export, "the default of the required %s", attr->name);
}

opw_sheet opw_write_ir_sheet(opw_scope *scope, opw_prototypes ops, opw_text *warnings) {
  opw_sheet sheet = {"Op"};
  add_row(scope, &sheet)[OP] = opw_format(scope, "The operators of %s", ops.library);
  const char **cells = add_row(scope, &sheet);
  for (int column = 0; column < COLUMN_COUNT; column++)
    cells[column] = opw_sheet_columns[column].name;
  add_row(scope, &sheet)[DOC] = "Position k of every TypeRange and Format is one signature.";
  for (int i = 0; i < ops.count; i++) {
    opw_export export = {scope, &ops.items[i]};
    const opw_prototype op = opw_as_ascend_sees(&export);
    opw_check_signature_count(scope, &op);
    const int tensors = opw_tensor_count(&op);
    for (int j = 0; j < tensors + op.attr_count || !j; j++) {
      cells = add_row(scope, &sheet);
      cells[OP] = op.name;
      cells[CLASSIFY] = "INPUT"; /* a first row with only a name would be taken for notes */
      if (j < tensors) write_tensor(scope, &op, j, cells);
      if (j >= tensors && op.attr_count) write_attr(&export, &op.attrs[j - tensors], cells);
    }
    if (op.doc) opw_lose(&export, "its doc");
    opw_lose_from_ir(&export);
    opw_report_losses(&export, "an IR sheet", OPW_KEPT_ASCEND, OPW_HOLDS_DOCS | OPW_HOLDS_FORMATS,
                      warnings);
  }
  return sheet;
}
