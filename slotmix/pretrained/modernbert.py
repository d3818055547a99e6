"""ModernBERT (Warner et al. 2024): pre-norm, rotary positions, and mostly local attention."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from slotmix.errors import InputError
from slotmix.nn import layers
from slotmix.pretrained import bert, hub

PREFIXES = ("model",)
_LAYER_NAMES = {
    "attention_norm": "attn_norm",
    "projections": "attn.Wqkv",
    "attended": "attn.Wo",
    "inner_norm": "mlp_norm",
    "expand": "mlp.Wi",
    "contract": "mlp.Wo",
}
_GLOBAL, _LOCAL = "full_attention", "sliding_attention"


@dataclasses.dataclass(frozen=True, kw_only=True)
class LayerConfig(hub.Config):
    reach: int  # The greatest distance that is attended to.
    theta: float  # The base of the rotary frequencies.
    is_first: bool  # Its input is already normalised.
    is_last: bool  # It ends with the model's final norm.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(hub.Config):
    each: tuple[LayerConfig, ...]

    def of_layer(self, number: int) -> LayerConfig:
        return self.each[number - 1]


def read_config(checkpoint: hub.Checkpoint) -> Config:
    checkpoint.require(
        hidden_activation="gelu", attention_bias=False, mlp_bias=False, norm_bias=False
    )
    given = checkpoint.setting
    sizes = bert.read_sizes(checkpoint) | {"epsilon": given("norm_eps", 1e-5)}
    # transformers 5 writes `layer_types` and `rope_parameters` in place of the other keys.
    depth, every = sizes["depth"], given("global_attn_every_n_layers", 3)
    kinds = given("layer_types", [_LOCAL if n % every else _GLOBAL for n in range(depth)])
    thetas = {_GLOBAL: given("global_rope_theta", 160e3), _LOCAL: given("local_rope_theta", 10e3)}
    ropes = given("rope_parameters", {kind: {"rope_theta": thetas[kind]} for kind in thetas})
    if given("rope_scaling", {}) or any(
        ropes[k].get("rope_type", "default") != "default" for k in kinds
    ):
        raise InputError(f"{checkpoint.name}: scales its rotary positions, which is not read")
    reach = {_GLOBAL: sizes["positions"], _LOCAL: given("local_attention", 128) // 2}
    each = (
        LayerConfig(
            **sizes,
            reach=reach[kind],
            theta=ropes[kind]["rope_theta"],
            is_first=n == 1,
            is_last=n == depth,
        )
        for n, kind in enumerate(kinds, 1)
    )
    return Config(**sizes, each=tuple(each))


def rotate(x: jax.Array, heads: int, theta: float) -> jax.Array:
    """Rotary positions (Su et al. 2021) for `[rows, length, width]`.

    Attention then depends only on distances, so a sentence may start anywhere in its row.
    """
    a, b = jnp.split(x.reshape(*x.shape[:2], heads, -1), 2, -1)
    frequencies = theta ** -(np.arange(a.shape[-1]) / a.shape[-1])
    angles = np.arange(x.shape[1])[:, None, None] * frequencies
    cos, sin = np.cos(angles), np.sin(angles)
    return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], -1).reshape(x.shape)


class Embeddings(nn.Module):
    """Positions play no part here."""

    config: Config

    @nn.compact
    def __call__(self, words: jax.Array, positions: jax.Array) -> jax.Array:
        return nn.LayerNorm(self.config.epsilon, use_bias=False, name="norm")(words)


class Layer(bert.Layer):
    """One pre-norm layer with a gated feed-forward part and no biases."""

    config: LayerConfig

    @nn.compact
    def __call__(self, states: jax.Array, segments: jax.Array) -> jax.Array:
        config, dense = self.config, functools.partial(self.dense, use_bias=False)
        norm = functools.partial(nn.LayerNorm, config.epsilon, use_bias=False)
        normed = states if config.is_first else norm(name="attention_norm")(states)
        query, key, value = jnp.split(dense(3 * config.width, "projections")(normed), 3, -1)
        query, key = (rotate(x, config.heads, config.theta) for x in (query, key))
        places = jnp.arange(states.shape[1])
        mask = layers.same_segment(segments, segments) & (
            abs(places[:, None] - places) <= config.reach
        )
        attended, _ = layers.attend(query, layers.by_head(key, value, config.heads), mask)
        states += self.drop(dense(config.width, "attended")(attended))
        expanded = dense(2 * config.inner_width, "expand")(norm(name="inner_norm")(states))
        inner, gate = jnp.split(expanded, 2, -1)
        states += self.drop(dense(config.width, "contract")(layers.gelu(inner) * gate))
        return norm(name="final_norm")(states) if config.is_last else states


def word_table(checkpoint: hub.Checkpoint, config: Config) -> np.ndarray:
    return checkpoint.tensor("embeddings.tok_embeddings.weight", (config.vocabulary, config.width))


def load_layer(checkpoint: hub.Checkpoint, config: Config, number: int) -> layers.Params:
    if number == 0:
        return checkpoint.params(Embeddings(config), {"norm": "embeddings.norm"})
    names = {ours: f"layers.{number - 1}.{theirs}" for ours, theirs in _LAYER_NAMES.items()}
    return checkpoint.params(Layer(config.of_layer(number)), names | {"final_norm": "final_norm"})
