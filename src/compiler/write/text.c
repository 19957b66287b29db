/* Lines, names and brackets. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/keywords.h"
#include "compiler/write/writer.h"

static const char *formatted(opw_scope *scope, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = OPW_NEW(scope, char, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

void w_line(writer *w, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  opw_text_add(&w->text, "%*s%s\n", 2 * w->indent, "", formatted(w->scope, format, arguments));
  va_end(arguments);
}

int w_open(writer *w, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *head = formatted(w->scope, format, arguments);
  va_end(arguments);
  w_line(w, "%s%s{", head, *head ? " " : "");
  w->indent++;
  return w->declared.count;
}

typedef struct {
  int count;  /* the highest number that has been added to this wish, in scope */
  int before; /* that of its own wish, before this name was taken */
  bool taken;
} use;

static use *use_of(writer *w, const char *name) {
  use *found = opw_table_get(&w->names, name);
  if (!found) opw_table_put(w->scope, &w->names, name, found = OPW_NEW(w->scope, use, 1));
  return found;
}

static void leave_scope(writer *w, int opened) {
  while (w->declared.count > opened) {
    use *named = use_of(w, w->declared.items[--w->declared.count]);
    named->taken = false;
    use_of(w, w->declared.items[--w->declared.count])->count = named->before;
  }
  w->indent--;
}

void w_else(writer *w, int opened) {
  leave_scope(w, opened);
  w_open(w, "} else");
}

void w_close(writer *w, int opened) {
  leave_scope(w, opened);
  w_line(w, "}");
}

static bool is_free(writer *w, const char *name) {
  const char *stem = opw_ends_with(name, "f") ? opw_copy(w->scope, name, strlen(name) - 1) : name;
  return !use_of(w, name)->taken && !opw_function_named(name) && !opw_function_named(stem) &&
         !(w->for_cpp && opw_is_cpp_keyword(name));
}

const char *w_new_name(writer *w, const char *wish) {
  enum { LONGEST = 40 };
  if (!wish || *wish == '_' || strlen(wish) > LONGEST || !opw_is_identifier(wish) ||
      strncasecmp(wish, "opw_", 4) == 0)
    wish = "t";
  use *wished = use_of(w, wish);
  const char *name = wish;
  const int before = wished->count;
  wished->count += is_free(w, name);
  while (!is_free(w, name)) name = opw_format(w->scope, "%s%d", wish, ++wished->count);
  use_of(w, name)->taken = true;
  use_of(w, name)->before = before;
  opw_words_add(w->scope, &w->declared, wish);
  opw_words_add(w->scope, &w->declared, name);
  return name;
}

static void reserve_names(writer *w) {
  opw_words reserved =
      opw_split(w->scope, "a ctx I complex memcpy memset bool true false INFINITY NAN", " ");
  if (w->team)
    opw_words_extend(w->scope, &reserved, opw_split(w->scope, "team teams launch args", " "));
  for (int i = 0; i < reserved.count; i++) use_of(w, reserved.items[i])->taken = true;
  for (int i = 0; i < w->p->schema->type_count; i++) {
    const char *name = w->p->schema->types[i].entry->name;
    use_of(w, name)->taken = use_of(w, opw_format(w->scope, "%s_acc", name))->taken = true;
  }
}

writer w_begin(opw_program *p, const opw_plan *plan, const opw_team_plan *team) {
  writer w = {p->scope,
              p,
              plan,
              opw_text_new(p->scope),
              opw_text_new(p->scope),
              1,
              OPW_NEW(p->scope, w_value, p->count + 1),
              .team = team,
              .for_cpp = team};
  reserve_names(&w);
  w_choose_inlined(&w);
  return w;
}

w_expression w_made(writer *w, w_binding binding, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const w_expression made = {formatted(w->scope, format, arguments), binding};
  va_end(arguments);
  return made;
}

const char *w_within(writer *w, w_expression expression, w_binding loosest) {
  return expression.binding > loosest ? opw_format(w->scope, "(%s)", expression.text)
                                      : expression.text;
}

w_expression w_infix(writer *w, opw_code code, w_expression x, w_expression y) {
  static const struct {
    const char *symbol;
    w_binding own, left, right;
  } forms[] = {
      [IR_ADD] = {"+", W_SUM, W_SUM, W_PRODUCT},
      [IR_SUB] = {"-", W_SUM, W_SUM, W_PRODUCT},
      [IR_MUL] = {"*", W_PRODUCT, W_PRODUCT, W_UNARY},
      [IR_DIV] = {"/", W_PRODUCT, W_PRODUCT, W_UNARY},
      [IR_REM] = {"%", W_PRODUCT, W_PRODUCT, W_UNARY},
      [IR_AND] = {"&", W_LOOSE, W_UNARY, W_UNARY},
      [IR_OR] = {"|", W_LOOSE, W_UNARY, W_UNARY},
      [IR_XOR] = {"^", W_LOOSE, W_UNARY, W_UNARY},
      [IR_SHL] = {"<<", W_LOOSE, W_UNARY, W_UNARY},
      [IR_SHR] = {">>", W_LOOSE, W_UNARY, W_UNARY},
      [IR_EQ] = {"==", W_ORDER, W_SUM, W_SUM},
      [IR_NE] = {"!=", W_ORDER, W_SUM, W_SUM},
      [IR_LT] = {"<", W_ORDER, W_SUM, W_SUM},
      [IR_LE] = {"<=", W_ORDER, W_SUM, W_SUM},
  };
  return w_made(w, forms[code].own, "%s %s %s", w_within(w, x, forms[code].left),
                forms[code].symbol, w_within(w, y, forms[code].right));
}
