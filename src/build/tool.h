/* A compiler or a linker, as it describes itself with a project's flags in this environment. That
 * shows what its name does not: its version, what a wrapper adds, and where it looks for files. */
#ifndef OPW_BUILD_TOOL_H
#define OPW_BUILD_TOOL_H

#include "build/seen.h"
#include "support/process.h"

typedef struct {
  bool links;
  opw_words *questions; /* commands that make it describe itself */
  int count;
  opw_words programs; /* by path, or on PATH; the answers name more */
  opw_words folders;  /* of headers, or of libraries; the answers name more */
  uint64_t hash;      /* 0 until it has been asked */
  opw_table traces;   /* kept for stamps */
} opw_tool;

void opw_add_question(opw_scope *scope, opw_tool *tool, opw_words command, const char *more);

/* Only the first call does anything. */
void opw_ask_tool(opw_seen_files *files, opw_tool *tool);

/* The words with those of each @file after it, and options cut at commas and equals signs. */
opw_words opw_option_parts(opw_scope *scope, opw_words words);

/* The values of an option among those, whether joined to it or next. */
opw_words opw_option_values(opw_scope *scope, opw_words parts, const char *option);

/* NULL if it is in none of the folders, which have colons between them. */
const char *opw_find_program(opw_scope *scope, const char *name, const char *folders);

/* Starts a command whose output and errors go to the descriptor. */
pid_t opw_start_tool(opw_scope *scope, opw_words command, int log);

#endif
