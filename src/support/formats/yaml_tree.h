/* A YAML document as a tree whose nodes know where they were written. Scalars stay text. */
#ifndef OPW_SUPPORT_FORMATS_YAML_TREE_H
#define OPW_SUPPORT_FORMATS_YAML_TREE_H

#include "base/text.h"

enum {
  OPW_YAML_MAX_BYTES = 16 << 20,
  OPW_YAML_MAX_DEPTH = 32,
  OPW_YAML_MAX_NODES = 1 << 20, /* with every alias spelt out, as are the bytes */
  OPW_YAML_MAX_ANCHORS = 1024,
  OPW_YAML_MAX_MERGED = 256,
};

typedef enum { OPW_YAML_EMPTY, OPW_YAML_TEXT, OPW_YAML_LIST, OPW_YAML_MAP } opw_yaml_kind;

typedef struct opw_yaml {
  opw_yaml_kind kind;
  const char *text;
  const struct opw_yaml **items; /* a map's keys and values alternate */
  int count;
  bool in_flow; /* inside [...] or {...}, and not in quotes */
  opw_place at;
  size_t nodes, bytes;
} opw_yaml;

/* Follows aliases and `<<` merges. */
const opw_yaml *opw_yaml_parse(opw_scope *scope, const char *file, opw_bytes source);

extern const char opw_yaml_flow_advice[];

#endif
