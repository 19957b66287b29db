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

/* After one default PyTorch wants only defaults. A required argument there defaults to None,
 * which the call path refuses by name. */
typedef struct {
  opw_torch_signature signature;
  opw_text text;
  int count;
  bool defaulted;
} writer;

static void add_argument(writer *w, const char *type, const char *name, bool skippable,
                         const char *literal) {
  w->defaulted |= skippable;
  const bool boxed = w->signature.boxed[w->count] = w->defaulted && !literal;
  opw_text_add(&w->text, "%s%s%s %s%s", w->count++ ? ", " : "", type, boxed ? "?" : "", name,
               opw_is_python_keyword(name) ? "_" : "");
  if (w->defaulted) opw_text_add(&w->text, "=%s", literal ? literal : "None");
}

opw_torch_signature opw_torch_signature_of(opw_scope *scope, const opw_op *op) {
  /* SymInt, so that torch.compile does not make a new graph for each value. */
  static const char *const attr_types[] = {
      [OPW_INT] = "SymInt", [OPW_FLOAT] = "float",   [OPW_FLAG] = "bool",
      [OPW_STRING] = "str", [OPW_INTS] = "SymInt[]", [OPW_FLOATS] = "float[]",
  };
  const opw_schema *schema = op->schema;
  writer w = {.signature = {.op = op}, .text = opw_text_new(scope)};
  opw_text_add(&w.text, "(");
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    add_argument(&w, input->mut ? opw_format(scope, "Tensor(a%d!)", i) : "Tensor",
                 input->entry->name, input->optional, NULL);
  }
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_attr *attr = &schema->attrs[i];
    add_argument(&w, attr_types[attr->kind], attr->entry->name,
                 attr->optional || attr->fallback.kind, default_text(scope, attr));
  }
  opw_text_add(&w.text, ") -> %s", schema->output_count == 1 ? "" : "(");
  for (int i = 0; i < schema->output_count; i++) opw_text_add(&w.text, i ? ", Tensor" : "Tensor");
  opw_text_add(&w.text, "%s", schema->output_count == 1 ? "" : ")");
  w.signature.text = w.text.chars;
  return w.signature;
}
