#include "build/tool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"

enum { MOST_RESPONSE_FILES = 64 };

/* Compilers and linkers read these, and do not all say so. */
static const char *const variables[] = {
    "CPATH",       "C_INCLUDE_PATH",    "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
    "LD_RUN_PATH", "LDEMULATION",       "GNUTARGET",          "SOURCE_DATE_EPOCH",
    "NVCC_CCBIN",  "NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS"};

pid_t opw_start_tool(opw_scope *scope, opw_words command, int log) {
  const pid_t process = opw_start_program(scope, command, log);
  if (process > 0) return process;
  opw_raise(scope, OPW_NOWHERE,
            "cannot run the C compiler '%s': %s; install gcc or clang, or name one in CC",
            command.items[0], strerror(errno));
}

const char *opw_find_program(opw_scope *scope, const char *name, const char *folders) {
  if (strchr(name, '/')) return access(name, X_OK) ? NULL : name;
  const opw_words each = opw_split(scope, folders ? folders : "", ":");
  for (int i = 0; i < each.count; i++) {
    const char *path = opw_format(scope, "%s/%s", each.items[i], name);
    if (!access(path, X_OK) && !opw_is_folder(path)) return path;
  }
  return NULL;
}

/* As compilers quote them, in what they print and in a response file. */
static opw_words words_of(opw_scope *scope, const char *text) {
  opw_words words = {0};
  char *to = OPW_NEW(scope, char, strlen(text) + 1);
  while (*(text += strspn(text, " \t\r\n"))) {
    opw_words_add(scope, &words, to);
    for (int quote = 0; *text && (quote || !strchr(" \t\r\n", *text)); text++) {
      if (quote ? *text == quote : *text == '"' || *text == '\'') {
        quote = quote ? 0 : (unsigned char)*text;
      } else {
        text += *text == '\\' && text[1];
        *to++ = *text;
      }
    }
    to++;
  }
  return words;
}

static void add_parts(opw_scope *scope, opw_words *parts, opw_words words, int *files_left) {
  for (int i = 0; i < words.count; i++) {
    const char *word = words.items[i];
    if (*word == '-' && !strchr("ILi", word[1]) && strpbrk(word, ",=")) {
      add_parts(scope, parts, opw_split(scope, word, ",="), files_left);
      continue;
    }
    opw_words_add(scope, parts, word + (*word == '@'));
    if (*word == '@' && !access(word + 1, R_OK) && !opw_is_folder(word + 1) && (*files_left)-- > 0)
      add_parts(scope, parts, words_of(scope, opw_read_file(scope, word + 1, SIZE_MAX).data),
                files_left);
  }
}

opw_words opw_option_parts(opw_scope *scope, opw_words words) {
  opw_words parts = {0};
  add_parts(scope, &parts, words, &(int){MOST_RESPONSE_FILES});
  return parts;
}

opw_words opw_option_values(opw_scope *scope, opw_words parts, const char *option) {
  opw_words values = {0};
  for (int i = 0; i < parts.count; i++) {
    if (!opw_starts_with(parts.items[i], option)) continue;
    const char *joined = parts.items[i] + strlen(option);
    if (*joined || ++i < parts.count)
      opw_words_add(scope, &values, *joined ? joined : parts.items[i]);
  }
  return values;
}

void opw_add_question(opw_scope *scope, opw_tool *tool, opw_words command, const char *more) {
  opw_words *question = OPW_PUSH(scope, tool->questions, tool->count);
  opw_words_extend(scope, question, command);
  opw_words_extend(scope, question, opw_split(scope, more, " "));
}

static void add_once(opw_scope *scope, opw_words *words, const char *word) {
  if (opw_words_find(*words, word) < 0) opw_words_add(scope, words, word);
}

static void add_folders(opw_scope *scope, opw_tool *tool, opw_words parts) {
  const opw_words options =
      opw_split(scope, tool->links ? "-L --library-path" : "-I -iquote -isystem -idirafter", " ");
  for (int i = 0; i < options.count; i++) {
    const opw_words values = opw_option_values(scope, parts, options.items[i]);
    for (int j = 0; j < values.count; j++) add_once(scope, &tool->folders, values.items[j]);
  }
}

/* A line that is indented is a folder of headers or a command; one word alone is a program. */
static void read_line(opw_scope *scope, opw_tool *tool, const char *line) {
  if (*line == '#') {
    opw_mix_text(&tool->hash, line);
    return;
  }
  const opw_words words = words_of(scope, line);
  for (int i = 0; i < words.count; i++) {
    const bool temporary = *words.items[i] == '@' || strstr(words.items[i], "-fresolution=");
    if (!temporary) opw_mix_text(&tool->hash, words.items[i]);
  }
  if (*line == ' ' && opw_is_folder(line + 1)) {
    add_once(scope, &tool->folders, line + 1);
  } else if (words.count && (*line == ' ' || words.count == 1)) {
    add_once(scope, &tool->programs, words.items[0]);
    add_folders(scope, tool, words);
  }
}

typedef struct {
  int log;
  pid_t process;
} asked;

static void close_log(void *question) { close(((asked *)question)->log); }

/* Empty if the question fails. What is wrong shows when the tool is used. */
static char *answer_to(opw_scope *scope, const asked *question) {
  const opw_exit ending = opw_wait_for(scope, "the compiler", question->process);
  return opw_format(scope, "%s", opw_ended_well(ending) ? opw_read_log(scope, question->log) : "");
}

void opw_ask_tool(opw_seen_files *files, opw_tool *tool) {
  opw_scope *scope = files->scope;
  if (tool->hash) return;
  opw_mix_text(&tool->hash, OPW_VERSION);
  asked *questions = OPW_NEW(scope, asked, tool->count);
  for (int i = 0; i < tool->count; i++) {
    questions[i].log = opw_open_memory_file();
    if (questions[i].log < 0) opw_raise_system(scope, "the compiler's answer", "keep it");
    opw_defer(scope, close_log, &questions[i]);
    questions[i].process = opw_start_tool(scope, tool->questions[i], questions[i].log);
  }
  for (int i = 0; i < tool->count; i++) {
    add_folders(scope, tool, opw_option_parts(scope, tool->questions[i]));
    char *rest = answer_to(scope, &questions[i]);
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) read_line(scope, tool, line);
  }
  for (int i = 0; i < tool->programs.count; i++) {
    const char *path = opw_find_program(scope, tool->programs.items[i], getenv("PATH"));
    opw_mix(&tool->hash, path ? opw_hash_seen(opw_see(files, path)) : 0);
  }
  for (int i = 0; i < OPW_COUNT(variables); i++) {
    const char *value = getenv(variables[i]);
    opw_mix_text(&tool->hash, value ? value : "");
  }
}
