/* Has a worker leave its stack in its verdict, however it is stopped. */
#ifndef OPW_CHECK_TRACE_H
#define OPW_CHECK_TRACE_H

/* Until this is called, the other two do nothing. */
void opw_start_tracing(void);

/* For a new thread, so that it is traced even if its stack overflows. */
void opw_trace_thread(void);

/* For a signal handler that is about to end the worker. The first thread to call it wins. */
void opw_leave_stack(void *context);

#endif
