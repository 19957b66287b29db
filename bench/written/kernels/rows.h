/* Walking along a row, a vector at a time. */
#pragma once

enum { AHEAD = 2048 / sizeof(T) }; /* fetching early keeps memory busy during the arithmetic */

/* Runs the block for each vector of `count` elements. It starts at `i` and has `n` of them, which
 * is a constant in all but the last. */
#define EACH_VECTOR(count, ...)                    \
  do {                                             \
    int64_t i = 0;                                 \
    for (; i + T_lanes <= (count); i += T_lanes) { \
      const int64_t n = T_lanes;                   \
      __VA_ARGS__                                  \
    }                                              \
    if (i < (count)) {                             \
      const int64_t n = (count)-i;                 \
      __VA_ARGS__                                  \
    }                                              \
  } while (0)

static inline void add_to(T_acc *sums, T_vec v, int64_t n) {
  opw_vstore_first(sums, opw_vload_first(sums, n) + v, n);
}

static inline void widen(T_acc *to, const T *from, int64_t count) {
  EACH_VECTOR(count, { opw_vstore_first(to + i, opw_vload_first(from + i, n), n); });
}

static inline void narrow(T *to, const T_acc *from, int64_t count) {
  EACH_VECTOR(count, { opw_vstore_first(to + i, opw_vload_first(from + i, n), n); });
}

/* v, with 0 in the lanes from n on. */
static inline T_vec first_lanes(T_vec v, int64_t n) {
  for (int64_t lane = n; lane < T_lanes; lane++) v[lane] = 0;
  return v;
}
