#include "build/as_written.h"

#include <string.h>

static opw_words replaced(opw_scope *scope, opw_words words, const char *old, const char *with) {
  opw_words made = {0};
  for (int i = 0; i < words.count; i++) {
    const char *word = words.items[i];
    const char *at = strstr(word, old);
    OPW_ADD(
        scope, &made,
        at ? opw_format(scope, "%.*s%s%s", (int)(at - word), word, with, at + strlen(old)) : word);
  }
  return made;
}

static opw_command beside(opw_scope *scope, const opw_command *original, opw_words words,
                          opw_words inputs) {
  const char *ending = strrchr(original->output, '.');
  const char *output = opw_format(scope, "%.*s.as-written%s", (int)(ending - original->output),
                                  original->output, ending);
  return (opw_command){original->tool, replaced(scope, words, original->output, output),
                       .inputs = inputs, output};
}

static void run(opw_seen_files *files, opw_command *commands, int count) {
  opw_run_commands(files, commands, count);
  for (int i = 0; i < count; i++) {
    if (commands[i].state == OPW_BROKE)
      opw_raise(files->scope, OPW_NOWHERE, "the kernels cannot be built as they are written:\n%s",
                commands[i].log);
  }
}

const char *opw_build_as_written(opw_scope *scope, const opw_recipe *recipe, opw_words sources,
                                 const char *level) {
  opw_command link = beside(scope, &recipe->link, recipe->link.words, recipe->link.inputs);
  opw_command *compiles = NULL;
  int count = 0;
  for (const opw_command *copy = recipe->compiles; copy < recipe->compiles + recipe->count;
       copy++) {
    if (!copy->as_written.count || strcmp(copy->level, level) != 0 ||
        opw_words_find(sources, copy->inputs.items[0]) < 0)
      continue;
    opw_command *compile = OPW_PUSH(scope, compiles, count);
    *compile = beside(scope, copy, copy->as_written, (opw_words){copy->inputs.items, 1});
    OPW_ADD(scope, &compile->words, "-w"); /* warnings are the build's matter */
    link.words = replaced(scope, link.words, copy->output, compile->output);
    link.inputs = replaced(scope, link.inputs, copy->output, compile->output);
  }
  opw_seen_files files = {scope};
  run(&files, compiles, count);
  run(&files, &link, 1);
  return link.output;
}
