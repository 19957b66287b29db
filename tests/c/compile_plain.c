/* The compiler of plain kernels by itself, for tests that make too many for `opwright build`.
 *
 * It reads ops.yaml and kernels/<op>.c, which are not preprocessed, from the working directory.
 * For each operator it prints one line of JSON, which has its derivatives inside it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "build/fields.h"
#include "build/kernels.h"
#include "support/formats/json.h"

typedef struct {
  const opw_schema *schema;
  c_tokens tokens;
  opw_link link;
  opw_derived made;
} derivation;

static void derive(opw_scope *scope, void *data) {
  derivation *d = data;
  d->made = opw_derive_kernel(scope, d->schema, d->link, d->tokens);
}

static json_t *fields_of(opw_scope *scope, const opw_schema *schema) {
  const opw_field *fields = opw_kernel_fields(scope, schema);
  json_t *all = json_array();
  for (int i = 0; i < schema->slot_count; i += fields[i].length ? fields[i].length : 1)
    all = opw_json_append(all,
                          json_pack("[s? s? i]", fields[i].type, fields[i].name, fields[i].length));
  return all;
}

static json_t *outputs_of(const opw_schema *schema) {
  json_t *summed = json_object();
  for (int i = 0; i < schema->output_count; i++)
    json_object_set_new(summed, schema->outputs[i].entry->name,
                        json_boolean(schema->outputs[i].summed));
  return summed;
}

static json_t *variants_of(opw_scope *scope, const opw_schema *schema, c_tokens tokens) {
  json_t *all = json_object();
  for (int i = 0; i < schema->variant_count; i++) {
    const opw_vectorised made = opw_vectorise_kernel(scope, schema, i, tokens);
    const opw_cuda_kernel cuda = opw_make_cuda_kernel(scope, schema, i, tokens);
    json_object_set_new(all, opw_dtypes[opw_variant_type(schema, i, 0)].name,
                        json_pack("{ss? ss? ss? ss?}", "refusal", made.refusal, "body", made.body,
                                  "cuda", cuda.text, "cuda_refusal", cuda.refusal));
  }
  return all;
}

/* `links` is how many kinds of derivative are made, and `orders` how many times over. */
static json_t *compiled(opw_scope *scope, const opw_schema *schema, const char *text, int links,
                        int orders) {
  const c_tokens tokens = opw_kernel_tokens(scope, ".", opw_kernel_path(scope, schema),
                                            (opw_bytes){text, strlen(text)});
  json_t *result =
      json_pack("{ss ss sb so so so s[]}", "name", schema->name, "text", text, "sliced",
                schema->parallel_count, "fields", fields_of(scope, schema), "outputs",
                outputs_of(schema), "variants", variants_of(scope, schema, tokens), "derived");
  for (int link = 0; orders && link < links; link++) {
    derivation *d = OPW_NEW(scope, derivation, 1);
    *d = (derivation){schema, tokens, (opw_link)link};
    json_t *derived = opw_scope_run(scope, derive, d, scope->error)
                          ? json_pack("{ss}", "error", scope->error->message)
                          : compiled(scope, opw_schema_compile(scope, &d->made.definition),
                                     d->made.kernel, links, orders - 1);
    json_object_set_new(derived, "prefix", json_string(opw_link_prefix(d->link, schema)));
    json_array_append_new(json_object_get(result, "derived"), derived);
  }
  return result;
}

static void print_operator(opw_scope *scope, void *data) {
  const opw_schema *schema = data;
  const char *grad = schema->definition->grad.rule;
  const int orders = !grad ? 0 : strcmp(grad, "all") == 0 ? 2 : 1;
  const opw_bytes text = opw_read_file(scope, opw_kernel_path(scope, schema), SIZE_MAX / 2);
  json_t *result = opw_json_hold(scope, compiled(scope, schema, text.data, orders, orders));
  json_dumpf(result, stdout, JSON_COMPACT);
  puts("");
  fflush(stdout);
}

static void print_all(opw_scope *scope, void *data) {
  (void)data;
  const opw_library library = opw_read_ops_yaml(scope, "ops.yaml").library;
  for (int i = 0; i < library.count; i++)
    opw_scope_check(scope, opw_scope_once(print_operator, (void *)library.ops[i], scope->error));
}

int main(void) {
  opw_error error;
  if (opw_scope_once(print_all, NULL, &error) == OPW_OK) return EXIT_SUCCESS;
  fprintf(stderr, "%s\n", error.message);
  return EXIT_FAILURE;
}
