#include "formats/listing.h"

#include <string.h>

static void add_indented(opw_text *text, int indent, const char *lines) {
  while (lines && *lines) {
    const size_t length = strcspn(lines, "\n");
    opw_text_add(text, "%*s%.*s\n", length ? indent : 0, "", (int)length, lines);
    lines += length + (lines[length] != '\0');
  }
}

static void add_entries(opw_text *text, const char *label, opw_entries entries) {
  for (int i = 0; i < entries.count; i++) {
    const opw_entry *entry = &entries.items[i];
    if (!entry->rule) continue;
    opw_text_add(text, "  %-10s%s%s%s\n", label, entry->name ? entry->name : "",
                 entry->name ? ": " : "", entry->rule);
    add_indented(text, 14, entry->doc);
  }
}

static const char *names(opw_scope *scope, opw_entries first, opw_entries second) {
  opw_words words = opw_entry_names(scope, first);
  opw_words_extend(scope, &words, opw_entry_names(scope, second));
  return opw_words_join(scope, words, ", ");
}

static void add_operator(opw_text *text, const opw_definition *op) {
  opw_text_add(text, "\n%s(%s)%s%s\n", op->name, names(text->scope, op->inputs, op->attrs),
               op->outputs.count ? " -> " : "", names(text->scope, op->outputs, (opw_entries){0}));
  add_indented(text, 2, op->doc);
  add_entries(text, "type", op->types);
  add_entries(text, "input", op->inputs);
  add_entries(text, "attribute", op->attrs);
  add_entries(text, "output", op->outputs);
  add_entries(text, "let", op->let);
  add_entries(text, "require", op->require);
  add_entries(text, "parallel", (opw_entries){&op->parallel, 1});
  add_entries(text, "flops", (opw_entries){&op->flops, 1});
  add_entries(text, "grad", (opw_entries){&op->grad, 1});
  for (int i = 0; i < op->origin_count; i++) {
    opw_text_add(text, "  %-10s%s %s\n", "from", op->origins[i].framework, op->origins[i].origin);
    add_entries(text, "", op->origins[i].attrs);
  }
}

const char *opw_list_library(opw_scope *scope, const opw_library *library) {
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "library %s: %d operator%s\n", library->name, library->count,
               library->count == 1 ? "" : "s");
  for (int i = 0; i < library->count; i++) add_operator(&text, library->ops[i]->definition);
  return text.chars;
}
