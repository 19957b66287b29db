#include "schema/compile/resolve.h"

#include "schema/rules/parse.h"

typedef struct {
  opw_scope *scope;
  const opw_schema *schema;
} resolver;

static void resolve(const resolver *r, opw_expr *expr);

int opw_resolve_name(opw_scope *scope, const opw_schema *schema, const opw_expr *expr) {
  const int name = opw_find_name(schema, expr->name);
  if (name != OPW_NO_INDEX) return name;
  if (opw_find_entry(schema->definition->inputs, expr->name) != OPW_NO_INDEX) {
    opw_raise(scope, expr->at, "'%s' is an input; rules read axes and attributes, or has(%s)",
              expr->name, expr->name);
  }
  opw_words known = {0};
  for (int i = 0; i < schema->name_count; i++) opw_words_add(scope, &known, schema->names[i].text);
  opw_raise(scope, expr->at, "'%s' is not an input's axis, an attribute or a let%s", expr->name,
            opw_suggest(scope, expr->name, known));
}

/* Makes `*expr` of the wanted type. A bool counts as an int, and an int as a float. */
static void convert(const resolver *r, opw_expr **expr, opw_kind wanted) {
  const opw_kind type = (*expr)->type;
  const bool whole = type == OPW_INT || type == OPW_FLAG;
  if (type == wanted || (whole && wanted == OPW_INT)) return;
  if (!whole || wanted != OPW_FLOAT) {
    const char *needed = wanted == OPW_FLAG  ? "a condition, such as N > 0"
                         : wanted == OPW_INT ? "a whole number"
                                             : "a number";
    const bool list = type == OPW_INTS || type == OPW_FLOATS;
    opw_raise(r->scope, (*expr)->at, "this is of type %s, where the rule needs %s%s",
              opw_kind_name(type), needed, list ? "; take an item, as in pad[0]" : "");
  }
  opw_expr *converted = opw_expr_new(r->scope, OPW_TO_FLOAT, (*expr)->at, *expr, NULL);
  converted->type = OPW_FLOAT;
  converted->reads = (*expr)->reads;
  *expr = converted;
}

static void resolve_as(const resolver *r, opw_expr **expr, opw_kind wanted) {
  resolve(r, *expr);
  convert(r, expr, wanted);
}

static void resolve_name(const resolver *r, opw_expr *expr) {
  const int name = opw_resolve_name(r->scope, r->schema, expr);
  expr->index = r->schema->names[name].slot;
  expr->reads = opw_only(name);
  expr->type = r->schema->names[name].kind == OPW_NAME_ITEMS ? OPW_INTS : OPW_INT;
  if (name < r->schema->attr_count) expr->type = r->schema->attrs[name].kind;
}

static void resolve_has(const resolver *r, opw_expr *expr) {
  const opw_schema *schema = r->schema;
  opw_words optional = {0};
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    const opw_attr *attr = i < schema->input_count ? NULL : &schema->attrs[i - schema->input_count];
    if (!(attr ? attr->optional : schema->inputs[i].optional)) continue;
    opw_words_add(r->scope, &optional, (attr ? attr->entry : schema->inputs[i].entry)->name);
    if (opw_words_find(optional, expr->name) < 0) continue;
    expr->index = i;
    expr->type = OPW_FLAG;
    return;
  }
  opw_raise(r->scope, expr->at, "'%s' is not an input or attribute marked '?'%s", expr->name,
            opw_suggest(r->scope, expr->name, optional));
}

static void resolve_list_read(const resolver *r, opw_expr *expr) {
  opw_expr *list = expr->left;
  resolve(r, list);
  list->index = r->schema->names[opw_first(list->reads)].list_slot;
  if (list->index == OPW_NO_INDEX) {
    opw_raise(r->scope, list->at,
              "'%s' is not a list attribute, a run of axes or a variadic input's axis", list->name);
  }
  if (expr->right) resolve_as(r, &expr->right, OPW_INT);
  const int name = opw_first(list->reads);
  if (expr->right && expr->right->op == OPW_CONSTANT && name < r->schema->attr_count) {
    const int64_t length = r->schema->attrs[name].length;
    if (length != OPW_NO_INDEX && expr->right->constant.integer >= length) {
      opw_raise(r->scope, expr->right->at, "this is past the end of %s; its items count from 0",
                list->name);
    }
  }
  expr->type = list->type == OPW_FLOATS && expr->op != OPW_LEN ? OPW_FLOAT : OPW_INT;
}

/* In `mode == mean`, a bare word beside an enum is one of its choices. */
static void resolve_choice(const resolver *r, const opw_expr *subject, opw_expr *choice) {
  const int attr = subject->op == OPW_NAME
                       ? opw_find_entry(r->schema->definition->attrs, subject->name)
                       : OPW_NO_INDEX;
  if (attr == OPW_NO_INDEX || !r->schema->attrs[attr].choices.count) return;
  const opw_words choices = r->schema->attrs[attr].choices;
  const bool quoted = choice->op == OPW_CONSTANT && choice->type == OPW_STRING;
  if (!quoted && choice->op != OPW_NAME) return;
  const char *word = quoted ? choice->constant.pointer : choice->name;
  if (opw_words_find(choices, word) >= 0) {
    choice->op = OPW_CONSTANT;
    choice->type = OPW_STRING;
    choice->constant.pointer = word;
  } else if (quoted || opw_find_name(r->schema, word) == OPW_NO_INDEX) {
    opw_raise(r->scope, choice->at, "'%s' is not a choice of %s%s", word, subject->name,
              opw_suggest(r->scope, word, choices));
  }
}

static void resolve_binary(const resolver *r, opw_expr *expr) {
  const bool equality = expr->op == OPW_EQ || expr->op == OPW_NE;
  if (equality) {
    resolve_choice(r, expr->left, expr->right);
    resolve_choice(r, expr->right, expr->left);
  }
  resolve(r, expr->left);
  resolve(r, expr->right);
  const opw_kind left = expr->left->type;
  const opw_kind right = expr->right->type;
  opw_kind common = left == OPW_FLOAT || right == OPW_FLOAT ? OPW_FLOAT : OPW_INT;
  if (expr->op == OPW_MOD || expr->op == OPW_CDIV) common = OPW_INT;
  if (equality && left == OPW_STRING && right == OPW_STRING) common = OPW_STRING;
  convert(r, &expr->left, common);
  convert(r, &expr->right, common);
  expr->type = opw_compares(expr->op) ? OPW_FLAG : common;
}

static void resolve(const resolver *r, opw_expr *expr) {
  if (expr->type) return; /* a constant, or the shared middle of a < b < c */
  if (expr->op == OPW_NAME) {
    resolve_name(r, expr);
  } else if (expr->op == OPW_HAS) {
    resolve_has(r, expr);
  } else if (opw_reads_list(expr->op)) {
    resolve_list_read(r, expr);
  } else if (expr->op >= OPW_AND) {
    resolve_as(r, &expr->left, OPW_FLAG);
    if (expr->right) resolve_as(r, &expr->right, OPW_FLAG);
    expr->type = OPW_FLAG;
  } else {
    resolve_binary(r, expr);
  }
  if (expr->left) expr->reads |= expr->left->reads;
  if (expr->right) expr->reads |= expr->right->reads;
}

void opw_resolve(opw_scope *scope, const opw_schema *schema, opw_formula *formula,
                 opw_kind wanted) {
  if (formula->expr) resolve_as(&(resolver){scope, schema}, &formula->expr, wanted);
}
