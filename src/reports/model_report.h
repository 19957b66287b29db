/* A model's nodes, with their inferred shapes and costs. */
#ifndef OPW_REPORTS_MODEL_REPORT_H
#define OPW_REPORTS_MODEL_REPORT_H

#include <jansson.h>

#include "runtime/graph/graph.h"

/* For people, and as JSON. */
const char *opw_list_model(opw_scope *scope, const opw_graph *graph, const opw_analysis *analysis);
json_t *opw_describe_model(opw_scope *scope, const opw_graph *graph, const opw_analysis *analysis);

#endif
