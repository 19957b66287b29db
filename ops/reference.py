"""What each operator should compute, in NumPy. In-place operators return what they would write."""

# ruff: noqa: N803 (selective_scan has the capitals of Mamba)
import math

import numpy as np


def _wide(x):
    return np.asarray(x).astype(np.float64)


def _silu(x):
    return x / (1 + np.exp(-x))


def _best_first(x, largest=True):
    """Sorts the last axis: NaN is largest, and the first of equals leads."""
    return np.lexsort((-x, ~np.isnan(x)) if largest else (x,))


def rms_norm(x, weight, eps=1e-6):
    x = _wide(x)
    mean = np.sum(x * x, -1, keepdims=True) / max(x.shape[-1], 1)
    return x / np.sqrt(mean + eps) * _wide(weight)


def fused_add_rms_norm(x, residual, weight=None, eps=1e-6):
    total = (_wide(x) + _wide(residual)).astype(x.dtype)
    return rms_norm(total, 1 if weight is None else weight, eps), total


def layer_norm(x, weight=None, bias=None, eps=1e-5):
    centred = _wide(x) - np.sum(_wide(x), -1, keepdims=True) / max(x.shape[-1], 1)
    y = rms_norm(centred, 1 if weight is None else weight, eps)
    return y if bias is None else y + _wide(bias)


def cross_entropy(logits, target, weight=None, ignore_index=-100, label_smoothing=0.0):
    x, classes = _wide(logits), logits.shape[-1]
    x = x - x.max(-1, keepdims=True, initial=-np.inf)
    losses = np.log(np.exp(x).sum(-1, keepdims=True)) - x
    losses *= 1 if weight is None else _wide(weight)
    loss = np.sum(losses, -1, where=np.arange(classes) == target[..., None])
    if label_smoothing and classes:
        loss = (1 - label_smoothing) * loss + label_smoothing * losses.mean(-1)
    return np.where(target == ignore_index, 0, loss)


def silu_and_mul(x):
    gate, up = np.split(_wide(x), 2, -1)
    return _silu(gate) * up


def apply_rotary_emb(x, cos, sin, interleaved=False):
    y, cos, sin = _wide(x), _wide(cos)[..., None, :], _wide(sin)[..., None, :]
    pairs = np.arange(cos.shape[-1])
    first, second = (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
    u, v = y[..., first], y[..., second]
    y[..., first], y[..., second] = u * cos - v * sin, v * cos + u * sin
    return y


def rotary_embedding(positions, query, key, cos_sin_cache, head_size, is_neox=True):
    cos, sin = np.split(cos_sin_cache[positions], 2, -1)

    def rotated(x):
        heads = x.reshape(*x.shape[:-1], x.shape[-1] // head_size, head_size)
        return apply_rotary_emb(heads, cos, sin, not is_neox).reshape(x.shape)

    return rotated(query), None if key is None else rotated(key)


def selective_scan(
    u,
    delta,
    A,
    B,
    C,
    D=None,
    z=None,
    delta_bias=None,
    delta_softplus=False,
    return_last_state=False,
):
    u, delta = _wide(u), _wide(delta) + (0 if delta_bias is None else _wide(delta_bias)[:, None])
    delta = np.logaddexp(0, delta) if delta_softplus else delta
    y = np.zeros(u.shape) if D is None else _wide(D)[:, None] * u
    state = np.zeros((len(u), *A.shape))
    for t in range(u.shape[-1]):
        step = delta[..., t, None]
        state = np.exp(step * A) * state + step * u[..., t, None] * _wide(B[:, None, :, t])
        y[..., t] += np.sum(state * _wide(C[:, None, :, t]), -1)
    return y if z is None else y * _silu(_wide(z)), state if return_last_state else None


def causal_conv1d(
    x,
    weight,
    bias=None,
    seq_idx=None,
    initial_states=None,
    return_final_states=False,
    activation="none",
):
    (batch, channels, length), width = x.shape, weight.shape[1]
    past = np.zeros((batch, channels, width - 1)) if initial_states is None else initial_states
    steps = np.concatenate([_wide(past), _wide(x)], -1)
    ids = np.zeros((batch, length)) if seq_idx is None else seq_idx
    sequence = np.cumsum(np.diff(ids, prepend=ids[:, :1]) != 0, -1)
    earlier = np.pad(sequence, ((0, 0), (width - 1, 0)))
    y = np.zeros(x.shape) + (0 if bias is None else _wide(bias)[:, None])
    for j in range(width):
        seen = (earlier[:, j : j + length] == sequence)[:, None]
        y += _wide(weight)[:, j, None] * np.where(seen, steps[..., j : j + length], 0)
    y = np.where(ids[:, None] < 0, 0, _silu(y) if activation == "silu" else y)
    return y, steps[..., length:] if return_final_states else None


def sparse_lengths_weighted_sum(data, weights, indices, lengths):
    y = np.zeros((len(lengths), *data.shape[1:]))
    rows = (_wide(data[indices]).T * _wide(weights)).T
    np.add.at(y, np.repeat(np.arange(len(lengths)), lengths), rows)
    return y


def segment_csr(src, indptr, reduce="sum"):
    axis = indptr.ndim - 1
    indptr = np.broadcast_to(indptr, (*src.shape[:axis], indptr.shape[-1]))
    y = np.zeros((*src.shape[:axis], indptr.shape[-1] - 1, *src.shape[axis + 1 :]))
    arg = np.full(y.shape, src.shape[axis]) if reduce in ("min", "max") else None
    for *batch, m in np.ndindex(y.shape[: axis + 1]):
        start, end = indptr[tuple(batch)][m : m + 2]
        segment = _wide(src[tuple(batch)][start:end])
        if start < end:
            y[(*batch, m)] = getattr(segment, reduce)(0)
            if arg is not None:
                arg[(*batch, m)] = start + getattr(segment, f"arg{reduce}")(0)
    return y, arg


def topk(x, k, dim=-1, largest=True):
    order = _best_first(np.moveaxis(_wide(x), dim, -1), largest)
    indices = np.moveaxis(order[..., :k], -1, dim)
    return np.take_along_axis(x, indices, dim), indices


def nms(boxes, scores, iou_threshold=0.5):
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], 1)
    left, keep = _best_first(scores), []
    while len(left):
        best, left = left[0], left[1:]
        keep.append(best)
        low = np.maximum(boxes[best, :2], boxes[left, :2])
        high = np.minimum(boxes[best, 2:], boxes[left, 2:])
        shared = np.prod(np.maximum(high - low, 0), 1)
        left = left[~(_wide(shared / (areas[best] + areas[left] - shared)) > iou_threshold)]
    return np.array(keep, np.int64)


def _resample(x, low, high, bins, sampling_ratio, aligned):
    """The mean of each bin's linear samples along the last axis, which becomes the second."""
    size, (low, high) = x.shape[-1], (low - 0.5, high - 0.5) if aligned else (low, high)
    step = (high - low if aligned else max(high - low, type(low)(1))) / bins
    samples = sampling_ratio if sampling_ratio > 0 else math.ceil(step)
    if samples <= 0 or size == 0:
        return np.zeros((len(x), bins, x.shape[1]))
    at = low + step * (np.arange(bins)[:, None] + (np.arange(samples) + 0.5) / samples)
    inside = np.clip(at, 0, size - 1)
    below, share = inside.astype(int), inside % 1
    above = np.where(share > 0, x[..., np.minimum(below + 1, size - 1)], 0)
    values = np.where((at >= -1) & (at <= size), x[..., below] * (1 - share) + above * share, 0)
    return values.mean(-1).swapaxes(1, 2)


def roi_align(x, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False):
    y = np.zeros((len(rois), x.shape[1], *output_size))
    # As in torchvision, the regions' precision decides the number of samples.
    for k, roi in enumerate(
        rois.astype(np.promote_types(rois.dtype, np.float32)) if y.size else ()
    ):
        x1, y1, x2, y2 = roi[1:] * float(spatial_scale)
        columns = _resample(_wide(x[int(roi[0])]), x1, x2, output_size[1], sampling_ratio, aligned)
        y[k] = _resample(columns, y1, y2, output_size[0], sampling_ratio, aligned)
    return y
