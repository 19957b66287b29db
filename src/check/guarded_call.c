#include "check/guarded_call.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "check/trace.h"
#include "check/worker.h"
#include "runtime/call/layout.h"
#include "runtime/call/sums.h"
#include "sampling/random.h"
#include "schema/compile/nodes.h"

enum { MOST_SLICES = 8, POISONED_STACK = 16 << 10 };

/* An output or a `mut` input, and where the call path expects its values. */
typedef struct {
  const char *name;
  char *fenced, *home;
  size_t bytes, size;
  bool *taken; /* by a slice, for each element; NULL if it does not start as poison */
} written;

/* A `sum` output that exists. */
typedef struct {
  int operand, position;
} summed;

typedef struct {
  opw_run_state *run;
  const opw_ready_call *call;
  const opw_schema *schema;
  opw_slot slots[OPW_MAX_SLOTS];
  opw_tensor *outputs;
  written *writes;
  int write_count;
  summed *sums;
  int sum_count;
} setting;

typedef struct {
  const setting *set;
  int64_t begin, end;
  opw_slot slots[OPW_MAX_SLOTS];
  opw_tensor *outputs;
  opw_arena scratch; /* for which there was no fence */
  opw_status status;
  opw_error error;
} piece;

void *opw_run_buffer(opw_run_state *run, const char *name, size_t bytes, size_t element_size,
                     const void *contents) {
  const opw_fence_plan plan = {name, bytes, element_size, 1, run->manner.side, run->manner.poison};
  void *data = run->manner.fenced ? opw_fence(plan, contents) : NULL;
  if (data) return data;
  data = opw_alloc(run->scope, bytes + 1, 1);
  return contents ? memcpy(data, contents, bytes) : memset(data, plan.poison, bytes);
}

static void *sealed_copy(setting *set, const char *name, size_t bytes, size_t size,
                         const void *contents) {
  void *copy = opw_run_buffer(set->run, name, bytes, size, contents);
  opw_seal(copy);
  return copy;
}

/* The bytes from a tensor's first to its last. A view has gaps in them, and may start anywhere. */
typedef struct {
  char *start;
  size_t bytes, before_data;
} stretch;

static stretch stretch_of(const opw_tensor *tensor) {
  if (!tensor->strides) return (stretch){tensor->data, (size_t)opw_bytes_of(tensor)};
  const opw_span span = opw_span_of(tensor);
  const intptr_t before = (intptr_t)tensor->data - span.start;
  return (stretch){(char *)tensor->data - before, (size_t)span.length, (size_t)before};
}

static void seal_tensor(setting *set, const char *name, opw_tensor *tensor) {
  const stretch memory = stretch_of(tensor);
  char *copy = sealed_copy(set, name, memory.bytes, opw_dtype_size(tensor->dtype), memory.start);
  tensor->data = copy + memory.before_data;
}

/* `contents` lies as the tensor does. Without it, the tensor starts as poison. */
static void fence_written(setting *set, const char *name, opw_tensor *tensor,
                          const opw_tensor *contents) {
  opw_scope *scope = set->run->scope;
  const stretch memory = stretch_of(tensor);
  written *w = OPW_PUSH(scope, set->writes, set->write_count);
  *w = (written){name, NULL, memory.start, memory.bytes, opw_dtype_size(tensor->dtype)};
  w->fenced = opw_run_buffer(set->run, name, w->bytes, w->size,
                             contents ? stretch_of(contents).start : NULL);
  tensor->data = w->fenced + memory.before_data;
  if (contents || !w->home || set->run->manner.cutting != OPW_IN_SLICES) return;
  w->taken = OPW_NEW(scope, bool, w->bytes / w->size);
  memset(w->home, set->run->manner.poison, w->bytes);
}

static const char *name_of(const setting *set, const char *role, const opw_operand *operand,
                           int item) {
  return opw_format(set->run->scope, operand->several ? "%s %s[%d]" : "%s %s", role,
                    operand->entry->name, item);
}

/* The input whose memory the output is in this run, or NULL. */
static opw_tensor *partner_of(setting *set, int output, bool *taken) {
  const opw_tensor *to = &set->call->outputs[output];
  for (int i = 0; i < set->call->input_count; i++) {
    opw_tensor *from = &set->call->inputs[i].tensor;
    const opw_sharing sharing = opw_sharing_of(set->schema, i, output);
    if (sharing == OPW_APART || taken[i] || set->call->inputs[i].kind != OPW_TENSOR ||
        from->strides || from->dtype != to->dtype || !opw_same_shape(from, to))
      continue;
    set->run->outcome.may_share |= sharing == OPW_ALLOWED;
    taken[i] = sharing == OPW_ENFORCED || set->run->manner.in_place;
    if (taken[i]) return from;
  }
  return NULL;
}

/* Points an operand's slot at its tensors' data. */
static void aim_slot(setting *set, int operand, const void **addresses, int count) {
  const opw_operand *rule = opw_operand_of(set->schema, operand);
  if (rule->any) return;
  set->slots[operand].pointer =
      rule->several
          ? sealed_copy(set, opw_format(set->run->scope, "the list %s", rule->entry->name),
                        (size_t)count * sizeof *addresses, sizeof *addresses, addresses)
          : addresses[0];
}

static void fence_outputs(setting *set, bool *shared_inputs) {
  const opw_ready_call *call = set->call;
  set->outputs = OPW_NEW(set->run->scope, opw_tensor, call->output_count);
  for (int i = 0, at = 0; i < set->schema->output_count; i++) {
    const opw_operand *operand = &set->schema->outputs[i];
    const int count = operand->any ? 0 : opw_operand_width(call, set->schema->input_count + i);
    const void **addresses = OPW_NEW(set->run->scope, const void *, count);
    for (int item = 0; item < count; item++, at++) {
      opw_tensor *tensor = &set->outputs[at];
      *tensor = call->outputs[at];
      if (tensor->data && operand->summed)
        *OPW_PUSH(set->run->scope, set->sums, set->sum_count) = (summed){i, at};
      if (!tensor->data || operand->summed) continue;
      opw_tensor *partner = partner_of(set, at, shared_inputs);
      fence_written(set, name_of(set, "output", operand, item), tensor, partner);
      addresses[item] = tensor->data;
      if (partner) partner->data = tensor->data;
    }
    aim_slot(set, set->schema->input_count + i, addresses, count);
  }
}

static void fence_inputs(setting *set, const bool *shared) {
  for (int i = 0, at = 0; i < set->schema->input_count; i++) {
    const opw_operand *operand = &set->schema->inputs[i];
    const int count = opw_operand_width(set->call, i);
    const void **addresses = OPW_NEW(set->run->scope, const void *, count);
    for (int item = 0; item < count; item++, at++) {
      opw_tensor *tensor = &set->call->inputs[at].tensor;
      if (set->call->inputs[at].kind != OPW_TENSOR) continue;
      const char *name = name_of(set, "input", operand, item);
      if (operand->mut && !shared[at]) fence_written(set, name, tensor, tensor);
      if (!operand->mut && !shared[at]) seal_tensor(set, name, tensor);
      addresses[item] = tensor->data;
    }
    aim_slot(set, i, addresses, count);
  }
}

static void fence_names(setting *set) {
  for (int i = 0; i < set->schema->name_count; i++) {
    const opw_name *name = &set->schema->names[i];
    const opw_kind kind = i < set->schema->attr_count ? set->schema->attrs[i].kind : OPW_NONE;
    const bool listed = name->list_slot != OPW_NO_INDEX && name->kind != OPW_NAME_RUN;
    opw_slot *slot = &set->slots[listed ? name->list_slot : name->slot];
    if (!slot->pointer || (!listed && kind != OPW_STRING && kind != OPW_TENSOR)) continue;
    const char *text =
        opw_format(set->run->scope, "%s %s", kind ? "attribute" : "the list", name->text);
    if (listed) {
      slot->pointer = sealed_copy(set, text, (size_t)slot[1].integer * sizeof *slot, sizeof *slot,
                                  slot->pointer);
    } else if (kind == OPW_STRING) {
      slot->pointer = sealed_copy(set, text, strlen(slot->pointer) + 1, 1, slot->pointer);
    } else {
      seal_tensor(set, text, (opw_tensor *)slot->pointer); /* the call's own copy */
    }
  }
}

static void *fenced_scratch(void *self, size_t bytes) {
  piece *p = self;
  opw_run_state *run = p->set->run;
  const opw_manner *manner = &run->manner;
  if (manner->cutting == OPW_WHOLE) run->outcome.has_padded_scratch |= bytes % OPW_CACHE_LINE != 0;
  void *data =
      opw_fence((opw_fence_plan){"scratch", bytes, 1, manner->tight_scratch ? 1 : OPW_CACHE_LINE,
                                 manner->side, manner->poison},
                NULL);
  if (data || bytes > SIZE_MAX / 4) return data;
  data = opw_arena_add(&p->scratch, bytes, OPW_CACHE_LINE);
  return data ? memset(data, manner->poison, bytes) : NULL;
}

static void prepare_piece(setting *set, piece *p) {
  const opw_ready_call *call = set->call;
  p->set = set;
  memcpy(p->slots, set->slots, sizeof p->slots);
  p->outputs = OPW_NEW(set->run->scope, opw_tensor, call->output_count);
  memcpy(p->outputs, set->outputs, (size_t)call->output_count * sizeof *p->outputs);
  for (const summed *sum = set->sums; sum < set->sums + set->sum_count; sum++) {
    opw_tensor *own = &p->outputs[sum->position];
    own->dtype = opw_dtypes[own->dtype].acc;
    const size_t bytes = (size_t)opw_bytes_of(own);
    const char *name = name_of(set, "output", &set->schema->outputs[sum->operand], 0);
    own->data =
        memset(opw_run_buffer(set->run, name, bytes, opw_dtype_size(own->dtype), NULL), 0, bytes);
    p->slots[set->schema->input_count + sum->operand].pointer = own->data;
  }
}

/* For the kernel's own arrays, which are about to lie here. */
__attribute__((noinline)) static void poison_stack(unsigned char poison) {
  char stack[POISONED_STACK];
  memset(stack, poison, sizeof stack);
  __asm__ volatile("" : : "r"(stack) : "memory");
}

static void *run_piece(void *data) {
  piece *p = data;
  const opw_run_state *run = p->set->run;
  const int variant =
      p->set->call->match->variant - run->manner.levels_down * run->op->schema->variant_count;
  opw_kernel_entry entry = {
      run->op->generated[variant], p->slots, p->outputs, p->begin, p->end, fenced_scratch, p};
  if (run->manner.cutting == OPW_ON_THREADS)
    opw_trace_thread();
  else
    poison_stack(run->manner.poison);
  p->status = opw_enter_kernel(p->set->call, &entry, &p->error);
  if (run->manner.cutting == OPW_ON_THREADS) opw_writer_leaves();
  opw_arena_release(&p->scratch);
  if (entry.unexplained) opw_rule(OPW_BAD_OUTPUT, "%s", p->error.message);
  return NULL;
}

/* Moves what one slice wrote out of the way, so that the next can neither use it nor hide in it. */
static void collect(const setting *set, const piece *p) {
  unsigned char poison[16];
  memset(poison, set->run->manner.poison, sizeof poison);
  for (const written *w = set->writes; w < set->writes + set->write_count; w++) {
    for (size_t at = 0, i = 0; w->taken && at < w->bytes; at += w->size, i++) {
      size_t same = 0;
      while (same < w->size && (unsigned char)w->fenced[at + same] == *poison) same++;
      if (same == w->size) continue;
      if (w->taken[i]) {
        opw_rule(OPW_SLICING,
                 "two slices write element %zu of %s, and one of them is %" PRId64 "..%" PRId64
                 "; each must keep to ctx->begin..ctx->end",
                 i, w->name, p->begin, p->end);
      }
      w->taken[i] = true;
      for (size_t byte = at; byte < at + w->size; byte++) w->home[byte] = w->fenced[byte];
    }
    if (w->taken) memset(w->fenced, *poison, w->bytes);
  }
}

/* Cuts at random places, or else after each of the first items, and in a random order. */
static int cut(const opw_manner *manner, int64_t extent, piece *pieces) {
  uint64_t random = manner->seed;
  const int64_t wanted =
      manner->cutting == OPW_WHOLE
          ? 1
          : 2 + opw_random_below(&random, manner->cutting == OPW_ON_THREADS ? 3 : MOST_SLICES - 1);
  const int count = (int)(extent < 2 ? 1 : wanted < extent ? wanted : extent);
  int64_t begin = 0;
  for (int i = 0; i < count; i++) {
    const int64_t spare = extent - begin - (count - i);
    const int64_t end = i + 1 == count
                            ? extent
                            : begin + 1 + opw_random_below(&random, 2 * spare / (count - i) + 1);
    const int64_t other = opw_random_below(&random, i + 1);
    pieces[i].begin = pieces[other].begin;
    pieces[i].end = pieces[other].end;
    pieces[other].begin = begin;
    pieces[other].end = begin = end;
  }
  return count;
}

static void run_pieces(const setting *set, piece *pieces, int count) {
  if (set->run->manner.cutting != OPW_ON_THREADS) {
    for (piece *p = pieces; p < pieces + count; p++) {
      run_piece(p);
      collect(set, p);
    }
    return;
  }
  pthread_t threads[MOST_SLICES];
  opw_hold_writers(count);
  for (int i = 0; i < count; i++) {
    if (pthread_create(&threads[i], NULL, run_piece, &pieces[i]))
      opw_rule(OPW_BROKE_DOWN, "cannot start a thread");
  }
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void add_sums(const setting *set, const piece *pieces, int count) {
  for (const summed *sum = set->sums; sum < set->sums + set->sum_count; sum++) {
    const opw_tensor *result = &set->call->outputs[sum->position];
    opw_sum total = {
        .dtype = result->dtype, .elements = opw_elements(result), .result = result->data};
    total.pitch = opw_sum_pitch(&total);
    total.partials = opw_alloc(set->run->scope, (size_t)count, (size_t)total.pitch);
    for (int i = 0; i < count; i++) {
      const opw_tensor *part = &pieces[i].outputs[sum->position];
      memcpy(total.partials + i * total.pitch, part->data, (size_t)opw_bytes_of(part));
    }
    opw_sum_finish(&total, count);
  }
}

static opw_status launch(void *self, const opw_ready_call *call, opw_error *error) {
  opw_run_state *run = self;
  setting set = {run, call, run->op->schema};
  memcpy(set.slots, call->match->slots, (size_t)set.schema->slot_count * sizeof *set.slots);
  bool *shared = OPW_NEW(run->scope, bool, call->input_count);
  fence_outputs(&set, shared);
  fence_inputs(&set, shared);
  fence_names(&set);
  run->outcome.extent = call->extent;
  piece *pieces = OPW_NEW(run->scope, piece, MOST_SLICES);
  const int count = cut(&run->manner, call->extent, pieces);
  for (int i = 0; i < count; i++) prepare_piece(&set, &pieces[i]);
  run_pieces(&set, pieces, count);
  for (const piece *p = pieces; p < pieces + count; p++) {
    if (p->status == OPW_OK) continue;
    *error = p->error;
    return p->status;
  }
  for (const written *w = set.writes; w < set.writes + set.write_count; w++) {
    if (!w->taken) memcpy(w->home, w->fenced, w->bytes);
  }
  add_sums(&set, pieces, count);
  run->ran = true;
  return OPW_OK;
}

const opw_launcher opw_fenced_launcher = {launch};
