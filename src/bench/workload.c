#include "bench/workload.h"

#include <math.h>
#include <string.h>

#include "bench/guesses.h"

enum { FLOPS_A_BYTE = 8, SOLVER_STEPS = 200, MOST_DOUBLINGS = 512 };

typedef struct {
  opw_scope *scope;
  opw_draft draft;
  const opw_size_guess *guesses;
  opw_name_set growing, settled; /* solving may change any but the second */
  uint64_t random;
} plan;

typedef struct {
  bool valid;
  double bytes, flops;
} measure;

static double bytes_of(opw_match *match, const opw_operand *operand, opw_dtype dtype) {
  int64_t count = 0;
  double total = 0;
  if (!operand->has_shape || opw_match_count(match, operand, &count)) return 0;
  for (int64_t item = 0; item < count; item++) {
    opw_shape shape;
    opw_select_item(match, operand, item);
    if (opw_match_shape(match, operand, &shape)) return INFINITY;
    double bytes = opw_dtypes[dtype].size;
    for (int axis = 0; axis < shape.rank; axis++) bytes *= (double)shape.sizes[axis];
    total += bytes;
  }
  return total;
}

static measure measure_draft(const opw_draft *draft) {
  const opw_schema *schema = draft->schema;
  opw_error unused;
  opw_match match = {.error = &unused};
  opw_value args[OPW_MAX_ARGUMENTS];
  measure m = {opw_bind_draft(draft, &match, args) == 0};
  for (int i = 0; m.valid && i < schema->input_count + schema->output_count; i++) {
    const opw_operand *operand = opw_operand_of(schema, i);
    if (i >= schema->input_count || args[i].kind)
      m.bytes += bytes_of(&match, operand, opw_operand_type(schema, draft->variant, operand));
  }
  opw_slot flops;
  if (m.valid && schema->flops.expr && opw_eval(&match, schema->flops.expr, &flops))
    m.flops = flops.real;
  return m;
}

static void apply_pins(plan *p, opw_words pins) {
  for (int i = 0; i < pins.count; i++) opw_apply_pin(p->scope, &p->draft, pins.items[i]);
}

/* Default attributes and every input; else with no optional input; else whatever is valid. */
static bool start(plan *p, const opw_op *op, opw_words pins, opw_error *why) {
  const opw_schema *schema = op->schema;
  for (int i = 0; i < schema->attr_count; i++) {
    if (!opw_is_required(&schema->attrs[i])) p->settled |= opw_only(i);
  }
  for (int bare = 0; bare < 2; bare++) {
    for (int i = 0; i < schema->name_count; i++) opw_draw_name(&p->draft, i, OPW_PLAIN, &p->random);
    for (int i = 0; i < schema->input_count; i++)
      p->draft.absent_inputs |= (uint32_t)(bare && schema->inputs[i].optional) << i;
    apply_pins(p, pins);
    if (opw_solve_draft(&p->draft, p->settled, SOLVER_STEPS, &p->random)) return true;
  }
  opw_sample sample;
  if (!opw_draw_sample(p->scope, op, &(opw_wish){p->draft.variant, pins}, &sample, why))
    return false;
  const opw_name_set pinned = p->draft.pinned;
  apply_pins(p, sample.pins);
  p->draft.pinned = pinned;
  return true;
}

/* Every item of a variadic input's axis changes with the first. */
static int items_of(const opw_draft *draft, int name) {
  return draft->schema->names[name].kind == OPW_NAME_ITEMS ? OPW_MOST_DRAWN_ITEMS
                                                           : draft->names[name].count;
}

static bool try_size(opw_draft *draft, int name, int64_t size) {
  const opw_drawn before = draft->names[name];
  for (int i = 0; i < items_of(draft, name); i++) draft->names[name].items[i].integer = size;
  if (measure_draft(draft).valid) return true;
  draft->names[name] = before;
  return false;
}

/* Gives those that stay their usual size, and makes the others as small as the rule allows. */
static void settle(plan *p) {
  const int count = p->draft.schema->name_count;
  for (int i = 0; i < count; i++) {
    const opw_size_guess guess = p->guesses[i];
    if (guess.weight > 0) p->growing |= opw_only(i);
    if (guess.weight == 0 && guess.usual && try_size(&p->draft, i, guess.usual))
      p->settled |= opw_only(i);
  }
  /* Twice, since one size may hold another up. */
  for (int turn = 0; turn < 2 * count; turn++) {
    const int i = turn % count;
    for (int64_t size = 1;
         p->growing & opw_only(i) && size <= 1024 && !try_size(&p->draft, i, size);)
      size *= 2;
  }
}

static double size_of(const opw_draft *draft, int name) {
  double size = 1;
  for (int i = 0; i < draft->names[name].count; i++)
    size *= (double)draft->names[name].items[i].integer;
  return draft->schema->names[name].kind == OPW_NAME_ITEMS
             ? (double)draft->names[name].items[0].integer
             : size;
}

static void double_size(opw_draft *draft, int name) {
  opw_slot *items = draft->names[name].items;
  int least = 0;
  for (int i = 0; i < draft->names[name].count; i++)
    least = items[i].integer <= items[least].integer ? i : least;
  const bool all = draft->schema->names[name].kind == OPW_NAME_ITEMS;
  for (int i = 0; i < items_of(draft, name); i++) {
    if (all || i == least) items[i].integer = items[i].integer ? 2 * items[i].integer : 1;
  }
}

/* Alone; else along with one other that is open; else a little more; else with other attributes. */
static bool try_doubling(plan *p, int name, opw_name_set open) {
  double_size(&p->draft, name);
  if (measure_draft(&p->draft).valid) return true;
  for (opw_name_set rest = open & ~opw_only(name); rest; rest &= rest - 1) {
    const opw_drawn before = p->draft.names[opw_first(rest)];
    double_size(&p->draft, opw_first(rest));
    if (measure_draft(&p->draft).valid) return true;
    p->draft.names[opw_first(rest)] = before;
  }
  const int64_t doubled = p->draft.names[name].items[0].integer;
  for (int more = 1; more < 8; more++) {
    if (try_size(&p->draft, name, doubled + more)) return true;
  }
  return opw_solve_draft(&p->draft, p->settled | p->growing, SOLVER_STEPS, &p->random);
}

static opw_name_set still_open(const plan *p, opw_name_set among, bool capped) {
  for (opw_name_set rest = among; rest; rest &= rest - 1) {
    const int name = opw_first(rest);
    const double most = capped && p->guesses[name].usual ? (double)p->guesses[name].usual : 0x1p40;
    if (2 * size_of(&p->draft, name) > most) among &= ~opw_only(name);
  }
  return among;
}

static int furthest_behind(const plan *p, opw_name_set open) {
  int best = opw_first(open);
  for (; open; open &= open - 1) {
    const int name = opw_first(open);
    if (size_of(&p->draft, name) / p->guesses[name].weight <
        size_of(&p->draft, best) / p->guesses[best].weight)
      best = name;
  }
  return best;
}

/* Returns whether it was the budget that stopped it. */
static bool grow(plan *p, double bytes, bool capped) {
  opw_name_set open = p->growing;
  for (int turn = 0; turn < MOST_DOUBLINGS && (open = still_open(p, open, capped)); turn++) {
    const int name = furthest_behind(p, open);
    const opw_draft before = p->draft;
    const bool valid = try_doubling(p, name, open);
    const measure m = measure_draft(&p->draft);
    if (valid && m.bytes <= bytes && m.flops <= FLOPS_A_BYTE * bytes) continue;
    p->draft = before;
    if (valid) return true;
    open &= ~opw_only(name);
  }
  return false;
}

static void put(opw_scope *scope, json_t *object, const char *name, json_t *value) {
  if (json_object_set_new(object, name, value)) opw_raise_no_memory(scope);
}

static json_t *describe_size(const opw_draft *draft, int name) {
  const opw_drawn *drawn = &draft->names[name];
  const int count = opw_drawn_count(draft, name);
  const opw_value value =
      count == 1 ? opw_int(drawn->items[0].integer) : opw_ints(&drawn->items->integer, count);
  return opw_json_value(&value);
}

static void add_sizes(opw_scope *scope, json_t *sizes, const opw_draft *draft, opw_name_set names) {
  for (int i = draft->schema->attr_count; i < draft->schema->name_count; i++) {
    if (names & opw_only(i) && draft->names[i].count)
      put(scope, sizes, draft->schema->names[i].text, describe_size(draft, i));
  }
}

static opw_speed_case describe(opw_scope *scope, const opw_draft *draft, const opw_value *args) {
  const opw_schema *schema = draft->schema;
  const opw_speed_case call = opw_new_speed_case(scope, schema, draft->variant);
  const opw_name_set left_out =
      schema->lets | schema->chosen | schema->indices | opw_absent_axes(draft);
  /* In the order of the inputs' axes. Putting one again does not move it. */
  for (const opw_operand *input = schema->inputs; input < schema->inputs + schema->input_count;
       input++) {
    for (int i = 0; i < input->dim_count; i++)
      add_sizes(scope, call.sizes, draft, input->dims[i].size.expr->reads & ~left_out);
  }
  add_sizes(scope, call.sizes, draft, ~left_out);
  for (int i = 0; i < schema->attr_count; i++) {
    json_t *value = opw_json_value(&args[schema->input_count + i]);
    value = opw_json_hold(scope, value ? value : json_string("given"));
    const bool usual =
        json_equal(value, opw_json_hold(scope, opw_json_value(&schema->attrs[i].fallback)));
    if (!usual && schema->attrs[i].type_variable == OPW_NO_INDEX)
      put(scope, call.attrs, schema->names[i].text, json_incref(value));
  }
  for (int i = 0; i < schema->input_count; i++) {
    if (!args[i].kind) put(scope, call.attrs, schema->inputs[i].entry->name, json_string("absent"));
  }
  return call;
}

opw_speed_case opw_new_speed_case(opw_scope *scope, const opw_schema *schema, int variant) {
  const opw_speed_case call = {schema->name, opw_json_hold(scope, json_object()),
                               opw_json_hold(scope, json_object()),
                               opw_json_hold(scope, json_object())};
  for (int i = 0; i < schema->type_count; i++)
    put(scope, call.types, schema->types[i].entry->name,
        json_string(opw_dtype_name(opw_variant_type(schema, variant, i))));
  return call;
}

bool opw_choose_workload(opw_scope *scope, const opw_schema *schema, int variant, opw_words pins,
                         double bytes, opw_workload *out, opw_error *why) {
  opw_op *op = OPW_NEW(scope, opw_op, 1);
  op->schema = schema;
  plan p = {scope, {schema, variant}};
  if (!start(&p, op, pins, why)) return false;
  p.guesses = opw_guess_sizes(scope, &p.draft);
  settle(&p);
  if (!grow(&p, bytes, true)) grow(&p, bytes, false);
  if (!opw_draw_sample(scope, op, &(opw_wish){variant, opw_pins_of(scope, &p.draft)}, &out->sample,
                       why))
    return false;
  out->call = describe(scope, &p.draft, out->sample.args);
  const measure m = measure_draft(&p.draft);
  out->bytes = m.bytes;
  out->flops = m.flops;
  return true;
}
