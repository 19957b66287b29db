/* Schemas from a few lines of YAML, and arguments from a few words. */
#ifndef OPW_TESTS_RULES_H
#define OPW_TESTS_RULES_H

#include "definitions/ops_yaml.h"
#include "schema/match/match.h"
#include "testing.h"

#define ARGS(...) ((const opw_value[OPW_MAX_ARGUMENTS]){__VA_ARGS__})

typedef struct {
  const char *yaml;
  const opw_schema *schema;
} rule_job;

static inline void compile_rule(opw_scope *scope, void *data) {
  rule_job *job = data;
  const char *text = opw_format(scope, "{library: test, ops: {f: {%s}}}", job->yaml);
  job->schema = opw_parse_ops_yaml(scope, "test", (opw_bytes){text, strlen(text)}).library.ops[0];
}

/* The operator `f`, which lasts until the next is asked for. */
static inline const opw_schema *schema_of(const char *yaml) {
  static opw_scope scope;
  opw_scope_release(&scope);
  rule_job job = {yaml, NULL};
  opw_error failure;
  if (opw_scope_run(&scope, compile_rule, &job, &failure)) fail_msg("%s", failure.message);
  return job.schema;
}

#endif
