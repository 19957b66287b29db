/* Turns a shape function into a rule: a common one by its name, or one whose statements are all
 * straight calls on its InferenceContext. Anything else leaves the operator with no rule. */
#include <stdlib.h>
#include <string.h>

#include "definitions/register_op.h"

enum { MAX_DEPTH = 16, MAX_TOKENS = 4096, MAX_SIZE_TEXT = 200 };

/* A shape has the axes of an input or its own. Anything else is a size, or a failure. */
typedef struct {
  opw_words *axes;
  const char *size;
} value;

typedef struct {
  opw_scope *scope;
  const opw_prototype *op;
  const opw_code_token *next;
  opw_words *inputs[OPW_MAX_OPERANDS], *outputs[OPW_MAX_OPERANDS];
  bool indexed[OPW_MAX_OPERANDS]; /* a formula names the input's run, so that must stay */
  opw_table variables;
  opw_words conditions;
  int depth;
  bool failed, broadcast;
} function;

static value fail(function *f) {
  f->failed = true;
  return (value){0};
}

static bool accept(function *f, const char *text) {
  const bool seen = !f->failed && opw_code_is(f->next, text);
  f->next += seen;
  return seen;
}

static void expect(function *f, const char *text) { f->failed |= !accept(f, text); }

/* The last part of a name such as ::tensorflow::shape_inference::ShapeHandle. */
static const char *read_name(function *f) {
  const char *name = "";
  accept(f, "::");
  do {
    if (f->next->kind != OPW_CODE_WORD) break;
    name = f->next++->text;
  } while (accept(f, "::"));
  return name;
}

static opw_words *new_axes(function *f, const char *first, const char *second) {
  opw_words *axes = OPW_NEW(f->scope, opw_words, 1);
  if (first) opw_words_add(f->scope, axes, first);
  if (second) opw_words_add(f->scope, axes, second);
  return axes;
}

static const char *run_of(const opw_words *axes) {
  return axes->count && **axes->items == '*' ? *axes->items + 1 : NULL;
}

static bool number_in(value v, int least, int most, int *out) {
  char *end = NULL;
  const long number = v.size ? strtol(v.size, &end, 10) : 0;
  *out = (int)number;
  return v.size && !*end && number >= least && number <= most;
}

/* The input whose axes these are, if nothing depends yet on how they are written. */
static int open_input(const function *f, const opw_words *axes) {
  for (int i = 0; i < f->op->inputs.count; i++) {
    if (f->inputs[i] == axes && run_of(axes) && !f->indexed[i]) return i;
  }
  return OPW_NO_INDEX;
}

static void pin(function *f, const opw_words *axes) {
  for (int i = 0; i < f->op->inputs.count; i++) f->indexed[i] |= f->inputs[i] == axes;
}

static void require(function *f, const char *left, const char *sign, const char *right) {
  if (strcmp(left, right) != 0)
    opw_words_add(f->scope, &f->conditions, opw_format(f->scope, "%s %s %s", left, sign, right));
}

static value with_rank(function *f, value shape, value wanted, const char *sign) {
  int rank = 0;
  if (!shape.axes || !number_in(wanted, 0, OPW_MAX_RANK, &rank)) return fail(f);
  const int input = open_input(f, shape.axes);
  if (input != OPW_NO_INDEX && *sign == '=') {
    shape.axes->count = 0;
    for (int i = 0; i < rank; i++)
      opw_words_add(
          f->scope, shape.axes,
          opw_unused_name(f->scope, f->op,
                          opw_format(f->scope, "%s_%d", f->op->inputs.items[input].name, i)));
  } else if (run_of(shape.axes)) {
    pin(f, shape.axes);
    require(f, opw_format(f->scope, "len(%s)", run_of(shape.axes)), sign, wanted.size);
  } else if (*sign == '='   ? shape.axes->count != rank
             : *sign == '>' ? shape.axes->count < rank
                            : shape.axes->count > rank) {
    return fail(f);
  }
  return shape;
}

static value dim(function *f, value shape, value position) {
  int axis = 0;
  if (!shape.axes || !number_in(position, -OPW_MAX_RANK, OPW_MAX_RANK, &axis)) return fail(f);
  pin(f, shape.axes);
  if (run_of(shape.axes))
    return (value){.size = opw_format(f->scope, "%s[%d]", run_of(shape.axes), axis)};
  if (axis < 0) axis += shape.axes->count;
  return axis >= 0 && axis < shape.axes->count ? (value){.size = shape.axes->items[axis]} : fail(f);
}

static value merge(function *f, value a, value b) {
  if (a.size && b.size) {
    require(f, a.size, "==", b.size);
    return a;
  }
  if (!a.axes || !b.axes) return fail(f);
  if (a.axes == b.axes) return a;
  if (open_input(f, b.axes) == OPW_NO_INDEX && open_input(f, a.axes) != OPW_NO_INDEX)
    return merge(f, b, a);
  if (open_input(f, b.axes) != OPW_NO_INDEX) {
    pin(f, a.axes);
    pin(f, b.axes);
    *b.axes = *a.axes;
  } else if (run_of(a.axes) || run_of(b.axes) || a.axes->count != b.axes->count) {
    return fail(f);
  }
  for (int i = 0; i < a.axes->count; i++) require(f, a.axes->items[i], "==", b.axes->items[i]);
  return a;
}

static value combine(function *f, value a, const char *sign, value b) {
  if (!a.size || !b.size || strlen(a.size) + strlen(b.size) > MAX_SIZE_TEXT) return fail(f);
  const bool additive = *sign == '+' || *sign == '-';
  return (value){.size = opw_format(f->scope,
                                    additive       ? "(%s %s %s)"
                                    : *sign == '*' ? "%s %s %s"
                                                   : "(%s %s (%s))",
                                    a.size, sign, b.size)};
}

static value set_output(function *f, value position, value shape) {
  int output = 0;
  if (!shape.axes || !number_in(position, 0, f->op->outputs.count - 1, &output)) return fail(f);
  f->outputs[output] = shape.axes;
  return shape;
}

static value input(function *f, int index) {
  return index < f->op->inputs.count ? (value){f->inputs[index]} : fail(f);
}

static void multiply_matrices(function *f) {
  const value two = {.size = "2"};
  const char *sizes[2][2];
  for (int i = 0; i < 2; i++) {
    const value shape = with_rank(f, input(f, i), two, "==");
    const opw_attr_spec *flag = opw_find_attr_spec(f->op, i ? "transpose_b" : "transpose_a");
    if (f->failed || !flag || strcmp(flag->type, "bool") != 0 || shape.axes->count != 2) {
      fail(f);
      return;
    }
    for (int j = 0; j < 2; j++)
      sizes[i][j] = opw_format(f->scope, "%s * %s + (1 - %s) * %s", flag->name,
                               shape.axes->items[1 - j], flag->name, shape.axes->items[j]);
  }
  require(f, sizes[0][1], "==", sizes[1][0]);
  set_output(f, (value){.size = "0"}, (value){new_axes(f, sizes[0][0], sizes[1][1])});
}

/* `rank` is the second argument of those that have one. */
static void run_common(function *f, const char *name, value rank) {
  const value first = {.size = "0"};
  if (strcmp(name, "UnchangedShape") == 0) {
    set_output(f, first, input(f, 0));
  } else if (opw_starts_with(name, "UnchangedShapeWithRank")) {
    set_output(f, first,
               with_rank(f, input(f, 0), rank,
                         opw_ends_with(name, "AtLeast")  ? ">="
                         : opw_ends_with(name, "AtMost") ? "<="
                                                         : "=="));
  } else if (opw_is_among(name, "MergeBothInputsShapeFn BroadcastBinaryOpShapeFn")) {
    for (int i = 0; *name == 'B' && i < f->op->outputs.count; i++)
      f->failed |= f->outputs[i] != NULL;
    f->failed |= *name == 'B' && (f->indexed[0] || f->indexed[1]);
    set_output(f, first, merge(f, input(f, 0), input(f, 1)));
    f->broadcast |= *name == 'B';
  } else if (strcmp(name, "ScalarShape") == 0) {
    set_output(f, first, (value){new_axes(f, NULL, NULL)});
  } else if (strcmp(name, "MatMulShape") == 0) {
    multiply_matrices(f);
  } else if (!opw_is_among(name, "UnknownShape NoOutputs OK OkStatus Status")) {
    fail(f);
  }
}

static value call_method(function *f, const char *name, const value *args, int count) {
  static const char *const arithmetic[][2] = {
      {"Add", "+"}, {"Subtract", "-"}, {"Multiply", "*"}, {"Divide", "/"}};
  int index = 0;
  if (f->broadcast) return fail(f); /* the inputs' own shapes no longer have names */
  if (strcmp(name, "input") == 0)
    return number_in(args[0], 0, OPW_MAX_OPERANDS, &index) ? input(f, index) : fail(f);
  if (strcmp(name, "set_output") == 0) return set_output(f, args[0], args[1]);
  if (strcmp(name, "Dim") == 0) return dim(f, args[0], args[1]);
  if (opw_is_among(name, "Merge WithValue")) return merge(f, args[0], args[1]);
  if (opw_is_among(name, "Value MakeDim GetAttr")) return args[0].size ? args[0] : fail(f);
  if (opw_is_among(name, "WithRank WithRankAtLeast WithRankAtMost"))
    return with_rank(f, args[0], args[1],
                     opw_ends_with(name, "Least")  ? ">="
                     : opw_ends_with(name, "Most") ? "<="
                                                   : "==");
  for (int i = 0; i < OPW_COUNT(arithmetic); i++) {
    if (strcmp(name, arithmetic[i][0]) == 0) return combine(f, args[0], arithmetic[i][1], args[1]);
  }
  if (!opw_is_among(name, "Scalar Vector Matrix MakeShape")) return fail(f);
  opw_words *axes = new_axes(f, NULL, NULL);
  for (int i = 0; i < count; i++) {
    if (!args[i].size || *args[i].size == '-') return fail(f);
    opw_words_add(f->scope, axes, args[i].size);
  }
  return (value){axes};
}

static void assign(function *f, const char *name, value given) {
  value *held = OPW_NEW(f->scope, value, 1);
  *held = given;
  opw_table_put(f->scope, &f->variables, name, held);
}

static value read_sum(function *f);

/* After the opening bracket. An argument such as &out takes the result. */
static value read_call(function *f, const char *name, bool is_method) {
  value args[OPW_MAX_RANK] = {0};
  int count = 0;
  const char *result_name = NULL;
  const bool braced = accept(f, "{");
  while (!f->failed && !opw_code_is(f->next, braced ? "}" : ")")) {
    if (count == OPW_MAX_RANK) return fail(f);
    if (accept(f, "&")) {
      result_name = read_name(f);
    } else {
      args[count++] = read_sum(f);
    }
    if (!accept(f, ",")) break;
  }
  if (braced) expect(f, "}");
  expect(f, ")");
  if (f->failed || strcmp(name, "TF_RETURN_IF_ERROR") == 0) return (value){0};
  if (!is_method) run_common(f, name, args[1]);
  const value result = is_method ? call_method(f, name, args, count) : (value){0};
  if (result_name) assign(f, result_name, result);
  return result;
}

static value read_term(function *f) {
  const opw_code_token *token = f->next;
  if (accept(f, "(")) {
    const value inner = read_sum(f);
    expect(f, ")");
    return inner;
  }
  const bool negative = accept(f, "-");
  if (f->next->kind == OPW_CODE_NUMBER && !f->next->text[strspn(f->next->text, "0123456789")] &&
      strlen(f->next->text) < 10)
    return (value){.size = opw_format(f->scope, "%s%s", negative ? "-" : "", f->next++->text)};
  if (token->kind == OPW_CODE_STRING) {
    const opw_attr_spec *attr = opw_find_attr_spec(f->op, f->next++->text);
    return attr && strcmp(attr->type, "int") == 0 ? (value){.size = attr->name} : fail(f);
  }
  const char *name = read_name(f);
  if (negative || !*name) return fail(f);
  const bool is_method = accept(f, "->");
  if (is_method) name = read_name(f);
  if (accept(f, "(")) return read_call(f, name, is_method);
  const value *held = opw_table_get(&f->variables, name);
  return held ? *held : (value){0}; /* the context itself, perhaps */
}

static value read_product(function *f) {
  value product = read_term(f);
  for (const opw_code_token *sign = f->next; accept(f, "*") || accept(f, "/"); sign = f->next)
    product = combine(f, product, sign->text, read_term(f));
  return product;
}

static value read_sum(function *f) {
  if (++f->depth > MAX_DEPTH) return fail(f);
  value sum = read_product(f);
  for (const opw_code_token *sign = f->next; accept(f, "+") || accept(f, "-"); sign = f->next)
    sum = combine(f, sum, sign->text, read_product(f));
  f->depth--;
  return sum;
}

static void read_statement(function *f) {
  if (opw_is_among(f->next->text, "if for while switch do")) fail(f);
  if (accept(f, "using")) {
    accept(f, "namespace");
    read_name(f);
  } else if (accept(f, "return")) {
    read_sum(f);
  } else {
    accept(f, "const");
    if (opw_is_among(f->next->text, "float double bool")) fail(f); /* sizes are whole numbers */
    const opw_code_token *start = f->next;
    read_name(f);
    const bool declares = f->next->kind == OPW_CODE_WORD;
    if (!declares) f->next = start;
    do {
      const bool named =
          f->next->kind == OPW_CODE_WORD && (declares || opw_code_is(f->next + 1, "="));
      const char *name = named ? read_name(f) : NULL;
      const value given = !named || accept(f, "=") ? read_sum(f) : (value){0};
      if (name) assign(f, name, given);
    } while (declares && accept(f, ","));
  }
  expect(f, ";");
}

static void read_function(function *f, const opw_table *bodies) {
  const opw_code_token *body = f->next;
  if (opw_code_is(f->next, "[")) {
    while (body->kind && body - f->next < MAX_TOKENS && !opw_code_is(body, "{")) body++;
  } else {
    accept(f, "&");
    const char *name = read_name(f);
    expect(f, ")");
    body = opw_table_get(bodies, name);
    if (!body) run_common(f, name, (value){0});
    if (!body) return;
  }
  f->failed |=
      !body->span || body->span > MAX_TOKENS || opw_find_doubt(body, body, opw_code_skip(body));
  for (f->next = body + 1; !f->failed && f->next < body + body->span;) read_statement(f);
}

static const char *axes_text(function *f, const opw_words *axes) {
  return axes ? opw_format(f->scope, "[%s]", opw_words_join(f->scope, *axes, ", ")) : NULL;
}

bool opw_read_shape_function(opw_scope *scope, opw_prototype *op, const opw_code_token *first,
                             const opw_table *bodies) {
  function f = {scope, op, first};
  bool numbered = true; /* whether the function's positions are ours */
  for (int i = 0; i < opw_tensor_count(op); i++) numbered &= opw_tensor_of(op, i)->arity == OPW_ONE;
  for (int i = 0; i < op->inputs.count; i++) {
    const char *run =
        opw_unused_name(scope, op, opw_format(scope, "%s_dims", op->inputs.items[i].name));
    f.inputs[i] = new_axes(&f, opw_format(scope, "*%s", run), NULL);
  }
  read_function(&f, bodies);
  bool shaped = false;
  for (int i = 0; i < op->outputs.count; i++) shaped |= f.outputs[i] != NULL;
  if (f.failed || !shaped) return !f.failed;
  if (!numbered ||
      (f.broadcast && (!run_of(f.inputs[0]) || op->inputs.items[0].mut || op->inputs.items[1].mut)))
    return false;
  for (int i = 0; i < op->inputs.count; i++) {
    op->inputs.items[i].axes = axes_text(&f, f.inputs[i]);
    op->inputs.items[i].broadcast = f.broadcast && i < 2;
  }
  for (int i = 0; i < op->outputs.count; i++)
    op->outputs.items[i].axes = axes_text(&f, f.outputs[i]);
  for (int i = 0; i < f.conditions.count; i++)
    OPW_PUSH(scope, op->require, op->require_count)->rule = f.conditions.items[i];
  return true;
}
