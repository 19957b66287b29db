/* For a kernel whose slices run over two axes, the second of which has `width` items. */
#pragma once

typedef struct {
  int64_t begin, end;
} span;

/* The slice's items in one row of the first axis. */
static inline span span_in_row(const opw_context *ctx, int64_t row, int64_t width) {
  const int64_t begin = ctx->begin - row * width;
  const int64_t end = ctx->end - row * width;
  return (span){begin > 0 ? begin : 0, end < width ? end : width};
}
