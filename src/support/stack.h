/* The calls that a thread is in, and the lines of source that they stand for. */
#ifndef OPW_SUPPORT_STACK_H
#define OPW_SUPPORT_STACK_H

#include "base/text.h"

enum { OPW_MOST_FRAMES = 64 };

/* Zeroed, it is empty. */
typedef struct {
  void *interrupted;             /* the one frame that is not an address to return to */
  void *frames[OPW_MOST_FRAMES]; /* innermost first, and then NULL */
} opw_stack;

/* `context` is a signal handler's, or NULL. The first call loads the unwinder, so it must not be a
 * handler's. If the stack is damaged this may fault, with the sound frames already taken. */
void opw_take_stack(opw_stack *stack, void *context);

typedef struct {
  const char *function;
  opw_place at; /* with a real path */
} opw_source_frame;

typedef struct {
  opw_source_frame *items;
  int count;
} opw_source_frames;

/* Those that addr2line can place in one of these libraries, with inlined calls too. This process
 * must have them where the stack's had. */
opw_source_frames opw_read_stack(opw_scope *scope, const opw_stack *stack, opw_words libraries);

#endif
