/* An operator as TensorFlow declares it. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/keywords.h"
#include "hosts/tensorflow/adapter.h"
#include "runtime/kinds.h"

#define ROW(ours, name, spelling, number) [ours] = {"DT_" #name, spelling, number},
static const struct {
  const char *constant, *spelling;
  unsigned number;
} types[OPW_DTYPE_COUNT] = {OPW_TF_TYPES(ROW)};

unsigned opw_tf_type(opw_dtype dtype) { return types[dtype].number; }

opw_dtype opw_tf_dtype(uint64_t type) {
#define CASE(ours, name, spelling, number) \
  case number: return ours;
  switch (type) {
    OPW_TF_TYPES(CASE)
    default: return OPW_UNKNOWN_TYPE;
  }
}

/* TensorFlow writes Python wrappers with these names as they are, beside its own. */
static bool breaks_wrappers(const char *name) {
  static const char *const taken[] = {"name",       "ctx",  "tld",         "e",     "dict",
                                      "isinstance", "len",  "list",        "tuple", "type",
                                      "print",      "exec", "op_type_name"};
  return opw_is_python_keyword(name) || opw_words_find(OPW_WORDS(taken), name) >= 0 ||
         opw_ends_with(name, "Error");
}

const char *opw_tf_attr_name(opw_scope *scope, const opw_attr *attr) {
  return opw_format(scope, "%s%s", breaks_wrappers(attr->entry->name) ? "opw_" : "",
                    attr->entry->name);
}

const char *opw_tf_count_name(opw_scope *scope, const opw_schema *schema, int argument) {
  const int attr = argument - schema->input_count;
  const bool listed = attr < 0
                          ? schema->inputs[argument].several || schema->inputs[argument].optional
                          : schema->attrs[attr].kind == OPW_TENSOR && schema->attrs[attr].optional;
  return listed ? opw_format(scope, "opw_in%d", argument) : NULL;
}

/* An operand's name must be in lower case. */
static const char *operand_name(opw_scope *scope, const char *name, const char *side, int index) {
  bool plain = !breaks_wrappers(name);
  for (const char *c = name; *c; c++) plain &= !isupper((unsigned char)*c);
  return plain ? name : opw_format(scope, "opw_%s_%d", side, index);
}

/* NULL for every type. */
static const char *type_set(opw_scope *scope, const opw_type_variable *variable) {
  opw_words names = {0};
  for (int i = 0; i < (variable ? variable->count : OPW_DTYPE_COUNT); i++) {
    opw_words_add(scope, &names, types[variable ? (int)variable->choices[i] : i].spelling);
  }
  return opw_format(scope, "{%s}", opw_words_join(scope, names, ", "));
}

typedef struct {
  opw_scope *scope;
  const opw_schema *schema;
  opw_tf_definition op;
} writer;

#define ADD(w, list, ...) \
  opw_words_add((w)->scope, &(w)->op.list, opw_format((w)->scope, __VA_ARGS__))

static const char *type_of(const writer *w, const opw_operand *operand) {
  return operand->type_variable == OPW_NO_INDEX
             ? types[operand->dtype].spelling
             : opw_format(w->scope, "opw_type%d", operand->type_variable);
}

static void add_type_variables(writer *w) {
  for (int i = 0; i < w->schema->type_count; i++) {
    const opw_type_variable *variable = &w->schema->types[i];
    bool always_known = false;
    for (int j = 0; j < w->schema->input_count; j++) {
      const opw_operand *input = &w->schema->inputs[j];
      always_known |= input->type_variable == i && !input->optional && !input->several;
    }
    ADD(w, attrs, "opw_type%d: %s%s%s", i, type_set(w->scope, variable), always_known ? "" : " = ",
        always_known ? "" : types[variable->choices[0]].constant);
  }
}

/* `count` names the attribute of a list, or is NULL. `type` is NULL for one of mixed types. */
static const char *operand_spec(writer *w, const char *name, const char *count, const char *type) {
  if (!count) return opw_format(w->scope, "%s: %s", name, type);
  ADD(w, attrs, "%s: %s >= 0", count,
      type ? "int" : opw_format(w->scope, "list(%s)", type_set(w->scope, NULL)));
  return opw_format(w->scope, "%s: %s%s%s", name, count, type ? " * " : "", type ? type : "");
}

/* A tensor attribute is one more input, since eager calls cannot have a real one. */
static void add_inputs(writer *w) {
  const opw_schema *schema = w->schema;
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    const char *count = opw_tf_count_name(w->scope, schema, i);
    const char *type = NULL;
    if (i < schema->input_count) {
      type = schema->inputs[i].any ? NULL : type_of(w, &schema->inputs[i]);
    } else if (schema->attrs[i - schema->input_count].kind != OPW_TENSOR) {
      continue;
    } else if (!count) {
      type = opw_format(w->scope, "opw_type_of%d", i);
      ADD(w, attrs, "%s: %s", type, type_set(w->scope, NULL));
    }
    const char *name = operand_name(w->scope, opw_argument_entry(schema, i)->name, "input", i);
    opw_words_add(w->scope, &w->op.inputs, operand_spec(w, name, count, type));
  }
}

static void add_outputs(writer *w) {
  const opw_schema *schema = w->schema;
  for (int i = 0; i < schema->output_count + schema->mut_count; i++) {
    const opw_operand *output = opw_result_operand(schema, i);
    const char *name = operand_name(
        w->scope,
        output->mut ? opw_format(w->scope, "opw_new_%s", output->entry->name) : output->entry->name,
        "output", i);
    const char *count = output->several ? opw_format(w->scope, "opw_out%d", i) : NULL;
    opw_words_add(w->scope, &w->op.outputs,
                  operand_spec(w, name, count, output->any ? NULL : type_of(w, output)));
  }
}

/* In protobuf's text format. */
static void add_default(opw_text *text, const opw_value *value) {
  const bool list = value->kind == OPW_INTS || value->kind == OPW_FLOATS;
  if (value->kind == OPW_INT) opw_text_add(text, "%" PRId64, value->integer);
  if (value->kind == OPW_FLOAT) opw_text_add(text, "%.9g", (double)(float)value->real);
  if (value->kind == OPW_FLAG) opw_text_add(text, value->integer ? "true" : "false");
  if (value->kind == OPW_DTYPE) opw_text_add(text, "%s", types[value->integer].constant);
  if (value->kind != OPW_STRING && !list) return;
  opw_text_add(text, list ? "[" : "'");
  for (int64_t i = 0; i < value->list.count; i++) {
    if (!list) opw_text_add(text, "\\%03o", (unsigned char)value->list.text[i]);
    if (!list) continue;
    const opw_value item =
        value->kind == OPW_INTS ? opw_int(value->list.ints[i]) : opw_float(value->list.floats[i]);
    if (i) opw_text_add(text, ", ");
    add_default(text, &item);
  }
  opw_text_add(text, list ? "]" : "'");
}

/* The wrappers would spell an infinity or a NaN in a list as a bare name, and fail to load. */
static bool can_be_default(const opw_value *value) {
  for (int64_t i = 0; value->kind == OPW_FLOATS && i < value->list.count; i++) {
    if (!isfinite((float)value->list.floats[i])) return false;
  }
  return true;
}

static void add_attr(writer *w, const opw_attr *attr) {
  static const char *const kinds[] = {
      [OPW_INT] = "int",       [OPW_FLOAT] = "float",    [OPW_FLAG] = "bool",
      [OPW_STRING] = "string", [OPW_INTS] = "list(int)", [OPW_FLOATS] = "list(float)",
      [OPW_DTYPE] = "type",    [OPW_GRAPH] = "string"};
  opw_value fallback = can_be_default(&attr->fallback) ? attr->fallback : (opw_value){0};
  const int64_t no_ints = OPW_TF_NO_INTS;
  const double no_floats = OPW_TF_NO_FLOATS;
  if (attr->optional && attr->kind == OPW_INTS) fallback = opw_ints(&no_ints, 1);
  if (attr->optional && attr->kind == OPW_FLOATS) fallback = opw_floats(&no_floats, 1);
  opw_text text = opw_text_new(w->scope);
  opw_text_add(&text, attr->optional && !fallback.kind ? "%s: list(%s) = []" : "%s: %s",
               opw_tf_attr_name(w->scope, attr), kinds[attr->kind]);
  if (fallback.kind) opw_text_add(&text, " = ");
  add_default(&text, &fallback);
  opw_words_add(w->scope, &w->op.attrs, text.chars);
}

opw_tf_definition opw_tf_define(opw_scope *scope, const opw_schema *schema) {
  writer w = {scope, schema, {opw_camel_case(scope, opw_built.name, schema->name)}};
  for (int i = 0; i < schema->attr_count; i++) {
    if (schema->attrs[i].kind != OPW_TENSOR) add_attr(&w, &schema->attrs[i]);
  }
  if (schema->takes_any) ADD(&w, attrs, OPW_KINDS_ATTRIBUTE ": list(string) = []");
  add_type_variables(&w);
  add_inputs(&w);
  add_outputs(&w);
  return w.op;
}
