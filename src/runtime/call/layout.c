#include "runtime/call/layout.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  int64_t size, to, from; /* steps in bytes */
} axis;

static void byte_steps(const opw_tensor *tensor, int64_t *out_steps) {
  if (!tensor->strides) opw_dense_strides(tensor->rank, tensor->shape, out_steps);
  for (int i = 0; i < tensor->rank; i++) {
    const int64_t stride = tensor->strides ? tensor->strides[i] : out_steps[i];
    out_steps[i] = tensor->shape[i] > 1 ? stride * opw_dtypes[tensor->dtype].size : 0;
  }
}

static bool is_empty(const opw_tensor *tensor) {
  for (int i = 0; i < tensor->rank; i++) {
    if (tensor->shape[i] == 0) return true;
  }
  return false;
}

/* Inlined for each common size, so that the memcpy is one move. */
static inline __attribute__((always_inline)) void copy_plane(char *to, const char *from, axis rows,
                                                             axis columns, size_t bytes) {
  enum { TILE = 16 }; /* keeps a transposed source's cache lines until they are used up */
  const int64_t height = llabs(rows.from) < llabs(columns.from) ? TILE : 1;
  const int64_t width = height > 1 ? TILE : columns.size;
  for (int64_t top = 0; top < rows.size; top += height) {
    for (int64_t left = 0; left < columns.size; left += width) {
      const int64_t right = left + width < columns.size ? left + width : columns.size;
      for (int64_t r = top; r < top + height && r < rows.size; r++) {
        for (int64_t c = left; c < right; c++) {
          memcpy(to + r * rows.to + c * columns.to, from + r * rows.from + c * columns.from, bytes);
        }
      }
    }
  }
}

/* Each row is one element over and over, as in a broadcast. */
static inline __attribute__((always_inline)) void fill_plane(char *to, const char *from, axis rows,
                                                             size_t row_bytes, size_t bytes) {
  enum { LINE = 64, SEED = 512 };
  for (int64_t r = 0; r < rows.size; r++, to += rows.to, from += rows.from) {
    char line[LINE];
    for (size_t i = 0; i < LINE; i += bytes) memcpy(line + i, from, bytes);
    size_t done = 0;
    for (; done < SEED && done + LINE <= row_bytes; done += LINE) memcpy(to + done, line, LINE);
    /* The C library's stores are wider than those that this file may use. */
    for (; done < row_bytes; done *= 2)
      memcpy(to + done, to, done < row_bytes - done ? done : row_bytes - done);
  }
}

static inline __attribute__((always_inline)) void copy_or_fill(char *to, const char *from,
                                                               const axis *axes, size_t bytes) {
  const size_t row_bytes = (size_t)axes[0].size * bytes;
  if (!axes[0].from && axes[0].to == (int64_t)bytes && row_bytes >= 64) {
    fill_plane(to, from, axes[1], row_bytes, bytes);
  } else {
    copy_plane(to, from, axes[1], axes[0], bytes);
  }
}

/* `axes` is innermost first, and has at least two. */
static void copy_axes(char *to, const char *from, const axis *axes, int count, size_t bytes) {
  if (count > 2) {
    const axis outer = axes[count - 1];
    for (int64_t i = 0; i < outer.size; i++) {
      copy_axes(to + i * outer.to, from + i * outer.from, axes, count - 1, bytes);
    }
    return;
  }
  switch (bytes) {
    case 1: copy_or_fill(to, from, axes, 1); break;
    case 2: copy_or_fill(to, from, axes, 2); break;
    case 4: copy_or_fill(to, from, axes, 4); break;
    case 8: copy_or_fill(to, from, axes, 8); break;
    default: copy_plane(to, from, axes[1], axes[0], bytes);
  }
}

void opw_tensor_copy(const opw_tensor *to, const opw_tensor *from) {
  if (is_empty(to)) return;
  int64_t to_steps[OPW_MAX_RANK];
  int64_t from_steps[OPW_MAX_RANK];
  byte_steps(to, to_steps);
  byte_steps(from, from_steps);
  axis axes[OPW_MAX_RANK];
  int count = 0;
  int64_t bytes = opw_dtypes[to->dtype].size; /* grows over the axes that are dense in both */
  for (int i = to->rank - 1; i >= 0; i--) {
    const axis next = {to->shape[i], to_steps[i], from_steps[i]};
    if (next.size == 1) continue;
    if (count == 0 && next.to == bytes && next.from == bytes) {
      bytes *= next.size;
    } else {
      axes[count++] = next;
    }
  }
  while (count < 2) axes[count++] = (axis){1, 0, 0};
  copy_axes(to->data, from->data, axes, count, (size_t)bytes);
}

/* The bytes that a tensor touches, leaving out the axes whose step is a multiple of `pitch`. */
static opw_span footprint(const opw_tensor *tensor, const int64_t *steps, int64_t pitch) {
  opw_span bytes = {(intptr_t)tensor->data, opw_dtypes[tensor->dtype].size};
  for (int i = 0; i < tensor->rank; i++) {
    if (pitch && steps[i] % pitch == 0) continue;
    const int64_t reach = steps[i] * (tensor->shape[i] - 1);
    if (reach < 0) bytes.start += reach;
    bytes.length += llabs(reach);
  }
  return bytes;
}

opw_span opw_span_of(const opw_tensor *tensor) {
  int64_t steps[OPW_MAX_RANK];
  byte_steps(tensor, steps);
  return footprint(tensor, steps, 0);
}

bool opw_is_permuted(const opw_tensor *tensor) {
  int64_t elements = 1;
  for (int i = 0; i < tensor->rank; i++) {
    if (tensor->shape[i] > 1 && tensor->strides && tensor->strides[i] < 0) return false;
    elements *= tensor->shape[i];
  }
  return !opw_may_repeat(tensor) &&
         opw_span_of(tensor).length == elements * opw_dtypes[tensor->dtype].size;
}

bool opw_may_overlap(const opw_tensor *a, const opw_tensor *b) {
  if (is_empty(a) || is_empty(b)) return false;
  int64_t a_steps[OPW_MAX_RANK];
  int64_t b_steps[OPW_MAX_RANK];
  byte_steps(a, a_steps);
  byte_steps(b, b_steps);
  opw_span x = footprint(a, a_steps, 0);
  opw_span y = footprint(b, b_steps, 0);
  if (x.start >= y.start + y.length || y.start >= x.start + x.length) return false;
  /* They are apart if they are apart modulo any one of their steps. */
  for (int i = 0; i < a->rank + b->rank; i++) {
    const int64_t pitch = llabs(i < a->rank ? a_steps[i] : b_steps[i - a->rank]);
    if (pitch == 0) continue;
    x = footprint(a, a_steps, pitch);
    y = footprint(b, b_steps, pitch);
    const int64_t gap = ((y.start - x.start) % pitch + pitch) % pitch;
    if (gap >= x.length && gap + y.length <= pitch) return false;
  }
  return true;
}

bool opw_may_repeat(const opw_tensor *tensor) {
  if (!tensor->strides || is_empty(tensor)) return false;
  /* Each axis must step past everything that the axes with shorter steps reach. */
  for (int i = 0; i < tensor->rank; i++) {
    if (tensor->shape[i] == 1) continue;
    int64_t reach = 0;
    for (int j = 0; j < tensor->rank; j++) {
      if (j == i || llabs(tensor->strides[j]) > llabs(tensor->strides[i])) continue;
      reach += llabs(tensor->strides[j]) * (tensor->shape[j] - 1);
    }
    if (llabs(tensor->strides[i]) <= reach) return true;
  }
  return false;
}
