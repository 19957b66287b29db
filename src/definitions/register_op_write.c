#include <string.h>

#include "definitions/register_op.h"

typedef struct {
  opw_export export;
  opw_text *text;
  opw_words declared; /* the attributes that tensors have brought */
} writer;

static void add_call(writer *w, const char *method, const char *argument) {
  const opw_value text = opw_string(argument);
  opw_text_add(w->text, "\n    .%s(%s)", method,
               opw_write_literal(w->export.scope, &text, "str", OPW_AS_CPP));
}

/* The text that it came as is used for as long as that still says what the definition does. */
static void add_attr(writer *w, opw_tf_attr attr, bool from_input, bool of_tensor) {
  opw_scope *scope = w->export.scope;
  const char *text = opw_tf_attr_text(scope, &attr);
  const char *kept = opw_kept(scope, w->export.op, OPW_KEPT_TENSORFLOW, attr.spec.name);
  if (kept) {
    kept = opw_format(scope, "%s: %s", attr.spec.name, kept);
    opw_tf_attr said =
        opw_parse_tf_attr(scope, kept, (opw_place){attr.spec.at.file, attr.spec.at.line});
    if (from_input) said.spec.fallback.kind = OPW_NONE;
    if (!of_tensor) said.types.count = 0;
    if (strcmp(opw_tf_attr_text(scope, &said), text) != 0) kept = NULL;
  }
  if (!kept && attr.spec.optional) opw_lose(&w->export, "that %s may be absent", attr.spec.name);
  add_call(w, "Attr", kept ? kept : text);
}

static opw_words allowed_types(writer *w, const opw_tensor_spec *tensor) {
  const opw_words types =
      tensor->vague ? (opw_words){0} : opw_distinct_types(w->export.scope, tensor);
  for (int i = 0; i < types.count; i++) {
    if (!opw_spell_type(types.items[i])->tensorflow)
      opw_lose(&w->export, "the type %s", types.items[i]);
  }
  return types;
}

static const opw_attr_spec *setter_of(const opw_prototype *op, const char *variable) {
  for (int i = 0; variable && i < op->attr_count; i++) {
    if (op->attrs[i].variable && strcmp(op->attrs[i].variable, variable) == 0) return &op->attrs[i];
  }
  return NULL;
}

/* Gives the attribute's name, and declares it unless it is already there. */
static const char *declare(writer *w, opw_tf_attr attr, bool of_type) {
  if (opw_words_find(w->declared, attr.spec.name) < 0)
    add_attr(w, attr, of_type && !attr.spec.variable, true);
  opw_words_add(w->export.scope, &w->declared, attr.spec.name);
  return attr.spec.name;
}

static const char *own_name(const writer *w, const char *format, const char *name) {
  return opw_unused_name(w->export.scope, w->export.op, opw_format(w->export.scope, format, name));
}

static const char *type_text(writer *w, const opw_tensor_spec *tensor) {
  opw_words types = allowed_types(w, tensor);
  const opw_attr_spec *setter = setter_of(w->export.op, tensor->variable);
  if (!tensor->variable && types.count == 1 && opw_spell_type(types.items[0])->tensorflow)
    return opw_spell_type(types.items[0])->tensorflow;
  for (int i = 0; i < types.count; i++) {
    const char *name = opw_spell_type(types.items[i])->tensorflow;
    if (!name || !strchr(name, '_')) continue;
    /* TensorFlow cannot parse such a name in a set. */
    opw_lose(&w->export, "which types %s takes", tensor->name);
    types.count = 0;
  }
  const opw_attr_spec own = {
      tensor->variable ? own_name(w, "%s", tensor->variable) : own_name(w, "T_%s", tensor->name),
      .at = tensor->at, .type = tensor->arity == OPW_MIXED ? "dtype[]" : "dtype"};
  return declare(w, (opw_tf_attr){setter ? *setter : own, types}, true);
}

static const char *tensor_text(writer *w, const opw_tensor_spec *tensor, bool input) {
  opw_scope *scope = w->export.scope;
  const opw_prototype *op = w->export.op;
  const char *kept =
      opw_kept(scope, op, input ? OPW_KEPT_TENSORFLOW ".inputs" : OPW_KEPT_TENSORFLOW ".outputs",
               tensor->name);
  if (kept && tensor->arity == OPW_MIXED) return kept;
  if (tensor->arity == OPW_OPTIONAL) opw_lose(&w->export, "that %s may be absent", tensor->name);
  const char *text = type_text(w, tensor);
  if (tensor->arity == OPW_VARIADIC) {
    const char *count = tensor->count && opw_is_identifier(tensor->count)
                            ? tensor->count
                            : own_name(w, "%s_count", tensor->name);
    if (!opw_find_attr_spec(op, count))
      declare(w, (opw_tf_attr){{count, .at = tensor->at, .type = "int", .has_minimum = true}},
              false);
    text = opw_format(scope, "%s * %s", count, text);
  }
  return tensor->mut || (kept && opw_starts_with(kept, "Ref")) ? opw_format(scope, "Ref(%s)", text)
                                                               : text;
}

static bool same_axes(const opw_operand *a, const opw_operand *b) {
  for (int i = 0; a->dim_count == b->dim_count && i < a->dim_count; i++) {
    if (a->dims[i].kind != b->dims[i].kind ||
        strcmp(a->dims[i].size.text, b->dims[i].size.text) != 0)
      return false;
  }
  return a->has_shape && b->has_shape && a->dim_count == b->dim_count;
}

static const char *shape_text(opw_scope *scope, const opw_schema *schema,
                              const opw_operand *output) {
  if (output->has_shape && !output->dim_count) return "c->Scalar()";
  for (int i = 0; i < schema->input_count; i++) {
    if (!schema->inputs[i].broadcast && same_axes(&schema->inputs[i], output))
      return opw_format(scope, "c->input(%d)", i);
  }
  return NULL;
}

/* Returns whether the function says all that the rule does. */
static bool add_shape_function(writer *w) {
  static const char common[] = "\n    .SetShapeFn(::tensorflow::shape_inference::%s)";
  const opw_schema *schema = w->export.op->schema;
  opw_text body = opw_text_new(w->export.scope);
  bool numbered = true;
  bool free_runs = true; /* each input is a run, and no two are the same */
  int known = 0;
  for (int i = 0; i < schema->input_count + schema->output_count; i++)
    numbered &= !opw_operand_of(schema, i)->several;
  for (int i = 0; i < schema->input_count; i++)
    free_runs &= schema->inputs[i].dim_count == 1 && schema->inputs[i].runs &&
                 (!i || schema->inputs[i].runs > schema->inputs[i - 1].runs);
  for (int i = 0; numbered && i < schema->output_count; i++) {
    const char *shape = shape_text(w->export.scope, schema, &schema->outputs[i]);
    known += shape != NULL;
    opw_text_add(&body, "      c->set_output(%d, %s);\n", i, shape ? shape : "c->UnknownShape()");
  }
  const opw_operand *inputs = schema->inputs;
  if (numbered && schema->input_count == 2 && schema->output_count == 1 &&
      inputs[0].dim_count == 1 && inputs[0].runs && inputs[0].broadcast == inputs[1].broadcast &&
      same_axes(inputs, inputs + 1) && same_axes(inputs, schema->outputs)) {
    opw_text_add(w->text, common,
                 inputs[0].broadcast ? "BroadcastBinaryOpShapeFn" : "MergeBothInputsShapeFn");
    return true;
  }
  if (known) {
    opw_text_add(w->text,
                 "\n    .SetShapeFn([](::tensorflow::shape_inference::InferenceContext *c) {\n%s   "
                 "   return ::absl::OkStatus();\n    })",
                 body.chars);
  } else {
    opw_text_add(w->text, common, "UnknownShape");
  }
  return known == schema->output_count && free_runs;
}

static void add_operator(writer *w, opw_text *warnings) {
  opw_scope *scope = w->export.scope;
  const opw_prototype *op = w->export.op;
  opw_text *whole = w->text;
  opw_text attrs = opw_text_new(scope);
  const char *spelt = opw_kept(scope, op, OPW_KEPT_TENSORFLOW_NAME, NULL);
  opw_text_add(whole, "\nREGISTER_OP(%s)",
               opw_quote(scope, spelt ? spelt : opw_type_name(scope, op->name), '"'));
  for (int i = 0; i < opw_tensor_count(op); i++) {
    const opw_tensor_spec *tensor = opw_tensor_of(op, i);
    w->text = &attrs;
    const char *text = tensor_text(w, tensor, i < op->inputs.count);
    w->text = whole;
    const char *name = opw_snake_case(scope, tensor->name);
    if (strcmp(name, tensor->name) != 0) opw_lose(&w->export, "the capitals in %s", tensor->name);
    if (tensor->doc) opw_lose(&w->export, "the doc of %s", tensor->name);
    add_call(w, i < op->inputs.count ? "Input" : "Output", opw_format(scope, "%s: %s", name, text));
  }
  opw_text_add(whole, "%s", attrs.chars);
  for (const opw_attr_spec *attr = op->attrs; attr < op->attrs + op->attr_count; attr++) {
    if (attr->doc) opw_lose(&w->export, "the doc of %s", attr->name);
    if (!opw_spell_attr_type(scope, attr->type) || strstr(attr->type, "[][]")) {
      opw_lose(&w->export, "attribute %s, of type %s", attr->name, attr->type);
    } else if (opw_words_find(w->declared, attr->name) < 0) {
      add_attr(w, (opw_tf_attr){*attr}, false, false);
    }
  }
  const char *kept = opw_kept(scope, op, OPW_KEPT_TENSORFLOW, NULL);
  const opw_words flags = opw_split(scope, kept ? kept : "", ", ");
  for (int i = 0; i < flags.count; i++) {
    opw_check_identifier(scope, "a method of REGISTER_OP", flags.items[i], op->at);
    opw_text_add(whole, "\n    .%s()", flags.items[i]);
  }
  if (op->stateful) opw_text_add(whole, "\n    .SetIsStateful()");
  const unsigned shapes = add_shape_function(w) ? OPW_HOLDS_SHAPES : 0;
  if (op->doc) add_call(w, "Doc", op->doc);
  opw_text_add(whole, ";\n");
  opw_report_losses(
      &w->export, "REGISTER_OP", OPW_KEPT_TENSORFLOW,
      OPW_HOLDS_DOCS | OPW_HOLDS_CHOICES | OPW_HOLDS_MINIMUMS | OPW_HOLDS_STATE | shapes, warnings);
}

opw_bytes opw_write_register_ops(opw_scope *scope, opw_prototypes ops, opw_text *warnings) {
  opw_text text = opw_text_new(scope);
  opw_text_add(&text,
               "#include \"tensorflow/core/framework/common_shape_fns.h\"\n#include "
               "\"tensorflow/core/framework/op.h\"\n");
  for (int i = 0; i < ops.count; i++)
    add_operator(&(writer){{scope, &ops.items[i]}, &text}, warnings);
  return opw_text_bytes(text);
}
