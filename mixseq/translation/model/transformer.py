"""An encoder-decoder Transformer (Vaswani et al. 2017): our own, or that of a pretrained model."""

import zlib
from typing import Any, NamedTuple, Self

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from mixseq.translation import joining
from mixseq.translation.model import positions
from mixseq.translation.ragged import END
from mixseq.translation.settings import Shape
from slotmix.nn import layers
from slotmix.nn.layers import KeyValues, Params, RowDropout

ACTIVATIONS = {"relu": nn.relu, "gelu_new": nn.gelu, "swish": nn.swish, "gelu": layers.gelu}


class Design(NamedTuple):
    """All that architectures differ in, beyond a `Shape`. The defaults are our own model."""

    decoder_layers: int | None = None  # If not as many as the encoder's.
    attention_width: int | None = None  # Of all heads together, if not the model's width.
    pre_norm: bool = True
    biased: bool = False  # Biases and LayerNorm, or none and RMSNorm.
    epsilon: float = 1e-6
    activation: str = "relu"
    gated: bool = False
    positions: str = "sinusoids"  # Or "fairseq", or "buckets".
    buckets: int = 32
    farthest: int = 128
    scaled_inputs: bool = True  # Embeddings are multiplied by the root of the width.
    scaled_outputs: bool = False  # The last states are divided by it.
    tied: bool = True
    output_bias: bool = False
    start: int = END  # What the decoder reads first.


class Dropouts(NamedTuple):
    """An independent dropout for each sublayer of a `Layer`, or none."""

    own: RowDropout | None = None
    cross: RowDropout | None = None
    feed: RowDropout | None = None

    @classmethod
    def of(cls, dropout: RowDropout | None, layer: nn.Module) -> Self:
        return cls(*(_at(dropout, layer.path, site) for site in cls._fields))


def _at(dropout: RowDropout | None, *place: Any) -> RowDropout | None:
    """Without the barrier, XLA would compile a kernel for each place, with its number built in."""
    number = np.uint32(zlib.crc32(repr(place).encode()))
    return dropout and dropout.fold(jax.lax.optimization_barrier(number))


def _dropped(x: jax.Array, dropout: RowDropout | None) -> jax.Array:
    return dropout(x) if dropout else x


class _Adaptable(layers.Linear):
    """Adds x down' up' if given `adapters`. Merging them first would cost W's whole gradient."""

    def __call__(self, x: jax.Array) -> jax.Array:
        y = super().__call__(x)
        if not self.has_variable("adapters", "up"):
            return y
        low = x.reshape(-1, x.shape[-1])
        for name in ("down", "up"):
            low = layers.product(low, self.get_variable("adapters", name), self.dtype)
        return y + low.reshape(y.shape)


class _Part(nn.Module):
    shape: Shape
    dtype: Any = jnp.float32  # Of matrix products. Weights and the residual stream are float32.
    design: Design = Design()

    @nn.nowrap
    def dense(self, features: int) -> layers.Linear:
        return _Adaptable(features, use_bias=self.design.biased, dtype=self.dtype)

    @nn.nowrap
    def norm(self) -> nn.Module:
        return (nn.LayerNorm if self.design.biased else nn.RMSNorm)(self.design.epsilon)


class Attention(_Part):
    """Multi-head attention, with keys and values made apart so that they can be cached."""

    def setup(self) -> None:
        inner = self.design.attention_width or self.shape.width
        self.query, self.key, self.value = (self.dense(inner) for _ in "qkv")
        self.out = self.dense(self.shape.width)

    def keys_values(self, x: jax.Array) -> KeyValues:
        return layers.by_head(self.key(x), self.value(x), self.shape.heads)

    def __call__(
        self, x: jax.Array, memory: KeyValues, mask: jax.Array, bias: chex.Numeric = 0.0
    ) -> jax.Array:
        mixed, weights = layers.attend(self.query(x), memory, mask, bias)
        self.sow("intermediates", "weights", weights)
        return self.out(mixed)


class Layer(_Part):
    """Self-attention, attention to the source if there is one, and a feed-forward network."""

    def setup(self) -> None:
        self.own, self.cross = (Attention(self.shape, self.dtype, self.design) for _ in range(2))
        self.own_norm, self.cross_norm, self.feed_norm = (self.norm() for _ in range(3))
        self.expand, self.linear = (self.dense(self.shape.hidden) for _ in range(2))
        self.contract = self.dense(self.shape.width)

    @nn.jit  # So that a stack of layers is traced as one.
    def __call__(
        self,
        x: jax.Array,
        mask: jax.Array,
        bias: chex.Numeric,
        dropouts: Dropouts,
        source: tuple[KeyValues, jax.Array] | None = None,
        cache: KeyValues | None = None,
        at: jax.Array | None = None,
    ) -> tuple[jax.Array, KeyValues]:
        def read(x: jax.Array, norm: nn.Module) -> jax.Array:
            return norm(x) if self.design.pre_norm else x

        def add(x: jax.Array, change: jax.Array, norm: nn.Module, dropout: Any) -> jax.Array:
            x += _dropped(change, dropout)
            return x if self.design.pre_norm else norm(x)

        normed = read(x, self.own_norm)
        memory = self.own.keys_values(normed)
        if cache is not None and at is not None:
            memory = jax.vmap(_written)(cache, memory, at)
        x = add(x, self.own(normed, memory, mask, bias), self.own_norm, dropouts.own)
        if source is not None:
            change = self.cross(read(x, self.cross_norm), *source)
            x = add(x, change, self.cross_norm, dropouts.cross)
        normed = read(x, self.feed_norm)
        hidden = ACTIVATIONS[self.design.activation](self.expand(normed))
        if self.design.gated:
            hidden *= self.linear(normed)
        return add(x, self.contract(hidden), self.feed_norm, dropouts.feed), memory


def _written(cache: KeyValues, new: KeyValues, at: jax.Array) -> KeyValues:
    hints: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
    return cache[0].at[..., at].set(new[0], **hints), cache[1].at[:, at].set(new[1], **hints)


class Transformer(_Part):
    """Works on rows of packed examples, as `joining.join` makes them.

    It reads any of the `pieces`, and writes only the first `outputs` of them. Its `init` gives only
    the shapes of the weights, which `starting` draws or loads.
    """

    pieces: int = 0
    outputs: int | None = None

    def setup(self) -> None:
        shape, design, table = self.shape, self.design, (self.pieces, self.shape.width)
        self.embedding = self.param("embedding", layers.UNSET, table)
        depths = shape.layers, design.decoder_layers or shape.layers
        self.encoder, self.decoder = (
            [Layer(shape, self.dtype, design) for _ in range(depth)] for depth in depths
        )
        self.encoder_norm, self.decoder_norm = self.norm(), self.norm()
        if not design.tied:
            self.param("output", layers.UNSET, table)
        if design.output_bias:
            self.param("output_bias", layers.UNSET, table[:1])
        if design.positions == "buckets":
            self.distances = [
                self.param(f"{stack}_distances", layers.UNSET, (design.buckets, shape.heads))
                for stack in ("encoder", "decoder")
            ]

    def __call__(
        self, source: jax.Array, target: jax.Array, dropout: RowDropout | None = None
    ) -> jax.Array:
        """The state [batch, length, width] that predicts each token of `target` from those before.

        `output_layer` takes it from there.
        """
        chex.assert_rank([source, target], 2)
        examples, places = joining.borders(target)
        mask = jnp.tril(layers.same_segment(examples, examples))
        source_mask = layers.same_segment(examples, joining.borders(source)[0])
        memories = self.encode(source, dropout)
        x, bias = self.embed(joining.shifted(target), places, target.shape[1], decoding=True)
        x = _dropped(x, _at(dropout, (), "target"))
        for layer, memory in zip(self.decoder, memories):
            x, _ = layer(x, mask, bias, Dropouts.of(dropout, layer), (memory, source_mask))
        return self.finish(x)

    def encode(self, source: jax.Array, dropout: RowDropout | None = None) -> list[KeyValues]:
        """What each decoder layer attends to."""
        examples, places = joining.borders(source)
        mask = layers.same_segment(examples, examples)
        x, bias = self.embed(source, places, source.shape[1], decoding=False)
        x = _dropped(x, _at(dropout, (), "source"))
        for layer in self.encoder:
            x, _ = layer(x, mask, bias, Dropouts.of(dropout, layer))
        x = self.encoder_norm(x) if self.design.pre_norm else x
        return [layer.cross.keys_values(x) for layer in self.decoder]

    def extend(
        self,
        tokens: jax.Array,
        step: jax.Array,
        steps: int,
        caches: list[KeyValues],
        at: jax.Array,
        past: jax.Array,
        memories: list[KeyValues],
        source_mask: jax.Array,
    ) -> tuple[jax.Array, list[KeyValues]]:
        """The states [batch, beam, width] after `tokens` [batch, beam], and the fuller caches.

        Each row is at its own `step` of `steps`, and its tokens go to the places `at` of a cache.
        `past` [batch, beam, places] has the step of each place that a hypothesis reads, or -1.
        """
        x, bias = self.embed(tokens, step[:, None], steps, decoding=True)
        if jnp.ndim(bias):
            bias = bias[:, step[:, None, None], past].swapaxes(0, 1)
        kept = []
        for layer, cache, memory in zip(self.decoder, caches, memories):
            x, cache = layer(x, past >= 0, bias, Dropouts(), (memory, source_mask), cache, at)
            kept.append(cache)
        return self.finish(x), kept

    def embed(
        self, tokens: jax.Array, places: jax.Array, length: int, decoding: bool
    ) -> tuple[jax.Array, Any]:
        """The first states, and the bias of self-attention: 0 or [heads, length, length]."""
        design, width = self.design, self.shape.width
        if decoding:
            tokens = jnp.where(tokens == END, design.start, tokens)
        x = jnp.asarray(self.embedding)[tokens] * (width**0.5 if design.scaled_inputs else 1)
        if design.positions == "buckets":
            buckets = positions.buckets(length, design.buckets, design.farthest, decoding)
            return x, jnp.asarray(self.distances[decoding]).T[:, buckets]
        table = positions.sinusoids(length, width, design.positions == "fairseq")
        return x + jnp.asarray(table)[places], 0.0

    def finish(self, x: jax.Array) -> jax.Array:
        x = self.decoder_norm(x) if self.design.pre_norm else x
        return x * self.shape.width**-0.5 if self.design.scaled_outputs else x

    @nn.nowrap
    def output_layer(self, params: Params) -> tuple[jax.Array, jax.Array | None]:
        """The matrix [outputs, width] and the bias, if any, that turn states into logits."""
        bias = params["output_bias"][: self.outputs] if self.design.output_bias else None
        return params["embedding" if self.design.tied else "output"][: self.outputs], bias


def logits(states: jax.Array, matrix: jax.Array, bias: jax.Array | None) -> jax.Array:
    """In float32, from a product in the type of `matrix`."""
    rows = layers.product(states.reshape(-1, states.shape[-1]), matrix, jnp.float32)
    return rows.reshape(*states.shape[:-1], -1) + (0 if bias is None else bias)
