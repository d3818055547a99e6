"""A pre-norm encoder-decoder Transformer (Vaswani et al. 2017) with one tied embedding."""

import zlib
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from mixseq.translation import joining
from mixseq.translation.settings import Shape

Params = Any
# Keys [batch, heads, depth, length] and values [batch, heads, length, depth]: no step transposes.
Memory = tuple[jax.Array, jax.Array]


def scramble(bits: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser: a bijection of uint32 in which every bit affects every other."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


class Dropout(NamedTuple):
    """Dropout whose mask is a hash of each element's index: it fuses, where threefry is slow.

    Each row has a seed, so its mask is the same however a batch is sliced or shared out.
    """

    rate: jax.Array
    seed: jax.Array  # uint32, [rows]

    def fold(self, number: Any) -> "Dropout":
        """An independent dropout for each number."""
        return self._replace(seed=scramble(scramble(self.seed) + jnp.asarray(number, jnp.uint32)))

    def __call__(self, x: jax.Array) -> jax.Array:
        indices = jnp.arange(x[0].size, dtype=jnp.uint32).reshape(x.shape[1:])
        bits = scramble(indices * np.uint32(0x9E3779B1) + self.seed[:, None, None])
        kept = bits >= (self.rate * 2.0**32).astype(jnp.uint32)
        return jnp.where(kept, x * (1 / (1 - self.rate)), 0)


def sinusoids(length: int, width: int) -> np.ndarray:
    """The encoding of each position, [length, width]."""
    angles = np.outer(np.arange(length), np.geomspace(1, 1e-4, width // 2, endpoint=False))
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1, dtype=np.float32)


class Linear(nn.Module):
    """x W', with x flat and W as [out, in], whose gradient a CPU makes with no transposed copy."""

    features: int
    dtype: Any

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        start = nn.initializers.variance_scaling(0.5, "fan_avg", "uniform")
        kernel = self.param("kernel", start, (self.features, x.shape[-1]))
        flat = x.reshape(-1, x.shape[-1]).astype(self.dtype)
        return (flat @ kernel.astype(self.dtype).T).reshape(*x.shape[:-1], -1)


class _Part(nn.Module):
    shape: Shape
    dtype: Any = jnp.float32  # Of matrix products. Weights and the residual stream are float32.

    @nn.nowrap
    def dense(self, features: int) -> Linear:
        return Linear(features, self.dtype)

    @nn.nowrap
    def dropped(self, x: jax.Array, dropout: Dropout | None, site: str) -> jax.Array:
        if dropout is None:
            return x
        return dropout.fold(np.uint32(zlib.crc32(repr((self.path, site)).encode())))(x)


class Attention(_Part):
    """softmax(q k / sqrt(depth)) v, with keys and values made apart so that they can be kept."""

    def setup(self) -> None:
        self.query, self.key, self.value, self.out = (self.dense(self.shape.width) for _ in "qkvo")

    def remember(self, x: jax.Array) -> Memory:
        return self._split(self.key(x)).mT, self._split(self.value(x))

    def __call__(self, x: jax.Array, memory: Memory, mask: jax.Array) -> jax.Array:
        queries, (keys, values) = self._split(self.query(x)), memory
        logits = jnp.einsum("bhqd,bhdk->bhqk", queries * queries.shape[-1] ** -0.5, keys)
        weights = jax.nn.softmax(jnp.where(mask[:, None], logits.astype(jnp.float32), -1e9))
        self.sow("intermediates", "weights", weights)
        mixed = jnp.einsum("bhqk,bhkd->bhqd", weights.astype(self.dtype), values)
        return self.out(mixed.swapaxes(1, 2).reshape(x.shape))

    @nn.nowrap
    def _split(self, x: jax.Array) -> jax.Array:
        return x.reshape(*x.shape[:2], self.shape.heads, -1).swapaxes(1, 2)


class Layer(_Part):
    """Self-attention, attention to the source if there is one, and a feed-forward network."""

    def setup(self) -> None:
        self.own, self.cross = (Attention(self.shape, self.dtype) for _ in range(2))
        self.own_norm, self.cross_norm, self.feed_norm = (nn.RMSNorm() for _ in range(3))
        self.expand, self.contract = self.dense(self.shape.hidden), self.dense(self.shape.width)

    def __call__(
        self,
        x: jax.Array,
        mask: jax.Array,
        dropout: Dropout | None,
        source: tuple[Memory, jax.Array] | None = None,
        cache: Memory | None = None,
        at: jax.Array | int = 0,
    ) -> tuple[jax.Array, Memory]:
        normed = self.own_norm(x)
        memory = self.own.remember(normed)
        if cache is not None:
            write = jax.lax.dynamic_update_slice_in_dim
            memory = write(cache[0], memory[0], at, 3), write(cache[1], memory[1], at, 2)
        x += self.dropped(self.own(normed, memory, mask), dropout, "own")
        if source is not None:
            x += self.dropped(self.cross(self.cross_norm(x), *source), dropout, "cross")
        fed = self.contract(nn.relu(self.expand(self.feed_norm(x))))
        return x + self.dropped(fed, dropout, "feed"), memory


class Transformer(_Part):
    """Works on rows of packed examples, as `joining.join` makes them.

    It reads any of the `pieces`, and writes only the first `outputs` of them.
    """

    pieces: int = 0
    outputs: int | None = None

    def setup(self) -> None:
        start = nn.initializers.normal(self.shape.width**-0.5)
        self.embedding = self.param("embedding", start, (self.pieces, self.shape.width))
        self.encoder = [Layer(self.shape, self.dtype) for _ in range(self.shape.layers)]
        self.decoder = [Layer(self.shape, self.dtype) for _ in range(self.shape.layers)]
        self.encoder_norm, self.decoder_norm = nn.RMSNorm(), nn.RMSNorm()

    def __call__(
        self, source: jax.Array, target: jax.Array, dropout: Dropout | None = None
    ) -> jax.Array:
        """The state [batch, length, width] that predicts each token of `target` from those before.

        Its product with the embedding gives the logits.
        """
        examples, positions = joining.borders(target)
        mask = jnp.tril(joining.same_example(examples, examples))
        source_mask = joining.same_example(examples, joining.borders(source)[0])
        memories = self.encode(source, dropout)
        x = self.embed(joining.shifted(target), positions, target.shape[1])
        x = self.dropped(x, dropout, "target")
        for layer, memory in zip(self.decoder, memories):
            x, _ = layer(x, mask, dropout, (memory, source_mask))
        return self.decoder_norm(x)

    def encode(self, source: jax.Array, dropout: Dropout | None = None) -> list[Memory]:
        """What each decoder layer attends to."""
        examples, positions = joining.borders(source)
        mask = joining.same_example(examples, examples)
        x = self.dropped(self.embed(source, positions, source.shape[1]), dropout, "source")
        for layer in self.encoder:
            x, _ = layer(x, mask, dropout)
        x = self.encoder_norm(x)
        return [layer.cross.remember(x) for layer in self.decoder]

    def extend(
        self,
        tokens: jax.Array,
        step: jax.Array,
        caches: list[Memory],
        mask: jax.Array,
        memories: list[Memory],
        source_mask: jax.Array,
    ) -> tuple[jax.Array, list[Memory]]:
        """The states [batch, beam, width] after `tokens` [batch, beam], and the longer caches.

        A cache has a place for each step and beam, and `mask` [batch, beam, places] says which
        places are a hypothesis's own past.
        """
        beam = tokens.shape[1]
        x, kept = self.embed(tokens, step, mask.shape[-1] // beam), []
        for layer, cache, memory in zip(self.decoder, caches, memories):
            x, cache = layer(x, mask, None, (memory, source_mask), cache, step * beam)
            kept.append(cache)
        return self.decoder_norm(x), kept

    def embed(self, tokens: jax.Array, positions: jax.Array, length: int) -> jax.Array:
        table = jnp.asarray(sinusoids(length, self.shape.width))
        return jnp.asarray(self.embedding)[tokens] * self.shape.width**0.5 + table[positions]


def initial_params(model: Transformer, seed: int) -> Params:
    row = jax.ShapeDtypeStruct((1, 1), jnp.int32)
    return model.lazy_init(jax.random.key(seed), row, row)["params"]
