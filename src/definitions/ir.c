#include "definitions/ir.h"

#include <string.h>

const char *opw_ir_keyword(opw_scope *scope, const char *text) {
  return opw_words_join(scope, opw_split(scope, opw_lower_case(scope, text), "_- \t\r\n"), "");
}

int opw_find_ir_field(const opw_ir_field *fields, int count, const char *keyword) {
  for (int i = 0; *keyword && i < count; i++) {
    if (opw_is_among(keyword, fields[i].spellings)) return i;
  }
  return -1;
}

bool opw_nearly_names(opw_scope *scope, const char *keyword, const opw_ir_field *field) {
  return *keyword && field->slips &&
         (opw_is_among(keyword, field->slips) ||
          opw_nearest(keyword, opw_split(scope, field->spellings, " ")));
}

static const char *read_format(opw_import *import, const opw_tensor_spec *tensor,
                               const char *word) {
  const char *known = opw_spell_format(import->scope, word);
  if (known) return known;
  if (!opw_is_identifier(word))
    opw_raise(import->scope, tensor->at, "'%.100s' is not a format, such as ND or NCHW", word);
  opw_warn(import->warnings, tensor->at, "%s has the unknown format '%.100s'", tensor->name, word);
  return opw_upper_case(import->scope, word);
}

static void add_pair(opw_import *import, opw_tensor_spec *tensor, const char *type,
                     const char *format) {
  opw_scope *scope = import->scope;
  const char *split = opw_spell_type(type) ? NULL : strchr(type, '_');
  const opw_type_spelling *joined =
      split ? opw_spell_type(opw_copy(scope, type, (size_t)(split - type))) : NULL;
  if (joined && opw_spell_format(scope, split + 1)) { /* MindSpore's F16_NCHW */
    type = joined->ours;
    format = split + 1;
  }
  opw_add_forms(scope, tensor, opw_read_types(scope, type, false, tensor->at),
                read_format(import, tensor, format));
}

/* MindSpore's None_None is a tensor that one signature lacks. False if the list has nothing else.
 */
static bool replace_absent(opw_import *import, opw_tensor_spec *tensor, opw_words types) {
  static const char absent[] = "None_None";
  if (opw_words_find(types, absent) < 0) return true;
  const char *other = NULL;
  for (int i = 0; i < types.count && !other; i++)
    other = strcmp(types.items[i], absent) != 0 ? types.items[i] : NULL;
  opw_warn(import->warnings, tensor->at, "%s has the type %s, which is read as %s", tensor->name,
           absent, other ? other : OPW_UNTYPED);
  if (!other) tensor->vague = OPW_UNTYPED;
  for (int i = 0; other && i < types.count; i++) {
    if (strcmp(types.items[i], absent) == 0) types.items[i] = other;
  }
  return other;
}

void opw_read_ir_forms(opw_import *import, opw_tensor_spec *tensor, opw_words types,
                       opw_words formats, bool freely) {
  static const char *dense = "ND";
  if (!formats.count) formats = (opw_words){&dense, 1};
  if (!types.count)
    opw_raise(import->scope, tensor->at, "'%.100s' has no type; list some, as in float16, float",
              tensor->name);
  if (!replace_absent(import, tensor, types)) return;
  const bool paired = types.count == formats.count;
  if (!paired && !freely && types.count > 1 && formats.count > 1) {
    opw_raise(import->scope, tensor->at,
              "'%.100s' has %d types and %d formats; give as many of each, or just one of either",
              tensor->name, types.count, formats.count);
  }
  for (int i = 0; i < types.count; i++) {
    for (int j = paired ? i : 0; j < (paired ? i + 1 : formats.count); j++)
      add_pair(import, tensor, types.items[i], formats.items[j]);
  }
}

const char *opw_read_ir_attr_type(opw_import *import, const opw_attr_spec *attr, const char *word) {
  opw_scope *scope = import->scope;
  static const char *const usual[] = {"int",       "float",       "bool",         "string",
                                      "type",      "tensor",      "list_int",     "list_float",
                                      "list_bool", "list_string", "list_list_int"};
  const opw_attr_spelling *type = opw_spell_attr_type(scope, word);
  if (type) return type->ours;
  if (!*word || !opw_nearest(word, OPW_WORDS(usual))) {
    opw_warn(import->warnings, attr->at,
             "attribute %.100s has the unknown type '%.100s', and is read as opaque", attr->name,
             word);
    return "opaque";
  }
  opw_raise(scope, attr->at, "attribute '%.100s' has the unknown type '%.100s'%s", attr->name, word,
            opw_suggest(scope, word, OPW_WORDS(usual)));
}

opw_prototype opw_as_ascend_sees(opw_export *export) {
  opw_scope *scope = export->scope;
  opw_prototype op = *export->op;
  op.outputs = (opw_tensor_specs){0};
  op.attr_count = 0;
  for (int i = 0; i < export->op->outputs.count; i++)
    *OPW_PUSH(scope, op.outputs.items, op.outputs.count) = export->op->outputs.items[i];
  for (const opw_tensor_spec *input = op.inputs.items;
       input && input < op.inputs.items + op.inputs.count; input++) {
    if (input->mut && opw_find_entry(op.schema->definition->outputs, input->name) == OPW_NO_INDEX)
      *OPW_PUSH(scope, op.outputs.items, op.outputs.count) = *input;
  }
  for (int i = 0; i < export->op->attr_count; i++) {
    const opw_attr_spec *attr = &export->op->attrs[i];
    const opw_attr_spelling *type = opw_spell_attr_type(scope, attr->type);
    if (!type || !type->ir) {
      opw_lose(export, "attribute %s, of type %s", attr->name, attr->type);
      continue;
    }
    opw_attr_spec *held = OPW_PUSH(scope, op.attrs, op.attr_count);
    *held = *attr;
    if (!attr->fallback.kind || !opw_is_verbatim(attr->type)) continue;
    opw_lose(export, "the default of %s", attr->name);
    held->fallback.kind = OPW_NONE;
    held->optional = true;
  }
  return op;
}

void opw_lose_from_ir(opw_export *export) {
  for (int i = 0; i < opw_tensor_count(export->op); i++) {
    const opw_tensor_spec *tensor = opw_tensor_of(export->op, i);
    if (tensor->mut) opw_lose(export, "'mut' (%s is also an output)", tensor->name);
    if (tensor->vague) opw_lose(export, "a tensor with no type (every type is listed)");
    if (tensor->count && opw_find_attr_spec(export->op, tensor->count))
      opw_lose(export, "that %s counts %s", tensor->count, tensor->name);
  }
}

opw_value opw_ir_default(opw_scope *scope, const opw_prototype *op, const opw_attr_spec *attr) {
  const char *kept = attr->fallback.kind ? NULL : opw_kept(scope, op, OPW_KEPT_ASCEND, attr->name);
  return kept ? opw_read_literal(scope, kept, attr->type, attr->at) : attr->fallback;
}

const char *opw_ir_param_type(const opw_tensor_spec *tensor) {
  return tensor->arity == OPW_ONE        ? "required"
         : tensor->arity == OPW_OPTIONAL ? "optional"
                                         : "dynamic";
}
