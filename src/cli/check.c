#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "build/debug.h"
#include "check/campaign.h"
#include "check/sanitizers.h"
#include "cli/command.h"
#include "cli/model.h"
#include "cli/project.h"
#include "runtime/abi/isa.h"
#include "support/formats/json.h"

enum { OP, HOSTS, JSON, SEED, TIMEOUT, CASE, DATA, DEVICE, DEBUG };

typedef struct {
  opw_scope *scope;
  const opw_arguments *arguments;
  const char *folder;
  opw_words wanted; /* the operators; all if there are none */
  opw_campaign plan;
  opw_time_limit limit;
  bool cuda, debug;
  json_t *ops, *findings; /* the report, whichever way it is printed */
  /* The case for a debugger: the first that fails, or else the one of --case. */
  struct {
    const opw_subject *subject;
    const opw_case *tried;
    opw_ruling ruling;
  } debugged;
} checker;

static void read_options(checker *c) {
  const char *seed = opw_option_value(c->arguments, SEED, "0");
  const char *timeout = opw_option_value(c->arguments, TIMEOUT, "5");
  const char *data = opw_option_value(c->arguments, DATA, opw_data_names[OPW_SIGNED]);
  const char *pins = opw_option_value(c->arguments, CASE, NULL);
  char *end = NULL;
  errno = 0;
  c->plan.seed = strtoull(seed, &end, 10);
  if (*end || errno || strchr(seed, '-'))
    opw_raise(c->scope, OPW_NOWHERE, "--seed needs a whole number, but got '%s'", seed);
  c->limit.clock = strtod(timeout, &end);
  if (*end || !(c->limit.clock >= 0.001 && c->limit.clock <= 1e6))
    opw_raise(c->scope, OPW_NOWHERE, "--timeout needs 0.001 to 1000000 seconds, but got '%s'",
              timeout);
  const int style = opw_words_find(OPW_WORDS(opw_data_names), data);
  if (style < 0)
    opw_raise(c->scope, OPW_NOWHERE, "--data cannot be '%s'%s", data,
              opw_suggest(c->scope, data, OPW_WORDS(opw_data_names)));
  c->wanted = opw_split(c->scope, opw_words_join(c->scope, c->arguments->values[OP], ","), ",");
  if (c->arguments->values[OP].count && !c->wanted.count)
    opw_raise(c->scope, OPW_NOWHERE, "--op needs NAMES after it");
  if (pins ? c->wanted.count != 1 : c->arguments->values[DATA].count)
    opw_raise(c->scope, OPW_NOWHERE, pins ? "--case needs one --op" : "--data needs --case");
  c->plan.data = (opw_data_style)style;
  c->cuda = opw_means_cuda(c->scope, opw_option_value(c->arguments, DEVICE, NULL));
  c->debug = c->arguments->values[DEBUG].count;
  if (c->debug && c->cuda)
    opw_raise(c->scope, OPW_NOWHERE,
              "--debug is for the C kernels; for CUDA ones, leave it out and run the command under "
              "compute-sanitizer --target-processes all");
  c->plan.replays = pins;
  if (pins) c->plan.pins = opw_split(c->scope, pins, " ");
}

static void check_usage(opw_scope *scope, const opw_arguments *arguments) {
  read_options(&(checker){scope, arguments});
}

static const char *shell_word(opw_scope *scope, const char *text) {
  if (*text &&
      !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./")])
    return text;
  opw_text word = opw_text_new(scope);
  for (; *text; text++) opw_text_add(&word, *text == '\'' ? "'\\''" : "%c", *text);
  return opw_format(scope, "'%s'", word.chars);
}

static const char *replay_command(const checker *c, const opw_subject *subject,
                                  const opw_finding *finding) {
  opw_scope *scope = c->scope;
  const opw_case *smallest = &finding->smallest;
  opw_text command = opw_text_new(scope);
  opw_text_add(&command, "opwright check %s%s --op %s", *c->folder == '-' ? "./" : "",
               shell_word(scope, c->folder), opw_short_name(subject->drawn->schema->name));
  if (finding->arguments) {
    opw_text_add(&command, " --case %s --data %s",
                 shell_word(scope, opw_words_join(scope, smallest->sample.pins, " ")),
                 opw_data_names[smallest->data]);
  }
  opw_text_add(&command, " --seed %" PRIu64,
               finding->arguments ? smallest->sample.seed : c->plan.seed);
  if (finding->ruling == OPW_HOSTS) opw_text_add(&command, " --hosts");
  if (finding->ruling == OPW_DEVICE) opw_text_add(&command, " --device cuda");
  if (c->arguments->values[TIMEOUT].count) opw_text_add(&command, " --timeout %g", c->limit.clock);
  if (c->debug) opw_text_add(&command, " --debug");
  return command.chars;
}

/* A kernel's or a path's bytes need not be UTF-8. */
static json_t *text_json(opw_scope *scope, const char *text) {
  json_t *value = text ? json_string(text) : json_null();
  if (value) return value;
  char *plain = opw_format(scope, "%s", text);
  for (char *at = plain; *at; at++) {
    if (*at & 0x80) *at = '?';
  }
  return json_string(plain);
}

static json_t *lines_json(opw_scope *scope, opw_lines lines) {
  json_t *list = json_array();
  for (int i = 0; i < lines.count; i++)
    json_array_append_new(list, json_pack("{sosi}", "file", text_json(scope, lines.items[i].file),
                                          "line", lines.items[i].line));
  return list;
}

static void add_finding(checker *c, const opw_finding *finding, const char *replay) {
  static const char *const data_notes[OPW_DATA_COUNT] = {
      [OPW_LARGE] = "; values up to 100",
      [OPW_LIMITS] = "; with integers at their limits",
      [OPW_INFINITE] = "; with infinities",
      [OPW_NAN] = "; with NaN"};
  opw_scope *scope = c->scope;
  const char *kind = opw_ruling_name(finding->ruling);
  json_array_append_new(
      c->findings, json_pack("{ss?sssosososo}", "op", finding->op, "kind", kind, "message",
                             text_json(scope, finding->message), "arguments",
                             text_json(scope, finding->arguments), "replay",
                             text_json(scope, replay), "at", lines_json(scope, finding->lines)));
  if (finding->details) fputs(finding->details, stderr);
  if (c->arguments->values[JSON].count) return;
  const char *source = finding->ruling == OPW_HOSTS ? "--hosts" : "reference.py";
  printf("%s: %s: %s\n", finding->op ? finding->op : source, kind, finding->message);
  const char *data = data_notes[finding->smallest.data];
  if (finding->arguments) printf("  case:   %s%s\n", finding->arguments, data ? data : "");
  if (replay) printf("  replay: %s\n", replay);
  fflush(stdout);
}

static void show_progress(const char *op, int cases) {
  fprintf(stderr, "\r%s: %d cases\033[K\r", op, cases);
}

static void keep_for_debugger(checker *c, const opw_subject *subject, const opw_case *tried,
                              opw_ruling ruling) {
  if (c->debugged.tried && (c->debugged.ruling != OPW_PASSED || ruling == OPW_PASSED)) return;
  c->debugged.subject = subject;
  c->debugged.tried = tried;
  c->debugged.ruling = ruling;
}

/* Gives whether its results can be trusted to be what the kernel meant. */
static bool check_subject(checker *c, const opw_subject *subject) {
  opw_scope *scope = c->scope;
  const char *name = opw_subject_name(subject);
  const opw_report report = opw_check_operator(scope, subject, &c->plan);
  const char *status = report.skipped ? "skipped" : report.finding_count ? "failed" : "ok";
  fprintf(stderr, "%s%s: %s", c->plan.progress ? "\033[K" : "", name, status);
  if (report.skipped) {
    fprintf(stderr, ": %s", report.skipped);
  } else {
    fprintf(stderr, ", %d case%s", report.cases, report.cases == 1 ? "" : "s");
    if (report.refused) fprintf(stderr, ", %d refused", report.refused);
    if (report.compared) fprintf(stderr, ", %d against reference.py", report.compared);
    if (report.slopes) fprintf(stderr, ", %d finite differences", report.slopes);
    if (report.host_gradients) fprintf(stderr, ", %d gradients from hosts", report.host_gradients);
    if (report.on_gpu) fprintf(stderr, ", %d on the GPU", report.on_gpu);
    if (c->cuda && !subject->on_gpu) fputs("; it has no CUDA kernel", stderr);
  }
  fputs("\n", stderr);
  json_t *notes = json_array();
  if (report.skipped) json_array_append_new(notes, text_json(scope, report.skipped));
  for (int i = 0; i < report.notes.count; i++) {
    fprintf(stderr, "  note: %s\n", report.notes.items[i]);
    json_array_append_new(notes, text_json(scope, report.notes.items[i]));
  }
  json_array_append_new(
      c->ops, json_pack("{sssssisisisisisiso}", "name", name, "status", status, "cases",
                        report.cases, "refused", report.refused, "compared", report.compared,
                        "finite_differences", report.slopes, "host_gradients",
                        report.host_gradients, "on_gpu", report.on_gpu, "notes", notes));
  bool sound = true;
  for (const opw_finding *finding = report.findings;
       finding < report.findings + report.finding_count; finding++) {
    add_finding(c, finding, replay_command(c, subject, finding));
    sound &= finding->ruling >= OPW_SLICING;
    if (finding->arguments)
      keep_for_debugger(c, report.subject, &finding->smallest, finding->ruling);
  }
  if (report.replayed) keep_for_debugger(c, report.subject, report.replayed, OPW_PASSED);
  return sound;
}

static bool is_wanted(const checker *c, const char *name) {
  return !c->wanted.count || opw_words_find(c->wanted, name) >= 0;
}

/* Of an operator that has samples to give it. */
static bool is_derivative(const opw_library *library, const opw_schema *schema) {
  for (int i = 0; i < library->count; i++) {
    for (opw_link link = 0; link < OPW_LINK_COUNT; link++) {
      if (opw_linked(library, library->ops[i], link) == schema && library->ops[i] != schema &&
          !opw_why_unsampled(library->ops[i]))
        return true;
    }
  }
  return false;
}

typedef struct {
  checker *checker;
  const opw_library *library;
  const opw_kernel_file *files;
  opw_registry *registry, *as_written;
  opw_words followed; /* the operators whose links have been tried, since links may form a ring */
} walk;

static const opw_op *op_of(const walk *w, opw_registry *registry, const opw_schema *schema) {
  return opw_find(registry, opw_format(w->checker->scope, "%s::%s", w->library->name, schema->name),
                  NULL);
}

static opw_origin origin_of(const walk *w, const opw_schema *schema) {
  const opw_kernel_file *file = w->files;
  while (file->schema != schema) file++;
  return (opw_origin){
      file->owner->name, opw_kernel_path(w->checker->scope, file->owner), file->derived,
      w->as_written && opw_has_vectors(file) ? op_of(w, w->as_written, schema) : NULL};
}

static void check_derivatives(walk *w, const opw_schema *schema, const opw_subject *forward) {
  checker *c = w->checker;
  if (opw_words_find(w->followed, schema->name) >= 0) return;
  opw_words_add(c->scope, &w->followed, schema->name);
  for (opw_link link = 0; link < OPW_LINK_COUNT; link++) {
    const opw_schema *linked = opw_linked(w->library, schema, link);
    if (!linked) continue;
    opw_subject subject = *forward;
    subject.forward = forward;
    subject.derivative = (opw_derivative){op_of(w, w->registry, linked), link};
    subject.origin = origin_of(w, linked);
    subject.on_gpu = c->cuda && subject.derivative.op->on_device;
    if (is_wanted(c, linked->name) && !check_subject(c, &subject))
      subject.forward_is_unsound = true;
    check_derivatives(w, linked, &subject);
  }
}

/* NULL if no operator that is wanted has vector code. */
static opw_registry *open_as_written(const checker *c, const opw_built_project *built) {
  opw_scope *scope = c->scope;
  opw_words sources = {0};
  for (int i = 0; i < built->project.library.count; i++) {
    const opw_kernel_file *file = &built->files[i];
    if (opw_has_vectors(file) && is_wanted(c, file->schema->name))
      opw_words_add(scope, &sources, file->source);
  }
  if (!sources.count) return NULL;
  const char *path =
      opw_build_twin(scope, &built->recipe,
                     (opw_twin){"as-written", sources, opw_isas[opw_isa_choose(scope)].name});
  return opw_open_registry(scope, (opw_words){&path, 1}, (opw_words){0}, NULL);
}

static void check_library(checker *c, const opw_built_project *built, opw_registry *registry,
                          opw_python_bridge *bridge) {
  const opw_library *library = &built->project.library;
  walk w = {c, library, built->files, registry, c->debug ? NULL : open_as_written(c, built)};
  /* The second round is for what the first could not reach. */
  for (int i = 0; i < 2 * library->count; i++) {
    const opw_schema *schema = library->ops[i % library->count];
    const bool is_first = !is_derivative(library, schema);
    if (is_first != (i < library->count)) continue;
    opw_subject subject = {op_of(&w, registry, schema), .bridge = bridge, c->limit,
                           .origin = origin_of(&w, schema)};
    subject.on_gpu = c->cuda && subject.drawn->on_device;
    subject.drawn_is_checked = is_wanted(c, schema->name) && is_first;
    if (subject.drawn_is_checked) subject.forward_is_unsound = !check_subject(c, &subject);
    if (!opw_why_unsampled(schema)) check_derivatives(&w, schema, &subject);
  }
}

static void check_names(opw_scope *scope, const opw_library *library, opw_words wanted) {
  opw_words names = {0};
  for (int i = 0; i < library->count; i++) opw_words_add(scope, &names, library->ops[i]->name);
  for (int i = 0; i < wanted.count; i++) {
    if (opw_words_find(names, wanted.items[i]) >= 0) continue;
    opw_raise(scope, OPW_NOWHERE, "%s has no operator '%s'%s", library->name, wanted.items[i],
              opw_suggest(scope, wanted.items[i], names));
  }
}

/* To name an operator is to want its derivatives of every order. */
static void want_derivatives(checker *c, const opw_library *library) {
  for (int i = 0; i < c->wanted.count; i++) {
    for (opw_link link = 0; link < OPW_LINK_COUNT; link++) {
      const opw_schema *linked =
          opw_linked(library, opw_library_find(library, c->wanted.items[i]), link);
      if (linked && !is_wanted(c, linked->name)) opw_words_add(c->scope, &c->wanted, linked->name);
    }
  }
}

/* What was meant to be compared, and will not be. */
static void report_bridge(checker *c, const opw_library *library, const opw_python_bridge *bridge) {
  if (bridge->fault) add_finding(c, &(opw_finding){OPW_REFERENCE, NULL, bridge->fault}, NULL);
  for (int i = 0; i < bridge->host_faults.count; i++)
    add_finding(c, &(opw_finding){OPW_HOSTS, NULL, bridge->host_faults.items[i]}, NULL);
  opw_words names = {0};
  for (int i = 0; i < library->count; i++) opw_words_add(c->scope, &names, library->ops[i]->name);
  const char *unused = opw_unused_reference(c->scope, bridge, names);
  if (unused) add_finding(c, &(opw_finding){OPW_REFERENCE, NULL, unused}, NULL);
}

/* The kernels that are wanted, and those whose results they are given. */
static opw_words kernels_in_use(const checker *c, const opw_built_project *built) {
  const opw_library *library = &built->project.library;
  opw_words names = {0};
  opw_words sources = {0};
  for (int i = 0; i < library->count; i++) {
    const opw_schema *schema = built->files[i].schema;
    bool used = is_wanted(c, schema->name);
    for (opw_link link = 0; link < OPW_LINK_COUNT; link++) {
      const opw_schema *linked = opw_linked(library, schema, link);
      used |= linked && opw_words_find(names, linked->name) >= 0;
    }
    if (!used || opw_words_find(names, schema->name) >= 0) continue;
    opw_words_add(c->scope, &names, schema->name);
    opw_words_add(c->scope, &sources, built->files[i].source);
    i = -1; /* an earlier operator may link to this one */
  }
  return sources;
}

/* With --debug it builds a sanitized twin too, for which the command must start again. */
static opw_built_project build(checker *c) {
  opw_scope *scope = c->scope;
  const bool restarted = c->debug && opw_resume_with_sanitizers(scope);
  const int start = c->debug && !restarted ? open(".", O_PATH | O_CLOEXEC) : -1;
  const opw_built_project built =
      opw_build_and_report(scope, c->arguments->operand, c->cuda, restarted ? NULL : stderr);
  c->folder = built.folder;
  check_names(scope, &built.project.library, c->wanted);
  want_derivatives(c, &built.project.library);
  if (!c->debug) return built;
  const char *sanitized = opw_build_sanitized(scope, &built.recipe, kernels_in_use(c, &built));
  if (!restarted)
    opw_restart_with_sanitizers(scope, opw_sanitizer_runtime(scope, &built.recipe, sanitized),
                                start);
  opw_expect_sanitizers(scope);
  c->plan.locator.sanitized = sanitized;
  return built;
}

/* Workers are out of a debugger's sight, so it is given one case in the process that it watches. */
static void serve_debugger(const checker *c, int status) {
  if (!c->debugged.tried) return;
  const opw_ruling ruling = c->debugged.ruling;
  if (!c->debug && ruling != OPW_PASSED && ruling != OPW_DEVICE && ruling != OPW_HOSTS)
    fputs("To look closer, add --debug to a replay, and put `gdb --args` before it\n", stderr);
  if (!c->debug || !opw_is_debugged(c->scope)) return;
  fprintf(stderr, "Running the case of %s again, for the debugger\n",
          opw_subject_name(c->debugged.subject));
  opw_try_case_here(c->scope, c->debugged.subject, c->debugged.tried, ruling, status);
}

static void run(opw_scope *scope, const opw_arguments *arguments) {
  checker c = {scope, arguments, .ops = opw_json_hold(scope, json_array()),
               opw_json_hold(scope, json_array())};
  read_options(&c);
  if (isatty(STDERR_FILENO)) c.plan.progress = show_progress;
  const opw_built_project built = build(&c);
  const opw_library *library = &built.project.library;
  const char *sanitized = c.plan.locator.sanitized;
  c.plan.locator =
      (opw_locator){built.folder, &built.recipe, built.files, library->count, sanitized};
  if (c.cuda) fprintf(stderr, "GPU: %s\n", opw_find_gpu(scope, &built));
  opw_python_bridge *bridge = OPW_NEW(scope, opw_python_bridge, 1);
  *bridge = (opw_python_bridge){opw_format(scope, "build/lib%s.so", library->name),
                                arguments->values[HOSTS].count};
  opw_registry *registry = opw_open_registry(
      scope, (opw_words){sanitized ? &sanitized : &bridge->library, 1}, (opw_words){0}, NULL);
  opw_start_bridge(scope, bridge);
  if (bridge->hosts.count)
    fprintf(stderr, "Hosts: %s\n", opw_words_join(scope, bridge->hosts, ", "));
  for (int i = 0; i < bridge->notes.count; i++)
    fprintf(stderr, "note: %s\n", bridge->notes.items[i]);
  report_bridge(&c, library, bridge);
  check_library(&c, &built, registry, bridge);
  const size_t count = json_array_size(c.findings);
  if (arguments->values[JSON].count) {
    puts(opw_json_text(
        scope, json_pack("{sssbsosOsOso}", "library", library->name, "ok", !count, "hosts",
                         opw_json_words(bridge->hosts), "ops", c.ops, "findings", c.findings,
                         "notes", opw_json_words(bridge->notes))));
  } else if (!count) {
    puts("No findings");
  }
  fflush(stdout);
  serve_debugger(&c, count ? OPW_EXIT_FAILED : OPW_EXIT_DONE);
  if (count) opw_raise(scope, OPW_NOWHERE, "%zu finding%s", count, count == 1 ? "" : "s");
}

const opw_cli_command opw_check_command = {
    .name = "check",
    .operand = "[DIR]",
    .summary = "Find faults in kernels, rules and gradients, with no test written",
    .details =
        "It builds the project, and tries each operator in every type on cases drawn from its "
        "rule.\n"
        "Each finding has the smallest failing case, and a command that replays it.\n"
        "Add --debug to that, and put `gdb --args` before it, to stop at the fault.",
    .example = "opwright check myops --op scale_add --seed 1",
    .options = {[OP] = {"--op", "NAMES", "only these operators, and their gradients"},
                [HOSTS] = {"--hosts", NULL, "compare with each installed framework too"},
                [JSON] = {"--json", NULL, "print the report as JSON"},
                [SEED] = {"--seed", "N", "draw other cases"},
                [TIMEOUT] = {"--timeout", "SECONDS", "when a call counts as hanging; 5 by default"},
                [CASE] = {"--case", "PINS", "only one case, such as 'T=f16 D=17 bias=absent'",
                          .may_be_empty = true},
                [DATA] = {"--data", "STYLE",
                          "its values: filled, signed, ties, large, limits, infinite or nan"},
                [DEVICE] =
                    OPW_DEVICE_OPTION("cpu, or cuda to compare the CUDA kernels with those too"),
                [DEBUG] = {"--debug", NULL,
                           "run the kernels as written, with symbols and sanitizers"}},
    .check = check_usage,
    .run = run,
};
