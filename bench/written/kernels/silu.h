/* x * sigmoid(x), and its derivative. */
#pragma once

static inline T_vec silu(T_vec x) { return x / (1 + opw_vexp(-x)); }

static inline T_vec silu_slope(T_vec x) {
  const T_vec sigmoid = 1 / (1 + opw_vexp(-x));
  return sigmoid * (1 + x * (1 - sigmoid));
}
