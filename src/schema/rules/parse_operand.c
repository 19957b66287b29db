/* Element types, and the rules of inputs and outputs. */
#include <string.h>
#include <strings.h>

#include "schema/rules/foreign.h"
#include "schema/rules/parse.h"

/* What C and NumPy call our types, where the spelling alone would suggest another. */
static const char *usual_meaning(const char *word) {
  static const char *const meanings[][2] = {
      {"float", "f32"}, {"double", "f64"}, {"half", "f16"}, {"int", "i32"}, {"long", "i64"}};
  for (int i = 0; i < OPW_COUNT(meanings); i++) {
    if (strcasecmp(word, meanings[i][0]) == 0) return meanings[i][1];
  }
  return word;
}

static opw_dtype find_dtype(opw_scope *scope, const char *word, opw_place at, opw_entries types) {
  if (opw_dtype_named(word) != OPW_UNKNOWN_TYPE) return opw_dtype_named(word);
  opw_words known = opw_entry_names(scope, types);
  for (int i = 0; i < types.count; i++)
    opw_words_add(scope, &known, opw_format(scope, "%s_acc", types.items[i].name));
  OPW_EACH_DTYPE(dtype) opw_words_add(scope, &known, opw_dtypes[dtype].name);
  opw_raise(scope, at, "unknown type '%s'%s", word, opw_suggest(scope, usual_meaning(word), known));
}

opw_dtype opw_parse_dtype(opw_lexer *lexer) {
  const opw_place at = opw_lexer_place(lexer);
  if (lexer->kind != OPW_TOKEN_WORD) opw_lexer_unexpected(lexer, "a type");
  return find_dtype(lexer->scope, opw_lexer_take_text(lexer), at, (opw_entries){0});
}

const char *opw_accept_foreign_type(opw_lexer *lexer) {
  const char *type =
      opw_foreign_type(opw_copy(lexer->scope, lexer->start, (size_t)(lexer->end - lexer->start)));
  if (type) opw_lexer_next(lexer);
  return type;
}

static void add_choice(opw_scope *scope, opw_type_variable *variable, opw_dtype dtype,
                       const char *name) {
  if (name && opw_words_find(variable->names, name) < 0)
    opw_words_add(scope, &variable->names, name);
  if (dtype == OPW_UNKNOWN_TYPE || variable->position[dtype] != OPW_NO_INDEX) return;
  variable->position[dtype] = (int8_t)variable->count;
  variable->choices[variable->count++] = dtype;
}

opw_type_variable opw_parse_types(opw_scope *scope, const opw_entry *entry, int dtype_limit) {
  opw_lexer lexer =
      opw_lexer_open(scope, entry->rule, entry->rule_at, "types are listed as in T: [f32, f64]");
  opw_type_variable variable = {.entry = entry};
  memset(variable.position, OPW_NO_INDEX, sizeof variable.position);
  do {
    const char *foreign = opw_accept_foreign_type(&lexer);
    if (foreign) add_choice(scope, &variable, OPW_UNKNOWN_TYPE, foreign);
    if (foreign ? strcmp(foreign, OPW_UNTYPED) == 0 : opw_lexer_accept(&lexer, "all")) {
      for (opw_dtype dtype = 0; opw_dtype_is_basic(dtype); dtype++)
        add_choice(scope, &variable, dtype, foreign ? NULL : opw_dtypes[dtype].name);
    } else if (!foreign) {
      const opw_dtype dtype = opw_parse_dtype(&lexer);
      const bool taken = (int)dtype < dtype_limit;
      add_choice(scope, &variable, taken ? dtype : OPW_UNKNOWN_TYPE, opw_dtypes[dtype].name);
    }
    opw_lexer_accept(&lexer, ",");
  } while (lexer.kind != OPW_TOKEN_END);
  if (!variable.count) variable.choices[variable.count++] = OPW_UNKNOWN_TYPE;
  return variable;
}

static opw_formula parse_name(opw_lexer *lexer, const char *wanted) {
  if (lexer->kind != OPW_TOKEN_WORD && !opw_lexer_sees(lexer, "...")) {
    opw_lexer_unexpected(lexer, wanted);
  }
  opw_expr *name = opw_expr_new(lexer->scope, OPW_NAME, opw_lexer_place(lexer), NULL, NULL);
  name->name = opw_lexer_take_text(lexer);
  return (opw_formula){name, name->name};
}

static opw_dim parse_item_run(opw_lexer *lexer, opw_formula run) {
  opw_check_identifier(lexer->scope, "a run that differs among tensors", run.text, run.expr->at);
  opw_lexer_expect(lexer, "[");
  const opw_formula index = parse_name(lexer, "the operand's index");
  opw_lexer_expect(lexer, "]");
  return (opw_dim){
      .kind = OPW_DIM_ITEM_RUN,
      .size = {opw_expr_new(lexer->scope, OPW_ITEM, run.expr->at, run.expr, index.expr),
               opw_format(lexer->scope, "%s[%s]", run.text, index.text)}};
}

static opw_dim parse_dim(opw_lexer *lexer) {
  if (opw_lexer_sees(lexer, "...") || opw_lexer_accept(lexer, "*")) {
    const opw_formula run = parse_name(lexer, "the name of the run");
    if (opw_lexer_sees(lexer, "[")) return parse_item_run(lexer, run);
    return (opw_dim){.kind = OPW_DIM_RUN, .size = run};
  }
  opw_dim dim = {.size = opw_parse_size(lexer)};
  dim.kind = dim.size.expr->op == OPW_NAME ? OPW_DIM_NAME : OPW_DIM_FORMULA;
  if (dim.kind == OPW_DIM_NAME && opw_lexer_accept(lexer, "<=")) {
    dim.kind = OPW_DIM_CHOSEN;
    dim.bound = opw_parse_size(lexer);
  }
  return dim;
}

static void parse_shape(opw_lexer *lexer, opw_operand *operand) {
  operand->has_shape = true;
  while (!opw_lexer_accept(lexer, "]")) {
    if (operand->dim_count == OPW_MAX_RANK) {
      opw_raise(lexer->scope, opw_lexer_place(lexer), "an operand has at most %d axes",
                OPW_MAX_RANK);
    }
    opw_dim dim = parse_dim(lexer);
    if (opw_lexer_accept(lexer, "at")) dim.position = opw_parse_size(lexer);
    *OPW_PUSH(lexer->scope, operand->dims, operand->dim_count) = dim;
    if (!opw_lexer_sees(lexer, "]") && !opw_lexer_accept(lexer, ",")) {
      opw_lexer_unexpected(lexer, "',' or ']'");
    }
  }
}

static void parse_range(opw_lexer *lexer, opw_formula *low, opw_formula *high) {
  lexer->form = "a range is written as in i64[K] in 0..N";
  *low = opw_parse_size(lexer);
  opw_lexer_expect(lexer, "..");
  *high = opw_parse_size(lexer);
}

static void parse_items(opw_lexer *lexer, opw_operand *operand) {
  lexer->form = "a variadic operand is written as in T[n[i], D] for i < N";
  operand->several = true;
  operand->index = parse_name(lexer, "a name for the index");
  opw_lexer_expect(lexer, "<");
  operand->uncounted = opw_lexer_accept(lexer, "?");
  operand->count =
      operand->uncounted
          ? opw_parse_rule(lexer->scope, &(opw_entry){.rule = "0", .rule_at = lexer->rule_at}, "")
          : opw_parse_size(lexer);
}

static _Noreturn void refuse_clause(opw_lexer *lexer) {
  static const char *const clauses[] = {"in", "ascending", "sum", "if", "for", "fill", "on"};
  const opw_place at = opw_lexer_place(lexer);
  if (opw_lexer_sees(lexer, "or") || opw_lexer_sees(lexer, "..")) {
    opw_raise(lexer->scope, at,
              "'in' takes one range, and then 'or' one more value: i64[K] in 0..N or -1");
  }
  if (lexer->kind != OPW_TOKEN_WORD) opw_lexer_unexpected(lexer, "nothing more");
  const char *word = opw_lexer_take_text(lexer);
  const bool repeated = opw_words_find(OPW_WORDS(clauses), word) >= 0;
  opw_raise(lexer->scope, at, "unexpected '%s'%s", word,
            repeated ? "; say it only once" : opw_suggest(lexer->scope, word, OPW_WORDS(clauses)));
}

static void parse_clause(opw_lexer *lexer, opw_operand *operand) {
  if (!operand->optional && opw_lexer_accept(lexer, "?")) {
    operand->optional = true;
  } else if (!operand->low.expr && opw_lexer_accept(lexer, "in")) {
    parse_range(lexer, &operand->low, &operand->high);
    if (opw_lexer_accept(lexer, "or")) operand->other = opw_parse_size(lexer);
  } else if (!operand->fill_low.expr && opw_lexer_accept(lexer, "fill")) {
    parse_range(lexer, &operand->fill_low, &operand->fill_high);
  } else if (!operand->ascending && opw_lexer_accept(lexer, "ascending")) {
    operand->ascending = true;
  } else if (!operand->total.expr && opw_lexer_accept(lexer, "sum")) {
    operand->total = opw_parse_size(lexer);
  } else if (!operand->condition.expr && opw_lexer_accept(lexer, "if")) {
    operand->condition = opw_parse_condition(lexer);
  } else if (!operand->several && opw_lexer_accept(lexer, "for")) {
    parse_items(lexer, operand);
  } else if (!operand->on_host && opw_lexer_accept(lexer, "on")) {
    opw_lexer_expect(lexer, "host");
    operand->on_host = true;
  } else if (lexer->kind != OPW_TOKEN_END) {
    refuse_clause(lexer);
  }
}

static void parse_any(opw_lexer *lexer, opw_operand *operand) {
  lexer->form = "write any, or for an output also any like x, args[0]";
  operand->any = operand->several = true;
  operand->type_variable = OPW_NO_INDEX;
  operand->dtype = OPW_UNKNOWN_TYPE;
  for (bool more = opw_lexer_accept(lexer, "like"); more; more = opw_lexer_accept(lexer, ",")) {
    opw_any_source *like = OPW_PUSH(lexer->scope, operand->likes, operand->like_count);
    like->name = parse_name(lexer, "an input or a graph attribute").expr;
    like->item = OPW_NO_INDEX;
    if (!opw_lexer_accept(lexer, "[")) continue;
    like->item = opw_lexer_take_int(lexer, false);
    opw_lexer_expect(lexer, "]");
  }
  opw_lexer_expect_end(lexer);
}

/* These words are keywords only before a type. */
static bool accept_prefix(opw_lexer *lexer, const char *prefix, bool *out_seen) {
  opw_lexer after = *lexer;
  if (*out_seen || !opw_lexer_accept(&after, prefix) || after.kind != OPW_TOKEN_WORD) return false;
  *lexer = after;
  *out_seen = true;
  return true;
}

/* The T of T_acc, or OPW_NO_INDEX. */
static int variable_behind(opw_scope *scope, const char *word, opw_entries types) {
  static const char suffix[] = "_acc";
  const size_t length = strlen(word);
  const size_t stem = length - strlen(suffix);
  if (length <= strlen(suffix) || strcasecmp(word + stem, suffix) != 0) return OPW_NO_INDEX;
  return opw_find_entry(types, opw_copy(scope, word, stem));
}

opw_operand opw_parse_operand(opw_scope *scope, const opw_entry *entry, opw_entries types) {
  opw_lexer lexer =
      opw_lexer_open(scope, entry->rule, entry->rule_at, "an operand is written as in T[*rows, D]");
  opw_operand operand = {.entry = entry};
  if (opw_lexer_accept(&lexer, "any")) {
    parse_any(&lexer, &operand);
    return operand;
  }
  while (accept_prefix(&lexer, "mut", &operand.mut) ||
         accept_prefix(&lexer, "sum", &operand.summed) ||
         accept_prefix(&lexer, "strided", &operand.strided) ||
         accept_prefix(&lexer, "param", &operand.parameter) ||
         accept_prefix(&lexer, "broadcast", &operand.broadcast)) {
  }

  const opw_place type_at = opw_lexer_place(&lexer);
  if (lexer.kind != OPW_TOKEN_WORD) opw_lexer_unexpected(&lexer, "a type");
  const char *type = opw_lexer_take_text(&lexer);
  operand.type_variable = opw_find_entry(types, type);
  if (operand.type_variable == OPW_NO_INDEX) {
    operand.type_variable = variable_behind(scope, type, types);
    operand.acc = operand.type_variable != OPW_NO_INDEX;
  }
  if (operand.type_variable == OPW_NO_INDEX) {
    operand.foreign = opw_foreign_type(type);
    operand.dtype = operand.foreign ? OPW_UNKNOWN_TYPE : find_dtype(scope, type, type_at, types);
  }

  if (opw_lexer_accept(&lexer, "[")) parse_shape(&lexer, &operand);
  while (lexer.kind != OPW_TOKEN_END) {
    if (!opw_lexer_accept(&lexer, ",")) opw_lexer_accept(&lexer, "and");
    parse_clause(&lexer, &operand);
  }
  operand.has_contract = operand.low.expr || operand.total.expr || operand.ascending;
  return operand;
}
