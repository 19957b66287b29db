#include "edges.h"

#define IS(name) (strcmp(a->which, #name) == 0)
#define EACH for (int64_t i = 0; i < a->D; i++)

OPW_KERNEL(edges) {
  for (int64_t r = ctx->begin; r < ctx->end; r++) {
    const float *x = a->x + r * a->D;
    const float *mask = a->mask + r * a->D;
    float *y = a->y + r * a->D;
    float most = -INFINITY;
    float sum = 0;
    if (IS(sigmoid)) {
      EACH y[i] = 1 / (1 + expf(-x[i]));
    } else if (IS(softplus)) {
      EACH y[i] = x[i] > 20 ? x[i] : log1pf(expf(x[i]));
    } else if (IS(softmax)) {
      EACH most = fmaxf(most, x[i] + mask[i]);
      EACH sum += expf(x[i] + mask[i] - most);
      EACH y[i] = expf(x[i] + mask[i] - most) / sum;
    } else if (IS(length) || IS(unit)) {
      EACH sum += x[i] * x[i];
      const float length = sqrtf(sum);
      EACH y[i] = IS(length) ? length : x[i] / fmaxf(length, 1e-6F);
    } else if (IS(rounded)) {
      EACH y[i] = opw_with_derivative(rintf(x[i]), x[i], 2.0F);
    } else {
      EACH y[i] = x[i] * opw_detach(x[i]);
    }
  }
  return OPW_OK;
}
