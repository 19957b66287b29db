/* The operators of a model that are neither standard nor mapped. */
#ifndef OPW_MODELS_SURVEY_H
#define OPW_MODELS_SURVEY_H

#include <jansson.h>

#include "models/model.h"

/* One position among the nodes' inputs or outputs. */
typedef struct {
  opw_words types;    /* as the model has them */
  opw_words elements; /* of each of those */
  int present;        /* in how many nodes */
} opw_seen_operand;

typedef struct {
  const char *name;
  const char *type; /* as ops.yaml spells it */
  const char *example;
  int present;
} opw_seen_attr;

typedef struct {
  opw_seen_operand *items;
  int count, fewest;
} opw_seen_operands;

typedef struct {
  opw_origin origin;
  const char *text;
  int count;
  opw_seen_operands inputs, outputs;
  opw_seen_attr *attrs;
  int attr_count;
  bool stateful;
  opw_words unsupported; /* element types */
} opw_foreign_op;

typedef struct {
  opw_framework framework;
  opw_foreign_op **ops;
  int count;
} opw_survey;

/* Operators that the registry has, or has a plugin for, are left out. */
opw_survey opw_survey_model(opw_scope *scope, opw_walk walk, opw_registry *registry);

const char *opw_list_survey(opw_scope *scope, const opw_survey *survey);
json_t *opw_describe_survey(const opw_survey *survey);

/* A definition with the types that were seen, no shape rule, and a plugin. */
opw_definition opw_define_foreign(opw_scope *scope, const opw_survey *survey,
                                  const opw_foreign_op *seen, opw_text *warnings);

/* Whether the node is already one of the registry's operators. */
bool opw_is_ours(opw_scope *scope, opw_registry *registry, opw_framework framework,
                 opw_origin origin);

#endif
