#include "schema/compile/listing.h"

#include <string.h>

static void add_entries(opw_scope *scope, opw_lines *lines, const char *label,
                        opw_entries entries) {
  for (int i = 0; i < entries.count; i++) {
    opw_entry entry = entries.items[i];
    if (entry.shape || entry.shape_name) {
      entry.rule = opw_format(scope, "%s, shaped by %s", entry.rule,
                              entry.shape_name ? entry.shape_name : "a function");
    }
    if (entry.rule) *OPW_PUSH(scope, lines->items, lines->count) = (opw_line){label, entry};
  }
}

static void add_line(opw_scope *scope, opw_lines *lines, const char *label, const char *rule) {
  add_entries(scope, lines, label, (opw_entries){&(opw_entry){.rule = rule}, 1});
}

static void add_plugin(opw_scope *scope, opw_lines *lines, const opw_plugin *plugin) {
  add_line(scope, lines, "from",
           opw_format(scope, "%s %s", plugin->framework,
                      opw_words_join(scope, opw_words_of(plugin->origins), ", ")));
  add_entries(scope, lines, "", plugin->attrs);
  add_entries(scope, lines, " constant", plugin->constants);
  add_entries(scope, lines, " input", plugin->inputs);
  if (plugin->ignore.count)
    add_line(scope, lines, " ignore", opw_words_join(scope, opw_words_of(plugin->ignore), ", "));
  add_line(scope, lines, " callback", plugin->map_name);
  add_line(scope, lines, " on", plugin->implementation);
}

opw_lines opw_lines_of(opw_scope *scope, const opw_definition *op) {
  opw_lines lines = {0};
  add_entries(scope, &lines, "type", op->types);
  add_entries(scope, &lines, "input", op->inputs);
  add_entries(scope, &lines, "attribute", op->attrs);
  add_entries(scope, &lines, "output", op->outputs);
  add_entries(scope, &lines, "let", op->let);
  add_entries(scope, &lines, "require", op->require);
  add_entries(scope, &lines, "counts", op->counts);
  add_entries(scope, &lines, "in place", op->in_place);
  add_line(scope, &lines, "batch", op->batch.rule);
  add_line(scope, &lines, "parallel", op->parallel.rule);
  add_line(scope, &lines, "flops", op->flops.rule);
  add_line(scope, &lines, "grad", op->grad.rule);
  add_line(scope, &lines, "tangent", op->tangent.rule);
  add_line(scope, &lines, "autocast", op->autocast.rule);
  add_entries(scope, &lines, "callback", op->callback_names);
  if (op->inherits && strcmp(op->inherits, opw_short_name(op->name)) != 0)
    add_line(scope, &lines, "inherits", op->inherits);
  if (op->is_private) add_line(scope, &lines, "is", "private");
  if (op->stateful) add_line(scope, &lines, "is", "stateful");
  if (op->as_written) add_line(scope, &lines, "is", "compiled as written");
  if (op->cross_devices) add_line(scope, &lines, "devices", "inputs may cross them");
  if (op->no_fillers) add_line(scope, &lines, "fillers", "not allowed");
  add_entries(scope, &lines, "signature", op->signatures);
  for (int i = 0; i < op->plugins.count; i++) add_plugin(scope, &lines, &op->plugins.items[i]);
  add_entries(scope, &lines, "kept", op->kept);
  return lines;
}

static const char *names(opw_scope *scope, opw_entries first, opw_entries second) {
  opw_words words = opw_entry_names(scope, first);
  opw_words_extend(scope, &words, opw_entry_names(scope, second));
  return opw_words_join(scope, words, ", ");
}

const char *opw_signature_of(opw_scope *scope, const opw_definition *op) {
  return opw_format(scope, "%s(%s)%s%s", op->name, names(scope, op->inputs, op->attrs),
                    op->outputs.count ? " -> " : "", names(scope, op->outputs, (opw_entries){0}));
}

static void add_indented(opw_text *text, int indent, const char *lines) {
  while (lines && *lines) {
    const size_t length = strcspn(lines, "\n");
    opw_text_add(text, "%*s%.*s\n", length ? indent : 0, "", (int)length, lines);
    lines += length + (lines[length] != '\0');
  }
}

const char *opw_list_operator(opw_scope *scope, const opw_definition *op) {
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "%s\n", opw_signature_of(scope, op));
  add_indented(&text, 2, op->doc);
  const opw_lines lines = opw_lines_of(scope, op);
  for (int i = 0; i < lines.count; i++) {
    const opw_entry *entry = &lines.items[i].entry;
    opw_text_add(&text, "  %-10s%s%s%s\n", lines.items[i].label, entry->name ? entry->name : "",
                 entry->name ? ": " : "", entry->rule);
    add_indented(&text, 14, entry->doc);
  }
  if (op->at.file) opw_text_add(&text, "  %-10s%s:%d\n", "at", op->at.file, op->at.line);
  return text.chars;
}

const char *opw_list_library(opw_scope *scope, const opw_library *library) {
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "library %s: %d operator%s\n", library->name, library->count,
               library->count == 1 ? "" : "s");
  for (int i = 0; i < library->count; i++) {
    opw_definition op = *library->ops[i]->definition;
    op.at = OPW_NOWHERE; /* the reader has just named the file */
    opw_text_add(&text, "\n%s", opw_list_operator(scope, &op));
  }
  return text.chars;
}
