/* A failure on one shard of a call. XLA ends the process if the other devices go on to wait for the
 * one that failed. So a first step only records its verdict, the program shares that among the
 * devices, and a second step fails on them all. */
#include "hosts/xla/adapter.h"

enum { RECORD = 1, RAISE = 2, FAILED = 256 };

/* It is the last buffer: zeros, or FAILED plus each of the status and the message's bytes. */
static const xla_buffer *verdict_among(const xla_buffers *buffers) {
  const xla_buffer *last = buffers->size ? buffers->args[buffers->size - 1] : NULL;
  const bool fits = last && opw_xla_dtype(last->dtype) == OPW_I32 && last->rank == 1 &&
                    last->dims[0] == sizeof((opw_error *)0)->message;
  return fits ? last : NULL;
}

static opw_status record(opw_xla_runner *run, const opw_op *op, const xla_frame *frame,
                         int32_t *verdict) {
  xla_frame call = *frame;
  call.rets.size--;
  opw_error error;
  const opw_status status = run(op, &call, false, &error);
  verdict[0] = status ? FAILED + (int32_t)status : 0;
  const char *rest = status ? error.message : "";
  for (size_t i = 1; i < sizeof error.message; i++) {
    verdict[i] = status ? FAILED + (unsigned char)*rest : 0;
    rest += *rest != '\0';
  }
  return OPW_OK;
}

static opw_status raise_recorded(const int32_t *verdict, opw_error *error) {
  if (!verdict[0]) return OPW_OK;
  for (size_t i = 1; i < sizeof error->message; i++)
    error->message[i - 1] = (char)(verdict[i] % FAILED);
  error->message[sizeof error->message - 1] = '\0';
  return (opw_status)(verdict[0] % FAILED);
}

opw_status opw_xla_run_with_verdict(opw_xla_runner *run, const opw_op *op, const xla_frame *frame,
                                    bool on_gpu, opw_error *error) {
  const xla_array *given = opw_xla_find_numbers(&frame->attrs, OPW_XLA_VERDICT);
  const int64_t step = given->size == 1 ? *(const int64_t *)given->data : 0;
  const xla_buffer *verdict = verdict_among(step == RECORD ? &frame->rets : &frame->args);
  if (on_gpu || !verdict || (step != RECORD && step != RAISE)) {
    return opw_error_set(error, OPW_INVALID, "%s: " OPW_XLA_VERDICT " does not fit the call",
                         op->schema->name);
  }
  return step == RECORD ? record(run, op, frame, verdict->data)
                        : raise_recorded(verdict->data, error);
}
