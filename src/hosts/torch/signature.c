#include "hosts/torch/signature.h"

#include <inttypes.h>
#include <math.h>

#include "base/keywords.h"
#include "runtime/call/kinds.h"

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
  bool defaulted;
} writer;

static void add_argument(writer *w, opw_kind kind, bool mut, const char *name, bool skippable,
                         const char *literal) {
  /* SymInt, so that torch.compile does not make a new graph for each value. */
  static const char *const types[] = {
      [OPW_TENSOR] = "Tensor",  [OPW_INT] = "SymInt",    [OPW_FLOAT] = "float",
      [OPW_FLAG] = "bool",      [OPW_STRING] = "str",    [OPW_INTS] = "SymInt[]",
      [OPW_FLOATS] = "float[]", [OPW_LIST] = "Tensor[]", [OPW_DTYPE] = "ScalarType"};
  const int index = w->signature.count++;
  w->defaulted |= skippable;
  const bool boxed = w->signature.boxed[index] = w->defaulted && !literal;
  w->signature.kinds[index] = kind == OPW_GRAPH ? OPW_STRING : kind;
  const bool mut_list = mut && kind == OPW_LIST; /* its tensors are written, and not the list */
  opw_text_add(&w->text, "%s%s", index ? ", " : "",
               types[mut_list ? OPW_TENSOR : w->signature.kinds[index]]);
  /* TorchScript drops a write that nothing reads, unless the tensor may have escaped to `*`. */
  const bool stateful = w->signature.op->schema->definition->stateful;
  if (mut)
    opw_text_add(&w->text, "(a%d!%s)%s", index, stateful ? " -> *" : "", mut_list ? "[]" : "");
  opw_text_add(&w->text, "%s %s%s", boxed ? "?" : "", name, opw_is_python_keyword(name) ? "_" : "");
  if (w->defaulted) opw_text_add(&w->text, "=%s", literal ? literal : "None");
}

opw_torch_signature opw_torch_signature_of(opw_scope *scope, const opw_op *op) {
  const opw_schema *schema = op->schema;
  writer w = {.signature = {.op = op}, .text = opw_text_new(scope)};
  opw_text_add(&w.text, "(");
  for (int i = 0; i < schema->input_count; i++) {
    const opw_operand *input = &schema->inputs[i];
    add_argument(&w, input->several ? OPW_LIST : OPW_TENSOR, input->mut, input->entry->name,
                 input->optional, NULL);
  }
  for (int i = 0; i < schema->attr_count; i++) {
    const opw_attr *attr = &schema->attrs[i];
    add_argument(&w, attr->kind, false, attr->entry->name, !opw_is_required(attr),
                 default_text(scope, attr));
  }
  if (schema->takes_any) add_argument(&w, OPW_STRING, false, OPW_KINDS_ATTRIBUTE, true, NULL);
  opw_words results = {0};
  for (int i = 0; i < schema->output_count; i++)
    opw_words_add(scope, &results, schema->outputs[i].several ? "Tensor[]" : "Tensor");
  if (schema->gives_any) opw_words_add(scope, &results, "Tensor[]"); /* their kinds */
  opw_text_add(&w.text, results.count == 1 ? ") -> %s" : ") -> (%s)",
               opw_words_join(scope, results, ", "));
  w.signature.text = w.text.chars;
  return w.signature;
}
