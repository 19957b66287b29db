#include <string.h>

#include "base/keywords.h"
#include "build/wheel/wheel.h"
#include "schema/compile/listing.h"

static const char *attr_type(opw_kind kind) {
  static const char *const types[] = {[OPW_TENSOR] = "_Tensor",
                                      [OPW_INT] = "int",
                                      [OPW_FLOAT] = "float",
                                      [OPW_FLAG] = "bool",
                                      [OPW_STRING] = "str",
                                      [OPW_DTYPE] = "_Any",
                                      [OPW_GRAPH] = "_Any",
                                      [OPW_INTS] = "_Sequence[int]",
                                      [OPW_FLOATS] = "_Sequence[float]"};
  return types[kind];
}

static const char *input_type(const opw_operand *input) {
  return input->any ? "_Any" : input->several ? "_Sequence[_Tensor]" : "_Tensor";
}

static void add_parameters(opw_text *text, const opw_schema *schema) {
  bool defaulted = false;
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    const opw_attr *attr = i < schema->input_count ? NULL : &schema->attrs[i - schema->input_count];
    const char *name = opw_argument_entry(schema, i)->name;
    const bool any = !attr && schema->inputs[i].any;
    const bool optional = attr ? attr->optional : schema->inputs[i].optional;
    const char *type = attr ? attr_type(attr->kind) : input_type(&schema->inputs[i]);
    const bool skippable = attr ? !opw_is_required(attr) : optional;
    defaulted = attr && schema->takes_any ? skippable : defaulted || skippable;
    opw_text_add(text, "%s%s%s%s: %s%s%s", i ? ", " : "", any ? "*" : "", name,
                 opw_is_python_keyword(name) ? "_" : "", type, optional ? " | None" : "",
                 defaulted && !any ? " = ..." : "");
  }
}

static const char *result_type(opw_scope *scope, const opw_schema *schema, const char *host) {
  if (schema->gives_any) return "_Any";
  const bool jax = strcmp(host, "jax") == 0;
  const bool functional = jax || strcmp(host, "tensorflow") == 0;
  opw_words types = {0};
  for (int i = 0; i < schema->output_count + functional * schema->mut_count; i++) {
    const opw_operand *result = opw_result_operand(schema, i);
    opw_words_add(scope, &types,
                  result->several    ? "list[_Tensor]"
                  : result->optional ? "_Tensor | None"
                                     : "_Tensor");
  }
  for (int i = 0; jax && i < __builtin_popcountll(schema->chosen); i++)
    opw_words_add(scope, &types, "_Tensor");
  if (types.count < 2) return types.count ? types.items[0] : "None";
  return opw_format(scope, "tuple[%s]", opw_words_join(scope, types, ", "));
}

static void add_docstring(opw_text *text, const char *doc) {
  opw_text_add(text, "    \"\"\"");
  for (const unsigned char *c = (const unsigned char *)doc; *c; c++) {
    if (*c == '\n') {
      opw_text_add(text, "\n    ");
    } else {
      opw_text_add(text, *c < ' ' ? "\\x%02x" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
  }
  opw_text_add(text, "\"\"\"\n");
}

opw_bytes opw_generate_stub(opw_scope *scope, const opw_library *library, const char *host) {
  const char *tensor = strcmp(host, "jax") == 0 ? "Array" : "Tensor";
  opw_text text = opw_text_new(scope);
  opw_text_add(
      &text,
      "from collections.abc import Sequence as _Sequence\nfrom typing import Any as _Any\n\n");
  if (strcmp(host, "numpy") == 0) {
    opw_text_add(&text, "from numpy.typing import NDArray as _Array\n\n_Tensor = _Array[_Any]\n");
  } else {
    opw_text_add(&text, "from %s import %s as _Tensor\n", host, tensor);
  }
  if (strcmp(host, "jax") == 0) opw_text_add(&text, "\n__disabled_checks__: tuple[_Any, ...]\n");
  for (int i = 0; i < library->count; i++) {
    const opw_schema *schema = library->ops[i];
    opw_definition definition = *schema->definition;
    definition.at = OPW_NOWHERE;
    opw_text_add(&text, "\ndef %s(", schema->name);
    add_parameters(&text, schema);
    opw_text_add(&text, ") -> %s:\n", result_type(scope, schema, host));
    add_docstring(&text, opw_list_operator(scope, &definition));
  }
  return opw_text_bytes(text);
}
