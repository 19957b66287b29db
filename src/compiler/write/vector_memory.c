/* Loads and stores in a vector loop. */
#include "compiler/write/writer.h"

typedef struct {
  const char *read, *write; /* as in opw_<read>_f32 */
  const char *element, *place, *on;
} way;

static w_expression uniform_part(writer *w, const opw_inst *offset, const opw_inst *varying) {
  w_expression sum = {"0", W_ATOM};
  for (bool first = true; offset != varying && offset->code == IR_ADD; first = false) {
    const int side = opw_varies(w->v, offset->in[1]);
    const w_expression part = w_scalar(w, offset->in[!side]);
    sum = first ? part : w_infix(w, IR_ADD, sum, part);
    offset = offset->in[side];
  }
  return sum;
}

/* `type` is that of the values, which for a narrow real may be its bits. */
static way way_of(writer *w, const opw_inst *access, opw_number type) {
  const opw_inst *memory = access->in[0];
  const opw_lanes lanes = opw_lanes_of(w->v, access->in[1]);
  const bool bits = opw_is_narrow(memory->type) && !opw_is_real(type);
  way found = {"read", "write", opw_dtypes[bits ? type : memory->type].name, .on = w->on};
  const char *more = "";
  w_expression offset = {0};
  if (lanes.kind == OPW_VARYING) {
    const opw_inst *part = opw_varying_part(w->v, access->in[1]);
    const bool narrow = opw_width(part->type) < 8;
    found.read = narrow ? "gather32" : "gather";
    found.write = narrow ? "scatter32" : "scatter";
    offset = uniform_part(w, access->in[1], part);
    more = opw_format(w->scope, ", %s", w_vector(w, part).text);
  } else {
    offset = w_scalar(w, access->in[1]);
  }
  if (opw_is_per_lane(w->v, memory)) {
    offset = w_infix(w, IR_MUL, offset, (w_expression){w_lane_count(w), W_ATOM});
    if (access->code == IR_LOAD || !w->narrowed) found.on = w_all_lanes(w);
  } else if (lanes.kind == OPW_STEPPED && lanes.step != 1) {
    found.read = "read_every";
    found.write = "write_every";
    more = opw_format(w->scope, ", %s", w_step(w, access->in[1]).text);
  }
  const char *address = w_address(w, memory, offset);
  found.place = bits ? opw_format(w->scope, "(opw_%s *)(%s)%s", found.element, address, more)
                     : opw_format(w->scope, "%s%s", address, more);
  return found;
}

w_expression w_vector_read(writer *w, const opw_inst *access, opw_number type) {
  const way by = way_of(w, access, type);
  const w_expression value =
      w_made(w, W_ATOM, "opw_%s_%s(%s, %s)", by.read, by.element, by.place, by.on);
  if (type != OPW_BOOL) return value;
  return w_made(w, W_UNARY, w->v->wide ? "opw_i64_of_i32(-%s)" : "-%s", value.text);
}

static void add_by_lane(writer *w, const opw_inst *addition) {
  const int outer = w_open(w, "%s", "");
  const char *lane = w_new_name(w, "lane");
  const bool varying = w_is_vector(w, addition->in[1]);
  const opw_inst *part = varying ? opw_varying_part(w->v, addition->in[1]) : addition->in[1];
  w_expression offset = w_in_lane(w, part, lane);
  if (part != addition->in[1])
    offset = w_infix(w, IR_ADD, uniform_part(w, addition->in[1], part), offset);
  const w_expression value = w_in_lane(w, addition->in[2], lane);
  const int opened = w_open(w, "OPW_EACH_LANE(%s, %s)", lane, w->on);
  w_scalar_write(w, addition, offset, value);
  w_close(w, opened);
  w_close(w, outer);
}

/* The first of the two only names its value, and the second stores both. */
static void write_pair(writer *w, const opw_inst *store, opw_lanes lanes) {
  const opw_number type = store->in[2]->type;
  const char *value = w_vector(w, store->in[2]).text;
  if (store->position < lanes.partner->position) {
    const char *name = *w_name_of(w, store) = w_new_name(w, lanes.odd ? "odd" : "even");
    w_line(w, "const %s %s = %s;", w_vector_type(w, type), name, value);
    return;
  }
  const char *other = *w_name_of(w, lanes.partner);
  w_line(w, "OPW_WRITE_PAIRS(%s, %d, %s%s, %s, %s, %s);", opw_dtypes[store->in[0]->type].name,
         8 * opw_width(type), w_address(w, store->in[0], w_scalar(w, store->in[1])),
         lanes.odd ? " - 1" : "", lanes.odd ? other : value, lanes.odd ? value : other, w->on);
}

void w_vector_write(writer *w, const opw_inst *write) {
  const opw_number element = write->in[0]->type;
  opw_number type = write->in[2]->type;
  if (opw_goes_by_lane(w->v, write)) {
    add_by_lane(w, write);
    return;
  }
  if (opw_lanes_of(w->v, write).partner) {
    write_pair(w, write, opw_lanes_of(w->v, write));
    return;
  }
  w_expression value = w_vector(w, write->in[2]);
  if (!opw_varies(w->v, write->in[1]) && !opw_is_per_lane(w->v, write->in[0])) {
    const char *active = w_blend(w, type, w->on, value.text,
                                 w_splat(w, type, opw_is_real(type) ? "-0.0f" : "0").text);
    w_scalar_write(w, write, w_scalar(w, write->in[1]),
                   w_made(w, W_ATOM, "opw_sum_%s(%s)", w_lane_word(w, type), active));
    return;
  }
  const opw_number held =
      opw_is_narrow(element) && !opw_is_real(type) ? type : opw_held_type(element);
  if (write->code == IR_ADD_TO)
    value =
        w_infix(w, IR_ADD, w_convert_lanes(w, type, held, w_vector_read(w, write, held)), value);
  if (opw_is_narrow(element) && type == OPW_F64) {
    value = w_made(w, W_ATOM, "opw_odd_f32_of_f64(%s)", value.text);
  } else {
    value = w_convert_lanes(w, held == OPW_BOOL ? OPW_I32 : held, type, value);
  }
  const way by = way_of(w, write, held);
  w_line(w, "opw_%s_%s(%s, %s, %s);", by.write, by.element, by.place, value.text, by.on);
}
