"""Queries, keys and values, and the right answer."""

from typing import Any

from gpuprof.suite import Array, Gpu, Workload

HEAD_SIZE = 128
_SCORES_AT_ONCE = 2**26  # bounds the reference's memory
_SINK = 12  # the first key's lead in logits
_OUTLIER_EVERY, _OUTLIER_GAIN = 251, 3  # a prime, so that outliers fall on every place in a tile


def prepare(
    gpu: Gpu, batch: int, heads: int, tokens: int, causal: int, logit_spread: int = 1, rise: int = 0
) -> Workload:
    """The kernels treat each head of each sequence alike, so the arrays are [batch * heads][token][128]."""
    shape = (batch * heads, tokens, HEAD_SIZE)
    q = gpu.random(shape, "bfloat16", scale=logit_spread)
    k, v = gpu.random(shape, "bfloat16"), gpu.random(shape, "bfloat16")
    if rise:
        q, k = _as_if_trained(gpu.xp, q, k, rise)
    pairs = tokens * (tokens + 1) // 2 if causal else tokens**2
    return Workload(
        output=gpu.empty(shape, "bfloat16"),
        expected=lambda: attend(gpu.xp, q, k, v, bool(causal)),
        flops=4 * batch * heads * pairs * HEAD_SIZE,
        bytes=4 * q.nbytes,
        q=q,
        k=k,
        v=v,
        batch=batch,
        tokens=tokens,
        causal=causal,
    )


def _as_if_trained(xp: Any, q: Array, k: Array, rise: int) -> tuple[Array, Array]:
    """Gives the logits an attention sink, outlying keys and a maximum that keeps rising.

    The first channel carries the sink and the rise, and is itself an outlier, as a model's are. The rise
    goes from none in the first head, where the sink leads, to `rise` in the last, where the latest keys do.
    """
    heads, tokens, _ = q.shape
    offsets = xp.linspace(0, rise, heads)[:, None] * xp.linspace(0, 1, tokens)
    offsets[:, 0] = _SINK
    queries, keys = q.astype("float32"), k.astype("float32")
    keys[:, _OUTLIER_EVERY - 1 :: _OUTLIER_EVERY] *= _OUTLIER_GAIN
    queries[..., 0], keys[..., 0] = HEAD_SIZE**0.5, offsets
    return queries.astype(q.dtype), keys.astype(k.dtype)


def attend(xp: Any, q: Array, k: Array, v: Array, causal: bool) -> Array:
    """Attention in FP32 throughout, a few heads at a time."""
    heads, tokens, _ = q.shape
    out = xp.empty(q.shape, "float32")
    future = xp.arange(tokens)[:, None] < xp.arange(tokens)
    at_once = max(1, _SCORES_AT_ONCE // tokens**2)
    for first in range(0, heads, at_once):
        some = slice(first, first + at_once)
        queries, keys, values = (array[some].astype("float32") for array in (q, k, v))
        scores = queries / HEAD_SIZE**0.5 @ keys.transpose(0, 2, 1)
        if causal:
            xp.copyto(scores, -xp.inf, where=future)
        scores -= scores.max(axis=2, keepdims=True)
        xp.exp(scores, out=scores)
        out[some] = scores @ values / scores.sum(axis=2, keepdims=True)
    return out
