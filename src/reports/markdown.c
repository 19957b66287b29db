#include "reports/markdown.h"

#include <string.h>

#include "schema/compile/listing.h"

/* In a table, a bar would end the cell and a line break the row. */
static void add_cell(opw_text *text, const char *chars) {
  for (; chars && *chars; chars++) {
    if (*chars == '|') opw_text_add(text, "\\");
    opw_text_add(text, "%c", *chars == '\n' ? ' ' : *chars);
  }
}

/* Between more backticks than it has in a row itself. */
static void add_code(opw_text *text, const char *code) {
  if (!code) return;
  opw_text fence = opw_text_new(text->scope);
  for (const char *tick = code; (tick = strchr(tick, '`')); tick += strspn(tick, "`")) {
    while (fence.length < strspn(tick, "`")) opw_text_add(&fence, "`");
  }
  const char *space = fence.length ? " " : "";
  add_cell(text,
           opw_format(text->scope, "`%s%s%s%s%s`", fence.chars, space, code, space, fence.chars));
}

static bool is_private(const opw_library *library, const opw_line *line) {
  if (!opw_is_among(line->label, "grad tangent")) return false;
  const opw_schema *linked = opw_library_find(library, line->entry.rule);
  return linked && linked->definition->is_private;
}

static void add_operator(opw_text *text, const opw_library *library, const opw_definition *op) {
  opw_text_add(text, "\n## %s\n\n`%s`\n", op->name, opw_signature_of(text->scope, op));
  if (op->doc) opw_text_add(text, "\n%s\n", op->doc);
  opw_text_add(text, "\n| | Name | Rule | Meaning |\n|---|---|---|---|\n");
  const opw_lines lines = opw_lines_of(text->scope, op);
  for (int i = 0; i < lines.count; i++) {
    const opw_line *line = &lines.items[i];
    opw_text_add(text, "| %s | ", line->label);
    add_code(text, line->entry.name);
    opw_text_add(text, " | ");
    add_code(text, is_private(library, line) ? "yes" : line->entry.rule);
    opw_text_add(text, " | ");
    add_cell(text, line->entry.doc);
    opw_text_add(text, " |\n");
  }
}

const char *opw_markdown_library(opw_scope *scope, const opw_library *library) {
  opw_text text = opw_text_new(scope);
  opw_text_add(&text, "# %s\n", library->name);
  for (int i = 0; i < library->count; i++) {
    const opw_definition *op = library->ops[i]->definition;
    if (!op->is_private) add_operator(&text, library, op);
  }
  return text.chars;
}
