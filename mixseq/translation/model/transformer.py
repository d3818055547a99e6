"""A pre-norm encoder-decoder Transformer (Vaswani et al. 2017) with one tied embedding."""

import zlib
from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from mixseq.translation import joining
from mixseq.translation.settings import Shape
from slotmix.nn import layers
from slotmix.nn.layers import KeyValues, RowDropout

_KERNEL_INIT = nn.initializers.variance_scaling(0.5, "fan_avg", "uniform")


def sinusoids(length: int, width: int) -> np.ndarray:
    """The encoding of each position, [length, width]."""
    angles = np.outer(np.arange(length), np.geomspace(1, 1e-4, width // 2, endpoint=False))
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1, dtype=np.float32)


class _Part(nn.Module):
    shape: Shape
    dtype: Any = jnp.float32  # Of matrix products. Weights and the residual stream are float32.

    @nn.nowrap
    def dense(self, features: int) -> layers.Linear:
        return layers.Linear(features, _KERNEL_INIT, use_bias=False, dtype=self.dtype)

    @nn.nowrap
    def dropped(self, x: jax.Array, dropout: RowDropout | None, site: str) -> jax.Array:
        if dropout is None:
            return x
        return dropout.fold(np.uint32(zlib.crc32(repr((self.path, site)).encode())))(x)


class Attention(_Part):
    """Multi-head attention, with keys and values made apart so that they can be cached."""

    def setup(self) -> None:
        self.query, self.key, self.value, self.out = (self.dense(self.shape.width) for _ in "qkvo")

    def keys_values(self, x: jax.Array) -> KeyValues:
        return layers.by_head(self.key(x), self.value(x), self.shape.heads)

    def __call__(self, x: jax.Array, memory: KeyValues, mask: jax.Array) -> jax.Array:
        mixed, weights = layers.attend(self.query(x), memory, mask)
        self.sow("intermediates", "weights", weights)
        return self.out(mixed)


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
        dropout: RowDropout | None,
        source: tuple[KeyValues, jax.Array] | None = None,
        cache: KeyValues | None = None,
        at: jax.Array | int = 0,
    ) -> tuple[jax.Array, KeyValues]:
        normed = self.own_norm(x)
        memory = self.own.keys_values(normed)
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
        self, source: jax.Array, target: jax.Array, dropout: RowDropout | None = None
    ) -> jax.Array:
        """The state [batch, length, width] that predicts each token of `target` from those before.

        Its product with the embedding gives the logits.
        """
        chex.assert_rank([source, target], 2)
        examples, positions = joining.borders(target)
        mask = jnp.tril(layers.same_segment(examples, examples))
        source_mask = layers.same_segment(examples, joining.borders(source)[0])
        memories = self.encode(source, dropout)
        x = self.embed(joining.shifted(target), positions, target.shape[1])
        x = self.dropped(x, dropout, "target")
        for layer, memory in zip(self.decoder, memories):
            x, _ = layer(x, mask, dropout, (memory, source_mask))
        return self.decoder_norm(x)

    def encode(self, source: jax.Array, dropout: RowDropout | None = None) -> list[KeyValues]:
        """What each decoder layer attends to."""
        examples, positions = joining.borders(source)
        mask = layers.same_segment(examples, examples)
        x = self.dropped(self.embed(source, positions, source.shape[1]), dropout, "source")
        for layer in self.encoder:
            x, _ = layer(x, mask, dropout)
        x = self.encoder_norm(x)
        return [layer.cross.keys_values(x) for layer in self.decoder]

    def extend(
        self,
        tokens: jax.Array,
        step: jax.Array,
        caches: list[KeyValues],
        mask: jax.Array,
        memories: list[KeyValues],
        source_mask: jax.Array,
    ) -> tuple[jax.Array, list[KeyValues]]:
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
