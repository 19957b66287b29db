#include "support/formats/yaml_tree.h"

#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/table.h"

const char opw_yaml_flow_advice[] =
    "YAML's one-line [...] and {...} split a rule at its commas and brackets; put each rule on a "
    "line of its own, or in quotes";

typedef struct {
  opw_scope *scope;
  const char *file;
  opw_bytes source;
  yaml_parser_t parser;
  yaml_event_t event;
  opw_table anchors;
  int anchored_count;
  size_t nodes, bytes;
} reader;

static void close_reader(void *data) {
  reader *r = data;
  yaml_event_delete(&r->event);
  yaml_parser_delete(&r->parser);
}

static opw_place place_of(const reader *r, yaml_mark_t mark) {
  return (opw_place){r->file, (int)mark.line + 1, (int)mark.column + 1};
}

/* libyaml gives only an offset for a fault in the encoding. */
static opw_place place_of_offset(const reader *r, size_t offset) {
  opw_place at = {r->file, 1, 1};
  for (size_t i = 0; i < offset && i < r->source.size; i++) {
    at.column = r->source.data[i] == '\n' ? 1 : at.column + 1;
    at.line += r->source.data[i] == '\n';
  }
  return at;
}

static const char *advice_for(const yaml_parser_t *parser) {
  static const char *const advice[][2] = {
      {"flow", opw_yaml_flow_advice},
      {"tab", "indent with spaces"},
      {"cannot start any token",
       "indent with spaces, not tabs, and quote text that starts with a sign"},
      {"mapping values",
       "check the indentation, quote text that has ': ' in it, and start a title or a note with #"},
      {"expected ':'",
       "write a line as 'name: rule', with a space after the colon, and start a note with #"},
      {"block", "check the indentation, and quote a whole rule or none of it"},
      {"alias", "quote text that starts with *"},
  };
  for (int i = 0; i < OPW_COUNT(advice); i++) {
    const char *sign = advice[i][0];
    if (strstr(parser->problem, sign) || (parser->context && strstr(parser->context, sign))) {
      return advice[i][1];
    }
  }
  return "see the YAML just before this point";
}

static void advance(reader *r) {
  yaml_event_delete(&r->event);
  const yaml_parser_t *parser = &r->parser;
  if (yaml_parser_parse(&r->parser, &r->event)) return;
  if (!parser->problem) opw_raise_no_memory(r->scope);
  if (parser->error == YAML_READER_ERROR) {
    opw_raise(r->scope, place_of_offset(r, parser->problem_offset),
              "%s; the file must be text, saved as UTF-8", parser->problem);
  }
  const char *data = r->source.data;
  const char *unbreakable = memmem(data, r->source.size, ":\u00a0", 3);
  if (unbreakable) {
    const opw_place at = place_of_offset(r, (size_t)(unbreakable - data) + 1);
    if (at.line <= place_of(r, parser->problem_mark).line)
      opw_raise(r->scope, at, "%s; there is a no-break space here, so type a plain one",
                parser->problem);
  }
  const bool at_key = strstr(parser->problem, "could not find expected ':'");
  opw_raise(r->scope, place_of(r, at_key ? parser->context_mark : parser->problem_mark), "%s; %s",
            parser->problem, advice_for(parser));
}

static void spend(reader *r, size_t nodes, size_t bytes) {
  r->nodes += nodes;
  r->bytes += bytes;
  if (r->nodes <= OPW_YAML_MAX_NODES && r->bytes <= OPW_YAML_MAX_BYTES) return;
  opw_raise(r->scope, place_of(r, r->event.start_mark),
            "with its aliases spelt out, the file passes the limit of %d items or %d MiB",
            OPW_YAML_MAX_NODES, OPW_YAML_MAX_BYTES >> 20);
}

static const opw_yaml *follow_alias(reader *r) {
  const char *name = (const char *)r->event.data.alias.anchor;
  const opw_yaml *anchored = opw_table_get(&r->anchors, name);
  if (anchored) {
    spend(r, anchored->nodes, anchored->bytes);
    return anchored;
  }
  opw_raise(r->scope, place_of(r, r->event.start_mark),
            "YAML reads *%.100s as an alias, and there is no &%.100s above; quote text that starts "
            "with *",
            name, name);
}

static void read_scalar(reader *r, opw_yaml *node) {
  const size_t length = r->event.data.scalar.length;
  const yaml_scalar_style_t style = r->event.data.scalar.style;
  node->text = opw_copy(r->scope, (const char *)r->event.data.scalar.value, length);
  if (strlen(node->text) != length)
    opw_raise(r->scope, node->at, "text cannot hold a NUL character");
  spend(r, 0, length);
  const bool plain = style == YAML_PLAIN_SCALAR_STYLE;
  const bool empty = !length || strcmp(node->text, "~") == 0 || strcasecmp(node->text, "null") == 0;
  node->kind = plain && empty ? OPW_YAML_EMPTY : OPW_YAML_TEXT;
  node->in_flow &= plain;
  if (style == YAML_SINGLE_QUOTED_SCALAR_STYLE || style == YAML_DOUBLE_QUOTED_SCALAR_STYLE) {
    node->at.column++;
  }
}

static bool has_key(const opw_yaml *map, const char *key) {
  for (int i = 0; i < map->count; i += 2) {
    if (strcmp(map->items[i]->text, key) == 0) return true;
  }
  return false;
}

static void add_pair(reader *r, opw_yaml *map, const opw_yaml *const *pair) {
  for (int i = 0; i < 2; i++) *OPW_PUSH(r->scope, map->items, map->count) = pair[i];
}

/* The map's own keys win over merged ones, which keep their place in the order. */
static void merge(reader *r, opw_yaml *map, const opw_yaml *own, const opw_yaml *other) {
  if (other->kind != OPW_YAML_MAP)
    opw_raise(r->scope, other->at, "<< takes a map, as in <<: *base");
  if (own->count + other->count > 2 * OPW_YAML_MAX_MERGED || map->count > 2 * OPW_YAML_MAX_MERGED) {
    opw_raise(r->scope, own->at, "a map with << has at most %d keys", OPW_YAML_MAX_MERGED);
  }
  for (int i = 0; i < other->count; i += 2) {
    const char *key = other->items[i]->text;
    if (!has_key(own, key) && !has_key(map, key)) add_pair(r, map, &other->items[i]);
  }
}

static void resolve_merges(reader *r, opw_yaml *map) {
  const opw_yaml own = *map;
  map->count = 0;
  for (int i = 0; i < own.count; i += 2) {
    const opw_yaml *value = own.items[i + 1];
    if (strcmp(own.items[i]->text, "<<") != 0) {
      add_pair(r, map, &own.items[i]);
    } else if (value->kind == OPW_YAML_LIST) {
      for (int j = 0; j < value->count; j++) merge(r, map, &own, value->items[j]);
    } else {
      merge(r, map, &own, value);
    }
  }
}

static const opw_yaml *read_node(reader *r, int depth, bool in_flow);

static void read_items(reader *r, opw_yaml *node, int depth, bool flow) {
  if (depth == OPW_YAML_MAX_DEPTH) {
    opw_raise(r->scope, node->at, "the file nests more than %d deep", OPW_YAML_MAX_DEPTH);
  }
  for (advance(r);
       r->event.type != YAML_SEQUENCE_END_EVENT && r->event.type != YAML_MAPPING_END_EVENT;
       advance(r)) {
    const opw_yaml *item = read_node(r, depth + 1, flow);
    if (node->kind == OPW_YAML_MAP && node->count % 2 == 0 && !item->text) {
      opw_raise(r->scope, item->at, "a key must be a name; %s", opw_yaml_flow_advice);
    }
    *OPW_PUSH(r->scope, node->items, node->count) = item;
  }
  if (node->kind == OPW_YAML_MAP && has_key(node, "<<")) resolve_merges(r, node);
}

static const opw_yaml *read_node(reader *r, int depth, bool in_flow) {
  const yaml_event_t *event = &r->event;
  if (event->type == YAML_ALIAS_EVENT) return follow_alias(r);
  opw_yaml *node = OPW_NEW(r->scope, opw_yaml, 1);
  *node = (opw_yaml){.at = place_of(r, event->start_mark),
                     .in_flow = in_flow,
                     .nodes = r->nodes,
                     .bytes = r->bytes};
  spend(r, 1, 0);
  /* The three kinds of event begin alike. */
  const char *anchor = (const char *)event->data.scalar.anchor;
  const char *tag = (const char *)event->data.scalar.tag;
  if (anchor) anchor = opw_format(r->scope, "%s", anchor);
  if (tag && *tag == '!') {
    opw_raise(r->scope, node->at, "YAML reads a leading ! as a tag; in a condition, write 'not'");
  }
  if (event->type == YAML_SCALAR_EVENT) {
    read_scalar(r, node);
  } else if (event->type == YAML_SEQUENCE_START_EVENT) {
    node->kind = OPW_YAML_LIST;
    read_items(r, node, depth, event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
  } else {
    node->kind = OPW_YAML_MAP;
    read_items(r, node, depth, event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE);
  }
  node->nodes = r->nodes - node->nodes;
  node->bytes = r->bytes - node->bytes;
  if (!anchor) return node;
  if (r->anchored_count++ == OPW_YAML_MAX_ANCHORS) {
    opw_raise(r->scope, node->at, "the file has more than %d anchors", OPW_YAML_MAX_ANCHORS);
  }
  opw_table_put(r->scope, &r->anchors, anchor, node);
  return node;
}

/* libyaml compares each with all before it, and gives no event until it has read them all. */
static void count_tag_directives(opw_scope *scope, const char *file, opw_bytes source) {
  const char *end = source.data + source.size;
  int count = 0;
  for (const char *at = source.data; (at = memmem(at, (size_t)(end - at), "%TAG", 4)); at++) {
    if (++count > OPW_YAML_MAX_ANCHORS)
      opw_raise(scope, (opw_place){.file = file}, "the file has more than %d %%TAG directives",
                OPW_YAML_MAX_ANCHORS);
  }
}

const opw_yaml *opw_yaml_parse(opw_scope *scope, const char *file, opw_bytes source) {
  count_tag_directives(scope, file, source);
  reader *r = OPW_NEW(scope, reader, 1);
  *r = (reader){.scope = scope, .file = file, .source = source};
  if (!yaml_parser_initialize(&r->parser)) opw_raise_no_memory(scope);
  opw_defer(scope, close_reader, r);
  yaml_parser_set_input_string(&r->parser, (const unsigned char *)source.data, source.size);

  opw_yaml *nothing = OPW_NEW(scope, opw_yaml, 1);
  nothing->at = (opw_place){file, 1, 1};
  const opw_yaml *root = nothing;
  for (advance(r); r->event.type != YAML_STREAM_END_EVENT; advance(r)) {
    if (r->event.type != YAML_DOCUMENT_START_EVENT) continue;
    advance(r);
    const opw_yaml *document = read_node(r, 0, false);
    if (document->kind == OPW_YAML_EMPTY) continue;
    if (root != nothing) {
      opw_raise(scope, document->at,
                "this is a second YAML document; remove the --- above it, and "
                "start a title or a note with #");
    }
    root = document;
  }
  return root;
}
