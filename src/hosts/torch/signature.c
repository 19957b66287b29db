#include "hosts/torch/signature.h"

#include <inttypes.h>
#include <math.h>

#include "base/keywords.h"

/* NULL where PyTorch's schema text cannot be trusted to carry the default exactly. Such an
 * attribute defaults to None there, and the call path supplies the value. */
static const char *default_text(opw_scope *scope, const opw_attr *attr) {
  const opw_value *value = &attr->fallback;
  switch (value->kind) {
    case OPW_FLAG: return value->integer ? "True" : "False";
    case OPW_INT:
      if (value->integer < INT32_MIN) return NULL; /* a SymInt's lowest values are pointers */
      return opw_format(scope, "%" PRId64, value->integer);
    case OPW_FLOAT:
      return isnormal(value->real) || value->real == 0 ? opw_format_real(scope, value->real) : NULL;
    default: return NULL;
  }
}

static const char *type_text(opw_scope *scope, const opw_schema *schema, int argument) {
  /* SymInt, so that torch.compile does not make a new graph for each value. */
  static const char *const attr_types[] = {
      [OPW_INT] = "SymInt", [OPW_FLOAT] = "float",   [OPW_FLAG] = "bool",
      [OPW_STRING] = "str", [OPW_INTS] = "SymInt[]", [OPW_FLOATS] = "float[]",
  };
  if (argument >= schema->input_count) {
    return attr_types[schema->attrs[argument - schema->input_count].kind];
  }
  return schema->inputs[argument].mut ? opw_format(scope, "Tensor(a%d!)", argument) : "Tensor";
}

opw_torch_signature opw_torch_signature_of(opw_scope *scope, const opw_op *op) {
  const opw_schema *schema = op->schema;
  opw_torch_signature signature = {.op = op};
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "(");
  /* After one default PyTorch wants only defaults. A required argument there defaults to None,
   * which the call path refuses by name. */
  bool defaulted = false;
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    const opw_attr *attr = i < schema->input_count ? NULL : &schema->attrs[i - schema->input_count];
    const char *literal = attr ? default_text(scope, attr) : NULL;
    defaulted |= attr ? attr->optional || attr->fallback.kind : schema->inputs[i].optional;
    signature.boxed[i] = defaulted && !literal;
    const char *name = (attr ? attr->entry : schema->inputs[i].entry)->name;
    opw_text_add(&text, "%s%s%s %s%s", i ? ", " : "", type_text(scope, schema, i),
                 signature.boxed[i] ? "?" : "", name, opw_is_python_keyword(name) ? "_" : "");
    if (defaulted) opw_text_add(&text, "=%s", literal ? literal : "None");
  }
  opw_text_add(&text, ") -> %s", schema->output_count == 1 ? "" : "(");
  for (int i = 0; i < schema->output_count; i++) opw_text_add(&text, i ? ", Tensor" : "Tensor");
  opw_text_add(&text, "%s", schema->output_count == 1 ? "" : ")");
  signature.text = text.chars;
  return signature;
}
