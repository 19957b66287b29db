/* What the kernels of `wave` and its derivatives share, at row r and column i. */
#ifndef EACH_H
#define EACH_H

#include <math.h>

#define EACH                                      \
  for (int64_t r = ctx->begin; r < ctx->end; r++) \
    for (int64_t i = 0, at = r * a->D; i < a->D; i++, at++)

#define X (a->x[at])
#define WEIGHT (a->weight[i])
#define OF_ROW(operand) (a->operand ? a->operand[r] : 0)
#define SINE ((T)(a->gain * a->count[r] * sin((double)X * WEIGHT + OF_ROW(bias))))
#define COSINE ((T)(a->gain * a->count[r] * cos((double)X * WEIGHT + OF_ROW(bias))))

/* How far the angle moves with the inputs that have this prefix. */
#define TURN(prefix) (a->prefix##x[at] * WEIGHT + X * a->prefix##weight[i] + OF_ROW(prefix##bias))

/* The first and second derivatives by the angle, of the outputs weighted by these inputs. */
#define SLOPE(prefix) (a->prefix##y[at] * COSINE - a->prefix##total[i] * SINE)
#define BEND(prefix) (-a->prefix##y[at] * SINE - a->prefix##total[i] * COSINE)

/* For an output that has one element for each row, and may be absent. */
#define CLEAR_ROWS(output) \
  for (int64_t r = ctx->begin; a->output && r < ctx->end; r++) a->output[r] = 0
#define ADD_TO_ROW(output, value) \
  if (a->output) a->output[r] += (value)

#endif
