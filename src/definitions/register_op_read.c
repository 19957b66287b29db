/* Finds each REGISTER_OP chain in C++ source. */
#include <string.h>

#include "definitions/code/constants.h"
#include "definitions/cpp_source.h"
#include "definitions/ops_yaml.h"
#include "definitions/register_op.h"
#include "schema/rules/lexer.h"

typedef struct {
  opw_import *import;
  opw_constants constants;
  opw_table bodies;
  const opw_code_token *start; /* of the chain at hand */
  const opw_code_token *end;   /* of the last that was read */
} file;

typedef struct {
  opw_import *import;
  opw_scope *scope;
  const opw_constants *constants;
  opw_prototype op;
  const char *tensors[2][OPW_MAX_OPERANDS]; /* the inputs' texts, and the outputs' */
  opw_tf_attr attrs[OPW_MAX_NAMES];
  const char *attr_texts[OPW_MAX_NAMES];
  bool from_input[OPW_MAX_NAMES]; /* an input has this type attribute */
  bool of_tensor[OPW_MAX_NAMES];
  const opw_code_token *shape_function;
  opw_words flags;
} chain;

static int find_attr(const chain *c, const char *name) {
  const opw_attr_spec *found = opw_find_attr_spec(&c->op, name);
  return found ? (int)(found - c->op.attrs) : OPW_NO_INDEX;
}

/* A type attribute that an input has is a type variable. One that only outputs have is also an
 * attribute, which sets that variable. */
static void read_tensor_type(chain *c, opw_tensor_spec *tensor, const char *word, bool input) {
  const int attr = find_attr(c, word);
  if (attr == OPW_NO_INDEX) {
    if (!opw_spell_type(word) && !opw_ends_with(word, "type"))
      opw_raise(c->scope, tensor->at, "'%.100s' is neither a type nor an .Attr of %s", word,
                c->op.name);
    opw_add_forms(c->scope, tensor, opw_read_types(c->scope, word, true, tensor->at), "ND");
    c->op.stateful |= strcmp(tensor->forms->type, "resource") == 0; /* as in TensorFlow */
    return;
  }
  opw_attr_spec *spec = &c->op.attrs[attr];
  if (strcmp(spec->type, "dtype[]") == 0 && tensor->arity == OPW_ONE) {
    tensor->arity = OPW_MIXED;
    return;
  }
  if (strcmp(spec->type, "dtype") != 0)
    opw_raise(c->scope, tensor->at, "'%s' is an attribute of type %s, and not a type", word,
              spec->type);
  c->from_input[attr] |= input;
  c->of_tensor[attr] = true;
  tensor->variable = spec->variable =
      c->from_input[attr] ? word : opw_format(c->scope, "T_%s", word);
  opw_add_forms(c->scope, tensor, c->attrs[attr].types, "ND");
  if (!tensor->form_count) tensor->vague = OPW_UNTYPED;
}

static void read_tensor(chain *c, opw_tensor_spec *tensor, const char *text, bool input) {
  opw_place at = tensor->at;
  at.column++;
  opw_lexer lexer =
      opw_lexer_open(c->scope, text, at, "a tensor is written as in \"x: T\" or \"xs: N * T\"");
  if (lexer.kind != OPW_TOKEN_WORD) opw_lexer_unexpected(&lexer, "a name");
  tensor->name = opw_lexer_take_text(&lexer);
  opw_lexer_expect(&lexer, ":");
  const char *spelt = lexer.start;
  opw_lexer ahead = lexer;
  tensor->mut = opw_lexer_accept(&ahead, "Ref") && opw_lexer_accept(&ahead, "(");
  if (tensor->mut) lexer = ahead;
  if (lexer.kind != OPW_TOKEN_WORD) opw_lexer_unexpected(&lexer, "a type");
  const char *word = opw_lexer_take_text(&lexer);
  if (opw_lexer_accept(&lexer, "*")) {
    const opw_attr_spec *count = opw_find_attr_spec(&c->op, word);
    if (count && strcmp(count->type, "int") != 0)
      opw_raise(c->scope, tensor->at, "the count '%s' must be an .Attr of type int", word);
    if (lexer.kind != OPW_TOKEN_WORD) opw_lexer_unexpected(&lexer, "a type");
    tensor->arity = OPW_VARIADIC;
    tensor->count = count || input ? word : NULL;
    word = opw_lexer_take_text(&lexer);
  }
  if (tensor->mut) opw_lexer_expect(&lexer, ")");
  opw_lexer_expect_end(&lexer);
  read_tensor_type(c, tensor, word, input);
  if (tensor->arity == OPW_MIXED || (tensor->mut && !input))
    opw_keep(c->scope, &c->op,
             input ? OPW_KEPT_TENSORFLOW ".inputs" : OPW_KEPT_TENSORFLOW ".outputs", tensor->name,
             opw_trim(c->scope, spelt));
}

static void settle_attrs(chain *c) {
  int count = 0;
  for (int i = 0; i < c->op.attr_count; i++) {
    opw_tf_attr said = c->attrs[i]; /* as much as the notation will hold */
    if (c->from_input[i]) said.spec.fallback.kind = OPW_NONE;
    if (!c->of_tensor[i]) said.types.count = 0;
    const char *text = opw_tf_attr_text(c->scope, &said);
    const bool more = c->attrs[i].spec.optional ||
                      (strstr(c->attr_texts[i], ">=") && !said.spec.has_minimum) ||
                      strstr(c->attr_texts[i], "({");
    if (more || strcmp(text, opw_tf_attr_text(c->scope, &c->attrs[i])) != 0)
      opw_keep(c->scope, &c->op, OPW_KEPT_TENSORFLOW, said.spec.name,
               opw_trim(c->scope, strchr(c->attr_texts[i], ':') + 1));
    if (!c->from_input[i]) c->op.attrs[count++] = c->op.attrs[i];
  }
  c->op.attr_count = count;
}

#define IF_A_MACRO "if it is a macro, copy its #define into the file"

static const char *string_argument(const chain *c, const opw_code_token *method) {
  const char *text = opw_text_argument(c->constants, method + 2);
  if (opw_argument_end(method + 2) == method + 1 + method[1].span) return text;
  opw_raise(c->scope, method[2].at, "%s takes one text, between its brackets", method->text);
}

static void read_doc(chain *c, const opw_code_token *method) {
  const char *doc = opw_known_text(c->constants, method + 2);
  if (!doc || !opw_is_utf8(doc)) {
    opw_warn(c->import->warnings, method->at, "the doc of %s is not %s, and is left out",
             c->op.name, doc ? "UTF-8" : "text that the file decides");
  } else if (*(doc = opw_trim(c->scope, doc))) {
    c->op.doc = doc;
  }
}

static void read_method(chain *c, const opw_code_token *method) {
  const char *name = method->text;
  if (opw_is_among(name, "Input Output")) {
    opw_tensor_specs *side = *name == 'I' ? &c->op.inputs : &c->op.outputs;
    opw_add_tensor_spec(c->scope, side, method[2].at);
    c->tensors[*name == 'O'][side->count - 1] = string_argument(c, method);
  } else if (strcmp(name, "Attr") == 0) {
    opw_attr_spec *spec = opw_add_attr_spec(c->scope, &c->op, method[2].at);
    const int index = c->op.attr_count - 1;
    c->attr_texts[index] = string_argument(c, method);
    c->attrs[index] = opw_parse_tf_attr(c->scope, c->attr_texts[index], method[2].at);
    *spec = c->attrs[index].spec;
    if (find_attr(c, spec->name) != index)
      opw_raise(c->scope, spec->at, "'%s' is already an attribute", spec->name);
  } else if (strcmp(name, "Doc") == 0) {
    read_doc(c, method);
  } else if (strcmp(name, "SetShapeFn") == 0) {
    c->shape_function = &method[2];
  } else if (opw_is_among(name, OPW_STATEFUL_METHODS)) {
    c->op.stateful = true;
  } else if (!opw_starts_with(name, "Set") && strcmp(name, "Deprecated") != 0) {
    opw_raise(c->scope, method->at, ".%.100s is not part of REGISTER_OP; " IF_A_MACRO, name);
  } else if (method[1].span == 1) {
    opw_words_add(c->scope, &c->flags, name);
  }
}

static bool starts_chain(const opw_code_token *token) {
  return opw_code_is(token + 1, "(") && opw_code_among(token, "REGISTER_OP REGISTER_SYSTEM_OP");
}

/* Gives the token after them. */
static const opw_code_token *read_methods(chain *c, const opw_code_token *start) {
  const opw_code_token *token = opw_code_skip(start + 1);
  /* People paste a chain with a semicolon in the middle. */
  for (; opw_code_is(token + opw_code_is(token, ";"), "."); token = opw_code_skip(token + 2)) {
    token += opw_code_is(token, ";");
    const opw_code_token *method = token + 1;
    if (method->kind == OPW_CODE_WORD && !opw_code_is(method + 1, "("))
      opw_raise(c->scope, method->at, ".%.100s is not part of REGISTER_OP; " IF_A_MACRO,
                method->text);
    if (method->kind != OPW_CODE_WORD || !method[1].span)
      opw_raise(c->scope, method->at,
                "expected a call such as .Input(\"x: T\"), with both of its brackets");
    /* The operator can do without these two. */
    if (!opw_code_among(method, "Doc SetShapeFn"))
      opw_check_decided(c->scope, start, token, opw_code_skip(method + 1));
    read_method(c, method);
  }
  if (token->kind == OPW_CODE_INCLUDE)
    opw_raise(c->scope, token->at, "#include is not followed; copy the text of %.100s here",
              token->text);
  if (token->kind && !opw_code_among(token, "; }") && !starts_chain(token))
    opw_raise(c->scope, token->at, "expected '.' or ';' but found '%.100s'; " IF_A_MACRO,
              token->text);
  if (starts_chain(token)) opw_check_decided(c->scope, start, token, token + 1);
  return token;
}

static void read_chain(opw_scope *scope, void *data) {
  file *f = data;
  opw_import *import = f->import;
  chain c = {import, scope, &f->constants, {.at = f->start->at}};
  opw_import_expect(import, opw_code_excerpt(scope, f->start, opw_code_skip(f->start + 1)));
  c.op.name = string_argument(&c, f->start);
  if (strchr(c.op.name, '>')) { /* Addons>Gelu */
    opw_keep(c.scope, &c.op, OPW_KEPT_TENSORFLOW_NAME, NULL, c.op.name);
    c.op.name = opw_words_join(c.scope, opw_split(c.scope, c.op.name, ">"), "");
  }
  if (!opw_import_wants(import, c.op.name)) return;
  if (f->start < f->end)
    opw_raise(scope, c.op.at, "this is within the brackets of the REGISTER_OP before it");
  f->end = read_methods(&c, f->start);
  for (int i = 0; i < c.op.inputs.count; i++)
    read_tensor(&c, &c.op.inputs.items[i], c.tensors[0][i], true);
  for (int i = 0; i < c.op.outputs.count; i++)
    read_tensor(&c, &c.op.outputs.items[i], c.tensors[1][i], false);
  settle_attrs(&c);
  if (c.flags.count)
    opw_keep(c.scope, &c.op, OPW_KEPT_TENSORFLOW, NULL, opw_words_join(c.scope, c.flags, ", "));
  const opw_code_token *function = c.shape_function;
  if (function && (opw_find_doubt(f->start, function - 1, opw_code_skip(function - 1)) ||
                   !opw_read_shape_function(c.scope, &c.op, function, &f->bodies)))
    opw_warn(import->warnings, function->at,
             "the shape function of %s is not one that can become a rule", c.op.name);
  opw_import_add(import, &c.op);
  opw_report_branch(import, f->start);
}

/* The brace after the bracket at `token`, if that is the start of a function's body. */
static const opw_code_token *body_after(const opw_code_token *token) {
  if (!opw_code_is(token, "(")) return NULL;
  token = opw_code_skip(token);
  while (opw_code_among(token, "const override final noexcept")) token++;
  return opw_code_is(token, "{") ? token : NULL;
}

void opw_read_register_ops(opw_import *import, const opw_code_token *tokens) {
  file f = {import, {import->scope, true}, .end = tokens};
  for (const opw_code_token *token = tokens; token->kind; token++) {
    const opw_code_token *body = token->kind == OPW_CODE_WORD ? body_after(token + 1) : NULL;
    /* Two of one name cannot be told apart; a word has no span, and so gives no rule. */
    if (body)
      opw_table_put(import->scope, &f.bodies, token->text,
                    opw_table_get(&f.bodies, token->text) ? token : body);
  }
  const opw_code_token *outside = tokens; /* of functions and of arguments */
  for (const opw_code_token *token = tokens; token->kind; token++) {
    opw_note_cpp_constant(&f.constants, token);
    if (starts_chain(token)) {
      f.start = token;
      opw_import_one(import, read_chain, &f);
    } else if (token >= outside && opw_code_is(token, "(")) {
      outside = opw_code_skip(body_after(token) ? body_after(token) : token);
    } else if (token >= outside) {
      outside = opw_report_unfollowed(import, token, false);
    }
  }
}
