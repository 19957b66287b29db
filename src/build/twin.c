#include "build/twin.h"

#include <string.h>

static opw_words replaced(opw_scope *scope, opw_words words, const char *old, const char *with) {
  opw_words made = {0};
  for (int i = 0; i < words.count; i++) {
    opw_text word = opw_text_new(scope);
    const char *rest = words.items[i];
    for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
      opw_text_add(&word, "%.*s%s", (int)(at - rest), rest, with);
    opw_text_add(&word, "%s", rest);
    OPW_ADD(scope, &made, word.chars);
  }
  return made;
}

static opw_command beside(opw_scope *scope, const opw_twin *twin, const opw_command *original,
                          opw_words words, opw_words inputs) {
  const char *ending = strrchr(original->output, '.');
  const char *output = opw_format(scope, "%.*s.%s%s", (int)(ending - original->output),
                                  original->output, twin->name, ending);
  return (opw_command){original->tool, replaced(scope, words, original->output, output),
                       .inputs = inputs, output};
}

static bool is_compiled_again(const opw_twin *twin, const opw_command *compile) {
  const char *source = compile->inputs.items[0];
  if (!compile->level) return twin->flags.count && !opw_ends_with(source, ".cu");
  return opw_words_find(twin->kernels, source) >= 0 &&
         (!twin->level || strcmp(compile->level, twin->level) == 0) &&
         (twin->flags.count || compile->as_written.count);
}

static opw_words link_words(opw_scope *scope, const opw_twin *twin, opw_words original) {
  opw_words words = {0};
  for (int i = 0; i < original.count; i++) {
    if (!opw_is_among(original.items[i], "-s -Wl,-s -Wl,-S -Wl,--strip-all -Wl,--strip-debug"))
      OPW_ADD(scope, &words, original.items[i]);
  }
  opw_words_extend(scope, &words, twin->link_flags);
  return replaced(scope, words, "$ORIGIN", "$ORIGIN/..");
}

static void run(opw_seen_files *files, opw_command *commands, int count) {
  opw_run_commands(files, commands, count);
  for (int i = 0; i < count; i++) {
    if (commands[i].state == OPW_BROKE)
      opw_raise(files->scope, OPW_NOWHERE, "the kernels cannot be built as they are written:\n%s",
                commands[i].log);
  }
}

const char *opw_build_twin(opw_scope *scope, const opw_recipe *recipe, opw_twin twin) {
  opw_command link = beside(scope, &twin, &recipe->link,
                            link_words(scope, &twin, recipe->link.words), recipe->link.inputs);
  opw_command *compiles = NULL;
  int count = 0;
  for (const opw_command *original = recipe->compiles + OPW_GENERATED_SOURCES;
       original < recipe->compiles + recipe->count; original++) {
    if (!is_compiled_again(&twin, original)) continue;
    opw_command *compile = OPW_PUSH(scope, compiles, count);
    *compile = beside(scope, &twin, original,
                      original->as_written.count ? original->as_written : original->words,
                      (opw_words){original->inputs.items, 1});
    opw_words_extend(scope, &compile->words, twin.flags);
    OPW_ADD(scope, &compile->words, "-w"); /* warnings are the build's matter */
    link.words = replaced(scope, link.words, original->output, compile->output);
    link.inputs = replaced(scope, link.inputs, original->output, compile->output);
  }
  opw_seen_files files = {scope};
  run(&files, compiles, count);
  run(&files, &link, 1);
  return link.output;
}
