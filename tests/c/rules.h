/* Schemas from a few lines of YAML, and arguments from a few words. */
#ifndef OPW_TESTS_RULES_H
#define OPW_TESTS_RULES_H

#include "formats/ops_yaml.h"
#include "schema/match.h"
#include "testing.h"

#define SIZES(...) ((const int64_t[]){__VA_ARGS__})
#define TENSOR(type, memory, ...)                                            \
  ((opw_value){OPW_TENSOR, .tensor = {.data = (memory),                      \
                                      .shape = SIZES(__VA_ARGS__),           \
                                      .rank = OPW_COUNT(SIZES(__VA_ARGS__)), \
                                      .dtype = (type)}})
#define SHAPE(...) TENSOR(OPW_F32, NULL, __VA_ARGS__)
#define INT(value) ((opw_value){OPW_INT, .integer = (value)})
#define INTS(...) \
  ((opw_value){OPW_INTS, .list = {SIZES(__VA_ARGS__), OPW_COUNT(SIZES(__VA_ARGS__))}})
#define ABSENT ((opw_value){OPW_NONE})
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
  opw_error error;
  if (opw_scope_run(&scope, compile_rule, &job, &error)) fail_msg("%s", error.message);
  return job.schema;
}

#endif
