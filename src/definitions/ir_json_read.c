/* Ascend's IR as JSON, in MindSpore's spelling too. */
#include <stdlib.h>
#include <string.h>

#include "definitions/ir.h"
#include "support/formats/json_places.h"

enum { NAME, DOC, INPUTS, OUTPUTS, ATTRS, FIELD_COUNT };
enum { KIND = INPUTS, TYPE, FORMAT, DEFAULT = FORMAT };

#define DOC_FIELD \
  { "doc", "doc description" }
#define KIND_FIELD \
  { "param_type", "paramtype", "required optional kind" }
static const opw_ir_field operator_fields[FIELD_COUNT] = {
    {"op", "op", "name type"},
    DOC_FIELD,
    {"input_desc", "inputdesc", "inputs inputlist"},
    {"output_desc", "outputdesc", "outputs outputlist"},
    {"attr", "attr attrdesc attrs", ""}};
static const opw_ir_field tensor_fields[FIELD_COUNT] = {
    {"name", "name", ""},
    DOC_FIELD,
    KIND_FIELD,
    {"type", "type datatypelist", ""},
    {"format", "format formatlist", "layout dataformat"}};
static const opw_ir_field attr_fields[FIELD_COUNT] = {
    {"name", "name", ""},
    DOC_FIELD,
    KIND_FIELD,
    {"type", "type", "datatype attrtype"},
    {"default_value", "defaultvalue default", "attrdefaultvalue"}};

typedef struct {
  opw_import *import;
  opw_scope *scope;
  opw_table places;
  json_t *current;
} reader;

/* An operator, a tensor or an attribute. */
typedef struct {
  json_t *json;
  opw_place at;
  const opw_ir_field *fields;
  json_t *values[FIELD_COUNT]; /* NULL for null too */
  const char *keys[FIELD_COUNT];
} object;

static bool is_empty(const json_t *value) {
  return !value || json_is_null(value) || (json_is_array(value) && !json_array_size(value));
}

static object open_object(const reader *r, json_t *json, const opw_ir_field *fields,
                          opw_place outer, const char *what) {
  const opw_place *place = opw_json_place(r->scope, &r->places, json);
  if (!place) opw_raise(r->scope, outer, "%s is written between { and }", what);
  object o = {json, *place, fields};
  for (void *item = json_object_iter(json); item; item = json_object_iter_next(json, item)) {
    const char *key = json_object_iter_key(item);
    const int field = opw_find_ir_field(fields, FIELD_COUNT, opw_ir_keyword(r->scope, key));
    json_t *value = json_object_iter_value(item);
    if (field < 0 || json_is_null(value) || !is_empty(o.values[field])) continue;
    o.values[field] = value;
    o.keys[field] = key;
  }
  return o;
}

static void check_key(const reader *r, const object *o, const char *key, const json_t *value) {
  const char *word = opw_ir_keyword(r->scope, key);
  const int field = opw_find_ir_field(o->fields, FIELD_COUNT, word);
  if (field >= 0 && field != DOC) {
    if (is_empty(value) || json_equal(value, o->values[field])) return;
    opw_raise(r->scope, o->at, "\"%.100s\" and \"%.100s\" mean the same, and differ; keep one",
              o->keys[field], key);
  }
  if (field == DOC && value == o->values[DOC] && json_is_string(value)) return;
  for (int i = 0; field < 0 && i < FIELD_COUNT; i++) {
    if (is_empty(o->values[i]) && !(o->values[i] && is_empty(value)) &&
        opw_nearly_names(r->scope, word, &o->fields[i]))
      opw_raise(r->scope, o->at, "unknown key \"%.100s\"; did you mean \"%s\"?", key,
                o->fields[i].name);
  }
  if (!json_is_null(value) && opw_import_first_mention(r->import, key))
    opw_warn(r->import->warnings, o->at, "the key \"%.100s\" is not read", key);
}

/* Refuses a slip for a key that is missing, and warns of any other that is not read. */
static void check_keys(const reader *r, const object *o) {
  for (void *item = json_object_iter(o->json); item; item = json_object_iter_next(o->json, item))
    check_key(r, o, json_object_iter_key(item), json_object_iter_value(item));
}

static const char *text_of(const reader *r, const object *o, int field) {
  if (json_is_string(o->values[field]))
    return opw_trim(r->scope, json_string_value(o->values[field]));
  opw_raise(r->scope, o->at, "this needs \"%s\", with text in quotes after it",
            o->fields[field].name);
}

static const char *doc_of(const object *o) {
  const char *doc = json_string_value(o->values[DOC]);
  return doc && *doc ? doc : NULL;
}

/* A list, or one item by itself. */
static size_t item_count(const json_t *value) {
  return json_is_array(value) ? json_array_size(value) : value != NULL;
}
static json_t *item_of(json_t *value, size_t index) {
  return json_is_array(value) ? json_array_get(value, index) : value;
}

/* People write {} or "" for nothing, alone or in a list. */
static bool is_blank(const json_t *value) {
  return json_is_null(value) || (json_is_object(value) && !json_object_size(value)) ||
         (json_is_string(value) && !json_string_length(value));
}

static opw_words words_of(const reader *r, const object *o, int field) {
  opw_words words = {0};
  for (size_t i = 0; i < item_count(o->values[field]); i++) {
    const char *text = json_string_value(item_of(o->values[field], i));
    if (!text)
      opw_raise(r->scope, o->at, "\"%s\" is a list of names in quotes", o->fields[field].name);
    opw_words_extend(r->scope, &words, opw_split(r->scope, text, ","));
  }
  return words;
}

static const char *kind_of(const reader *r, const object *o, const char *kinds) {
  const char *kind = o->values[KIND] ? opw_lower_case(r->scope, text_of(r, o, KIND)) : "";
  if (*kind && !opw_is_among(kind, kinds))
    opw_warn(r->import->warnings, o->at, "the param_type '%.100s' is taken as required", kind);
  return kind;
}

/* msopgen passes over what has no name. */
static bool is_named(const reader *r, const object *o, const char *what) {
  if (json_is_string(o->values[NAME])) return true;
  opw_warn(r->import->warnings, o->at, "this %s has no \"name\" in quotes, and is not read", what);
  return false;
}

static void read_tensor(const reader *r, json_t *json, opw_prototype *op, opw_tensor_specs *side) {
  const object o = open_object(r, json, tensor_fields, op->at, "a tensor");
  check_keys(r, &o);
  if (!is_named(r, &o, "tensor")) return;
  opw_tensor_spec *tensor = opw_add_tensor_spec(r->scope, side, o.at);
  tensor->name = text_of(r, &o, NAME);
  tensor->doc = doc_of(&o);
  const char *kind = kind_of(r, &o, "required optional dynamic");
  tensor->arity = strcmp(kind, "optional") == 0  ? OPW_OPTIONAL
                  : strcmp(kind, "dynamic") == 0 ? OPW_VARIADIC
                                                 : OPW_ONE;
  if (o.values[TYPE]) {
    opw_read_ir_forms(r->import, tensor, words_of(r, &o, TYPE), words_of(r, &o, FORMAT), false);
  } else {
    tensor->vague = OPW_UNTYPED;
    opw_warn(r->import->warnings, o.at,
             "%.100s has no \"type\", and is read as untyped, in format ND", tensor->name);
  }
  for (opw_tensor_spec *first = side->items; first < tensor; first++) {
    if (strcmp(first->name, tensor->name) != 0) continue;
    opw_warn(r->import->warnings, first->at,
             "this %.100s is not read; as in msopgen, the one on line %d takes its place",
             first->name, o.at.line);
    *first = *tensor;
    *tensor = (opw_tensor_spec){0};
    side->count--;
    return;
  }
}

/* A type that was forgotten in one list looks the same as lists that are meant to differ. */
static void warn_of_unequal_lists(const reader *r, const opw_prototype *op) {
  const opw_tensor_spec *first = NULL;
  for (int i = 0; i < opw_tensor_count(op); i++) {
    const opw_tensor_spec *tensor = opw_tensor_of(op, i);
    if (tensor->form_count <= 1) continue;
    if (!first) first = tensor;
    if (tensor->form_count == first->form_count) continue;
    opw_warn(
        r->import->warnings, tensor->at,
        "%.100s lists %d types and %.100s lists %d, so each of one goes with each of the other",
        tensor->name, tensor->form_count, first->name, first->form_count);
    return;
  }
}

static opw_value read_default(const reader *r, const opw_attr_spec *attr, const json_t *value) {
  const char *text = json_string_value(value);
  if (text && strcmp(attr->type, "str") == 0) return opw_string(text);
  if (!value || (text && !*opw_trim(r->scope, text))) return (opw_value){OPW_NONE};
  if (!text) {
    char *dumped = json_dumps(value, JSON_ENCODE_ANY);
    if (!dumped) opw_raise_no_memory(r->scope);
    opw_defer(r->scope, free, dumped);
    text = dumped;
  }
  return opw_read_literal(r->scope, text, attr->type, attr->at);
}

static void read_attr(const reader *r, json_t *json, opw_prototype *op) {
  opw_scope *scope = r->scope;
  const object o = open_object(r, json, attr_fields, op->at, "an attribute");
  check_keys(r, &o);
  if (!is_named(r, &o, "attribute")) return;
  opw_attr_spec *attr = opw_add_attr_spec(scope, op, o.at);
  attr->name = text_of(r, &o, NAME);
  attr->doc = doc_of(&o);
  const opw_words types = words_of(r, &o, TYPE);
  if (types.count > 1 && !opw_spell_attr_type(scope, types.items[0])) attr->choices = types;
  attr->type = attr->choices.count
                   ? "str"
                   : opw_read_ir_attr_type(r->import, attr, types.count ? types.items[0] : "");
  if (types.count > 1 && !attr->choices.count)
    opw_warn(r->import->warnings, o.at, "attribute %s lists several types, and takes the first",
             attr->name);
  attr->optional = strcmp(kind_of(r, &o, "required optional"), "optional") == 0;
  const opw_value value = read_default(r, attr, o.values[DEFAULT]);
  if (attr->optional) attr->fallback = value;
  if (attr->optional || !value.kind) return;
  opw_keep(scope, op, OPW_KEPT_ASCEND, attr->name,
           opw_write_literal(scope, &value, attr->type, OPW_AS_IR));
  if (!o.values[KIND])
    opw_warn(
        r->import->warnings, o.at,
        "attribute %s has a default, but is required until it has \"param_type\": \"optional\"",
        attr->name);
}

static void read_operator(opw_scope *scope, void *data) {
  (void)scope;
  const reader *r = data;
  const object o = open_object(r, r->current, operator_fields, (opw_place){r->import->path, 1, 1},
                               "an operator");
  const bool bare = !o.values[INPUTS] && !o.values[OUTPUTS] && !o.values[ATTRS];
  if (!o.values[NAME] && bare) { /* such as a remark */
    opw_warn(r->import->warnings, o.at, "this has no \"op\", and is not read");
    return;
  }
  if (!o.values[NAME]) check_keys(r, &o);
  opw_prototype op = {text_of(r, &o, NAME), doc_of(&o), o.at};
  if (!opw_import_wants(r->import, op.name)) return;
  check_keys(r, &o);
  if (bare)
    opw_warn(r->import->warnings, o.at, "%.100s has no \"input_desc\" and no \"output_desc\"",
             op.name);
  for (int list = INPUTS; list <= ATTRS; list++) {
    for (size_t i = 0; i < item_count(o.values[list]); i++) {
      json_t *item = item_of(o.values[list], i);
      if (is_blank(item)) continue;
      if (list != ATTRS && !json_is_object(item)) {
        opw_warn(r->import->warnings, o.at,
                 "item %zu of \"%.100s\" is not between { and }, and is not read", i + 1,
                 o.keys[list]);
        continue;
      }
      if (list == ATTRS) read_attr(r, item, &op);
      if (list != ATTRS) read_tensor(r, item, &op, list == INPUTS ? &op.inputs : &op.outputs);
    }
  }
  warn_of_unequal_lists(r, &op);
  opw_import_add(r->import, &op);
}

void opw_read_ir_json(opw_import *import, opw_source *source) {
  json_t *root = opw_json_parse_loosely(import->scope, import->path, source->text);
  reader r = {import, import->scope, opw_find_json_places(source, root, import->warnings)};
  for (size_t i = 0; i < item_count(root); i++) {
    r.current = item_of(root, i);
    opw_import_one(import, read_operator, &r);
  }
}
