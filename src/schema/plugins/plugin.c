#include "schema/plugins/plugin.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "schema/rules/parse.h"

const char *const opw_framework_names[3] = {"onnx", "tensorflow", "caffe"};

opw_framework opw_framework_named(opw_scope *scope, const char *name, opw_place at) {
  const int which = opw_words_find(OPW_WORDS(opw_framework_names), name ? name : "");
  if (which >= 0) return (opw_framework)which;
  opw_raise(scope, at, "unknown framework '%.100s'%s", name ? name : "",
            opw_suggest(scope, name ? name : "", OPW_WORDS(opw_framework_names)));
}

opw_origin opw_parse_origin(opw_scope *scope, opw_framework framework, const char *text,
                            opw_place at) {
  static const char form[] =
      "an ONNX origin is written as in com.acme::1::Norm, or ai.onnx::7..13::Add";
  const char *first = strstr(text, "::");
  if (framework != OPW_ONNX) {
    if (*text && !first) return (opw_origin){"", text};
    opw_raise(scope, at, "'%.100s' cannot be an origin in %s; write just the type's name", text,
              opw_framework_names[framework]);
  }
  const char *second = first ? strstr(first + 2, "::") : NULL;
  if (!second || !second[2]) opw_raise(scope, at, "'%.100s' lacks a part; %s", text, form);
  opw_origin origin = {opw_trim(scope, opw_copy(scope, text, (size_t)(first - text))),
                       opw_trim(scope, second + 2)};
  if (!*origin.domain) origin.domain = "ai.onnx";
  if (at.column) at.column += (int)(first + 2 - text);
  opw_lexer lexer =
      opw_lexer_open(scope, opw_copy(scope, first + 2, (size_t)(second - first - 2)), at, form);
  origin.first = origin.last = opw_lexer_take_int(&lexer, false);
  if (opw_lexer_accept(&lexer, "..") || opw_lexer_accept(&lexer, "-"))
    origin.last = lexer.kind == OPW_TOKEN_END ? INT64_MAX : opw_lexer_take_int(&lexer, false);
  opw_lexer_expect_end(&lexer);
  if (origin.last < origin.first)
    opw_raise(scope, at, "the range of opsets is empty; put the lower one first");
  return origin;
}

const char *opw_origin_text(opw_scope *scope, opw_origin origin) {
  if (!*origin.domain) return origin.type;
  const char *last = origin.last == origin.first ? ""
                     : origin.last == INT64_MAX  ? ".."
                                                 : opw_format(scope, "..%" PRId64, origin.last);
  return opw_format(scope, "%s::%" PRId64 "%s::%s", origin.domain, origin.first, last, origin.type);
}

static int find_once(opw_scope *scope, opw_entries declared, const char *what, opw_entries given,
                     int index) {
  const opw_entry *entry = &given.items[index];
  if (!entry->name || !entry->rule)
    opw_raise(scope, entry->name_at, "a plugin's entries have a name and a rule");
  const int found = opw_find_entry(declared, entry->name);
  if (found == OPW_NO_INDEX) {
    opw_raise(scope, entry->name_at, "'%s' is not %s of this operator, whose name comes first%s",
              entry->name, what, opw_suggest(scope, entry->name, opw_entry_names(scope, declared)));
  }
  if (opw_find_entry(given, entry->name) != index)
    opw_raise(scope, entry->name_at, "'%s' is given twice", entry->name);
  return found;
}

static int parse_position(opw_lexer *lexer) {
  const opw_place at = opw_lexer_place(lexer);
  const int64_t position = opw_lexer_take_int(lexer, false);
  opw_lexer_expect_end(lexer);
  if (position >= OPW_MAX_ITEMS)
    opw_raise(lexer->scope, at, "a node has at most %d inputs", OPW_MAX_ITEMS);
  return (int)position;
}

static opw_lexer open_position(opw_scope *scope, const opw_entry *entry) {
  return opw_lexer_open(scope, entry->rule, entry->rule_at,
                        "a position counts the node's inputs from 0");
}

/* "alpha" or "input 1", and then perhaps "= 0.01". */
static opw_attr_source parse_source(opw_scope *scope, const opw_attr *attr,
                                    const opw_entry *entry) {
  const int length = (int)strcspn(entry->rule, "=");
  opw_entry part = *entry;
  if (entry->rule[length])
    part.rule = opw_trim(scope, opw_copy(scope, entry->rule, (size_t)length));
  opw_attr_source source = {part.rule, OPW_NO_INDEX, .states_default = entry->rule[length]};
  opw_lexer lexer = open_position(scope, &part);
  if (opw_lexer_accept(&lexer, "input") && lexer.kind == OPW_TOKEN_INT) {
    source.name = NULL;
    source.input = parse_position(&lexer);
  }
  if (!source.states_default) return source;
  if (!*part.rule)
    opw_raise(scope, entry->rule_at,
              "their attribute comes before its default, as in alpha = 0.01");
  part.rule = entry->rule + length + 1;
  if (part.rule_at.column) part.rule_at.column += length + 1;
  if (!attr->optional || strcasecmp(opw_trim(scope, part.rule), "none") != 0)
    source.stated_default = opw_parse_value(scope, attr, &part);
  return source;
}

static opw_attr_source *compile_attrs(opw_scope *scope, const opw_schema *schema,
                                      const opw_plugin *plugin) {
  const opw_entries declared = schema->definition->attrs;
  opw_attr_source *sources = OPW_NEW(scope, opw_attr_source, declared.count);
  for (int i = 0; i < plugin->attrs.count; i++) {
    const int attr = find_once(scope, declared, "an attribute", plugin->attrs, i);
    sources[attr] = parse_source(scope, &schema->attrs[attr], &plugin->attrs.items[i]);
  }
  for (int i = 0; i < declared.count; i++) { /* a name that is given away does not map by itself */
    if (opw_find_entry(plugin->attrs, declared.items[i].name) != OPW_NO_INDEX) continue;
    bool given_away = false;
    for (int j = 0; j < declared.count; j++)
      given_away |= sources[j].name && strcmp(sources[j].name, declared.items[i].name) == 0;
    sources[i] = (opw_attr_source){given_away ? NULL : declared.items[i].name, OPW_NO_INDEX};
  }
  for (int i = 0; i < plugin->constants.count; i++) {
    const opw_entry *entry = &plugin->constants.items[i];
    const int attr = find_once(scope, declared, "an attribute", plugin->constants, i);
    if (opw_find_entry(plugin->attrs, entry->name) != OPW_NO_INDEX)
      opw_raise(scope, entry->name_at, "'%s' is under both attrs: and constants:", entry->name);
    sources[attr] =
        (opw_attr_source){NULL, OPW_NO_INDEX, opw_parse_value(scope, &schema->attrs[attr], entry)};
  }
  return sources;
}

static int *compile_inputs(opw_scope *scope, const opw_schema *schema, const opw_plugin *plugin) {
  int *positions = OPW_NEW(scope, int, schema->input_count);
  for (int i = 0; i < schema->input_count; i++) positions[i] = OPW_NO_INDEX;
  for (int i = 0; i < plugin->inputs.count; i++) {
    const int input = find_once(scope, schema->definition->inputs, "an input", plugin->inputs, i);
    opw_lexer lexer = open_position(scope, &plugin->inputs.items[i]);
    opw_lexer_accept(&lexer, "input");
    positions[input] = parse_position(&lexer);
  }
  for (int i = 0; i < schema->input_count; i++) {
    if (positions[i] != OPW_NO_INDEX || schema->inputs[i].optional) continue;
    opw_raise(scope, plugin->at, "the plugin's inputs: must also say where '%s' is",
              schema->inputs[i].entry->name);
  }
  return positions;
}

opw_compiled_plugin opw_plugin_compile(opw_scope *scope, const opw_schema *schema,
                                       const opw_plugin *plugin) {
  opw_compiled_plugin compiled = {plugin, schema,
                                  opw_framework_named(scope, plugin->framework, plugin->at)};
  if (!plugin->origins.count)
    opw_raise(scope, plugin->at, "a plugin of %s has no origin", schema->name);
  compiled.origins = OPW_NEW(scope, opw_origin, plugin->origins.count);
  for (int i = 0; i < plugin->origins.count; i++)
    compiled.origins[i] =
        opw_parse_origin(scope, compiled.framework, plugin->origins.items[i], plugin->at);
  if (plugin->implementation && !opw_is_among(plugin->implementation, "tbe aicpu"))
    opw_raise(scope, plugin->at, "the implementation is tbe or aicpu, not '%.100s'",
              plugin->implementation);
  compiled.attrs = compile_attrs(scope, schema, plugin);
  if (plugin->inputs.count) compiled.inputs = compile_inputs(scope, schema, plugin);
  compiled.ignores_all =
      plugin->ignore.count == 1 && strcasecmp(plugin->ignore.items[0], "all") == 0;
  return compiled;
}
