/* Each message is a line of JSON, and then the bytes of the tensors that it describes. */
#include "check/python_bridge.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "check/compare.h"
#include "check/gradient.h"
#include "check/worker.h"
#include "support/embedded.h"
#include "support/formats/json.h"
#include "support/machine.h"

enum { PYTHON_GRACE_SECONDS = 60 };

/* A float attribute has 32 bits in some hosts, and so have many a kernel's constants. */
static const double responder_precision = 2e-7;

/* NULL if the other end has gone. */
static json_t *read_message(opw_scope *scope, const opw_python_bridge *bridge) {
  char *line = NULL;
  size_t room = 0;
  const ssize_t length = getline(&line, &room, bridge->python.output);
  opw_defer(scope, free, line);
  return length > 0 ? opw_json_parse(scope, "Python's reply", line) : NULL;
}

static const char *text_at(const json_t *message, const char *key) {
  return json_string_value(json_object_get(message, key));
}

static opw_words words_at(opw_scope *scope, const json_t *message, const char *key) {
  const json_t *list = json_object_get(message, key);
  opw_words words = {0};
  for (size_t i = 0; i < json_array_size(list); i++)
    opw_words_add(scope, &words, json_string_value(json_array_get(list, i)));
  return words;
}

static int become_python(void *data) {
  char *const *words = data;
  execvp(words[0], words);
  return EXIT_FAILURE;
}

/* Gives its greeting, or NULL. */
static json_t *launch(opw_scope *scope, opw_python_bridge *bridge, const char *python) {
  const char *source = opw_render(scope, "check/python_bridge.py", NULL, 0).data;
  const char *words[] = {
      python, "-B", "-c", source, bridge->library, bridge->wants_hosts ? "hosts" : "", NULL};
  opw_start_piped(scope, python, become_python, (void *)words, &bridge->python);
  /* An empty object says that it has NumPy. What follows may take the user's code. */
  if (!read_message(scope, bridge)) {
    opw_stop_piped(&bridge->python);
    return NULL;
  }
  json_t *greeting = read_message(scope, bridge);
  if (greeting) return greeting;
  opw_stop_piped(&bridge->python);
  return opw_json_hold(scope, json_pack("{ss}", "fault", "it cannot be imported: Python ended"));
}

/* The one that was named, or the one that opwright was installed beside, or the one on the path. */
static json_t *find_python(opw_scope *scope, opw_python_bridge *bridge) {
  const char *named = getenv("PYTHON");
  if (named && *named) return launch(scope, bridge, named);
  const char *folder = opw_command_folder(scope);
  json_t *greeting = folder ? launch(scope, bridge, opw_path(scope, folder, "python3")) : NULL;
  return greeting ? greeting : launch(scope, bridge, "python3");
}

void opw_start_bridge(opw_scope *scope, opw_python_bridge *bridge) {
  static const char missing[] = "there is no python3 with NumPy; set PYTHON to one";
  if (!bridge->wants_hosts && !opw_exists("reference.py")) return;
  const json_t *greeting = find_python(scope, bridge);
  if (!greeting && bridge->wants_hosts)
    opw_raise(scope, OPW_NOWHERE, "--hosts cannot run: %s", missing);
  bridge->references = words_at(scope, greeting, "references");
  bridge->uncalled = words_at(scope, greeting, "uncalled");
  bridge->hosts = words_at(scope, greeting, "hosts");
  bridge->notes = words_at(scope, greeting, "notes");
  bridge->host_faults = words_at(scope, greeting, "host_faults");
  bridge->fault =
      greeting ? text_at(greeting, "fault") : opw_format(scope, "it cannot run: %s", missing);
  if (bridge->wants_hosts && !bridge->hosts.count)
    opw_raise(scope, OPW_NOWHERE, "--hosts cannot run: %s",
              bridge->host_faults.count ? opw_words_join(scope, bridge->host_faults, "; ")
                                        : bridge->fault);
}

const char *opw_unused_reference(opw_scope *scope, const opw_python_bridge *bridge,
                                 opw_words operators) {
  opw_words lacking = {0};
  for (int i = 0; i < operators.count; i++) {
    if (opw_words_find(bridge->references, operators.items[i]) < 0 &&
        !opw_ends_with(operators.items[i], "_grad") &&
        !opw_ends_with(operators.items[i], "_tangent"))
      opw_words_add(scope, &lacking, operators.items[i]);
  }
  for (int i = 0; i < bridge->uncalled.count; i++) {
    const char *name = bridge->uncalled.items[i];
    const char *guess = opw_suggest(scope, name, lacking);
    if (opw_words_find(operators, name) < 0 && opw_starts_with(guess, "; did you mean"))
      return opw_format(
          scope,
          "%s is never compared, since no operator has that name%s If not, begin its name with _",
          name, guess);
  }
  return NULL;
}

void opw_restart_bridge(opw_scope *scope, opw_python_bridge *bridge) {
  opw_stop_piped(&bridge->python);
  if (!find_python(scope, bridge) || !bridge->python.process)
    opw_raise(scope, OPW_NOWHERE, "Python did not start again");
}

static json_t *tensor_json(const opw_tensor *tensor) {
  const opw_value shape = opw_ints(tensor->shape, tensor->rank);
  return json_pack("{ssso}", "dtype", opw_dtype_name(tensor->dtype), "shape",
                   opw_json_value(&shape));
}

/* JSON has no infinity, so reals go as text. */
static json_t *value_json(opw_scope *scope, const opw_value *value, opw_text *data) {
  if (value->kind == OPW_TENSOR) {
    if (opw_elements(&value->tensor))
      opw_text_add_bytes(data, value->tensor.data, (size_t)opw_bytes_of(&value->tensor));
    return tensor_json(&value->tensor);
  }
  if (value->kind == OPW_NONE) return json_null();
  if (value->kind == OPW_FLOAT)
    return json_pack("{ss}", "real", opw_format(scope, "%.17g", value->real));
  if (value->kind == OPW_DTYPE)
    return json_pack("{ss}", "dtype", opw_dtype_name((opw_dtype)value->integer));
  if (value->kind != OPW_LIST && value->kind != OPW_FLOATS) return opw_json_value(value);
  json_t *list = json_array();
  for (int64_t i = 0; i < value->list.count; i++) {
    const opw_value item =
        value->kind == OPW_LIST ? value->list.values[i] : opw_float(value->list.floats[i]);
    list = opw_json_append(list, value_json(scope, &item, data));
  }
  return list;
}

static json_t *call_json(opw_scope *scope, opw_trial_call call, const opw_outcome *got,
                         opw_text *data) {
  const opw_schema *schema = call.op->schema;
  json_t *args = json_array();
  for (int i = 0; i < schema->input_count + schema->attr_count; i++) {
    const opw_operand *input = i < schema->input_count ? &schema->inputs[i] : NULL;
    const opw_value *value = input || call.args[i].kind
                                 ? &call.args[i]
                                 : &schema->attrs[i - schema->input_count].fallback;
    const char *role = !input ? "attribute" : input->any ? "any" : input->mut ? "mut" : "input";
    args = opw_json_append(args, json_pack("{ssssso}", "name", opw_argument_entry(schema, i)->name,
                                           "role", role, "value", value_json(scope, value, data)));
  }
  json_t *results = json_array();
  for (const opw_output *output = got->items; output < got->items + got->count; output++) {
    const opw_operand *operand = opw_result_operand(schema, output->operand);
    results =
        opw_json_append(results, json_pack("{sssbsbso}", "name", operand->entry->name, "mut",
                                           operand->mut, "present", output->tensor.data != NULL,
                                           "like", tensor_json(&output->tensor)));
  }
  return opw_json_hold(
      scope, json_pack("{sssssososbsisb}", "library", call.op->tables->name, "op",
                       opw_short_name(schema->name), "args", args, "results", results, "several",
                       schema->variadic_outputs || schema->mut_lists || schema->gives_any, "chosen",
                       schema->chosen_count, "needs_counts", schema->needs_counts));
}

typedef struct {
  json_t *request;
  opw_text data;
  int result_count;
} question;

static void send_request(const opw_python_bridge *bridge, const char *responder,
                         const question *q) {
  json_object_set_new(q->request, "responder", json_string(responder));
  json_dumpf(q->request, bridge->python.input, JSON_COMPACT);
  fputc('\n', bridge->python.input);
  fwrite(q->data.chars, 1, q->data.length, bridge->python.input);
  fflush(bridge->python.input);
}

static opw_tensor read_tensor(opw_scope *scope, const opw_python_bridge *bridge,
                              const json_t *about) {
  if (!json_is_object(about)) return (opw_tensor){0};
  const json_t *sizes = json_object_get(about, "shape");
  int64_t *shape = OPW_NEW(scope, int64_t, json_array_size(sizes));
  for (size_t i = 0; i < json_array_size(sizes); i++)
    shape[i] = json_integer_value(json_array_get(sizes, i));
  const opw_tensor model = {.shape = shape, .rank = (int)json_array_size(sizes)};
  const opw_tensor tensor =
      opw_tensor_like(scope, &model, opw_dtype_named(text_at(about, "dtype")), NULL);
  const size_t bytes = (size_t)opw_bytes_of(&tensor);
  if (fread(tensor.data, 1, bytes, bridge->python.output) != bytes)
    opw_rule(OPW_CRASH, "Python ended");
  return tensor;
}

typedef struct {
  const char *raised; /* or else: */
  opw_expectation expected;
  double seconds;
} answer;

/* With no items and nothing raised, the responder has no opinion. */
static answer ask(opw_scope *scope, const opw_python_bridge *bridge, const char *responder,
                  opw_ruling blame, const question *q) {
  opw_verdict *verdict = opw_own_verdict();
  verdict->in_python = verdict->excused = true;
  verdict->excuse = blame;
  opw_start_timer(PYTHON_GRACE_SECONDS);
  send_request(bridge, responder, q);
  const json_t *reply = read_message(scope, bridge);
  if (!reply) opw_rule(OPW_CRASH, "Python ended");
  const json_t *results = json_object_get(reply, "results");
  opw_output *items = results ? OPW_NEW(scope, opw_output, q->result_count + 1) : NULL;
  for (int i = 0; items && i < q->result_count; i++)
    items[i].tensor = read_tensor(scope, bridge, json_array_get(results, (size_t)i));
  opw_stop_timer();
  verdict->in_python = verdict->excused = false;
  const double precision = json_number_value(json_object_get(reply, "precision"));
  return (answer){text_at(reply, "raised"),
                  {items, precision > responder_precision ? precision : responder_precision,
                   blame == OPW_REFERENCE},
                  json_number_value(json_object_get(reply, "seconds"))};
}

static question about(opw_scope *scope, opw_trial_call call, const opw_outcome *got) {
  question q = {.data = opw_text_new(scope), .result_count = got->count};
  q.request = call_json(scope, call, got, &q.data);
  return q;
}

/* Last bits excuse a difference at a tie, though the operator may mean one side to win. */
static void look_at_ties(opw_scope *scope, opw_trial_call call, const opw_outcome *got,
                         opw_expectation expected) {
  expected.at_ties = true;
  const opw_difference difference = opw_compare(scope, call, got, expected);
  if (difference.output)
    opw_error_set(&opw_own_verdict()->tie, OPW_OK, "%s is %s, but reference.py gives %s",
                  difference.subject, difference.got, difference.expected);
}

/* A reference is most exact in f64. But it may be meant to overflow or round as the kernel does, or
 * look at its inputs' types, so it agrees if it does in any of these. The last is for one whose own
 * integers overflow. */
void opw_check_reference(opw_scope *scope, const opw_python_bridge *bridge, opw_trial_call call,
                         const opw_outcome *got, opw_data_style data) {
  static const char *const widths[] = {"wide", "single", "native", "long"};
  opw_verdict *verdict = opw_own_verdict();
  const question q = about(scope, call, got);
  opw_difference first = {0};
  json_object_set_new(q.request, "at_limits", json_boolean(data == OPW_LIMITS));
  opw_set_stage("in reference.py");
  for (int i = 0; i < OPW_COUNT(widths) - (data != OPW_LIMITS); i++) {
    const answer reply = ask(scope, bridge, widths[i], OPW_REFERENCE, &q);
    if (i == 0) verdict->reference_seconds = reply.seconds;
    if (reply.raised && i == 0) opw_error_set(&verdict->declined, OPW_FAILED, "%s", reply.raised);
    if (!reply.expected.items && !reply.raised && data == OPW_LIMITS) return;
    if (!reply.expected.items) continue;
    verdict->compared = true;
    const opw_difference difference = opw_compare(scope, call, got, reply.expected);
    if (!difference.output && data == OPW_TIES && !call.op->schema->definition->any_tie)
      look_at_ties(scope, call, got, reply.expected);
    if (!difference.output) return;
    if (!first.output) first = difference;
  }
  opw_set_stage("%s", "");
  if (first.output)
    opw_rule(OPW_REFERENCE, "%s is %s, but reference.py gives %s", first.subject, first.got,
             first.expected);
}

/* `how` goes before a host's name. */
static void ask_hosts(opw_scope *scope, const opw_python_bridge *bridge, const question *q,
                      const char *how, opw_trial_call call, const opw_outcome *got, bool compares) {
  for (int i = 0; i < bridge->hosts.count; i++) {
    const char *host = opw_format(scope, "%s%s", how, bridge->hosts.items[i]);
    opw_set_stage("in %s", host);
    const answer reply = ask(scope, bridge, bridge->hosts.items[i], OPW_HOSTS, q);
    opw_set_stage("%s", "");
    if (reply.raised) opw_rule(OPW_HOSTS, "%s fails with %s", host, reply.raised);
    if (!reply.expected.items || !compares) continue;
    opw_own_verdict()->host_gradients += *how != 0;
    const opw_difference difference = opw_compare(scope, call, got, reply.expected);
    if (difference.output)
      opw_rule(OPW_HOSTS, "%s is %s, but in %s it is %s", difference.subject, difference.got, host,
               difference.expected);
  }
}

void opw_check_hosts(opw_scope *scope, const opw_python_bridge *bridge, opw_trial_call call,
                     const opw_input_strides *strides, const opw_outcome *got, bool compares) {
  const question q = about(scope, call, got);
  for (int i = 0; i < call.op->schema->input_count; i++) {
    if (!strides->of[i]) continue;
    const opw_value steps = opw_ints(strides->of[i], call.args[i].tensor.rank);
    json_object_set_new(json_array_get(json_object_get(q.request, "args"), (size_t)i), "strides",
                        opw_json_value(&steps));
  }
  ask_hosts(scope, bridge, &q, "", call, got, compares);
}

/* For each of the gradient's results, its input's name and item; or null if a host would not give
 * it as it is. */
static json_t *targets_json(opw_trial_call forward, const opw_op *gradient,
                            const opw_outcome *got) {
  json_t *targets = json_array();
  for (int i = 0; i < got->count; i++) {
    const opw_operand *rule = NULL;
    const opw_tensor *input = opw_target_of(forward, gradient, got, i, &rule);
    const bool whole =
        input && opw_is_inexact(input->dtype) && opw_same_shape(input, &got->items[i].tensor);
    targets =
        opw_json_append(targets, whole ? json_pack("{sssiso}", "name", rule->entry->name, "item",
                                                   got->items[i].item, "like", tensor_json(input))
                                       : json_null());
  }
  return targets;
}

void opw_check_host_gradients(opw_scope *scope, const opw_python_bridge *bridge,
                              opw_trial_call forward, opw_trial_call backward,
                              const opw_outcome *got, uint64_t seed, bool compares) {
  const opw_outcome results = opw_run_trial(scope, forward, (opw_manner){0});
  if (results.status || forward.op->schema->mut_count) return;
  question q = about(scope, forward, &results);
  json_t *weights = json_array();
  for (int i = 0; i < results.count; i++) {
    const opw_value weight = opw_follows_result((opw_derivative){backward.op, OPW_GRAD},
                                                forward.op->schema, &results.items[i])
                                 ? opw_tensor_value(opw_weights_of(scope, &results, i, seed))
                                 : (opw_value){OPW_NONE};
    weights = opw_json_append(weights, value_json(scope, &weight, &q.data));
  }
  json_object_set_new(q.request, "weights", weights);
  json_object_set_new(q.request, "targets", targets_json(forward, backward.op, got));
  q.result_count = got->count;
  ask_hosts(scope, bridge, &q, "differentiation by ", backward, got, compares);
}

/* For each of the tangent's results, the place of its forward result, or null. */
static json_t *primals_json(const opw_schema *forward, const opw_outcome *results,
                            const opw_op *tangent, const opw_outcome *got) {
  json_t *targets = json_array();
  for (const opw_output *given = got->items; given < got->items + got->count; given++) {
    const int primal = opw_primal_of(forward, results, tangent, given);
    targets = opw_json_append(
        targets, primal == OPW_NO_INDEX || !opw_is_inexact(given->tensor.dtype)
                     ? json_null()
                     : json_pack("{siso}", "result", primal, "like", tensor_json(&given->tensor)));
  }
  return targets;
}

void opw_check_host_tangents(opw_scope *scope, const opw_python_bridge *bridge,
                             opw_trial_call forward, opw_trial_call tangent, const opw_outcome *got,
                             bool compares) {
  const opw_schema *schema = forward.op->schema;
  const opw_outcome results = opw_run_trial(scope, forward, (opw_manner){0});
  if (results.status) return;
  question q = about(scope, forward, &results);
  json_t *moved = json_array();
  json_t *weights = json_array();
  for (int i = 0; i < schema->input_count; i++) {
    const int taken = opw_derivative_taken(OPW_TANGENT, schema, tangent.op->schema, i);
    const opw_tensor *tensor = NULL;
    for (int item = 0;
         taken != OPW_NO_INDEX && (tensor = opw_input_tensor(tangent.args, taken, item)); item++) {
      if (!opw_is_inexact(tensor->dtype)) continue;
      const opw_value weight = opw_tensor_value(*tensor);
      moved = opw_json_append(moved, json_pack("[si]", schema->inputs[i].entry->name, item));
      weights = opw_json_append(weights, value_json(scope, &weight, &q.data));
    }
  }
  json_object_set_new(q.request, "moved", moved);
  json_object_set_new(q.request, "weights", weights);
  json_object_set_new(q.request, "targets", primals_json(schema, &results, tangent.op, got));
  q.result_count = got->count;
  ask_hosts(scope, bridge, &q, "forward mode in ", tangent, got, compares);
}
