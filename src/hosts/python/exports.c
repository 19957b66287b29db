#include "hosts/python/exports.h"

#include "runtime/abi/isa.h"
#include "runtime/call/threads.h"

int opwright_format(void) { return opw_built.format; }

int opwright_type_count(void) { return opw_built.type_count; }

const char *opwright_describe(void) { return opw_built.description; }

const char *opwright_open(opw_error *error) {
  const opw_op *ops = opw_module_ops(error);
  return ops ? opw_isas[ops->level].name : NULL;
}

static opw_status allocate(void *self, opw_result result, opw_tensor *tensor, opw_error *error) {
  return (*(opw_python_receive **)self)(result.operand, tensor, !result.absent, 0)
             ? OPW_OK
             : opw_no_memory(error);
}

static opw_status mark(void *self, char letter, opw_error *error) {
  return (*(opw_python_receive **)self)(0, NULL, false, letter) ? OPW_OK : opw_no_memory(error);
}

static opw_host host_for(const opw_schema *schema, const opw_value *args,
                         opw_python_receive **receive) {
  return (opw_host){receive, allocate, mark, opw_python_kinds(schema, args)};
}

static opw_status call(int op, const opw_value *args, opw_python_receive *receive,
                       bool takes_strides, opw_pool pool, opw_error *error) {
  const opw_op *ops = opw_module_ops(error);
  if (!ops) return OPW_FAILED;
  opw_host host = host_for(ops[op].schema, args, &receive);
  host.takes_strides = takes_strides;
  host.pool = pool;
  return opw_call(&ops[op], args, &host, error);
}

opw_status opwright_call(int op, const opw_value *args, opw_python_receive *receive,
                         opw_error *error) {
  return call(op, args, receive, false, (opw_pool){0}, error);
}

opw_status opwright_call_strided(int op, const opw_value *args, opw_python_receive *receive,
                                 opw_error *error) {
  return call(op, args, receive, true, (opw_pool){0}, error);
}

opw_status opwright_call_in_pool(int op, const opw_value *args, const opw_pool *pool,
                                 opw_python_receive *receive, opw_error *error) {
  return call(op, args, receive, true, *pool, error);
}

opw_status opwright_parallel_for(void *threads, int64_t count, opw_task *task, void *job) {
  opw_share_with_own_threads((intptr_t)threads, count, task, job);
  return OPW_OK;
}

opw_status opwright_infer(int op, const opw_value *args, opw_trace *trace,
                          opw_python_receive *receive, opw_error *error) {
  const opw_op *ops = opw_module_ops(error);
  if (!ops) return OPW_FAILED;
  opw_host host = host_for(ops[op].schema, args, &receive);
  host.functional = true;
  return opw_infer_call(&ops[op], args, &host, &(opw_inference){trace}, error);
}
