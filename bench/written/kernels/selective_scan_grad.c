#include "selective_scan_grad.h"

#include "rows.h"

/* One step's values for a vector of states. B and C are transposed into these once for a batch. */
typedef struct {
  T_vec B, C, d_B, d_C;
} projection;

typedef struct {
  T_vec decay, kept; /* kept is the last state times decay */
} history;

typedef struct {
  T_acc *u, *delta, *d_y, *d_u, *d_delta;
  history *past;
} channel;

/* Runs a vector of states forward and then back, and gives the gradient of their A. */
static T_vec there_and_back(channel c, projection *p, T_vec A, int64_t L) {
  T_vec h = {0};
  for (int64_t t = 0; t < L; t++) {
    const T_vec decay = opw_vexp(c.delta[t] * A);
    c.past[t] = (history){decay, decay * h};
    h = decay * h + c.delta[t] * c.u[t] * p[t].B;
    p[t].d_C += c.d_y[t] * h;
  }
  T_vec d_h = {0};
  T_vec d_A = {0};
  for (int64_t t = L - 1; t >= 0; t--) {
    const T_acc u = c.u[t];
    const T_acc delta = c.delta[t];
    d_h += c.d_y[t] * p[t].C;
    const T_vec d_exponent = d_h * c.past[t].kept;
    const T_acc d_input = opw_vreduce_sum(d_h * p[t].B);
    p[t].d_B += delta * u * d_h;
    d_A += delta * d_exponent;
    c.d_u[t] += d_input * delta;
    c.d_delta[t] += d_input * u + opw_vreduce_sum(d_exponent * A);
    d_h *= c.past[t].decay;
  }
  return d_A;
}

static void differentiate(const opw_args *a, channel c, projection *p, int64_t r) {
  const int64_t L = a->L;
  const int64_t d = r % a->nd;
  const T_acc skip = a->D[d];
  T_vec d_skip = {0};
  widen(c.u, a->u + r * L, L);
  widen(c.delta, a->delta + r * L, L);
  widen(c.d_y, a->d_y + r * L, L);
  EACH_VECTOR(L, {
    const T_vec d_y = opw_vload_first(c.d_y + i, n);
    d_skip += d_y * opw_vload_first(c.u + i, n);
    opw_vstore_first(c.d_u + i, d_y * skip, n);
    opw_vstore_first(c.d_delta + i, (T_vec){0}, n);
  });
  a->d_D[d] += opw_vreduce_sum(d_skip);
  for (int64_t n = 0; n < a->N; n += T_lanes, p += L) {
    const T_vec A = opw_vload_first(a->A + d * a->N + n, a->N - n);
    add_to(a->d_A + d * a->N + n, there_and_back(c, p, A, L), a->N - n);
  }
  narrow(a->d_u + r * L, c.d_u, L);
  narrow(a->d_delta + r * L, c.d_delta, L);
}

OPW_KERNEL(selective_scan_grad) {
  const int64_t L = a->L;
  const int64_t N = a->N;
  const size_t bytes = (N + T_lanes - 1) / T_lanes * L * sizeof(projection);
  projection *p = opw_scratch(ctx, bytes);
  history *past = opw_scratch(ctx, L * sizeof *past);
  T_acc *rows = opw_scratch(ctx, 5 * L * sizeof *rows);
  if (!p || !past || !rows) return opw_fail(ctx, "out of memory");
  const channel c = {rows, rows + L, rows + 2 * L, rows + 3 * L, rows + 4 * L, past};
  for (int64_t r = ctx->begin; r < ctx->end;) {
    const int64_t b = r / a->nd;
    memset(p, 0, bytes);
    for (int64_t n = 0; n < N; n++) {
      for (int64_t t = 0; t < L; t++) {
        p[n / T_lanes * L + t].B[n % T_lanes] = opw_load(a->B + (b * N + n) * L + t);
        p[n / T_lanes * L + t].C[n % T_lanes] = opw_load(a->C + (b * N + n) * L + t);
      }
    }
    for (; r < ctx->end && r / a->nd == b; r++) differentiate(a, c, p, r);
    for (int64_t n = 0; n < N; n++) {
      for (int64_t t = 0; t < L; t++) {
        a->d_B[(b * N + n) * L + t] += p[n / T_lanes * L + t].d_B[n % T_lanes];
        a->d_C[(b * N + n) * L + t] += p[n / T_lanes * L + t].d_C[n % T_lanes];
      }
    }
  }
  return OPW_OK;
}
