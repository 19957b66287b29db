/* Runs a kernel on the pieces of one slice. */
#include "runtime/call/pieces.h"

#include <string.h>

#include "runtime/call/context.h"
#include "runtime/call/layout.h"

enum {
  PAGE_BYTES = 4096,       /* the processor's own prefetching stops at the end of each */
  CACHED_BYTES = 16 << 20, /* in a smaller call, prefetching costs more than it saves */
};

/* A member, in the piece at hand. */
typedef struct {
  char *start;          /* of the whole tensor */
  opw_tensor lying;     /* the piece, where it is in the whole */
  int64_t advance;      /* from one piece of a row of them to the next, in bytes */
  int64_t apart_bytes;  /* its size, if it is dense and the next piece is elsewhere; else 0 */
  opw_tensor *shown;    /* to the kernel */
  const void **address; /* among the kernel's arguments */
  bool buffered, reads, writes;
  const void *held; /* the piece that the buffer has a copy of */
  void *buffer;
  int64_t room;
} cursor;

typedef struct {
  const opw_invocation *whole;
  const opw_walk *walk;
  cursor *cursors;
  int level; /* the box at hand has `count` steps of this level */
  int64_t count;
  int64_t box[OPW_MAX_RANK];
  bool any_buffered;
  opw_slice slice;
  opw_invocation call; /* the piece, as a call of its own */
} runner;

static opw_status open_cursors(runner *r) {
  opw_invocation *call = &r->call;
  r->cursors = opw_borrow(call, r->walk->member_count, sizeof *r->cursors);
  if (!r->cursors) return OPW_NO_MEMORY;
  for (int i = 0; i < r->walk->member_count; i++) {
    const opw_member *member = &r->walk->members[i];
    opw_tensor *shown = (opw_tensor *)opw_tensor_at(call, member->position);
    const void **address = &call->match.slots[member->slot].pointer;
    if (member->operand->several && call->op->generated)
      address = (const void **)*address + member->item;
    const bool input = member->position < call->input_count;
    r->cursors[i] = (cursor){shown->data, .shown = shown, .address = address,
                             .reads = input || member->operand->summed,
                             .writes = !input || member->operand->mut};
    r->cursors[i].lying.shape = opw_borrow(call, member->rank, sizeof(int64_t));
    if (!r->cursors[i].lying.shape) return OPW_NO_MEMORY;
  }
  return OPW_OK;
}

static opw_status open_runner(runner *r, const opw_tensor *outputs, opw_error *error) {
  opw_invocation *call = &r->call;
  memcpy(call, r->whole, opw_invocation_bytes(r->whole->schema));
  opw_workspace_open(&call->match.workspace);
  call->error = call->match.error = error;
  call->shown_inputs = call->inputs = opw_borrow(call, call->input_count, sizeof *call->inputs);
  call->outputs = opw_borrow(call, call->output_count, sizeof *call->outputs);
  opw_context *ctx = opw_enter(&r->slice, call, error);
  if (!call->inputs || !call->outputs) return OPW_NO_MEMORY;
  memcpy(call->inputs, r->whole->inputs, (size_t)call->input_count * sizeof *call->inputs);
  memcpy(call->outputs, outputs, (size_t)call->output_count * sizeof *outputs);
  ctx->outputs = call->outputs;
  ctx->output_count = call->output_count;
  if (call->op->generated) OPW_TRY(opw_fill_operand_slots(call));
  r->count = 0;
  return open_cursors(r);
}

/* Gives the batch axes the sizes of the box, and the lets what follows from those. */
static void bind_box(runner *r) {
  opw_match *match = &r->call.match;
  const opw_schema *schema = match->schema;
  const int64_t *sizes = r->box;
  for (int i = 0; i < schema->batch_count; i++) {
    const opw_name *name = &schema->names[schema->parallel[i]];
    opw_slot *slots = &match->slots[name->slot];
    const bool run = name->kind == OPW_NAME_RUN;
    if (run) slots[1].pointer = sizes;
    slots[0].integer = 1;
    for (int64_t j = run ? slots[2].integer : 1; j; j--) slots[0].integer *= *sizes++;
  }
  for (int i = 0; schema->batch_lets && i < schema->step_count; i++) {
    const opw_step *step = &schema->steps[i];
    if (step->kind != OPW_STEP_LET || !(schema->batch_lets & opw_only(step->owner))) continue;
    opw_slot *let = &match->slots[schema->names[step->owner].slot];
    if (!opw_eval(match, step->formula.expr, let)) let->integer = 0;
  }
}

static void shape_pieces(runner *r, int level, int64_t count) {
  const opw_walk *walk = r->walk;
  r->level = level;
  r->count = count;
  r->any_buffered = false;
  opw_box_at(walk, level, count, r->box);
  bind_box(r);
  for (int i = 0; i < walk->member_count; i++) {
    const opw_member *member = &walk->members[i];
    cursor *c = &r->cursors[i];
    c->buffered = !opw_piece_of(r->whole, member, r->box, (int64_t *)c->lying.shape, &c->lying);
    c->lying.dtype = c->shown->dtype;
    c->advance = count * member->steps[walk->levels[level]];
    const int64_t bytes = c->lying.strides ? 0 : opw_bytes_of(&c->lying);
    c->apart_bytes = c->advance && c->advance != bytes ? bytes : 0;
    c->held = NULL;
    *c->shown = c->buffered ? opw_dense_view(&c->lying, NULL) : c->lying;
    r->any_buffered |= c->buffered;
  }
  if (r->call.schema->has_strided) opw_fill_stride_slots(&r->call);
}

static opw_status fill_buffers(runner *r) {
  for (cursor *c = r->cursors; c < r->cursors + r->walk->member_count; c++) {
    if (!c->buffered) continue;
    if (c->room < opw_bytes_of(c->shown)) {
      c->room = 2 * c->room > opw_bytes_of(c->shown) ? 2 * c->room : opw_bytes_of(c->shown);
      c->buffer = opw_arena_add(&r->call.match.workspace.heap, (size_t)c->room, OPW_CACHE_LINE);
      if (!c->buffer) return opw_no_memory(r->call.error);
    }
    *c->address = c->shown->data = c->buffer;
    if (c->reads && c->held != c->lying.data) opw_tensor_copy(c->shown, &c->lying);
    c->held = c->lying.data;
  }
  return OPW_OK;
}

static void empty_buffers(const runner *r) {
  for (const cursor *c = r->cursors; c < r->cursors + r->walk->member_count; c++) {
    if (c->buffered && c->writes) opw_tensor_copy(&c->lying, c->shown);
  }
}

static void move_to(const runner *r, int64_t item) {
  const opw_walk *walk = r->walk;
  for (int i = 0; i < walk->member_count; i++) r->cursors[i].lying.data = r->cursors[i].start;
  for (int level = 0; item; level++) {
    const int64_t index = item / walk->below[level + 1];
    item -= index * walk->below[level + 1];
    for (int i = 0; i < walk->member_count; i++) {
      opw_tensor *lying = &r->cursors[i].lying;
      lying->data = (char *)lying->data + index * walk->members[i].steps[walk->levels[level]];
    }
  }
}

/* A kernel that sees one piece cannot fetch the next, as it may in a dense call. A line of each
 * page is enough to have its address translated meanwhile, and more would hold up the kernel's own
 * loads. */
static void announce_next(const runner *r) {
  for (const cursor *c = r->cursors; c < r->cursors + r->walk->member_count; c++) {
    for (int64_t at = 0; at < c->apart_bytes; at += PAGE_BYTES)
      __builtin_prefetch((const char *)c->lying.data + c->advance + at, 0, 2);
  }
}

/* Pieces of one shape that follow each other. A row of a matrix is some tens of nanoseconds of
 * work, so this loop does no more than it must. */
static opw_status run_row(runner *r, int64_t pieces, int64_t begin, int64_t end) {
  opw_kernel *kernel = opw_kernel_of(&r->call);
  cursor *const last = r->cursors + r->walk->member_count;
  const bool is_large = r->whole->bytes > CACHED_BYTES;
  r->slice.ctx.begin = begin;
  r->slice.ctx.end = end;
  for (;;) {
    for (cursor *c = r->cursors; c < last; c++) *c->address = c->shown->data = c->lying.data;
    if (r->any_buffered) OPW_TRY(fill_buffers(r));
    if (is_large && pieces > 1) announce_next(r);
    opw_rewind_scratch(&r->slice);
    const opw_status status = kernel(r->call.params, &r->slice.ctx);
    if (OPW_UNLIKELY(status || r->slice.failure))
      return opw_explain_failure(&r->slice, status, "kernel");
    if (r->any_buffered) empty_buffers(r);
    if (!--pieces) return OPW_OK;
    for (cursor *c = r->cursors; c < last; c++) c->lying.data = (char *)c->lying.data + c->advance;
  }
}

/* Takes the largest box of at most `most` items that starts at `item`, and gives the number of its
 * level's steps that are left from there. */
static int64_t choose_box(runner *r, int64_t item, int64_t most) {
  const opw_walk *walk = r->walk;
  int level = 0;
  while (walk->below[level + 1] > most || item % walk->below[level + 1]) level++;
  const int64_t span = walk->below[level + 1];
  const int64_t left = (walk->below[level] - item % walk->below[level]) / span;
  const int64_t count = left < most / span ? left : most / span;
  if (level != r->level || count != r->count) shape_pieces(r, level, count);
  return left;
}

static opw_status run_slice(runner *r, int64_t begin, int64_t end) {
  const opw_walk *walk = r->walk;
  const int64_t inner = walk->inner;
  int64_t most = walk->most_in_place;
  while (begin < end) {
    const int64_t item = begin / inner;
    const int64_t skipped = begin % inner;
    const int64_t items = skipped || end - begin < inner ? 1 : (end - begin) / inner;
    const int64_t left = choose_box(r, item, items < most ? items : most);
    const int64_t size = r->count * walk->below[r->level + 1];
    if (r->any_buffered && size > walk->most_buffered) {
      most = walk->most_buffered;
      continue;
    }
    const int64_t pieces = left / r->count < items / size ? left / r->count : items / size;
    const int64_t stop = end - item * inner < size * inner ? end - item * inner : size * inner;
    move_to(r, item);
    OPW_TRY(run_row(r, pieces, skipped, stop));
    begin += pieces * (stop - skipped);
  }
  return OPW_OK;
}

opw_status opw_run_pieces(const opw_invocation *call, const opw_walk *walk,
                          const opw_tensor *outputs, int64_t begin, int64_t end, opw_error *error) {
  runner r;
  r.whole = call;
  r.walk = walk;
  r.level = OPW_NO_INDEX;
  r.any_buffered = false;
  opw_status status = open_runner(&r, outputs, error);
  if (status == OPW_OK) status = run_slice(&r, begin, end);
  opw_arena_release(&r.slice.scratch);
  opw_workspace_close(&r.call.match.workspace);
  return status == OPW_INVALID ? OPW_FAILED : status;
}
