"""The layer as mathematics: its parameters, its cache and the right answer, with no kernel in sight."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from gpuprof.suite import Array
from reference_kernels import e4m3
from reference_kernels.attention.workload import HEAD_SIZE

GROUP = 4  # query heads for each head of keys and values
EPSILON = 1e-5
_ROPE_BASE = 500_000
# Flat logits would average a long cache away, and the output would show neither a fault nor FP8's error.
_LOGIT_SPREAD = 3


@dataclass(frozen=True)
class Model:
    """Arrays are drawn anew from fixed seeds, so that a variant's peak memory holds only its own copies.

    They are FP32 arrays of BF16 values.
    """

    xp: Any
    heads: int
    hidden: int  # the MLP's width
    sequences: int
    tokens: int  # new in each sequence
    positions: int  # in each sequence, the new ones included

    @property
    def width(self) -> int:
        return self.heads * HEAD_SIZE

    @property
    def key_heads(self) -> int:
        return self.heads // GROUP

    @property
    def rows(self) -> int:
        return self.sequences * self.tokens

    @property
    def cache_shape(self) -> tuple[int, int, int, int]:
        """A sequence's heads of keys come before its heads of values."""
        return self.sequences, 2 * self.key_heads, self.positions, HEAD_SIZE

    @property
    def weight_shapes(self) -> dict[str, tuple[int, int]]:
        """Outputs and inputs. Gate and up are one matrix, the gate's rows first."""
        return {
            "qkv": (self.width + 2 * self.key_heads * HEAD_SIZE, self.width),
            "output": (self.width, self.width),
            "gate_up": (2 * self.hidden, self.width),
            "down": (self.width, self.hidden),
        }

    def input(self) -> Array:
        """Its rows differ in size, so that the first norm has something to do."""
        sizes = self.xp.exp2(self.xp.linspace(-1, 1, self.rows))[:, None]
        return _rounded(self._normal("input", self.rows, self.width) * sizes)

    def weights(self, name: str) -> Array:
        outputs, inputs = self.weight_shapes[name]
        weights = self._normal(name, outputs, inputs) / inputs**0.5
        if name == "qkv":
            weights[: self.width] *= _LOGIT_SPREAD
        return _rounded(weights)

    def gains(self, name: str) -> Array:
        """Of the RMSNorm before that product."""
        return _rounded(1 + self._normal(f"gains of {name}", self.width) / 8)

    def caches(self) -> Iterator[Array]:
        """Each sequence's, before the step overwrites its last `tokens` positions."""
        generator = self._generator("cache")
        for _ in range(self.sequences):
            yield _rounded(generator.standard_normal(self.cache_shape[1:], self.xp.float32))

    def turns(self) -> Array:
        """[token][pair]: the cosine and the sine of RoPE's angles."""
        xp = self.xp
        rates = _ROPE_BASE ** -(xp.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
        angles = xp.arange(self.positions - self.tokens, self.positions)[:, None] * rates
        return xp.stack([xp.cos(angles), xp.sin(angles)], axis=2).astype("float32")

    def output(self, fp8_cache: bool = False) -> Array:
        """In FP32 throughout. A prompt attends to its keys before they are cached, as a server's does."""
        x = self.input()
        qkv = self._normed_product(x, "qkv").reshape(self.sequences, self.tokens, -1, HEAD_SIZE)
        rounds = fp8_cache and self.positions > self.tokens
        sequences = zip(qkv, self.caches(), strict=True)
        attended = self.xp.concatenate([self._attend(*sequence, rounds) for sequence in sequences])
        x = x + attended @ self.weights("output").T
        gate, up = self.xp.split(self._normed_product(x, "gate_up"), 2, axis=1)
        return x + gate / (1 + self.xp.exp(-gate)) * up @ self.weights("down").T

    def _normed_product(self, x: Array, name: str) -> Array:
        normed = x / self.xp.sqrt((x * x).mean(axis=1, keepdims=True) + EPSILON) * self.gains(name)
        return normed @ self.weights(name).T

    def _attend(self, qkv: Array, cache: Array, in_fp8: bool) -> Array:
        xp, (cos, sin), heads = self.xp, self.turns().transpose(2, 0, 1), qkv.transpose(1, 0, 2).copy()
        turned = heads[: self.heads + self.key_heads]
        x, y = turned[..., ::2].copy(), turned[..., 1::2].copy()
        turned[..., ::2], turned[..., 1::2] = x * cos - y * sin, x * sin + y * cos

        cache[:, -self.tokens :] = heads[self.heads :]
        keys, values = xp.split(e4m3.decode(xp, e4m3.encode(xp, cache)) if in_fp8 else cache, 2)
        queries = heads[: self.heads].reshape(self.key_heads, -1, HEAD_SIZE)
        logits = queries @ keys.transpose(0, 2, 1) / HEAD_SIZE**0.5
        own = xp.tile(xp.arange(self.positions - self.tokens, self.positions), GROUP)
        xp.copyto(logits, -xp.inf, where=own[:, None] < xp.arange(self.positions))
        weights = xp.exp(logits - logits.max(axis=2, keepdims=True))
        attended = weights @ values / weights.sum(axis=2, keepdims=True)
        return attended.reshape(self.heads, self.tokens, -1).transpose(1, 0, 2).reshape(self.tokens, -1)

    def _normal(self, name: str, *shape: int) -> Array:
        return self._generator(name).standard_normal(shape, self.xp.float32)

    def _generator(self, name: str) -> Any:
        return self.xp.random.default_rng(crc32(name.encode()))


def _rounded(values: Array) -> Array:
    return values.astype("float32", copy=False).astype("bfloat16").astype("float32")
