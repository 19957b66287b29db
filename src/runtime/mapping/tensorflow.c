#include "runtime/mapping/tensorflow.h"

#include <ctype.h>

#include "base/keywords.h"

#define NAMES(number, constant, spelling, field) "DT_" #constant, spelling, number, field
#define ROW(id, name, family, numbers, hosts, tensorflow, ...) [id] = {NAMES tensorflow},
const opw_tf_names opw_tf_types[OPW_DTYPE_COUNT] = {OPW_DTYPES(ROW)};

unsigned opw_tf_type(opw_dtype dtype) { return opw_tf_types[dtype].number; }

opw_dtype opw_tf_dtype(uint64_t type) {
#define CASE(id, name, family, numbers, hosts, tensorflow, ...) \
  case OPW_FIRST_COLUMN tensorflow: return id;
  switch (type) {
    OPW_DTYPES(CASE)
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

const char *opw_tf_input_name(opw_scope *scope, const opw_schema *schema, int argument) {
  return operand_name(scope, opw_argument_entry(schema, argument)->name, "input", argument);
}

const char *opw_tf_output_name(opw_scope *scope, const opw_schema *schema, int result) {
  const opw_operand *output = opw_result_operand(schema, result);
  const char *name = output->entry->name;
  return operand_name(scope, output->mut ? opw_format(scope, "opw_new_%s", name) : name, "output",
                      result);
}

const char *opw_tf_output_count_name(opw_scope *scope, const opw_schema *schema, int result) {
  return opw_result_operand(schema, result)->several ? opw_format(scope, "opw_out%d", result)
                                                     : NULL;
}

static bool has_acc_operand(const opw_schema *schema, int variable) {
  for (int i = 0; i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    if (operand->acc && operand->type_variable == variable) return true;
  }
  return false;
}

/* An op cannot make one type follow from another, so T_acc is an attribute beside T. If the inputs
 * that have one of the two are absent, TensorFlow gives it its default and lets nobody set it,
 * though the other may say otherwise. There the results have an attribute of their own. */
int opw_tf_type_attrs(opw_scope *scope, const opw_schema *schema, opw_tf_type_attr *out) {
  int count = 0;
  for (int variable = 0; variable < schema->type_count; variable++) {
    const bool has_acc = has_acc_operand(schema, variable);
    for (int acc = 0; acc <= has_acc; acc++) {
      opw_tf_type_attr attr = {opw_format(scope, "opw_type%d%s", variable, acc ? "_acc" : ""),
                               variable, acc};
      bool inferred = false;
      bool required = false;
      for (const opw_operand *input = schema->inputs; input < schema->inputs + schema->input_count;
           input++) {
        if (input->type_variable != variable || input->acc != acc) continue;
        required |= !input->optional && !input->several;
        if (!inferred) attr.always_known = required;
        inferred = true;
      }
      out[count++] = attr;
      if (!has_acc || !inferred || required) continue;
      out[count++] = (opw_tf_type_attr){opw_format(scope, "%s_out", attr.name), variable, acc,
                                        .of_results = true};
    }
  }
  return count;
}

const char *opw_tf_op_type(opw_scope *scope, const char *library, const opw_schema *schema) {
  return opw_camel_case(scope, library, schema->name);
}
