"""BERT (Devlin et al. 2019) and RoBERTa, which differs only in where its positions start."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from flax import linen as nn

from slotmix.nn import layers
from slotmix.pretrained.hub import Checkpoint, Config

PREFIXES = ("bert", "roberta")
EMBEDDING_NAMES = {
    "positions": "embeddings.position_embeddings",
    "types": "embeddings.token_type_embeddings",
    "norm": "embeddings.LayerNorm",
}
LAYER_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "attended": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


def read_sizes(checkpoint: Checkpoint) -> dict[str, Any]:
    """The fields of `Config` that most encoders name as BERT does."""
    given = checkpoint.setting
    return {
        "vocabulary": given("vocab_size"),
        "width": given("hidden_size"),
        "depth": given("num_hidden_layers"),
        "heads": given("num_attention_heads"),
        "inner_width": given("intermediate_size"),
        "positions": given("max_position_embeddings"),
    }


def read_config(checkpoint: Checkpoint) -> Config:
    checkpoint.require(hidden_act="gelu", position_embedding_type="absolute", is_decoder=False)
    given = checkpoint.setting
    return Config(
        **read_sizes(checkpoint),
        epsilon=given("layer_norm_eps", 1e-12),
        first_position=0 if given("model_type") == "bert" else given("pad_token_id", 1) + 1,
        types=given("type_vocab_size", 2),
    )


class Embeddings(nn.Module):
    """Rows of `word_table`, `[rows, length, width]`, and their positions to the states of layer 0.

    The table is a third of the model, so it stays in its file and the host gathers the rows.
    """

    config: Config

    @nn.compact
    def __call__(self, words: jax.Array, positions: jax.Array) -> jax.Array:
        config = self.config
        embed = functools.partial(nn.Embed, features=config.width, embedding_init=layers.UNSET)
        places = positions + config.first_position
        states = words + embed(config.positions, name="positions")(places)
        if config.types:
            states += embed(config.types, name="types").embedding[0]
        return nn.LayerNorm(config.epsilon, name="norm")(states)


class Layer(nn.Module):
    """One post-norm Transformer layer over packed rows, `[rows, length, width]`."""

    config: Config
    dropout: float = 0.0
    dtype: Any = np.float32  # Of the products.

    @nn.compact
    def __call__(self, states: jax.Array, segments: jax.Array) -> jax.Array:
        config, norm = self.config, functools.partial(nn.LayerNorm, self.config.epsilon)
        attended = self.attend(states, layers.same_segment(segments, segments))
        attended = self.dense(config.width, "attended")(attended)
        states = norm(name="attention_norm")(states + self.drop(attended))
        inner = layers.gelu(self.dense(config.inner_width, "expand")(states))
        inner = self.dense(config.width, "contract")(inner)
        return norm(name="output_norm")(states + self.drop(inner))

    @nn.nowrap
    def attend(self, states: jax.Array, mask: jax.Array) -> jax.Array:
        width, heads = self.config.width, self.config.heads
        query, key, value = (self.dense(width, name)(states) for name in ("query", "key", "value"))
        return layers.attend(query, layers.by_head(key, value, heads), mask)[0]

    @nn.nowrap
    def dense(self, features: int, name: str, use_bias: bool = True) -> nn.Module:
        return layers.Linear(features, use_bias=use_bias, dtype=self.dtype, name=name)

    @nn.nowrap
    def drop(self, values: jax.Array) -> jax.Array:
        rate = self.dropout
        return layers.dropout(self.make_rng("dropout"), values, rate) if rate else values


def word_table(checkpoint: Checkpoint, config: Config) -> np.ndarray:
    """`[vocabulary, width]`: the input vector of each piece, as it is stored."""
    return checkpoint.tensor("embeddings.word_embeddings.weight", (config.vocabulary, config.width))


def load_layer(
    checkpoint: Checkpoint,
    config: Config,
    number: int,
    stack: str = "encoder.layer",
    names: Mapping[str, str] = LAYER_NAMES,
) -> layers.Params:
    """The weights of `Embeddings` for layer 0, and of a `Layer` above that."""
    if number == 0:
        return checkpoint.params(Embeddings(config), EMBEDDING_NAMES)
    names = {ours: f"{stack}.{number - 1}.{theirs}" for ours, theirs in names.items()}
    return checkpoint.params(Layer(config), names)
