#include "build/fields.h"

#include <string.h>

static opw_field operand_field(opw_scope *scope, const opw_schema *schema, int slot) {
  const bool input = slot < schema->input_count;
  const opw_operand *operand = opw_operand_of(schema, slot);
  const opw_entry *entry = operand->entry;
  opw_field field = {"const opw_value *", entry->name, input ? "an input" : "an output",
                     entry->rule, entry->name_at};
  if (operand->any) return input ? field : (opw_field){0}; /* its results go through opw_return */
  const char *element = operand->type_variable == OPW_NO_INDEX
                            ? opw_format(scope, "opw_%s", opw_dtypes[operand->dtype].name)
                            : opw_operand_type_name(scope, schema, operand);
  if (operand->summed && !operand->acc) {
    element = operand->type_variable == OPW_NO_INDEX
                  ? opw_format(scope, "opw_%s", opw_dtypes[opw_dtypes[operand->dtype].acc].name)
                  : opw_format(scope, "%s_acc", element);
  }
  field.type = opw_format(scope, "%s%s *%s", input && !operand->mut ? "const " : "", element,
                          operand->several ? "const *" : "");
  field.note = opw_format(scope, "%s%s%s", entry->rule, operand->optional ? "; NULL if absent" : "",
                          operand->summed ? "; this slice's own, and zero at first" : "");
  return field;
}

static void add_attr_fields(opw_scope *scope, const opw_attr *attr, opw_field *field) {
  static const char *const types[] = {
      [OPW_INT] = "int64_t ",
      [OPW_FLOAT] = "double ",
      [OPW_FLAG] = "OPW_SLOT bool ",
      [OPW_STRING] = "const char *",
      [OPW_INTS] = "const int64_t *",
      [OPW_FLOATS] = "const double *",
      [OPW_DTYPE] = "OPW_SLOT opw_dtype ",
      [OPW_TENSOR] = "const opw_tensor *",
      [OPW_GRAPH] = "const opw_graph *",
  };
  const char *name = attr->entry->name;
  const opw_place at = attr->entry->name_at;
  *field++ = (opw_field){types[attr->kind], name, "an attribute", attr->entry->rule, at};
  if (attr->kind == OPW_INTS || attr->kind == OPW_FLOATS) {
    *field++ = (opw_field){types[OPW_INT], opw_format(scope, "%s_len", name),
                           opw_format(scope, "the length of %s", name), NULL, at};
  }
  if (!attr->optional) return;
  *field = (opw_field){types[OPW_FLAG], opw_format(scope, "has_%s", name),
                       opw_format(scope, "the flag that says whether %s is given", name), NULL, at};
}

static void add_size_fields(opw_scope *scope, const opw_name *name, opw_field *field) {
  const char *text = name->text;
  if (name->kind == OPW_NAME_CHOSEN) {
    field[1] =
        (opw_field){"int64_t ", opw_format(scope, "max_%s", text),
                    opw_format(scope, "the bound of %s", text), name->formula.text, name->at};
    field[2] = (opw_field){"int64_t *", text, "an axis", "store the size used here", name->at};
  } else if (name->kind == OPW_NAME_ITEMS) {
    const char *note =
        name->holds_runs ? "the product of each tensor's run" : "one for each tensor";
    *field = (opw_field){"const int64_t *", text, "an axis", note, name->at};
  } else if (strcmp(text, "...") == 0) {
    *field = (opw_field){"int64_t ", "opw_dots", .note = "the product of the axes in ..."};
  } else if (name->kind != OPW_NAME_INDEX) {
    const char *note = name->kind == OPW_NAME_RUN ? "the product of the run" : name->formula.text;
    *field = (opw_field){"int64_t ", text, name->kind == OPW_NAME_LET ? "a let" : "an axis", note,
                         name->at};
  }
}

const opw_field *opw_kernel_fields(opw_scope *scope, const opw_schema *schema) {
  opw_field *fields = OPW_NEW(scope, opw_field, schema->slot_count);
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    fields[i] = operand_field(scope, schema, i);
  }
  for (int i = 0; i < schema->name_count; i++) {
    const opw_name *name = &schema->names[i];
    if (name->kind == OPW_NAME_ATTR) {
      add_attr_fields(scope, &schema->attrs[i], &fields[name->slot]);
    } else {
      add_size_fields(scope, name, &fields[name->slot]);
    }
  }
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    if (!input->strided) continue;
    const char *name = input->entry->name;
    fields[input->stride_slot] = (opw_field){"int64_t ",
                                             opw_format(scope, "%s_stride", name),
                                             opw_format(scope, "the strides of %s", name),
                                             "the step of each axis of its rule, in elements",
                                             input->entry->name_at,
                                             input->dim_count};
  }
  return fields;
}
