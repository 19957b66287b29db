"""Loops that people write, and some that once went wrong. trial.py tries each on rows of its data.

Each is the work of one row, which fills y and may set `result`. `t` is 8 * N numbers of scratch.
"""

import random_kernels

HELPERS = (
    random_kernels.HELPERS
    + """
typedef struct { int64_t at[2]; T_acc weight[2]; } tap;
typedef struct { tap across; struct { T gain; } extra[2]; } taps;
static inline tap tap_at(T_acc place, int64_t n) {
  const int64_t low = (int64_t)fmin(fabs(place), (T_acc)(n - 1));
  tap made;
  made.at[0] = low, made.at[1] = low + 1 < n ? low + 1 : low;
  made.weight[1] = fabs(place) - low, made.weight[0] = 1 - made.weight[1];
  return made;
}
static inline T_acc sigmoid(T_acc v) { return 1 / (1 + exp(-v)); }
static inline T_acc log_add(T_acc p, T_acc q) {
  if (p == -INFINITY) return q;
  if (q == -INFINITY) return p;
  return fmax(p, q) + log1p(exp(-fabs(p - q)));
}
static inline opw_status check_row(const opw_context *ctx, const uint8_t *q, int64_t n, int mode) {
  for (int64_t i = 0; i < n; i++)
    if (mode == 3 && q[i] == 0) return opw_fail(ctx, "all %ld or %lld", (long)i, (long long)n);
  return OPW_OK;
}
"""
)

IDIOMS = {
    "counts_down_to_nothing": """
        for (long i = N; i--;) y[i] = x[i] * w[i];
        for (size_t i = N / 2; i--;) y[i] += x[i + 1];""",
    "pairs": """
        y[N - 1] = 0;
        for (int64_t i = 0; i < N / 2; i++) {
          y[2 * i + 1] = x[2 * i] * w[i];
          y[2 * i] = x[2 * i + 1] - w[i];
        }""",
    "rope": """
        y[N - 1] = x[N - 1];
        for (int i = 0; i + 1 < N; i += 2) {
          const T_acc angle = r * pow((T_acc)100, -(T_acc)i / N) + w[i];
          y[i] = x[i] * cos(angle) - x[i + 1] * sin(angle);
          y[i + 1] = x[i] * sin(angle) + x[i + 1] * cos(angle);
        }""",
    "attention": """
        T_acc most = -INFINITY, total = 0;
        memset(y, 0, N * sizeof *y);
        for (int64_t j = 0; j <= r % N; j++) {
          T_acc score = 0;
          for (int64_t d = 0; d < N; d++) score += x[d] * a->z[j * N + d] / 8;
          const T_acc next = score > most ? score : most, shrink = exp(most - next);
          const T_acc share = exp(score - next);
          for (int64_t d = 0; d < N; d++) y[d] = y[d] * shrink + share * a->z[d * N + j];
          total = total * shrink + share, most = next;
        }
        for (int64_t d = 0; d < N; d++) y[d] /= total;""",
    "interpolation": """
        taps *all = opw_scratch(ctx, sizeof(taps) * N);
        if (all == 0) return opw_fail(ctx, "out of memory");
        for (int64_t i = 0; i < N; i++) {
          all[i].across = tap_at(w[i] * 3, N);
          all[i].extra[1].gain = w[i];
        }
        taps *next = all;
        for (int64_t i = 0; i < N; i++, next++) {
          const tap one = next->across;
          T_acc sum = 0;
          for (int j = 0; j < 2; j++) sum += one.weight[j] * x[one.at[j]];
          y[i] = sum * next->extra[1].gain;
        }""",
    "pooling": """
        for (int64_t o = 0; o < N; o++) {
          int64_t start = o * 2 - 1, end = start + 3;
          start = start < 0 ? 0 : start;
          if (end > N) end = N;
          T_acc best = -2;
          for (int64_t i = start; i < end; i++) if (x[i] > best) best = x[i];
          y[o] = best;
        }""",
    "groups": """
        const int64_t size = a->mode + 2;
        for (int64_t first = 0; first < N; first += size) {
          const int64_t count = N - first < size ? N - first : size;
          double sum = 0, squares = 0;
          for (int64_t i = 0; i < count; i++) {
            sum += x[first + i];
            squares += (double)x[first + i] * x[first + i];
          }
          const double mean = sum / count, spread = fabs(squares / count - mean * mean);
          for (int64_t i = first; i < first + count; i++)
            y[i] = (x[i] - mean) / sqrt(spread + 0.1) * w[i];
        }""",
    "lstm": """
        T_acc *h = t, *c = t + N, *gates = t + 2 * N;
        for (int64_t i = 0; i < N; i++) h[i] = c[i] = 0;
        for (int step = 0; step < 3; step++) {
          for (int64_t i = 0; i < N; i++) {
            gates[i] = x[i];
            for (int64_t j = 0; j < N; j++) gates[i] += a->z[i * N + j] * h[j] / 8;
          }
          for (int64_t i = 0; i < N; i++) {
            c[i] = sigmoid(gates[i]) * c[i] + sigmoid(w[i]) * tanh(gates[i]);
            h[i] = tanh(c[i]);
          }
        }
        for (int64_t i = 0; i < N; i++) y[i] = h[i];""",
    "filter": """
        T_acc past[2] = {0, 0};
        for (int64_t i = 0; i < N; i++) {
          const T_acc out = w[0] * x[i] + past[0];
          past[0] = past[1] + w[N - 1] / 4 * out;
          past[1] = x[i] - out / 4;
          y[i] = out + (i > 0 ? y[i - 1] / 2 : 0);
        }""",
    "alignment": """
        T_acc *before = t, *now = opw_scratch(ctx, N * sizeof *now);
        if (!now) return opw_fail(ctx, "out of memory");
        for (int64_t i = 0; i < N; i++) before[i] = i < 2 ? x[i] : -INFINITY;
        for (int step = 1; step < 5; step++) {
          for (int64_t i = 0; i < N; i++) {
            T_acc sum = before[i];
            if (i > 0) sum = log_add(sum, before[i - 1]);
            if (i > 1 && at[i] != at[i - 2]) sum = log_add(sum, before[i - 2]);
            now[i] = sum + w[at[i]];
          }
          T_acc *old = before;
          before = now;
          now = old;
        }
        for (int64_t i = 0; i < N; i++) y[i] = exp(before[i] / 8);""",
    "segments": """
        for (int64_t i = 0; i < N; i++) {
          y[i] = 0;
          for (int32_t j = at[i]; j < at[(i + 1) % N]; ++j) y[i] += x[j] * w[at[j]];
        }""",
    "histogram": """
        int counts[16] = {0};
        T_acc sums[16];
        memset(sums, 0, sizeof sums);
        for (size_t i = 0; i < (size_t)N; i++) counts[q[i] >> 4]++, sums[q[i] >> 4] += x[i];
        for (unsigned i = 0; i < N; i++) y[i] = sums[i & 15] * counts[i & 15];""",
    "walk": """
        const T *from = x, *end = x + N;
        T *to = y;
        __builtin_prefetch(from + N, 0);
        while (from != end) *to++ = *from++ * 2;
        for (const T *p = w; p < w + N; p++) result += *p;""",
    "sort": """
        for (int64_t i = 0; i < N; i++) {
          int64_t j = i;
          while (j > 0 && y[j - 1] < x[i]) {
            y[j] = y[j - 1];
            j--;
          }
          y[j] = x[i];
        }""",
    "search": """
        for (int64_t i = 0; i < N; i++) {
          int64_t low = 0, high = N - 1;
          while (low < high) {
            const int64_t middle = (low + high) / 2;
            if (w[middle] < x[i]) low = middle + 1; else high = middle;
          }
          y[i] = x[i] * w[low];
        }""",
    "butterflies": """
        for (int64_t i = 0; i < N; i++) y[i] = x[i];
        for (int64_t half = 1; half < N; half *= 2)
          for (int64_t first = 0; first + 2 * half <= N; first += 2 * half)
            for (int64_t i = first; i < first + half; i++) {
              const T_acc p = y[i], q = y[i + half];
              y[i] = p + q, y[i + half] = p - q;
            }""",
    "status": """
        const opw_status status = check_row(ctx, q, N, (int)a->mode);
        if (status != OPW_OK) return status;
        T_acc last;
        for (int64_t i = 0; i < N; i++) {
          y[i] = i ? x[i] - last : 0;
          last = x[i];
        }""",
    "falling": """
        for (size_t i = N; i-- > 0;) t[i] = x[i];
        for (int64_t i = 0; i < N; i++) y[i] = t[(N - 1 - i + a->k) % N] * sqrt(2 + w[i]);""",
    "unbounded": """
        const size_t limit = a->mode ? (size_t)-1 : (size_t)N;
        for (size_t i = 0; i < limit; i++) {
          if (i == (size_t)N) break;
          y[i] = x[i];
        }
        const int64_t last = a->mode ? 9223372036854775807 : N;
        for (int64_t i = 0; i <= last && i < N; i++) result += x[i] * w[i];
        for (int64_t i = 0; i < N; i++) t[i] = w[i] * x[i];
        result += t[0];""",
    "inplace": """
        if (x != y) memcpy(y, x, N * sizeof *y);
        for (int64_t i = 0; i < N; i++) y[i] = ldexp(y[i], q[i] % 5 - 2) + logb(3 + w[i]);
        result = x[0];""",
    "unordered": """
        T_acc most = NAN;
        int64_t place = -1;
        for (int64_t i = 0; i < (N > 2 ? N : 1); i++)
          if ((x[i] > most) | (most != most)) most = x[i], place = i;
        for (int64_t i = 0; i < N; i++) y[i] = w[i] * place;""",
    "centred": """
        for (int64_t i = -16; i < N - 16; i++) y[i + 16] = x[i + 16] * i;
        for (int i = -19; i <= 19; i++) result += i > -N && i < N ? x[i < 0 ? -i : i] : i;
        for (int64_t i = a->mode ? -20 : -17; i < 0; i++) result += w[-i % N];""",
    "roomy": """
        for (int64_t i = 0; i < N; i++) {
          T_acc many[16 * N + 7000];
          for (int j = 0; j < 40; j++) many[j] = (j ? many[j - 1] / 2 : 0) + x[i] / (j + 1);
          const int64_t far = a->k * 100000000;
          y[i] = (x[i] > 0) & (a->k == 0) ? many[far + 39] : many[3];
        }""",
}


class Idiom(random_kernels.Kernel):
    helpers = HELPERS

    def __init__(self, name):
        self.seed, self.name, self.grad, self.other_type = 0, f"k{name}", "auto", "f32"
        self.strict = self.strided = self.summed = False
        self.in_place = name == "inplace"
        self.sliced = True
        self.libm = any(word in IDIOMS[name] for word in (" exp", "(exp", "cos", "tanh"))
        self.text = f"""OPW_KERNEL({self.name}) {{
  const int64_t N = a->N;
  const T *w = a->w;
  T_acc *t = opw_scratch(ctx, 8 * N * sizeof *t);
  if (!t) return opw_fail(ctx, "out of memory");
  for (int64_t r = ctx->begin; r < ctx->end; r++) {{
    const T *x = a->x + r * N;
    const int32_t *at = a->at + r * N;
    const uint8_t *q = a->q + r * N;
    T *y = a->y + r * N;
    T_acc result = 0;{IDIOMS[name]}
    a->s[r] = result;
    a->h[r] = 0;
  }}
  return OPW_OK;
}}
"""
