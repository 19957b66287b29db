#include "check/promise.h"

/* With fewer, a fault may have hidden in the data. */
enum { TELLING_CUTS = 8 };

typedef struct {
  int *items;
  int count;
} name_list;

/* False if the expression is not a product of sizes. */
static bool add_factors(opw_scope *scope, const opw_schema *schema, const opw_expr *expr,
                        name_list *factors);

static void add_name(opw_scope *scope, const opw_schema *schema, int name, name_list *names) {
  const int before = names->count;
  if (schema->names[name].kind == OPW_NAME_LET &&
      add_factors(scope, schema, schema->names[name].formula.expr, names))
    return;
  names->count = before;
  *OPW_PUSH(scope, names->items, names->count) = name;
}

static bool add_factors(opw_scope *scope, const opw_schema *schema, const opw_expr *expr,
                        name_list *factors) {
  if (expr->op == OPW_MUL)
    return add_factors(scope, schema, expr->left, factors) &&
           add_factors(scope, schema, expr->right, factors);
  if (expr->op != OPW_NAME || factors->count > OPW_MAX_NAMES) return false;
  add_name(scope, schema, opw_find_name(schema, expr->name), factors);
  return true;
}

/* Where the name first is among the axes of the results. */
static int place_of(const opw_schema *schema, int name) {
  int place = 0;
  for (int i = 0; i < schema->output_count + schema->mut_count; i++) {
    const opw_operand *result = opw_result_operand(schema, i);
    for (int j = 0; j < result->dim_count && !result->summed; j++, place++) {
      if (result->dims[j].size.expr->reads & opw_only(name)) return place;
    }
  }
  return place;
}

/* A product's factors have no order of their own, so they take that of the results' axes. */
static name_list parallel_axes(opw_scope *scope, const opw_schema *schema) {
  name_list names = {0};
  for (int i = 0; i < schema->parallel_count; i++) {
    const int first = names.count;
    add_name(scope, schema, schema->parallel[i], &names);
    for (int next = first + 1; next < names.count; next++) {
      const int name = names.items[next];
      int at = next;
      for (; at > first && place_of(schema, names.items[at - 1]) > place_of(schema, name); at--)
        names.items[at] = names.items[at - 1];
      names.items[at] = name;
    }
  }
  return names;
}

static const char *list_text(opw_scope *scope, const opw_schema *schema, const int *names,
                             int count) {
  opw_words words = {0};
  for (int i = 0; i < count; i++) opw_words_add(scope, &words, schema->names[names[i]].text);
  return opw_format(scope, count == 1 ? "%s" : "[%s]", opw_words_join(scope, words, ", "));
}

typedef struct {
  const opw_definition *definition;
  const opw_schema *schema;
} compilation;

static void compile(opw_scope *scope, void *data) {
  compilation *job = data;
  job->schema = opw_schema_compile(scope, job->definition);
}

opw_promise opw_widest_promise(opw_scope *scope, const opw_schema *schema) {
  opw_promise promise = {schema, schema->batch_count, schema->batch_count};
  /* A stateful operator may have an effect for each call, which no result shows. */
  if (schema->definition->stateful) return promise;
  const name_list names = parallel_axes(scope, schema);
  for (int count = names.count; count > promise.count; count--) {
    opw_definition *definition = OPW_NEW(scope, opw_definition, 1);
    *definition = *schema->definition;
    definition->batch.rule = list_text(scope, schema, names.items, count);
    definition->parallel.rule = list_text(scope, schema, names.items, names.count);
    compilation job = {definition};
    /* A `batch:` whose axis has no fixed place in a list compiles, but as `parallel:`. */
    if (opw_scope_run(scope, compile, &job, scope->error) == OPW_OK && job.schema->batch_count)
      promise = (opw_promise){job.schema, promise.declared, count};
  }
  return promise;
}

/* What ops.yaml says if the first `count` of the parallel names are under `batch:`. */
static const char *keys_text(opw_scope *scope, const opw_schema *schema, int count) {
  opw_words keys = {0};
  if (count)
    opw_words_add(
        scope, &keys,
        opw_format(scope, "`batch: %s`", list_text(scope, schema, schema->parallel, count)));
  if (count < schema->parallel_count)
    opw_words_add(scope, &keys,
                  opw_format(scope, "`parallel: %s`",
                             list_text(scope, schema, schema->parallel, schema->parallel_count)));
  return opw_words_join(scope, keys, " and ");
}

static const char *replacement(opw_scope *scope, const opw_schema *now, const opw_schema *better,
                               int count) {
  return opw_format(scope, "write %s in place of %s", keys_text(scope, better, count),
                    keys_text(scope, now, now->batch_count));
}

const char *opw_suggest_batch(opw_scope *scope, const opw_schema *schema,
                              const opw_promise *promise) {
  int count = promise->declared;
  while (count < promise->count && promise->cuts[count] >= TELLING_CUTS) count++;
  if (count == promise->declared) return NULL;
  return opw_format(scope,
                    "its items seem independent of each other, their positions and their number; "
                    "if they are, %s, which spares views, vmap and shards a copy or a loop",
                    replacement(scope, schema, promise->schema, count));
}

const char *opw_retract_batch(opw_scope *scope, const opw_schema *schema, int count) {
  return replacement(scope, schema, schema, count);
}
