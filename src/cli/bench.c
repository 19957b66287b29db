#include "bench/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "bench/listing.h"
#include "bench/roofline.h"
#include "bench/selection.h"
#include "cli/command.h"
#include "cli/project.h"
#include "runtime/abi/isa.h"

enum { OP, TYPE, SIZE, ATTR, THREADS, ISA, TIME, TIMEOUT, JSON, COMPARE, SVG, DEVICE };
enum { MOST_THREADS = 1024, MOST_SECONDS = 86400 };

/* The items of an option that may be repeated, and may have commas. */
static opw_words items_of(opw_scope *scope, const opw_arguments *arguments, int option) {
  const opw_words all =
      opw_split(scope, opw_words_join(scope, arguments->values[option], ","), ",");
  if (arguments->values[option].count && !all.count)
    opw_raise(scope, OPW_NOWHERE, "%s needs %s after it", opw_bench_command.options[option].name,
              opw_bench_command.options[option].value);
  return all;
}

static double read_number(opw_scope *scope, int option, const char *text, double least,
                          double most) {
  char *end = NULL;
  const double number = strtod(text, &end);
  const bool whole = least >= 1;
  if (!*end && number >= least && number <= most && !(whole && number != (int)number))
    return number;
  opw_raise(scope, OPW_NOWHERE, "%s needs a %snumber from %g to %g, but got '%s'",
            opw_bench_command.options[option].name, whole ? "whole " : "", least, most, text);
}

static void add_once(opw_scope *scope, opw_sweep *numbers, int number) {
  for (int i = 0; i < numbers->count; i++) {
    if (numbers->items[i] == number) return;
  }
  *OPW_PUSH(scope, numbers->items, numbers->count) = number;
}

static opw_sweep read_levels(opw_scope *scope, opw_words given) {
  const int best = opw_isa_choose(scope);
  opw_words names = {0};
  for (int level = 0; level < OPW_ISA_COUNT; level++)
    opw_words_add(scope, &names, opw_isas[level].name);
  opw_words_add(scope, &names, "all");
  opw_sweep levels = {0};
  for (int i = 0; i < given.count; i++) {
    const int level = opw_words_find(names, opw_lower_case(scope, given.items[i]));
    if (level < 0)
      opw_raise(scope, OPW_NOWHERE, "unknown level '%s'%s", given.items[i],
                opw_suggest(scope, given.items[i], names));
    if (level > best && level < OPW_ISA_COUNT)
      opw_raise(scope, OPW_NOWHERE,
                "level %s is above %s, the best that this machine and OPWRIGHT_ISA allow",
                names.items[level], names.items[best]);
    for (int each = 0; each <= best; each++) {
      if (each == level || level == OPW_ISA_COUNT) add_once(scope, &levels, each);
    }
  }
  if (!levels.count) add_once(scope, &levels, best);
  return levels;
}

static opw_bench read_settings(opw_scope *scope, const opw_arguments *arguments) {
  opw_bench bench = {.levels = read_levels(scope, items_of(scope, arguments, ISA))};
  const opw_words threads = items_of(scope, arguments, THREADS);
  for (int i = 0; i < threads.count; i++)
    add_once(scope, &bench.threads,
             (int)read_number(scope, THREADS, threads.items[i], 1, MOST_THREADS));
  if (!threads.count) add_once(scope, &bench.threads, 1);
  bench.setting.seconds =
      read_number(scope, TIME, opw_option_value(arguments, TIME, "0.1"), 0.001, MOST_SECONDS);
  bench.setting.timeout =
      (int)read_number(scope, TIMEOUT, opw_option_value(arguments, TIMEOUT, "20"), 1, MOST_SECONDS);
  bench.setting.on_gpu = opw_means_cuda(scope, opw_option_value(arguments, DEVICE, NULL));
  if (bench.setting.on_gpu && arguments->values[ISA].count + threads.count)
    opw_raise(scope, OPW_NOWHERE, "--threads and --isa are for the CPU, and not --device cuda");
  bench.limits = (opw_limits){scope, bench.setting.seconds};
  return bench;
}

static opw_selection read_selection(opw_scope *scope, const opw_arguments *arguments) {
  opw_words pins = {0};
  opw_words_extend(scope, &pins, arguments->values[SIZE]);
  opw_words_extend(scope, &pins, arguments->values[ATTR]);
  return opw_select(scope, items_of(scope, arguments, OP), items_of(scope, arguments, TYPE), pins);
}

static void check(opw_scope *scope, const opw_arguments *arguments) {
  read_settings(scope, arguments);
  read_selection(scope, arguments);
  const char *svg = opw_option_value(arguments, SVG, ".svg");
  if (!opw_ends_with(opw_lower_case(scope, svg), ".svg"))
    opw_raise(scope, OPW_NOWHERE, "--svg needs a name that ends in .svg, but got '%s'", svg);
}

/* Building changes the working directory. */
static const char *absolute_path(opw_scope *scope, const char *path) {
  char *folder = getcwd(NULL, 0);
  if (!folder) opw_raise_system(scope, ".", "find this folder's path");
  opw_defer(scope, free, folder);
  return opw_path(scope, folder, path);
}

static void time_operator(opw_scope *scope, opw_bench *bench, const opw_selection *s,
                          const opw_kernel_file *file) {
  const opw_schema *schema = file->schema;
  const char *hopeless = bench->setting.on_gpu && !file->cuda.count ? "it has no CUDA kernel"
                                                                    : opw_why_unsampled(schema);
  if (hopeless) opw_bench_skip(scope, bench, schema, hopeless);
  for (int variant = 0; !hopeless && variant < schema->variant_count; variant++) {
    if (opw_wants_variant(s, schema, variant))
      opw_bench_variant(scope, bench, schema, variant, opw_pins_for(scope, s, schema));
  }
}

static void raise_unless_timed(opw_scope *scope, const opw_speed_report *report) {
  int timed = 0;
  opw_words failed = {0};
  for (int i = 0; i < report->count; i++) {
    const opw_speed *s = &report->items[i];
    timed += !s->outcome;
    if (s->outcome > OPW_SKIPPED && opw_words_find(failed, s->call.op) < 0)
      opw_words_add(scope, &failed, s->call.op);
  }
  fflush(stdout);
  if (failed.count)
    opw_raise(scope, OPW_NOWHERE, "not every case could be timed: %s",
              opw_words_join(scope, failed, ", "));
  if (!timed) opw_raise(scope, OPW_NOWHERE, "there was nothing to time");
}

static void run(opw_scope *scope, const opw_arguments *arguments) {
  opw_bench bench = read_settings(scope, arguments);
  const opw_selection s = read_selection(scope, arguments);
  const bool json = arguments->values[JSON].count;
  const char *compared = opw_option_value(arguments, COMPARE, NULL);
  const char *svg = opw_option_value(arguments, SVG, NULL);
  if (svg) opw_check_output(scope, svg, (opw_words){&compared, compared != NULL});
  if (svg) svg = absolute_path(scope, svg);
  bench.saved = compared ? opw_read_saved_run(scope, compared) : OPW_NEW(scope, opw_saved_run, 1);

  FILE *notes = json ? stderr : stdout;
  const opw_built_project built =
      opw_build_and_report(scope, arguments->operand, bench.setting.on_gpu, notes);
  const opw_library *library = &built.project.library;
  opw_check_selection(scope, &s, library);
  bench.setting.library = library->name;
  bench.setting.path = opw_format(scope, "build/lib%s.so", library->name);
  bench.report = (opw_speed_report){
      library->name, bench.setting.on_gpu ? opw_find_gpu(scope, &built) : opw_machine_name(scope)};
  for (int i = 0; i < library->count; i++) {
    if (!opw_wants_operator(&s, library->ops[i])) continue;
    const int first = bench.report.count;
    time_operator(scope, &bench, &s, &built.files[i]);
    if (!json) fputs(opw_list_speeds(scope, &bench.report, first), stdout);
  }
  fputs(json ? opw_format(scope, "%s\n", opw_speeds_json(scope, &bench.report))
             : opw_list_limits(scope, &bench.report),
        stdout);
  if (compared) fputs(opw_comparison_text(scope, &bench.report, bench.saved), notes);
  fflush(stdout);
  if (svg) opw_write_file(scope, svg, opw_roofline_svg(scope, &bench.report));
  raise_unless_timed(scope, &bench.report);
}

const opw_cli_command opw_bench_command = {
    .name = "bench",
    .operand = "[DIR]",
    .summary = "Time a project's kernels against their cost and this machine's limits",
    .details = "Sizes that are not given are chosen twice: to fit in the cache, and not to.",
    .example = "opwright bench myops --type f32 --size rows=64 --size D=4096 --isa all",
    .options = {[OP] = {"--op", "NAMES", "only these operators"},
                [TYPE] = {"--type", "TYPES", "only these types, as in f32,bf16 or Index=i32"},
                [SIZE] = {"--size", "NAME=N", "the size of an axis, a run or a let"},
                [ATTR] = {"--attr", "NAME=VALUE",
                          "an attribute, or NAME=absent for an optional input"},
                [THREADS] = {"--threads", "COUNTS",
                             "threads to put side by side, as in 1,2; 1 by default"},
                [ISA] = {"--isa", "LEVELS", "of baseline, v3 and v4, or all; the best by default"},
                [TIME] = {"--time", "SECONDS",
                          "how long to repeat each measurement; 0.1 by default"},
                [TIMEOUT] = {"--timeout", "SECONDS", "when to give up on a kernel; 20 by default"},
                [JSON] = {"--json", NULL, "print JSON"},
                [COMPARE] = {"--compare", "SAVED.json", "compare with what --json printed before"},
                [SVG] = {"--svg", "FILE", "draw each operator's roofline"},
                [DEVICE] = OPW_DEVICE_OPTION("cpu, or cuda to build and time the CUDA kernels")},
    .check = check,
    .run = run,
};
